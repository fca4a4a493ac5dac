"""Signatures of a refusal: billing, context limits, policies, credentials and permissions."""

from learning.classification.rules.rule import Rule, near
from learning.classification.rules.words.statuses import http_status
from learning.diagnostics.causes import Cause

# Providers send these as 429 or 500, yet no retry helps, so they stand before the HTTP rules.
ACCOUNT_LIMITS = (
    Rule(
        "billing",
        Cause.QUOTA_EXCEEDED,
        """
        insufficient (quota|credits?|balance|funds), credit balance, payment required,
        billing (details|hard limit|account|not|is|error|issue|disabled|limit),
        (and|enable) billing, (out of|more|no|enough) credits, spend(ing)? (limit|cap),
        budget exceeded, (# hour|daily|weekly|monthly|session) limit, billing (hard|status),
        (account|payment) (is )?(overdue|in arrears), arrearage,
        exceeded your (current|monthly|included), requires? (a )?(paid|pro|premium),
        (purchase|buy|add) (more )?(credits|funds), free (trial|tier) (has )?(ended|expired),
        (usage|hard|spend*|plan|account|tier) limit (has been |was |is )?(exceeded|reached),
        (key|credit|budget) limit, 余额不足, 残高不足
        """,
        near(
            "quota, usage limit, kuota, クォータ, 配额, 额度, квот",
            "exceed*, exhaust*, reached, hit, used up, habis, 超, 達, 用, 不足, превыш, исчерп",
            unless="""
            per (min|minute|second), [rt]pm, check quota, disk, too many requests, 频繁, диск
            """,
        ),
        http_status("402"),
    ),
    Rule(
        "context-length",
        Cause.CONTEXT_WINDOW,
        """
        context (length|window|size|limit|overflow), max(imum)? context,
        (prompt|input) (is )?too long, too much input, reduce the length of the messages,
        max (model|seq|sequence) len*, input token count, n ctx, too many (input |total )?tokens$,
        token limit, tokens? exceeds?, exceeds? (the )?(max* )?(number of )?tokens,
        sequence length is longer, range of input length, conversation (is )?too long,
        max new tokens must, maximum (prompt|input) (length|tokens|size),
        maximum allowed number of output tokens,
        max tokens (is too large|exceeds|must be (less|at most)), jendela konteks,
        コンテキスト(長|ウィンドウ), 上下文(长度|窗口), контекстн[^ ]+ окн
        """,
    ),
)

# A refusal says more than the closed connection or failed transfer that reports it.
REFUSALS = (
    Rule(
        "policy",
        Cause.POLICY_BLOCK,
        """
        content (filter*|policy|management policy|security policy),
        (usage|cors|execution|group) polic(y|ies), blocked by (client|administrator),
        responsible ai, prohibited content, (finish|block) reason safety,
        running scripts is disabled, externally managed environment, (re|h)? captcha,
        protected branch, unsupported country, gated (repo|model),
        in your (country|region|location), user location is not supported, (hook|push) declined,
        err unsafe port, content (exists risk|moderation|blocked), data inspection failed,
        safety (system|settings|filters?|reasons), not allowed by, blocked by cors,
        same origin policy, cleartext ... not permitted, app transport security, admission web hook,
        disallowed by, robots txt, user (rejected|denied|declined), rejected by (the )?user,
        repository rule violations, push protection,
        (candidate|response|prompt|output|request|message) (was |has been |is )?(blocked|flagged),
        recitation, you re not a (bot|robot), developer can not be verified,
        outside (of )?(the )?(allowed|permitted|workspace|sandbox),
        not (within|in|under) (an |the )?allowed, relay(ing)? (access )?denied,
        repo(sitory)? is gated, not comply with, not qualify for,
        (not|no longer) (on|in) ... (trusted|allowed|permitted) (ips?|hosts?|origins?|domains?),
        (transport|protocol) ~ not allowed, host ~ is not allowed, allowed hosts, trust remote code,
        allow dangerous, (country|region|territory) (is )?not supported, 1008 policy,
        blocked reason,
        スクリプトの実行が無効, 禁止运行脚本, 不在白名单, 敏感(信息|内容|词), 违规,
        (不在|未在|未加入).{0,30}白名单,
        выполнение сценариев отключено
        """,
    ),
    Rule(
        "http-401",
        Cause.BAD_CREDENTIALS,
        """
        unauthenticated, (invalid|incorrect|missing|no) (x )?api key, bad credentials,
        no credentials, default credentials error, expired token, wrong pass, no auth, eneedauth,
        not read (username|password), no password supplied, denied publickey,
        host key verification failed, signature does not match, aadsts[0-9]+,
        password authentication, invalid (access )?token,
        (security|access|refresh) token ... (invalid|expired), invalid access key,
        unrecognized client, (not|unable to) (load|find|locate) (the )?(default |aws )?credentials,
        bad auth, sasl auth*, token (has )?expired, jwt expired, username and password not accepted,
        not authori[sz]ed$, no basic auth, ora 01017, account inactive, token revoked,
        improper token, no pub key, resolve authentication method, invalid (grant|auth*),
        invalid client($| (id|secret|error|cred)), (no|not ... have an) active account,
        missing key inputs, (authentication|login|logon|auth|authorization) required,
        password required
        """,
        http_status("401"),
        near(
            """
            (authentication|login|logon|auth|authorization) (failed|failure),
            authentication (error|exception)
            """,
            unless="""
            econn*, dial tcp, connection (refused|reset|attempt failed|timed out), timed out,
            internal server error
            """,
        ),
        near("unauthori[sz]ed", unless="unauthorized (access|operation)"),
    ),
    Rule(
        "http-403",
        Cause.PERMISSION_DENIED,
        """
        forbidden, permissions? (denied|error), access (is )?denied, eacces, eperm, no perm,
        operation not permitted, unauthorized access,
        insufficient (privileges?|permissions?|scopes?), read only file system, erofs,
        requires elevation, dubious ownership, must be (owner|superuser|root),
        win error (5|740|1314), are you root, no pg hba conf entry, a password is required,
        not authori[sz]ed (to|for|on), (operation|action|access) (is )?not allowed,
        not allowed (assistive|to send|to access), authori[sz]ation (error|exception|permission),
        missing (access|permissions?|scope), not accessible by, security exception, 0x80070005,
        not allowed error, (must|should) be run as, service disabled, access not configured,
        has not been used in project, 2147024891, zugriff verweigert, acceso denegado,
        acesso negado, not in channel, read only database, read only (transaction|replica), sudoers,
        are you super user, privileged intents,
        as root is ... (dangerous|not (allowed|supported|permitted)), admin required,
        not enough rights, safe directory, pg hba conf rejects, (os )?error 1743,
        requires accessibility, check (the |your )?permissions, refusing to allow an?,
        reauthentication is needed, unless you are root, administratively prohibited,
        module is read only, (errno|os error) 13, insufficient access,
        (refusing to|can not|must not) (be )?run ~ as root,
        sistem berkas baca saja,
        許可されていない操作, 不允许的操作, 読み込み専用ファイルシステム, 只读文件系统, 拒绝访问,
        アクセスが拒否, root 用户, 需要提升, 管理者特権, 所需的特权,
        операция не позволена, доступна только для чтения, отказано в доступе, accès refusé,
        требует повышения, требуемыми правами
        """,
        http_status("403"),
    ),
)

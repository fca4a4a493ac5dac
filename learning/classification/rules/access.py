"""Refusals: billing, context limits, policies, credentials and permissions."""

from learning.classification.rules import codes
from learning.classification.rules import states as is_
from learning.classification.rules import things as the
from learning.classification.rules.codes import http_status
from learning.classification.rules.rule import Rule, either, near
from learning.diagnostics.causes import Cause

_LACKING = either(is_.MISSING, is_.UNSET)
_USED_UP = """
    exceed*, exhaust*, reached, hit, used up, (run|ran) out, out of, deplet*, insufficient, too low,
    not enough, over (the |your )?(limit|quota|budget), no ... (left|remaining), overdue, past due,
    unpaid, spent, consumed, drained, is (zero|0|empty|gone), at (zero|0), maxed, lapsed, inactive,
    not cover, nothing left, resets? (at|in|on), (holds?|at|is|of) 0 00,
    (burn|burnt|burned|gone|went) through, used (all|every), all used, dry, empty, negative, ended,
    topped out, capped, no more, none left, habis, melebihi, terlampaui, tercapai, tidak mencukupi,
    tidak cukup, 超え, 超過, 達し, 不足, 使い切, 足り[まな], 超出, 超过, 用尽, 用完, 耗尽, 已达,
    欠费, 残って, 尽き, 没有剩余, 用光, 用满, 已满, 上限, 使い果た, 切れ, なくな, превыш, исчерпа,
    недостаточно, закончил, не хватает, израсход, кончил, достигнут, нулев
"""
_TOO_LONG = """
    too (long|large|big|many), exceed*, overflow*, (not|no longer) fit,
    (longer|larger|greater|more) than, (over|above|beyond|past) ... (limit|max*|window|cap|ceiling),
    (limit|maximum|max|cap|ceiling) (is |of )?#, at most, over size*, outgr[eo]w*,
    only (holds?|takes?|accepts?|allows?), (grown|grew|grows|goes|went|runs) (past|over|beyond),
    can (hold|take|handle|accept), no room, (not|never) go into, overshoot*, overshot,
    (trim|shorten|compact) (it|the|your), (is|are) full, too much, over by, beyond what,
    (stops|tops out|maxes out) at, not (squeeze|go) in*, tokens over, terlalu (panjang|besar),
    melebihi, 長すぎ, 超え, 超過, 上限, 超出, 超过, 过长, 太长, 収まり, 最大, 最多, 溢出, 装不下,
    入りきら, 多すぎ, превыш, слишком (длин|больш), не помещ, лимит, переполн, не влез
"""

# Providers send these as 429 or 500, yet no retry helps.
LIMITS = (
    Rule(
        "billing",
        Cause.QUOTA_EXCEEDED,
        """
        credit balance, payment required,
        billing (details|hard limit|account|not|is|error|issue|disabled|limit),
        (and|enable) billing, (out of|more|no|enough) credits, spend(ing)? (limit|cap),
        budget exceeded, (# hour|daily|weekly|monthly|session) limit, billing (hard|status),
        (account|payment) (is )?(overdue|in arrears), arrearage,
        exceeded your (current|monthly|included), requires? (a )?(paid|pro|premium),
        (purchase|buy|add) (more )?(credits|funds),
        (usage|hard|spend*|plan|account|tier) limit (has been |was |is )?(exceeded|reached),
        (key|credit|budget) limit,
        (service quota|vcpu limit|instance limit|address limit|vpc limit) exceeded,
        subscription (is )?(disabled|required), 余额不足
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
        max (model|seq|sequence) len*, input token count, n ctx, token limit, tokens? exceeds?,
        exceeds? (the )?(max* )?(number of )?tokens, sequence length is longer,
        maximum (prompt|input) (length|tokens|size), jendela konteks, コンテキスト(長|ウィンドウ),
        上下文(长度|窗口), контекстн[^ ]+ окн
        """,
    ),
)

# A broker refuses by closing the channel, so its reason is read before the closing is.
REASONS_FOR_CLOSING = (
    Rule(
        "broker-login",
        Cause.BAD_CREDENTIALS,
        """
        probable authentication, login was refused, identifier rejected, authorization violation,
        too many authentication failures, bad user name or password,
        no supported authentication methods, disconnected ... authentication,
        cred (read|delete|enumerate)
        """,
        near("connection refused", "not authori[sz]ed"),
    ),
    Rule(
        "broker-access",
        Cause.PERMISSION_DENIED,
        """
        probable access denied, access refused, 530 not allowed, not allowed (vhost|access),
        permissions? violation
        """,
    ),
)

# A refusal says more than the failed transfer that reports it.
SIGNATURES = (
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
        content (exists risk|moderation|blocked), safety (system|settings|filters?|reasons),
        blocked by cors, disallowed by, robots txt, rejected by (the )?user,
        repository rule violations, push protection,
        (candidate|response|prompt|output|request|message) (was |has been |is )?(blocked|flagged),
        recitation, you re not a (bot|robot),
        outside (of )?(the )?(allowed|permitted|workspace|sandbox),
        not (within|in|under) (an |the )?allowed, relay(ing)? (access )?denied, allowed hosts,
        allow dangerous, (country|region|territory) (is )?not supported, 1008 policy,
        blocked reason, explicit deny, pssecurity, not digitally signed, mixed content,
        inappropriate content, (only|not) authori[sz]ed for use,
        sensitive (content|information|words),
        organi[sz]ation (must be|is not|has been) (verified|disabled|suspended), content violation,
        violat* (our|the) ... (terms|guidelines|polic*), (stop|finish) reason (is )?refusal,
        trip wire, data policy, (accept|agree to) (the )?(terms|licen[sc]e),
        (tool|command) (use |call )?(was )?(rejected|denied|blocked) by, blocked mirror,
        lookup disabled by, untrusted repository, ^r?(ba|z)?sh ... restricted,
        in this language mode, import of ~ is not allowed, スクリプトの実行が無効, 禁止运行脚本,
        不在白名单, 敏感(信息|内容|词), 违规, (不在|未在|未加入).{0,30}白名单,
        выполнение сценариев отключено, 制限されています, sh ([^ ]+ ){0,4}[^ ]*受限,
        ограниченный режим
        """,
        codes.browser("blocked by|cleartext|unsafe|content blocked|dom bad uri|port access"),
    ),
    Rule(
        "http-401",
        Cause.BAD_CREDENTIALS,
        """
        unauthenticated, (invalid|incorrect|missing|no) (x )?api key, no credentials,
        default credentials error, wrong pass, no auth, eneedauth, not read (username|password),
        no password supplied, denied publickey, host key verification failed,
        signature does not match, aadsts[0-9]+, password authentication, unrecognized client,
        (not|unable to) (load|find|locate) (the )?(default |aws )?credentials, sasl auth*,
        not authori[sz]ed$, no basic auth, ora 01017, account inactive, improper token,
        resolve authentication method, invalid (grant|auth*),
        invalid client($| (id|secret|error|cred)),
        (authentication|login|logon|auth|authorization) required, password required,
        incomplete signature, invalid signature (error|exception), partial credentials,
        credentials? (unavailable|provider error|retrieval error), credentials provider,
        (invalid|expired) (identity|security) token, signature verification failed, bad decrypt,
        no secret key, not authed, (smtp|imap) auth*, 535 5 7, ora 2800[01],
        no auth(entication)? methods?, unable to authenticate, must be logged in,
        provide credentials, load key ... (invalid|error|bad|incorrect),
        (invalid|bad|incorrect) (signature|pass phrase)$, not found in known hosts,
        identification has changed, eotp, login incorrect, gpg failed to sign, no public key,
        failed to (log|sign) ?in, reject host key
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
        codes.curl("67|94"),
        codes.windows("86|1326|133[01]|1909"),
        codes.hresult("8007052e|8009030[ce]"),
        codes.sql_state("28000|28p01"),
    ),
    Rule(
        "http-403",
        Cause.PERMISSION_DENIED,
        """
        forbidden, permissions? (denied|error), access (is )?denied, eacces, eperm, no perm,
        unauthorized access, read only file system, erofs, requires elevation, dubious ownership,
        must be (owner|superuser|root), win error (5|740|1314), are you root, no pg hba conf entry,
        a password is required, not authori[sz]ed (to|for|on),
        (operation|action|access) (is )?not allowed, authori[sz]ation (error|exception|permission),
        missing (access|permissions?|scope), not accessible by, security exception, 0x80070005,
        (must|should) be run as, has not been used in project, 2147024891, read only database,
        read only (transaction|replica), sudoers, privileged intents,
        as root is ... (dangerous|not (allowed|supported|permitted)), admin required,
        safe directory, (os )?error 1743, requires accessibility, check (the |your )?permissions,
        administratively prohibited, (errno|os error) 13, insufficient access,
        authori[sz]ation failed, (topic|group|cluster) authori[sz]ation, unauthorized operation,
        request disallowed, no permissions? to, command denied, ora 01031, requires root,
        restricted action, access disabled, 不允许的操作, 読み込み専用ファイルシステム,
        只读文件系统, root 用户, 需要提升, 管理者特権, 所需的特权, операция не позволена,
        доступна только для чтения, отказано в доступе, требует повышения, требуемыми правами
        """,
        http_status("403"),
        codes.curl("9"),
        codes.windows("19|65|1260|10013"),
        codes.hresult("80070522|800702e4|800704ec|80041003"),
        codes.sql_state("42501"),
        codes.mysql("104[45]|114[23]|1227|1130"),
    ),
)

PROSE = (
    Rule(
        "credentials",
        Cause.BAD_CREDENTIALS,
        """
        not authenticated, (logged|signed) out, re authenticat*, (run|use) ... (auth )?login,
        key ... (switched off|matches no), (none of|all) (our|the|your) (keys|credentials),
        re (log ?on|log ?in), silakan (login|masuk), (invalid|bad|missing|no|wrong) token,
        token (is |was )?(invalid|missing|rejected|not set), no ... (credentials?|api keys?),
        token (tidak valid|salah), 未登录, 未授权, 再ログイン, ログイン(してください|が必要),
        重新登录, 请先?登录, войдите, токен[^ ]* ([^ ]+ )?(недейств|неверн|ист[её]к|просроч),
        не призна[лн], (トークン|キー)が無効, (неверн|недейств)[^ ]+ (токен|ключ),
        token (无效|已?失效)
        """,
        near(the.CREDENTIAL, either(is_.INVALID, is_.EXPIRED, is_.REFUSED), unless=the.ELEMENT),
        near(the.CREDENTIAL, _LACKING, unless=either(the.ELEMENT_OR_WINDOW, the.ACKNOWLEDGEMENT)),
        near(the.KEY, is_.EXPIRED, unless=either(is_.TIMED_OUT, the.ELEMENT_OR_WINDOW)),
        near(
            "token, токен, トークン",
            is_.UNSET,
            unless=either(the.REPLY, "unexpected token, pars*, syntax, tokenizer"),
        ),
    ),
    Rule(
        "quota",
        Cause.QUOTA_EXCEEDED,
        """
        top up, add (funds|credit|a payment), paid (plan|tier|subscription), 欠费, 充值, 有料プラン,
        付费(套餐|用户), пополните, платн[^ ]+ (тариф|подписк)
        """,
        near(
            the.QUOTA,
            either(_USED_UP, is_.EXPIRED),
            unless="per (min|minute|second), [rt]pm, check quota, disk",
        ),
    ),
    Rule(
        "prompt-size",
        Cause.CONTEXT_WINDOW,
        near(
            the.PROMPT,
            _TOO_LONG,
            unless=either(is_.TIMED_OUT, "patch, hunk, context lines, per (min|minute)"),
        ),
    ),
    Rule(
        "blocked",
        Cause.POLICY_BLOCK,
        """
        not (offered|available) (in|from) (the|your|this) (country|region|location|territory),
        (user|operator|reviewer|human) ~ (turned down|refused|declined|rejected|denied|vetoed),
        requires? ~ approval, bot (detection|protection), 地区不(支持|可用), 所在(地区|国家),
        お住まいの(国|地域), ваше[мй] (регион|стран)
        """,
        near(
            the.POLICY,
            either(
                is_.REFUSED,
                "flagged, disabled, prevent*, (switched|turned) off, 無効に, 已禁用, отключен",
            ),
        ),
    ),
    Rule(
        "permission",
        Cause.PERMISSION_DENIED,
        """
        (lack*|missing|insufficient|needs?|requires?) ... (permissions?|privileges?|rights|scopes?),
        (no|not have|lacks?) ~ access,
        (permissions?|privileges?|scopes?) ... (required|missing|needed),
        only (an? |the )?(admin|owner|root)*, not (a member|the owner|own),
        (account|user|token|role|project|organi[sz]ation|plan) (may|can) not,
        not (been )?(enabled for|switched on|turned on|activated),
        not (authori[sz]ed|permitted|entitled), run ... as (root|admin*),
        only (members|users|people|maintainers|collaborators), not (been )?let in,
        (api|feature|service) (is |has been )?(off|disabled|turned off|switched off),
        not writ(e)?able, (admin|root|owner)s? only, (outside|not in|not part of) the ~ group,
        must be (verified|approved|an? admin*|enabled), (app|token|key|bot|role|user|account) lacks,
        only ... (workspaces?|customers|subscribers|users) (get|can|have|may), requires? ~ access,
        (scripting|automation) (is |has been )?(turned off|disabled|not enabled),
        (debugging|java script) (is |has been )?(turned off|disabled|not enabled),
        privacy (and )?(security|settings), tidak dii[zj]inkan, hanya (admin|pemilik)*,
        tidak berhak, 権限が(あり|な|不足|必要), 権限不足, 許可が(あり|な|必要),
        (没有|无|缺少)[^ ]{0,4}权限, 权限不足, 无权, 管理者(だけ|のみ), 仅(限)?管理员, 只有管理员,
        未开通, 未(打开|开启|启用).{0,12}(无障碍|权限), только (администратор|владел),
        (нет|недостаточно) (прав>|доступа|разрешени)
        """,
        near(the.PERMISSION, is_.REFUSED),
        near("(not|never) (been )?granted", unless="lock"),
        near(
            the.PERMISSION,
            "no, not, without, tidak, 没有, 未, ません, ない, нет>",
            unless=either(the.CONNECTION, the.FILE),
        ),
    ),
)

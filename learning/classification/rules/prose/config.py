"""A wrong set-up, told in free words."""

from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.classification.rules.words import states as is_
from learning.classification.rules.words import things as the
from learning.diagnostics.causes import Cause

_LACKING = either(is_.MISSING, is_.UNSET)
_MODEL_NAME = (
    "models?, llm, deployment (name|id), provider, gemini, claude, gpt #*, モデル, 模型, модел"
)
_NOT_INSTALLED = """
    not (been |be |yet )?installed, uninstalled, (please|must|need to|needs to) (be )?install*,
    is ... installed and, (not|never) (been |yet )?(downloaded|built|bundled|shipped),
    no ... (installed|downloaded),
    (nowhere|not) (on|from) this (box|machine|system|host|computer|image),
    (not anywhere|missing|absent) (on|from) this (box|machine|system|host|computer|image),
    nobody (registered|installed), (install|download) (it|them) (with|first|and|using|via|from),
    install ... (and try|and retry|to use|to enable), built without,
    (not|never) (been |yet )?(fetched|pulled|set up),
    (this|your) (python|node|environment|venv) (does not have|lacks|has no),
    (this|your) (system|machine|image|interpreter) (does not have|lacks|has no), never heard of,
    not (found |anywhere )?(on|in) (the |your |system )?path, (is|not) importable, ships without,
    path has none,
    (belum|tidak) (ter|di)(pasang|instal)*, belum aktif,
    インストールされてい[まな], 未インストール, インストールしてください, 未安装, 没有安装,
    请先?安装, 未安裝, 導入されてい[まな], 没装, 没有装, 入ってい[まな],
    установите, не установлен[аоы]?>
"""
_USED_UP = """
    exceed*, exhaust*, reached, hit, used up, (run|ran) out, out of, deplet*, insufficient, too low,
    not enough, over (the |your )?(limit|quota|budget), no ... (left|remaining), overdue, past due,
    unpaid, spent, consumed, drained, is (zero|0|empty|gone), at (zero|0), maxed, lapsed, inactive,
    not cover, nothing left, resets? (at|in|on), (holds?|at|is|of) 0 00,
    (burn|burnt|burned|gone|went) through, used (all|every), all used, dry, empty, negative, ended,
    topped out, capped, no more, none left, down to (0|zero),
    habis, melebihi, terlampaui, tercapai, tidak mencukupi, tidak cukup,
    超え, 超過, 達し, 不足, 使い切, 足り[まな], 超出, 超过, 用尽, 用完, 耗尽, 已达, 欠费, 残って,
    尽き, 没有剩余, 用光, 用满, 已满, 上限, 使い果た, 切れ, なくな,
    превыш, исчерпа, недостаточно, закончил, не хватает, израсход, кончил, достигнут, нулев
"""
_TOO_LONG = """
    too (long|large|big|many), exceed*, overflow*, (not|no longer) fit,
    (longer|larger|greater|more) than, over the (limit|maximum),
    (over|above|beyond|past) ... (limit|max*|window|cap|ceiling),
    (limit|maximum|max|cap|ceiling) (is |of )?#, at most, over size*, outgr[eo]w*,
    only (holds?|takes?|accepts?|allows?), (grown|grew|grows|goes|went|runs) (past|over|beyond),
    can (hold|take|handle|accept), no room, (not|never) go into, overshoot*, overshot,
    (trim|shorten|compact) (it|the|your), (is|are) full, too much, over by, beyond what,
    (stops|tops out|maxes out) at, not (squeeze|go) in*, tokens over,
    terlalu (panjang|besar), melebihi,
    長すぎ, 超え, 超過, 上限, 超出, 超过, 过长, 太长, 収まり, 最大, 最多, 溢出, 装不下, 入りきら,
    多すぎ,
    превыш, слишком (длин|больш), не помещ, лимит, переполн, не влез
"""

RULES = (
    Rule(
        "credentials",
        Cause.BAD_CREDENTIALS,
        """
        not (logged|signed) in, not authenticated, (logged|signed) out, re authenticat*,
        (log|sign) in (again|first|required), please (run )?(log|sign) in,
        (log|sign) in to (continue|use), (run|use) ... (auth )?login,
        key ... (switched off|matches no), (none of|all) (our|the|your) (keys|credentials),
        re (log ?on|log ?in), can not be authori[sz]ed,
        no (saved|stored|cached) (sign in|log in|session|token|credentials), silakan (login|masuk),
        未登录, 未授权, 再ログイン, ログイン(してください|が必要), 重新登录, 请先?登录, войдите,
        токен[^ ]* ([^ ]+ )?(недейств|неверн|ист[её]к|просроч), не призна[лн]
        """,
        near(the.CREDENTIAL, either(is_.INVALID, is_.EXPIRED, is_.REFUSED), unless=the.ELEMENT),
        near(the.CREDENTIAL, _LACKING, unless=either(the.ELEMENT_OR_WINDOW, the.ACKNOWLEDGEMENT)),
        near(the.KEY, is_.EXPIRED, unless=either(is_.TIMED_OUT, the.ELEMENT_OR_WINDOW)),
        near(
            "token, токен, トークン",
            is_.UNSET,
            unless=either(the.REPLY, "unexpected token, pars*, syntax, tokenizer"),
        ),
        "(invalid|bad|missing|no|wrong) token, token (is |was )?(invalid|missing|rejected|not set)",
        """
        no ... (credentials?|api keys?), (トークン|キー)が無効, (неверн|недейств)[^ ]+ (токен|ключ)
        """,
        "token (tidak valid|salah), token (无效|已?失效)",
    ),
    Rule(
        "quota",
        Cause.QUOTA_EXCEEDED,
        near(
            the.QUOTA,
            either(_USED_UP, is_.EXPIRED),
            unless="per (min|minute|second), [rt]pm, check quota, disk",
        ),
        """
        upgrade (your|to a paid) plan, top up, add (funds|credit|a payment),
        paid (plan|tier|subscription), 欠费, 充值, 有料プラン, 付费(套餐|用户), пополните,
        платн[^ ]+ (тариф|подписк)
        """,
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
        near(
            the.POLICY,
            either(
                is_.REFUSED,
                "flagged, disabled, prevent*, (switched|turned) off, 無効に, 已禁用, отключен",
            ),
        ),
        """
        not (on|in) the (allow|white) list, not (available|supported) in your (country|region),
        not (offered|available) (in|from) (the|your|this) (country|region|location|territory),
        not (supported|served) (in|from) (the|your|this) (country|region|location|territory),
        (user|operator|reviewer|human) ~ (turned down|refused|declined|rejected|denied|vetoed),
        地区不(支持|可用), 所在(地区|国家), お住まいの(国|地域), ваше[мй] (регион|стран)
        """,
        "requires? ~ approval, bot (detection|protection), verify (that )?you are (a )?human",
    ),
    Rule(
        "permission",
        Cause.PERMISSION_DENIED,
        near(the.PERMISSION, is_.REFUSED),
        near("(not|never) (been )?granted", unless="lock"),
        near(
            the.PERMISSION,
            "no, not, without, 没有, 未, ません, ない, нет>, tidak",
            unless=either(the.CONNECTION, the.FILE),
        ),
        """
        (lack*|missing|insufficient|needs?|requires?) ... (permissions?|privileges?|rights|scopes?),
        (no|not have|lacks?) ~ access,
        (permissions?|privileges?|scopes?) ... (required|missing|needed),
        only (an? |the )?(admin|owner|root)*, not (a member|the owner|own),
        (account|user|token|role|project|organi[sz]ation|plan) (may|can) not,
        (api|your|this) key (may|can) not,
        not (been )?(enabled for|switched on|turned on|activated),
        not (authori[sz]ed|permitted|entitled), not allowed (to|assistive),
        run ... as (root|admin*), only (members|users|people|maintainers|collaborators),
        (user|account|role|bot|app) (can|may) not (write|read|push|post|access|create|delete|open),
        not (been )?let in,
        (api|feature|service) (is |has been )?(off|disabled|turned off|switched off),
        not writ(e)?able, (admin|root|owner)s? only, (outside|not in|not part of) the ~ group,
        must be (verified|approved|an? admin*|enabled), (app|token|key|bot|role|user|account) lacks,
        only ... (plans?|tiers?|accounts?) (get|can|have|may),
        only ... (workspaces?|customers|subscribers|users) (get|can|have|may),
        (available|only) (to|for|on) (paid|pro|premium|enterprise|business), requires? ~ access,
        (can not|could not) access this resource, (does|did|will) not let (user|you|this),
        (scripting|automation) (is |has been )?(turned off|disabled|not enabled),
        (debugging|java script) (is |has been )?(turned off|disabled|not enabled),
        (need to|have to|must) be (root|an? admin*|super user), switched (this|the|it) ~ off,
        may not (write|read|run|open|access), privacy (and )?(security|settings),
        needs your consent, (control|access|automation) is (switched|turned) off,
        tidak (memiliki|punya|ada) (izin|hak|akses), tidak dii[zj]inkan, hanya (admin|pemilik)*,
        tidak berhak,
        権限が(あり|な|不足|必要), 権限不足, 許可が(あり|な|必要), (没有|无|缺少)[^ ]{0,4}权限,
        权限不足, 无权, 管理者(だけ|のみ), 仅(限)?管理员, 只有管理员, 未开通,
        未(打开|开启|启用).{0,12}(无障碍|权限),
        только (администратор|владел), (нет|недостаточно) (прав>|доступа|разрешени)
        """,
    ),
    Rule(
        "not-installed",
        Cause.MISSING_PROGRAM,
        near(_NOT_INSTALLED, unless=the.MODULE),
        near(
            the.PROGRAM,
            is_.MISSING,
            unless=either(
                the.ELEMENT_OR_WINDOW,
                the.REPLY,
                the.ACKNOWLEDGEMENT,
                "command (failed|output), web driver error",
            ),
        ),
    ),
    Rule(
        "dependency",
        Cause.MISSING_MODULE,
        near(_NOT_INSTALLED),
        anywhere(
            "requires?, required, needs?, missing, please",
            "(pip3?|npm|conda|brew|apt|apt get|gem) install",
        ),
        near(
            the.MODULE,
            either(is_.MISSING, "не установлен"),
            unless=either(the.ELEMENT_OR_WINDOW, is_.TURNED_DOWN),
        ),
        """
        (pip3?|npm|apt|apt get|brew|conda) install ... (to|first),
        (run|try|with|via) (pip3?|npm) install
        """,
    ),
    Rule(
        "incompatible",
        Cause.VERSION_MISMATCH,
        near(the.VERSION, is_.INCOMPATIBLE, unless=the.ELEMENT),
        near(the.PROGRAM, "(made|built|meant|compiled) for #"),
        near(either(the.MODULE, the.PROGRAM), "incompatib*, not compatible, too old, out dated"),
        """
        (requires?|needs?) ... # or (newer|later|higher|above),
        # or (newer|later|higher|above) (is )?(needed|required),
        supports ... # (onwards?|and (later|up|newer))
        """,
    ),
    Rule(
        "model-missing",
        Cause.UNKNOWN_MODEL,
        near("deployment", "not (be )?found, not exist, not defined"),
        near(
            _MODEL_NAME,
            """
            (model|name|id|identifier) (is|was) (invalid|unknown|not valid|not recogni[sz]ed),
            not among, can not (take|accept|handle) (image|audio|tool)*, means nothing,
            not (resolve|recogni[sz]e), not know (the|this|that|of|any|a), no such,
            not (been )?(pulled|downloaded|loaded|deployed|served|offered), sunset, not find,
            not defined, shut down, discontinued, removed, end of life, not (be )?found, not exist,
            deprecated, decommissioned, retired, (not|no longer) (support*|available),
            tidak ditemukan,
            不支持, 无可用, 対応していま, 見つかりま, 存在しま, 不存在,
            не поддерж, не найден
            """,
        ),
    ),
    Rule(
        "bad-setting",
        Cause.INVALID_CONFIG,
        near(the.SETTING, either(_LACKING, is_.INVALID), unless=the.ELEMENT_OR_WINDOW),
        "not (been |properly |correctly )?configured, no ... configured, belum dikonfigurasi",
        "未設定, 設定されてい[まな], 未配置, 未设置, не настроен",
        near("не задан", unless=the.FILE),
    ),
)

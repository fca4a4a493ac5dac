"""The text is known to be a failure's, so its mere subject says where the fault lies."""

from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.classification.rules.words import states as is_
from learning.classification.rules.words import things as the
from learning.diagnostics.causes import Cause

RULES = (
    Rule(
        "about-a-reply",
        Cause.EMPTY_REPLY,
        near(
            the.MODEL,
            either(the.CONTENT, the.REPLY),
            "no, none, nothing, null, without, zero, never, 没有, ありま, なし, нет>, без>, tanpa",
        ),
        near(
            the.REPLY,
            "nothing, never, silent*, missing, absent, none, null, no (body|text|content|data)",
            unless="4[0-9][0-9] status",
        ),
        near(
            the.CONTENT,
            is_.EMPTY,
            unless=either(
                the.FILE,
                "(must|can|may) not be, non empty, can not send, invalid, at least one, 不能",
            ),
        ),
        near(
            "stream, generation, turn",
            "no, nothing, without, zero, before any",
            "ended, closed, finished, stopped, done",
        ),
    ),
    Rule(
        "about-confirmation",
        Cause.NO_CONFIRMATION,
        near(the.ACKNOWLEDGEMENT, unless=either("already, twice", the.ELEMENT)),
        """
        never (reported|signalled|signaled|announced),
        no (finish|final|done|end|terminal) (event|reason|chunk|marker), heard nothing, silence,
        nothing (came|arrived)
        """,
        anywhere(the.SENT, "never, nothing, outstanding, pending, nobody, no one"),
        "got no, (kept|stayed|went|fell) (quiet|silent), no takers",
        near(
            the.REPLY,
            is_.NEGATED,
            unless=either(
                the.SERVER,
                """
                get response, response (body|headers?), status code, not expecting, without having
                """,
            ),
        ),
    ),
    Rule(
        "about-an-effect",
        Cause.UNVERIFIED,
        "^verification, no (visible )?(effect|change), nothing happened",
    ),
    Rule(
        "about-a-window",
        Cause.WINDOW_MISSING,
        near(the.WINDOW, unless=either(the.DATA, "spaces, indent*, tab character")),
    ),
    Rule(
        "about-the-screen",
        Cause.SELECTOR_STALE,
        near("template, image, picture, screen shot", "match*, confidence, similar*"),
        """
        ^not found$, ^state mis match$, uia, rdp, bit blt, desktop, task bar,
        (page|frame) (navigated|changed|reloaded), editable, clickable, visib(le|ility), appium,
        cypress, detox, xdotool, ui path, osascript, xc test, ui automation, pywinauto, py auto gui,
        view port, on (the )?(screen|page|desktop), did not disappear, ^ui, ^gui,
        never (rendered|opened), (app|other) (buttons|apps), exists is false,
        never (showed|appeared), to (have count|be (visible|hidden|checked|attached|focused)),
        layar,
        激活, 屏幕, 挡住, 遮挡, 点不到,
        экран
        """,
        near(
            either(the.ELEMENT, the.GESTURE, the.OVERLAY),
            unless=either(the.DATA, "typing"),
        ),
    ),
    Rule("about-signing-in", Cause.BAD_CREDENTIALS, the.CREDENTIAL),
    Rule(
        "about-access",
        Cause.PERMISSION_DENIED,
        near(
            the.PERMISSION, unless="memory, violation, variable, process, プロセス, 进程, процесс"
        ),
    ),
    Rule(
        "about-a-quota",
        Cause.QUOTA_EXCEEDED,
        "quotas?, credits, billing, subscription, 配额, 额度, 余额, квот, kuota",
    ),
    Rule(
        "about-a-policy",
        Cause.POLICY_BLOCK,
        """
        polic(y|ies), guard rails?, (allow|white) list*, moderation, kebijakan, ポリシー, 策略,
        политик
        """,
    ),
    Rule(
        "about-the-network",
        Cause.CONNECTION_FAILED,
        """
        ^network, net err, max retries exceeded with url, unreachable, hand shake, web exception,
        http request exception, url (open )?error$, resolver, curl error thrown, request to failed,
        invalid greeting, not transfer artifact, transfer failed, no buffer space,
        (get|post|put|head) giving up after # attempt*
        """,
        near(
            either(the.CONNECTION, the.TLS, the.PROXY, "dns"),
            unless=either("must be an?, already", is_.TURNED_DOWN),
        ),
    ),
    Rule(
        "about-a-server",
        Cause.SERVER_ERROR,
        """
        server error, overloaded, upstream, (is|are|service|server|model) temporarily unavailable,
        サーバー?エラー, 服务器错误, ошибка сервера
        """,
    ),
    Rule(
        "about-an-install",
        Cause.MISSING_PROGRAM,
        """
        re install, (on|in) (the |your )?path, (failed|unable) to launch,
        (is|are|be|have|has|been) ~ installed,
        (please|must|run|need to|have to|forget to|try to) install, インストール, 安装, установлен
        """,
    ),
    Rule(
        "about-a-version",
        Cause.VERSION_MISMATCH,
        "versions?, versi, バージョン, 版本, верси, (please|must|to) (up|down)grade",
        near("api # #, sdk, driver, engine", is_.INCOMPATIBLE),
    ),
    Rule(
        "about-settings",
        Cause.INVALID_CONFIG,
        """
        ^env, (your|this|the) (account|organi[sz]ation|plan|subscription|tenant), licen[sc]e,
        not enabled, not set$, アカウント, 账[户号], аккаунт
        """,
        "^config(uration)?$, is not set, must be set",
        near(
            """
            config(uration|ured?)?, env(ironment)? var*, konfigurasi, 環境変数, 設定, 环境变量,
            配置, конфиг, настройк
            """,
            either(is_.FAILED, is_.INVALID, is_.NEGATED, is_.UNSET, "check, 確認, 检查, провер"),
            unless="exit (status|code), already",
        ),
    ),
    Rule(
        "about-a-remedy",
        Cause.INVALID_CONFIG,
        near(
            """
            (please|must|need to|sure to) (run|set|enable|configure|export),
            (please|must|need to|sure to) (activate|update|register|initiali[sz]e),
            (run|set|enable|activate) ... (first|beforehand),
            (url|uri|dsn|key|region|end point|bucket) is required,
            (is|are|has been|have been) (disabled|turned off|blocked|restricted|prohibited),
            not (been )?(activated|enabled)
            """,
            unless="""
            exit (status|code), method not allowed,
            (null|none|empty|duplicates?|value|values) (is |are )?not allowed
            """,
        ),
    ),
)

"""Slight signals, used only when nothing says more: a bare "timed out", an exception's class."""

from learning.classification.rules import states as is_
from learning.classification.rules import things as the
from learning.classification.rules.codes import http_status
from learning.classification.rules.rule import Clause, Rule, anywhere, either, near
from learning.diagnostics.causes import Cause

_TESTS = "tests?, specs?, suites?, assert*, pengujian, tes, テスト, 测试, 断言, тест"
_NUMBERED = """
    (line|row|port|pid|id|item|order|step|page|job|task|offset|of|than|to|at) [45][0-9][0-9]
"""


def _bare_status(codes: str) -> Clause:
    """A number that nothing calls a status, in a sentence about a request."""
    return near(codes, either(the.SERVER, the.REQUEST), unless=_NUMBERED)


HINTS = (
    Rule("bare-5xx", Cause.SERVER_ERROR, _bare_status("50[0234], 52[0-9]")),
    Rule("bare-429", Cause.RATE_LIMITED, _bare_status("429")),
    Rule(
        "bad-value",
        Cause.CODE_ERROR,
        near(
            "(type|key) error",
            unless=either("timed out, fetch, network", the.CREDENTIAL, the.SETTING),
        ),
        near(
            "(type|value|range|argument) (error|exception), illegal argument",
            "must (be|not|have), (has|have) to, should be, expected",
            unless=either("install*, timed out, must be set", the.CREDENTIAL, the.SETTING),
        ),
    ),
    Rule(
        "misused",
        Cause.TOOL_MISUSE,
        near(
            """
            must (be|have) (an? )?(non empty |positive |non negative |valid )?(int*|str*|number),
            must (be|have) (an? )?(one of|exactly|between|of type|bool*),
            must (be|have) (an? )?(function|callable|tuple|instance|array),
            expected (an? )?(str*|number|int*|bool*|array|object|function), mutually exclusive,
            takes no, (must|should|can only) be called, did you (mean|forget), is undefined,
            none type, unknown (key|field|property|method|action|type),
            (already|not) been (called|started|consumed|read),
            (is|are) not (a )?(valid|known) (integer|action|type|field)
            """,
            unless=either(the.CREDENTIAL, the.SETTING, "install*, timed out"),
        ),
    ),
    Rule(
        "screen-wait",
        Cause.SELECTOR_STALE,
        anywhere(either(the.ELEMENT, the.GESTURE), is_.TIMED_OUT),
    ),
    Rule(
        "deadline",
        Cause.DEADLINE_EXCEEDED,
        """
        exit (code|status) 124, hung, hang(s|ing), stall(ed|s), unresponsive, not responding,
        завис(л[аио]?|ани[ея]|ает)?>
        """,
        is_.TIMED_OUT,
        near(
            the.TIME,
            """
            exceed*, (gave|giving|give) up, still (running|pending|waiting), elapsed, expired,
            overr[au]n, (killed|aborted|cancell?ed|terminated|stopped|abandoned) after, limit,
            budget, waited, ran out, allow(ed|ance), cap, cut off, no progress, idle, stuck,
            longer than, ceiling, mark, (was|were) given, needed (more|over), used (all|up),
            (ran|run|running) (past|over|for), (past|beyond|over) (its|the),
            (still|not yet) (going|busy|working|unfinished|incomplete), unfinished, put down,
            killed, lapsed, passed, wanted more, terlewati, lebih dari, dihentikan, melewati,
            belum selesai, melebihi, tidak selesai, たっても, 打ち切, 待っ, 过去, 还没, 仍未, 终止,
            等了, 超, 経過, 以内, 未完成, 没结束, 没有?完成, 强制停止, 止め, 強制終了, дольше,
            прошло, спустя, истек, прерван, превы, не заверш, не уложил, снят, остановлен
            """,
        ),
    ),
    Rule(
        "path-missing",
        Cause.MISSING_PATH,
        "enoent, enotdir, can not (cd|stat|access), template not found",
        near(the.FILE, is_.MISSING),
    ),
    Rule(
        "malformed",
        Cause.MALFORMED_DATA,
        """
        (decode|encode|pars(e|er|ing)|scanner|unmarshal) (error|exception), codec can not,
        not in gzip format, (not|unable to|failed to) (be )?(parse|decode|deseriali[sz]e)*,
        解析(に失敗|失败|エラー), パース
        """,
        near(
            "ya?ml, xml, csv, toml, json, json (decode|pars)*",
            either(is_.FAILED, is_.INVALID, "unexpected"),
        ),
    ),
    Rule(
        "test-failed",
        Cause.TEST_FAILED,
        """
        assertion*, ^fail, ^not ok #, expected ... (but )?(got|was|received),
        (^|passed |passing |skipped |# of )# (failed|failing)($| #| in| of),
        # (failed|failing) (# pass*|tests?|specs?)
        """,
        near(_TESTS, is_.FAILED),
    ),
    Rule(
        "build-failed",
        Cause.COMPILE_ERROR,
        "build fail*, type (check*|errors), ビルド, 编译, компиляц",
    ),
    Rule("lint-failed", Cause.LINT_FAILED, "(es|py)?lint*, ruff, flake8, prettier, clippy"),
    Rule(
        "bad-arguments",
        Cause.TOOL_MISUSE,
        "^usage, tool use error",
        near(
            "arguments?, args, param(s|eters?)?, 引数, 参数, аргумент",
            either(is_.INVALID, is_.MISSING, is_.UNSET),
        ),
    ),
    Rule(
        "http-4xx",
        Cause.BAD_REQUEST,
        """
        bad request, invalid request, unprocessable, validation (errors?|failed),
        method not allowed, (record|message|file|body) too (large|big),
        invalid (argument|parameter)( value)?( exception)?$, (invalid|bad) input, inequivalent arg,
        (payload|entity|request) too large
        """,
        http_status("400|405|41[1-5]|422"),
    ),
    Rule(
        "exists",
        Cause.ALREADY_EXISTS,
        """
        already (exists?|in use), file exists, eexist, has been modified, optimistic lock*,
        state lock,
        already (been )?(handled|responded|running|started|registered|closed|processed|in progress),
        (sudah|telah) ada, (既に|すでに|ファイルが)存在します, 已存在, (уже|файл) существует
        """,
        http_status("409"),
    ),
    Rule(
        "crash",
        Cause.CRASHED,
        """
        segmentation fault, segfault, sig(segv|abrt|kill|bus|ill), core dumped, panic*, crash*,
        ^killed, unexpectedly exited, faulting (application|module), 0xc0000005,
        (exited|terminated|quit) unexpectedly, クラッシュ, 異常終了, 崩溃, аварийн
        """,
    ),
    Rule(
        "clipboard",
        Cause.CLIPBOARD_FAILED,
        "clip board, papan klip, クリップボード, 剪贴板, буфер[^ ]* обмена",
    ),
    Rule(
        "exception",
        Cause.CODE_ERROR,
        """
        (type|key|value|attribute|range|not implemented) error, illegal (argument|state),
        division by zero, (argument|invalid operation) (null |out of range )?exception
        """,
    ),
    Rule(
        "query-failed",
        Cause.DATABASE_ERROR,
        near(
            "^psql ... error, sql (error|exception|state), sqlite3? error, programming error",
            unless=either(the.CONNECTION, the.CREDENTIAL, the.PERMISSION),
        ),
    ),
    Rule("http-404", Cause.MISSING_RESOURCE, http_status("404|410")),
    Rule(
        "about-confirmation",
        Cause.NO_CONFIRMATION,
        """
        never (reported|signalled|signaled|announced),
        no (finish|final|done|end|terminal) (event|reason|chunk|marker), heard nothing, silence,
        nothing (came|arrived), got no, (kept|stayed|went|fell) (quiet|silent), no takers
        """,
        near(the.ACKNOWLEDGEMENT, unless=either("already, twice", the.ELEMENT)),
        anywhere(the.SENT, "never, nothing, outstanding, pending, nobody, no one"),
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
        "about-the-screen",
        Cause.SELECTOR_STALE,
        """
        ^not found$, uia, rdp, bit blt, desktop, task bar,
        (page|frame) (navigated|changed|reloaded), editable, clickable, visib(le|ility), appium,
        cypress, detox, xdotool, ui path, osascript, xc test, ui automation, pywinauto, py auto gui,
        view port, on (the )?(screen|page|desktop), ^ui, ^gui, never (rendered|opened),
        (app|other) (buttons|apps), never (showed|appeared),
        to (have count|be (visible|hidden|checked|attached|focused)), layar, 激活, 屏幕, 挡住, 遮挡,
        点不到, экран
        """,
        near("template, image, picture, screen shot", "match*, confidence, similar*"),
        near(either(the.ELEMENT, the.GESTURE, the.OVERLAY), unless=either(the.DATA, "typing")),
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
        "about-the-network",
        Cause.CONNECTION_FAILED,
        """
        ^network, net err, max retries exceeded with url, unreachable, hand shake, web exception,
        http request exception, url (open )?error$, resolver, request to failed, invalid greeting,
        transfer failed
        """,
        near(
            either(the.CONNECTION, the.TLS, the.PROXY, "dns"),
            unless=either("must be an?, already", is_.TURNED_DOWN),
        ),
    ),
    Rule(
        "about-a-version",
        Cause.VERSION_MISMATCH,
        "versions?, versi, (please|must|to) (up|down)grade, バージョン, 版本, верси",
        near("api # #, sdk, driver, engine", is_.INCOMPATIBLE),
    ),
    Rule(
        "cancelled",
        Cause.CANCELLED,
        """
        cancell?ed, keyboard interrupt, abort(ed| error), interrupted, sig(int|term), dibatalkan,
        キャンセル, 取消, отмен[её]н
        """,
    ),
    Rule("not-found", Cause.MISSING_RESOURCE, "not found, does not exist, no such"),
)

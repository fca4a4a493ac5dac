"""The last resort: two everyday words that say little apart, and together point to a bucket."""

from learning.classification.rules.rule import Clause, Rule, Term, anywhere, either
from learning.classification.rules.words import states as is_
from learning.classification.rules.words import things as the
from learning.diagnostics.causes import Cause

_OF_A_BUG = """
    pars(e|er|ing), syntax, schema, validat*, columns?, integers?, strings?, booleans?, attribute,
    variable, arguments?, null pointer, traceback, compil*, assert*, expected, regex*, utf,
    exit (code|status), (exited|died) with, signal #, csrf, (type|value|index) error
"""


def _together(subject: Term, trouble: Term) -> Clause:
    return anywhere(subject, trouble, unless=_OF_A_BUG)


RULES = (
    Rule(
        "clues-of-a-screen",
        Cause.SELECTOR_STALE,
        _together(
            """
            pages?, screens?, display, views?, frames?, forms?, fields?, inputs?, box, links?,
            options?, images?, pictures?, sheet, panel, key board, caret, rows?, entry, heading,
            header, footer, banner, label, tiles?, cards?, app, layout,
            halaman,
            ページ, 項目, 画像, 页面, 图片,
            страниц, пол[ея]>, изображен, строк
            """,
            """
            shown, showing, displayed, in (view|sight), render*, drawn, appear*, disappear*,
            vanish*, labell?ed, select(ed|ing), press*, typed, typing, dismiss*, offers, switch to,
            hidden, cover(ed|s|ing), obscur*, gr[ae]y*, pixels?, coordinates, swapped, chosen,
            ticked, unchecked, expand(ed)?, collapsed, folded, tampil, terlihat,
            表示, 選択でき, 显示, 选中,
            отображ, видн, выбрать
            """,
        ),
        """
        espresso, xcui test, test cafe, web driver io, nightwatch, maestro, fla ui, win app driver,
        selenide, airtest, uipath, power automate, cy (get|click|type|select|contains|find|check)
        """,
    ),
    Rule(
        "clues-of-silence",
        Cause.NO_CONFIRMATION,
        _together(
            either(
                the.MODEL,
                """
                devices?, peer, receiver, recipient, consumer, subscriber, listener, printer, modem,
                sensor, slave, perangkat, デバイス, 機器, 相手, 设备, 对方, устройств, получател
                """,
            ),
            """
            nothing, neither, silent*, mute, quiet, blank, never, no (word|sign|text|output),
            not a (word|peep), sama sekali, 没有?(说|给|返回|输出|回), 何も, ничего, молч
            """,
        ),
        _together(
            the.SENT,
            """
            (but|yet|though|however) ... (not|no), tetapi, namun, (した|ました|た)が, 但, но>,
            однако
            """,
        ),
    ),
    Rule(
        "clues-of-the-wire",
        Cause.CONNECTION_FAILED,
        _together(
            either(
                the.SERVER,
                "streams?, channels?, requests?, downloads?, uploads?, fetch*, device, machine",
            ),
            """
            off line, down, dropp(ed|ing), reset, cut, severed, hung up, hang up, broke off, dead,
            unreachable, reach(ed|ing), busy, (retry|try again) (shortly|later|in|soon),
            mid (way|flight|stream), went away, closed, shut, interrupted, flaky, unstable, latency,
            terputus, coba lagi,
            しばらく, 再試行, 切断, 稍后, 重试, 中断,
            позже, оборв, прерв
            """,
        ),
    ),
    Rule(
        "clues-of-an-account",
        Cause.PERMISSION_DENIED,
        _together(
            """
            accounts?, tenant, organi[sz]ation, org, work space, project,
            (this|your|the) (user|key|token|bot|app|plan|team|role),
            you (are|do|have|ve|need|must|can|may), identity, principal, caller, pengguna, akun,
            ユーザー, 用户, 您, пользовател, вам>, у вас
            """,
            either(
                is_.REFUSED,
                is_.EXPIRED,
                """
                not (eligible|enabled|verified|registered|supported|available|entitled),
                removed from, lacks?, spent, sign(ed)? up, enroll*, wait list, opt in, upgrade,
                limit
                """,
            ),
        ),
        _together(
            the.KEY,
            either(is_.REFUSED, "получени, 获取, 取得, refresh*, renew*, obtain*"),
        ),
    ),
    Rule(
        "clues-of-a-platform",
        Cause.VERSION_MISMATCH,
        _together(
            """
            windows, mac os, linux, arm64, x86, x64, cuda, gpu, wayland, wsl, architectures?,
            python, node js, java, pnpm, yarn, (this|your) (platform|os|system|machine|kernel),
            (this|your) (device|browser|pc|computer|build|environment), lingkungan, 環境, 环境,
            系统, окружени, систем
            """,
            """
            needs?, requires?, depends? on, only (on|for|works|runs|supports?), unsupported,
            not (support*|available|run|have), no (support|implementation), lacks?, pinned,
            too (old|new), membutuhkan, memerlukan, 必要, 対応, 需要, 不支持, требует, не поддерж
            """,
        ),
    ),
    Rule(
        "clues-of-a-setting",
        Cause.INVALID_CONFIG,
        _together(
            either(the.SETTING, the.PROGRAM), either(is_.UNSET, is_.MISSING, "^no, neither, lacks?")
        ),
    ),
    Rule(
        "clues-of-a-delay",
        Cause.DEADLINE_EXCEEDED,
        _together(
            either(the.TIME, "time, clock, timer, waktu, 時間, 时间, врем"),
            """
            limit, budget, allow*, cap, ceiling, used up, ran out, long(er)?, slow*, late, wait*,
            cut short, stopp(ed|ing), abandon*, abort*, gave up, still, lama, 長, 待, 久, 等, долг,
            жда
            """,
        ),
    ),
)

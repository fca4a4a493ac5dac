"""Trouble on the screen: browser, desktop and mobile automation."""

from learning.classification.rules import codes
from learning.classification.rules import states as is_
from learning.classification.rules import things as the
from learning.classification.rules.rule import Clause, Rule, Term, anywhere, either, near
from learning.diagnostics.causes import Cause

_NOT_THE_ELEMENTS_FAULT = """
    has been closed, (page|target) crashed, has no attribute, is not a function, java util
"""
_COVERED = """
    cover(s|ed|ing), obscur*, intercept*, overlap*, occlu*, behind, on top of, in the way,
    underneath, beneath, obstruct*, swallow*, block(s|ed|ing),
    (sits?|sitting|lies|lying|stacked|drawn|layered) (over|above|on top), mask(s|ed),
    hid(es|den) (by|under),
    (takes?|gets?|grabs?|captures?|catches|receives?|absorbs?|steals?) the (click|tap|pointer),
    overla(ys|id|in), (eats?|ate|eaten), (would )?lands? on, (is|was|sits?|lies) under, conceal*,
    shield*, belongs to element, tertutup*, terhalang*, menutupi, menghalangi, 覆わ, 覆っ, 隠れ,
    重な, 遮ら, 遮っ, 遮挡, 挡住, 覆盖, 拦截, 遮住, 被さ, 阻ま, 邪魔, 盖住, 上に(載|乗|表示), 被覆,
    遮蔽, 遮盖, перекры, перехва, заслон, загоражива, поверх, закрыва[ею]т, накры
"""
_REPLACED = """
    stale, detach*, re render*, remount*, (no longer|not) (attached|connected|valid|in the dom),
    (removed|replaced|destroyed|recycled|disposed|recreated), kedaluwarsa,
    (re built|re drawn|swapped|unmounted|torn down), earlier (page|document|snapshot), thrown away,
    discarded, outdated, re (drew|draws|built|created|loaded), gone (bad|stale),
    no longer (part|exists?|available|usable), (since|been) dropped, has left, navigated away,
    invalidated, usang, terlepas, 古くな, 無効にな, 切り離, 再描画, 失效, 过期, 已分离, 破棄,
    作り直, 已销毁, 已被?移除, 重新渲染, устарел, откреп, больше не, удал[её]н из, перерисов
"""
_SEVERAL = """
    ambiguous, (multiple|several|more than one|[2-9]) ~ (elements|matches|controls|windows|buttons),
    not unique,
    (fits|match(es|ed)|resolved to|found) ([2-9]|[1-9][0-9]+|two|three|several|many|multiple),
    (two|three) ~ (elements|buttons|controls|links|windows), duplicate, ambigu, 複数, 多个, 不唯一,
    一意, несколько, неоднознач
"""
_UNUSABLE = """
    (not|never|no longer) ~ (visible|clickable|interactable|interactive|enabled|editable),
    (not|never|no longer) ~ (displayed|stable|ready|actionable|hittable|focusable),
    (not|never|no longer) ~ (selectable|reachable|clicked|in view), invisible, hidden, disabled,
    gr[ae]yed, unclickable, non interact*, off screen, read only, collapsed,
    (outside|out) (of )?(the )?(view port|view|screen|visible), (zero|0|no) (size|width|height),
    still (moving|animating),
    (not|unable to|failed to) (be )?(interact*|click*|tap|press|scroll*|select*|type|fill*|toggle*),
    non aktif, (accepts|takes) (no|neither), display none,
    (outside|beyond) ... (view port|screen|bounds), inert, keeps (moving|shifting), gr[ae]y out,
    dimmed, (out of|in) (sight|reach), not (fully |completely )?(shown|exposed|within), clipped,
    no (hit|clickable) (point|area), opacity 0, animat(ing|ion),
    (not|never) (take|accept)* (text|typing|focus), (can|could) not act on,
    not be (typed|operated|used|reached|activated|invoked), frozen, locked, abu abu,
    tidak (terlihat|aktif|(dapat|bisa) (di|meng)(klik|tekan|isi)), tersembunyi, dinonaktifkan,
    非表示, 無効, 非活性, (クリック|操作|入力|選択|押下)(でき(ませ|な|ず)|不可|に失敗),
    押せ(ませ|な), 画面外, 不可(见|点击|交互|用|编辑), 无法(点击|交互|输入), 禁用, 隐藏, 置灰,
    見えま?[せな], 看不到, 不在可视, 灰色, グレー, 範囲外, 无法(操作|选中|选择), 不能点击, 点不了,
    屏幕外, не вид[еин], скрыт, неактив, недоступ, не кликаб, отключ[её]н, заблокирован,
    сер(ая|ый|ой), за пределами, вне (экрана|области), нельзя (нажать|кликнуть)
"""
_NEVER_SHOWN = """
    (not|never|failed to) ~ (appear*|show*|render*|display*|load(ed)?|mount*|open(ed)?),
    (not|never|failed to) ~ (come up|came up|turn* up), (no|0|zero) ... match*,
    match(ed|es|ing)? (no|0|zero|nothing), (not|never) (match|resolve)*, resolved to (0|no),
    (returned|is|was|came back) (null|none|nil),
    (zero|0|no) (nodes?|hits?|results?|candidates|items), count 0, nothing,
    (never|not) (surfac|materiali|arriv|attach|emerg)*, has no, none of, no such,
    empty (set|list|collection|result), (gave|yields?|gives) (back )?(no|none|null|zero),
    (not|never) (finish* )?(draw|paint)*, still (absent|loading|showing|there|present),
    (not|never) (go away|disappear*), tidak (kunjung |pernah )?(muncul|tampil),
    tidak (cocok|termuat), 表示され(ませ|な|ず), 現れ(ませ|な|ず), 取得でき(ませ|な), 未出现,
    未显示, 未加载, 出てこ, 出現し[まな], 一致する, 該当する, 未匹配, 没有, 未能加载, 出ませ,
    開きませ, 开不了, 未打开, 未弹出, не появи, не отобра, не загруз, не соответств, ни одн,
    не откры, нет>
"""
_CLOSED = """
    closed, destroyed, minimi[sz]ed, no longer (open|valid), not open, shut, dismissed, gone,
    went away, quit, ditutup, 閉じ, 最小化, 关闭, 消え, 消失, закры[тл], св[её]рнут
"""


def _on_screen(thing: Term, trouble: Term) -> Clause:
    return near(thing, trouble, unless=the.DATA)


# These quote the page, whose own text ("Access denied") says nothing of the fault.
CALL_LOGS = (
    Rule(
        "bad-selector",
        Cause.TOOL_MISUSE,
        """
        invalid (selector|locator|x path), not a valid (selector|x path),
        while parsing (css )?selector, unknown (selector )?engine,
        unsupported (pseudo|locator strategy), unsupported token
        """,
    ),
    Rule(
        "click-intercepted",
        Cause.ELEMENT_COVERED,
        """
        intercepts pointer events, click intercepted, would receive the click, is obscured,
        other element would receive, pointer events none, is covered by
        """,
    ),
    Rule(
        "strict-mode",
        Cause.AMBIGUOUS_LOCATOR,
        """
        strict mode violation, element ambiguous, ambiguous (view matcher|match),
        capybara ambiguous
        """,
    ),
    Rule(
        "stale-element",
        Cause.ELEMENT_DETACHED,
        """
        stale (element|object|snapshot), (detached from|not attached to) (the )?(dom|document|page),
        frame (was|got|has been|is) detached, detached (frame|shadow root), element not available,
        execution context was destroyed, can not find context with specified id, 0x80040201,
        2147220991, (no|not find) node (found )?with given id, cached elements?,
        not belong to the document, (can not|could not) find (object|node) with (given )?id
        """,
    ),
    Rule(
        "not-actionable",
        Cause.ELEMENT_NOT_READY,
        """
        outside (of )?the view port, invalid element state, move target out of bounds,
        node is (either )?not (clickable|visible), not be scrolled into view, not compute box model,
        not (hit?table|user visible), not (currently )?interactable,
        element not (enabled|selectable), failed to (scroll to visible|synthesize event),
        element (is )?not (currently )?(visible|enabled|stable|editable|interactable|clickable),
        (element|field|selector) ... is not writable, (invoke|value|toggle|selection) pattern,
        unsupported pattern
        """,
    ),
    Rule(
        "expectation",
        Cause.TEST_FAILED,
        anywhere(
            "locator resolved to",
            "unexpected value",
            unless="to be (hidden|focused), to 0 elements, to be in view port",
        ),
    ),
    Rule(
        "element-wait",
        Cause.SELECTOR_STALE,
        "text ... did not appear in, (alert|text|element) ... was not (present|visible) after",
        near(
            """
            waiting for (element )?(locator|selector|get by|frame locator|x path),
            no such (element|frame|shadow root), unable to locate element, element s not found,
            no (node|element) found for selector, expected to find element, no matching (view|root),
            no views in hierarchy,
            unable to find (an? )?(visible |accessible )?(element|css|xpath|field),
            unable to find (an? )?(visible |accessible )?(link|button|select box|option|label),
            (presence|visibility) of (all )?elements?,
            still not (existing|displayed|clickable|enabled),
            unable to locate (frame|window|option), waiting for (an? )?(alert|frame|window),
            (option|link|button|field) with ... not found,
            expected to find (text|css|link|button|field|visible|xpath)
            """,
            unless=_NOT_THE_ELEMENTS_FAULT,
        ),
        anywhere("^(ec|expected conditions)$", "time out exception"),
    ),
)

SIGNATURES = (
    Rule(
        "alert-open",
        Cause.MODAL_DIALOG,
        """
        unexpected alert, unhandled alert, alert (is )?open, dialog (is )?(showing|open),
        (js|java script) dialog, not handle the modal state
        """,
    ),
    Rule("browser-crashed", Cause.CRASHED, "aw snap, invalid session id"),
    Rule(
        "window-gone",
        Cause.WINDOW_MISSING,
        """
        no such window, target (window )?(already )?closed, web view not found,
        (page|context|browser) (has been|was|is) closed,
        no (alert|dialog) (is )?(present|open|showing), no such alert, no windows? for that process,
        no target with given id, win error 1400, bad window, not connected to dev tools,
        no (active|open|current) (page|tab|window)s?, session with given id not found,
        target (has been|was|is) (shut|closed|destroyed), invalid window handle, no browser is open,
        no top level window, 窗口句柄无效, 无效的窗口句柄, ウィンドウ ハンドルが無効, 与页面的连接,
        недопустимый дескриптор окна, дескриптор окна
        """,
    ),
    Rule(
        "no-desktop",
        Cause.SCREEN_LOCKED,
        """
        no (active|interactive) desktop, screen grab failed, lock screen, secure desktop,
        (screen|desktop|workstation|computer) (is |was |got )?locked, layar terkunci, 画面がロック,
        画面ロック, 锁屏, 屏幕已?锁定, экран заблокирован
        """,
    ),
    Rule(
        "foreground",
        Cause.WINDOW_FOCUS,
        """
        set foreground window, set input focus, keyboard focus, win (wait )?activ(e|ate),
        app activate, without focus,
        (not|unable to|failed to) (activate|focus) ~ (window|application|app)
        """,
    ),
    Rule(
        "control-missing",
        Cause.SELECTOR_STALE,
        """
        (element|ui object|ui element|control|image|selector|ui|menu item) not found,
        find (best match|windows), match error, find failed, not locate the image, ax error,
        perform exception, selector (resolution|evaluation),
        can not get (window|button|menu|ui element|group|sheet|row), w3c actions,
        (target|widget|view|node|locator) not found (error|exception), unknown object exception,
        unknown frame exception, automation exception, error 17(28|19), ui selector,
        expected condition failed, set cursor pos, you asked for (tab|item|row|column),
        xdotool search, ax ui element,
        (element|object) ... (does not|no longer) exists? in the (dom|ui|page),
        not match any element, element with (index|locator|selector), ref ~ not found,
        still not (visible|present), target not found error, 画像マッチング, 页面被刷新
        """,
        near("wait* until (appear|visible|exist|element)*", "time(d)? out"),
        codes.hresult("8004020[024]"),
    ),
)

PROSE = (
    Rule(
        "focus",
        Cause.WINDOW_FOCUS,
        near(the.FOCUS, either(is_.NEGATED, is_.FAILED, the.ELEMENT_OR_WINDOW)),
        near(the.FOCUS, "stole*, steal*, moved, changed, switched, los[et]*, 失, 外れ, 奪, потер"),
        near(the.WINDOW, "not (the )?active, inactive, activat*, wrong window"),
        near(the.WINDOW, "tidak aktif, アクティブ, 激活, не актив, активир"),
    ),
    Rule(
        "scale",
        Cause.DISPLAY_SCALE,
        "dpi, (display|screen|monitor) (scal*|resolution), 拡大率, 解像度, 分辨率, масштаб",
    ),
    Rule(
        "misclick",
        Cause.MISCLICK,
        """
        mis click*, click failed, coordinates ... (out of|outside|beyond), 誤クリック, 误点, промах
        """,
        near(
            the.GESTURE,
            "missed, landed, wrong, off target, outside, coordinates?, 座標, 坐标, координат",
        ),
    ),
    Rule("covered", Cause.ELEMENT_COVERED, near(either(the.ELEMENT, the.GESTURE), _COVERED)),
    Rule(
        "dialog",
        Cause.MODAL_DIALOG,
        near(the.OVERLAY, either(_COVERED, "unexpected*, still open, prevent*, 予期しない")),
    ),
    Rule("replaced", Cause.ELEMENT_DETACHED, _on_screen(the.ELEMENT, _REPLACED)),
    Rule("ambiguous", Cause.AMBIGUOUS_LOCATOR, _on_screen(the.ELEMENT_OR_WINDOW, _SEVERAL)),
    Rule("unusable", Cause.ELEMENT_NOT_READY, _on_screen(the.ELEMENT_OR_WINDOW, _UNUSABLE)),
    Rule(
        "element-missing",
        Cause.SELECTOR_STALE,
        _on_screen(the.ELEMENT, either(is_.MISSING, _NEVER_SHOWN, is_.WAITED, is_.TIMED_OUT)),
        near(
            "no ~ (elements?|buttons?|controls?), (become|became|be) (visible|clickable)",
            unless=the.DATA,
        ),
        near(
            """
            (on|in) (the )?(page|screen), screen shot, ocr, snapshot, di (layar|halaman), 页面上,
            屏幕上, ページ(内|上), 页面(里|中), на (экране|странице)
            """,
            either(is_.MISSING, _NEVER_SHOWN),
        ),
    ),
    Rule(
        "window-missing",
        Cause.WINDOW_MISSING,
        "no ~ (windows?|tabs?)",
        _on_screen(
            the.WINDOW, either(is_.MISSING, _NEVER_SHOWN, _CLOSED, is_.WAITED, is_.TIMED_OUT)
        ),
    ),
)

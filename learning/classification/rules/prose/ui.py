"""Trouble on the screen, told in free words."""

from learning.classification.rules.rule import Clause, Rule, Term, either, near
from learning.classification.rules.words import states as is_
from learning.classification.rules.words import things as the
from learning.diagnostics.causes import Cause

_NEVER_SHOWN = """
    (not|never|failed to) ~ (appear*|show*|render*|display*|load(ed)?|mount*|open(ed)?),
    (not|never|failed to) ~ (come up|came up|turn* up), (no|0|zero) ... match*,
    match(ed|es|ing)? (no|0|zero|nothing), (not|never) (match|resolve)*, resolved to (0|no),
    (returned|is|was|came back) (null|none|nil), no longer (match|resolve)*,
    not (on|in) (the )?(page|screen|dom|view), (zero|0|no) (nodes?|hits?|results?|candidates|items),
    count 0, nothing, (never|not) (surfac|materiali|arriv|attach|emerg)*, has no, none of, no such,
    empty (set|list|collection|result), (gave|yields?|gives) (back )?(no|none|null|zero),
    not put up, (not|never) (finish* )?(draw|paint)*, still (absent|loading|showing|there|present),
    (not|never) (go away|disappear*),
    tidak (kunjung |pernah )?(muncul|tampil), tidak (cocok|termuat),
    表示され(ませ|な|ず), 現れ(ませ|な|ず), 取得でき(ませ|な), 未出现, 未显示, 未加载, 出てこ,
    出現し[まな], 一致する, 該当する, 未匹配, 没有, 未能加载, 出ませ, 開きませ, 开不了, 未打开,
    未弹出,
    не появи, не отобра, не загруз, не соответств, ни одн, не откры, нет>
"""
_REPLACED = """
    stale, detach*, re render*, remount*, (no longer|not) (attached|connected|valid|in the dom),
    (removed|replaced|destroyed|recycled|disposed|recreated), kedaluwarsa,
    (re built|re drawn|swapped|unmounted|torn down), left the (dom|page|document),
    earlier (page|document|snapshot), thrown away, discarded, out of date, outdated,
    re (drew|draws|built|created|loaded), gone (bad|stale),
    no longer (part|exists?|available|usable), (since|been) dropped, has left, navigated away,
    invalidated,
    usang, terlepas,
    古くな, 無効にな, 切り離, 再描画, 失效, 过期, 已分离, 破棄, 作り直, 已销毁, 已被?移除, 重新渲染,
    устарел, откреп, больше не, удал[её]н из, перерисов
"""
_COVERED = """
    cover(s|ed|ing), obscur*, intercept*, overlap*, occlu*, behind, on top of, in the way,
    in front of, underneath, beneath, obstruct*, swallow*, block(s|ed|ing),
    (sits?|sitting|lies|lying|stacked|drawn|layered) (over|above|on top), mask(s|ed),
    hid(es|den) (by|under),
    (takes?|gets?|grabs?|captures?|catches|receives?|absorbs?|steals?) the (click|tap|pointer),
    overla(ys|id|in), (eats?|ate|eaten), (would )?lands? on, (is|was|sits?|lies) under, conceal*,
    shield*, belongs to element,
    tertutup*, terhalang*, menutupi, menghalangi,
    覆わ, 覆っ, 隠れ, 重な, 遮ら, 遮っ, 遮挡, 挡住, 覆盖, 拦截, 遮住, 被さ, 阻ま, 邪魔, 盖住,
    上に(載|乗|表示), 被覆, 遮蔽, 遮盖,
    перекры, перехва, заслон, загоражива, поверх, закрыва[ею]т, накры
"""
_UNUSABLE = """
    (not|never|no longer) ~ (visible|clickable|interactable|interactive|enabled|editable),
    (not|never|no longer) ~ (displayed|stable|ready|actionable|hittable|focusable),
    (not|never|no longer) ~ (selectable|reachable|clicked|in view), invisible, hidden, disabled,
    gr[ae]yed, unclickable, non interact*, off screen, read only, collapsed,
    (outside|out) (of )?(the )?(view port|view|screen|visible), (zero|0|no) (size|width|height),
    still (moving|animating),
    (not|unable to|failed to) (be )?(interact*|click*|tap|press|scroll*|select*|type|fill*|toggle*),
    non aktif, (accepts|takes) (no|neither), not (accept|take|receive)* (input|clicks?|keys*|focus),
    display none, (outside|beyond) ... (view port|screen|bounds), inert, keeps (moving|shifting),
    gr[ae]y out, dimmed, (below|above|past) the fold, (out of|in) (sight|reach),
    not (fully |completely )?(shown|exposed|within), clipped, no (hit|clickable) (point|area),
    opacity 0, animat(ing|ion), not (hold|held|stay*|keep) still,
    (not|never) (take|accept)* (text|typing|focus), (can|could) not act on,
    not be (typed|operated|used|reached|activated|invoked), frozen, locked, abu abu,
    tidak (terlihat|aktif|(dapat|bisa) (di|meng)(klik|tekan|isi)), tersembunyi, dinonaktifkan,
    非表示, 無効, 非活性, (クリック|操作|入力|選択|押下)(でき(ませ|な|ず)|不可|に失敗),
    押せ(ませ|な), 画面外, 不可(见|点击|交互|用|编辑), 无法(点击|交互|输入), 禁用, 隐藏, 置灰,
    見えま?[せな], 看不到, 不在可视, 灰色, グレー, 範囲外, 无法(操作|选中|选择), 不能点击, 点不了,
    屏幕外,
    не вид[еин], скрыт, неактив, недоступ, не кликаб, отключ[её]н, заблокирован, сер(ая|ый|ой),
    за пределами, вне (экрана|области), нельзя (нажать|кликнуть)
"""
_SEVERAL = """
    ambiguous, (multiple|several|more than one|[2-9]) ~ (elements|matches|controls|windows|buttons),
    not unique,
    (fits|match(es|ed)|resolved to|found) ([2-9]|[1-9][0-9]+|two|three|several|many|multiple),
    (two|three) ~ (elements|buttons|controls|links|windows), duplicate, ambigu, lebih dari satu,
    複数, 多个, 不唯一, 一意, несколько, неоднознач
"""
_CLOSED = """
    closed, destroyed, minimi[sz]ed, no longer (open|valid), not open, shut, dismissed, gone,
    went away, quit, ditutup, 閉じ, 最小化, 关闭, 消え, 消失, закры[тл], св[её]рнут
"""


def _on_screen(thing: Term, trouble: Term) -> Clause:
    return near(thing, trouble, unless=the.DATA)


RULES = (
    Rule(
        "focus",
        Cause.WINDOW_FOCUS,
        near(the.FOCUS, either(is_.NEGATED, is_.FAILED, the.ELEMENT_OR_WINDOW)),
        near(the.FOCUS, "stole*, steal*, moved, changed, switched, los[et]*, 失, 外れ, 奪, потер"),
        near(the.WINDOW, "not (the )?active, inactive, activat*, in the background, wrong window"),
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
        mis click*, click failed, coordinates ... (out of|outside|beyond),
        (position|point) (is )?(out of|outside|off) (the )?(screen|bounds|window), 誤クリック, 误点,
        промах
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
        _on_screen(
            the.WINDOW, either(is_.MISSING, _NEVER_SHOWN, _CLOSED, is_.WAITED, is_.TIMED_OUT)
        ),
        "no ~ (windows?|tabs?)",
    ),
)

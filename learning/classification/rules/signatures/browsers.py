"""Signatures of browser, desktop and mobile automation: Playwright, Selenium, UIA and the like."""

from learning.classification.rules.rule import Rule, anywhere, near
from learning.diagnostics.causes import Cause

_NOT_THE_ELEMENTS_FAULT = """
    has been closed, (page|target) crashed, has no attribute, is not a function, java util
"""

# These quote the page, whose own text ("Access denied", "Bad gateway") says nothing of the fault.
CALL_LOGS = (
    Rule(
        "bad-selector",
        Cause.TOOL_MISUSE,
        """
        invalid (selector|locator|x path), not a valid (selector|x path),
        while parsing (css )?selector, unknown (selector )?engine,
        unsupported (pseudo|locator strategy), compound class names, unsupported token
        """,
    ),
    Rule(
        "click-intercepted",
        Cause.ELEMENT_COVERED,
        """
        intercepts pointer events, click intercepted, would receive the click, is obscured,
        other element would receive, pointer events none, is covered by
        """,
        "another element ... obscures it, being covered by another element",
    ),
    Rule(
        "strict-mode",
        Cause.AMBIGUOUS_LOCATOR,
        """
        strict mode violation, element ambiguous, ambiguous (view matcher|match),
        multiple (matching )?elements (found|match*), window ambiguous, matches (multiple|#) views,
        capybara ambiguous
        """,
    ),
    Rule(
        "stale-element",
        Cause.ELEMENT_DETACHED,
        """
        stale (element|object), (detached from|not attached to) (the )?(dom|document|page),
        frame (was|got|has been|is) detached, detached (frame|shadow root), element not available,
        execution context was destroyed, can not find context with specified id, 0x80040201,
        2147220991, (no|not find) node (found )?with given id, node with given id does not belong,
        page updated (while|as a result), cached elements?, not belong to the document,
        invalid ui element, (can not|could not) find (object|node) with (given )?id
        """,
    ),
    Rule(
        "not-actionable",
        Cause.ELEMENT_NOT_READY,
        """
        outside (of )?the view port, invalid element state, move target out of bounds,
        node is (either )?not (clickable|visible), locator resolved to hidden,
        not be scrolled into view, not compute box model, element is not an? (input|select),
        (clicking|checking) the checkbox did not change, not a checkbox or radio,
        not (hit?table|user visible), no clickable point, not (currently )?interactable,
        element not (enabled|selectable),
        does not match (one or more of )?the following constraints, not pass visibility,
        failed to (scroll to visible|synthesize event), node has 0 (width|height),
        to be in view port, page is navigating, main frame too early,
        element (is )?not (currently )?(visible|enabled|stable|editable|interactable|clickable),
        is not tappable, (element|field|selector) ... is not writable,
        on a disabled (field|element|control|button)
        """,
        anywhere("to be (visible|enabled|editable)", "unexpected value (hidden|disabled)"),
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
        near(
            """
            waiting for (element )?(locator|selector|get by|frame locator|x path),
            wait for selector, no such (element|frame|shadow root), unable to locate element,
            element s not found, no (node|element) found for selector, expected to find element,
            no matching (view|root), no views in hierarchy, failed to get matching snap shots?,
            expected to find content,
            unable to find (an? )?(visible |accessible )?(element|css|xpath|field),
            unable to find (an? )?(visible |accessible )?(link|button|select box|option|label),
            (presence|visibility) of (all )?elements?, element to be clickable,
            still not (existing|displayed|clickable|enabled),
            unable to locate (frame|window|option), page should (have )?contain*,
            expected (visible|present) but got, waiting for (an? )?(alert|frame|window),
            no frame with, (option|link|button|field) with ... not found,
            element not found exception, expected to find at least,
            expected to find (text|css|link|button|field|visible|xpath)
            """,
            unless=_NOT_THE_ELEMENTS_FAULT,
        ),
        anywhere("^(ec|expected conditions)$", "time out exception"),
        """
        xct assert* ... (buttons|static texts|text fields|cells|alerts),
        (link|alert|form|frame|option) not found($| error| in| at),
        there is no (form|link|button) named, text ... did not appear in,
        (alert|text|element) ... was not (present|visible) after, text not visible exception
        """,
    ),
)

RULES = (
    Rule(
        "alert-open",
        Cause.MODAL_DIALOG,
        """
        unexpected alert, unhandled alert, modal (dialog|state) (is )?present, alert (is )?open,
        dialog (is )?(showing|open), (js|java script) dialog
        """,
    ),
    Rule(
        "browser-crashed",
        Cause.CRASHED,
        """
        (page|target|tab|renderer|browser) (has |process )?crashed, page crash, aw snap,
        invalid session id, no such session, not have a valid session id
        """,
    ),
    Rule(
        "window-gone",
        Cause.WINDOW_MISSING,
        """
        no such window, window not found, target (window )?(already )?closed, web view not found,
        (page|context|browser) (has been|was|is) closed,
        no (alert|dialog) (is )?(present|open|showing), no such alert, no windows? for that process,
        no target with given id, win error 1400, bad window, browsing context has been discarded,
        not connected to dev tools, no (active|open|current) (page|tab|window)s?, no tab with id,
        session with given id not found, target (has been|was|is) (shut|closed|destroyed),
        invalid window handle, (locate|find) ~ (application|app|top level|main) window,
        no browser is open,
        窗口句柄无效, 无效的窗口句柄, ウィンドウ ハンドルが無効, 与页面的连接,
        недопустимый дескриптор окна
        """,
    ),
    Rule(
        "no-desktop",
        Cause.SCREEN_LOCKED,
        """
        no (active|interactive) desktop, screen grab failed, lock screen, secure desktop,
        (screen|desktop|workstation|computer) (is |was |got )?locked, failed to capture screen,
        layar terkunci, 画面がロック, 画面ロック, 锁屏, 屏幕已?锁定, экран заблокирован
        """,
    ),
    Rule(
        "foreground",
        Cause.WINDOW_FOCUS,
        """
        set foreground window, can not focus element, set input focus, keyboard focus,
        win (wait )?activ(e|ate), app activate, without focus, element not focusable
        """,
    ),
    Rule(
        "control-missing",
        Cause.SELECTOR_STALE,
        """
        (element|ui object|ui element|control|image|selector|ui|menu item) not found,
        find (best match|windows), match error, find control time out, find failed,
        not locate the image, no such (control|widget|view), find element (error|failed|exception),
        ax error, perform exception, selector (resolution|evaluation),
        can not get (window|button|menu|ui element|group|sheet|row),
        can not get (text field|static text|pop up|check box|tab group|scroll area|toolbar),
        assertion is false ... visible, w3c actions,
        (target|widget|view|node|locator) not found (error|exception), unknown object exception,
        unknown frame exception, ui item search, automation exception, widget not found,
        no matching window,
        could not find (shell|widget|control|window|button|view) (matching|with|named),
        unable to invoke any of the subscribers, error 17(28|19), ui selector,
        object you are trying to access does not exist, expected condition failed,
        画像マッチング
        """,
        near("can not get (application )?process", unless="process context"),
    ),
    Rule(
        "pattern-unsupported",
        Cause.ELEMENT_NOT_READY,
        """
        no pattern interface, (invoke|value|toggle|selection) pattern, menu item not enabled,
        unsupported pattern, pattern not supported
        """,
    ),
)

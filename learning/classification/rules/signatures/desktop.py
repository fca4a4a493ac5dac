"""Signatures of desktop automation: UIA, pywinauto, Win32, COM, X11 and the Mac's accessibility."""

from learning.classification.rules.rule import Rule, near
from learning.diagnostics.causes import Cause

# Windows says "Element not found" of a missing credential too.
SYSTEM_CALLS = (
    Rule("no-stored-credential", Cause.BAD_CREDENTIALS, "cred (read|delete|enumerate)"),
    Rule(
        "not-launched",
        Cause.MISSING_PROGRAM,
        """
        app start error, could not create the process, no application is associated,
        execvpe ... failed
        """,
    ),
)

RULES = (
    Rule(
        "component-missing",
        Cause.MISSING_MODULE,
        """
        (failed|unable) to load dll, library not registered, 0x8002801d, 2147319779, 0x80029c4a,
        procedure not found, not find a copy paste mechanism, only available if ... installed,
        (specified )?service does not exist, 无法加载 dll, 库没有注册,
        ライブラリは登録されていません, загрузить dll, библиотека не зарегистрирована
        """,
        near("regsvr32", "load, 読み込, 加载"),
    ),
    Rule(
        "wrong-platform",
        Cause.VERSION_MISMATCH,
        """
        (does not|not yet|not currently) support (linux|windows|mac ?os|os x|wayland|darwin),
        not supported (on|for|under) (linux|windows|mac ?os|wayland|darwin),
        (unsupported|not available) (on|for|under) (linux|windows|mac ?os|wayland|darwin),
        only (works|runs|supported|available|be loaded) on (an? )?(linux|windows|mac ?os|os x|unix),
        platform not supported, (32|64) bit (python|application|process) ... (32|64) bit,
        not supported on (this|the current|current|your) (platform|system|os),
        not (available|implemented) on (this|the current|current|your) (platform|system|os),
        unsupported call ?back api
        """,
    ),
    Rule(
        "input-refused",
        Cause.WINDOW_FOCUS,
        """
        send input inserted only,
        (not|unable to|failed to) (activate|focus) ~ (window|application|app)
        """,
    ),
    Rule(
        "no-such-item",
        Cause.SELECTOR_STALE,
        """
        you (requested|asked for) (item|part), item ~ not found in (the )?(list|combo|tree|menu),
        set cursor pos, may not select a disabled, no match with required confidence,
        unable to locate ~ no match, item ~ not found or can not be accessed, waiting for node,
        returned only # elements, you asked for (tab|item|row|column), xdotool search,
        no application named, action not supported, 页面被刷新
        """,
        near("wait* until (appear|visible|exist|element)*", "time(d)? out"),
        near("process not found error", unless="pid"),
    ),
)

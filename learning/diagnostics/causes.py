"""The buckets, and the root causes within each."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _


class Bucket(TextChoices):
    TIMEOUT = "timeout", _("Timeout")
    UI = "ui", _("UI")
    NO_ACK = "no_ack", _("No confirmation")
    NETWORK = "network", _("Network")
    CONFIG = "config", _("Configuration")
    UNKNOWN = "unknown", _("Other")


class Cause(TextChoices):
    SELECTOR_STALE = "SelectorStale", _("Element not found")
    ELEMENT_DETACHED = "ElementDetached", _("Element replaced while in use")
    ELEMENT_COVERED = "ElementCovered", _("Element covered")
    MODAL_DIALOG = "ModalDialog", _("A dialog is in the way")
    ELEMENT_NOT_READY = "ElementNotReady", _("Element hidden, disabled or moving")
    AMBIGUOUS_LOCATOR = "AmbiguousLocator", _("Locator matches several elements")
    WINDOW_MISSING = "WindowMissing", _("Window or tab not found")
    WINDOW_FOCUS = "WindowFocus", _("Window not focused")
    MISCLICK = "Misclick", _("Click landed elsewhere")
    DISPLAY_SCALE = "DisplayScale", _("Display scale differs")
    SCREEN_LOCKED = "ScreenLocked", _("No active desktop")

    DNS_FAILURE = "DnsFailure", _("Host name not resolved")
    CONNECTION_FAILED = "ConnectionFailed", _("Could not connect")
    CONNECTION_LOST = "ConnectionLost", _("Connection lost")
    TLS_FAILURE = "TlsFailure", _("TLS or certificate error")
    PROXY_FAILURE = "ProxyFailure", _("Proxy error")
    SERVER_ERROR = "ServerError", _("Server error or overload")
    RATE_LIMITED = "RateLimited", _("Rate limited")

    NO_CONFIRMATION = "NoConfirmation", _("No confirmation came")
    EMPTY_REPLY = "EmptyReply", _("Empty reply")
    UNVERIFIED = "Unverified", _("Result not verified")

    BAD_CREDENTIALS = "BadCredentials", _("Credentials missing or refused")
    PERMISSION_DENIED = "PermissionDenied", _("Permission denied")
    POLICY_BLOCK = "PolicyBlock", _("Blocked by a policy")
    QUOTA_EXCEEDED = "QuotaExceeded", _("Quota or billing")
    CONTEXT_WINDOW = "ContextWindow", _("Context window exceeded")
    MISSING_PROGRAM = "MissingProgram", _("Program or browser not installed")
    MISSING_MODULE = "MissingModule", _("Module or library not installed")
    VERSION_MISMATCH = "VersionMismatch", _("Version mismatch")
    UNKNOWN_MODEL = "UnknownModel", _("Model not available")
    INVALID_CONFIG = "InvalidConfig", _("Setting missing or wrong")

    READ_TIMEOUT = "ReadTimeout", _("Reply took too long")
    DEADLINE_EXCEEDED = "DeadlineExceeded", _("Deadline passed")

    SHELL_SYNTAX = "ShellSyntax", _("Shell syntax")
    MISSING_PATH = "MissingPath", _("Path not found")
    WRONG_DIRECTORY = "WrongDirectory", _("Wrong working directory")
    TOOL_MISUSE = "ToolMisuse", _("Tool misused")
    STALE_EDIT = "StaleEdit", _("Edit does not match the file")
    TEST_FAILED = "TestFailed", _("Test failed")
    COMPILE_ERROR = "CompileError", _("Type or compile error")
    LINT_FAILED = "LintFailed", _("Lint or format check failed")
    CODE_ERROR = "CodeError", _("Bug in the code")
    MALFORMED_DATA = "MalformedData", _("Malformed data")
    BAD_REQUEST = "BadRequest", _("Request refused as invalid")
    MISSING_RESOURCE = "MissingResource", _("Resource not found")
    ALREADY_EXISTS = "AlreadyExists", _("Already exists or in use")
    VERSION_CONTROL = "VersionControl", _("Repository state")
    DATABASE_ERROR = "DatabaseError", _("Query or constraint failed")
    OUT_OF_RESOURCES = "OutOfResources", _("Out of memory or disk")
    CRASHED = "Crashed", _("Process crashed")
    CANCELLED = "Cancelled", _("Cancelled or interrupted")
    STEP_LIMIT = "StepLimit", _("Agent looped or ran out of steps")
    CLIPBOARD_FAILED = "ClipboardFailed", _("Clipboard failed")

    @property
    def bucket(self) -> Bucket:
        return _KINDS[self][0]

    @property
    def error_type(self) -> str:
        """What a blank `error_type` is filled with."""
        return _KINDS[self][1]


_KINDS: dict[Cause, tuple[Bucket, str]] = {
    Cause.SELECTOR_STALE: (Bucket.UI, "NotFound"),
    Cause.ELEMENT_DETACHED: (Bucket.UI, "StaleElement"),
    Cause.ELEMENT_COVERED: (Bucket.UI, "NotInteractable"),
    Cause.MODAL_DIALOG: (Bucket.UI, "NotInteractable"),
    Cause.ELEMENT_NOT_READY: (Bucket.UI, "NotInteractable"),
    Cause.AMBIGUOUS_LOCATOR: (Bucket.UI, "Ambiguous"),
    Cause.WINDOW_MISSING: (Bucket.UI, "NotFound"),
    Cause.WINDOW_FOCUS: (Bucket.UI, "FocusLost"),
    Cause.MISCLICK: (Bucket.UI, "Misclick"),
    Cause.DISPLAY_SCALE: (Bucket.UI, "Misclick"),
    Cause.SCREEN_LOCKED: (Bucket.UI, "NotInteractable"),
    Cause.DNS_FAILURE: (Bucket.NETWORK, "Network"),
    Cause.CONNECTION_FAILED: (Bucket.NETWORK, "Network"),
    Cause.CONNECTION_LOST: (Bucket.NETWORK, "Network"),
    Cause.TLS_FAILURE: (Bucket.NETWORK, "Network"),
    Cause.PROXY_FAILURE: (Bucket.NETWORK, "Network"),
    Cause.SERVER_ERROR: (Bucket.NETWORK, "ServerError"),
    Cause.RATE_LIMITED: (Bucket.NETWORK, "RateLimit"),
    Cause.NO_CONFIRMATION: (Bucket.NO_ACK, "NoAck"),
    Cause.EMPTY_REPLY: (Bucket.NO_ACK, "NoAck"),
    Cause.UNVERIFIED: (Bucket.NO_ACK, "NoAck"),
    Cause.BAD_CREDENTIALS: (Bucket.CONFIG, "Auth"),
    Cause.PERMISSION_DENIED: (Bucket.CONFIG, "Permission"),
    Cause.POLICY_BLOCK: (Bucket.CONFIG, "Permission"),
    Cause.QUOTA_EXCEEDED: (Bucket.CONFIG, "Quota"),
    Cause.CONTEXT_WINDOW: (Bucket.CONFIG, "Limit"),
    Cause.MISSING_PROGRAM: (Bucket.CONFIG, "Dependency"),
    Cause.MISSING_MODULE: (Bucket.CONFIG, "Dependency"),
    Cause.VERSION_MISMATCH: (Bucket.CONFIG, "Dependency"),
    Cause.UNKNOWN_MODEL: (Bucket.CONFIG, "Config"),
    Cause.INVALID_CONFIG: (Bucket.CONFIG, "Config"),
    Cause.READ_TIMEOUT: (Bucket.TIMEOUT, "Timeout"),
    Cause.DEADLINE_EXCEEDED: (Bucket.TIMEOUT, "Timeout"),
    Cause.SHELL_SYNTAX: (Bucket.UNKNOWN, "Shell"),
    Cause.MISSING_PATH: (Bucket.UNKNOWN, "NotFound"),
    Cause.WRONG_DIRECTORY: (Bucket.UNKNOWN, "NotFound"),
    Cause.TOOL_MISUSE: (Bucket.UNKNOWN, "Usage"),
    Cause.STALE_EDIT: (Bucket.UNKNOWN, "Usage"),
    Cause.TEST_FAILED: (Bucket.UNKNOWN, "Assertion"),
    Cause.COMPILE_ERROR: (Bucket.UNKNOWN, "Build"),
    Cause.LINT_FAILED: (Bucket.UNKNOWN, "Build"),
    Cause.CODE_ERROR: (Bucket.UNKNOWN, "Exception"),
    Cause.MALFORMED_DATA: (Bucket.UNKNOWN, "Parse"),
    Cause.BAD_REQUEST: (Bucket.UNKNOWN, "Request"),
    Cause.MISSING_RESOURCE: (Bucket.UNKNOWN, "NotFound"),
    Cause.ALREADY_EXISTS: (Bucket.UNKNOWN, "Conflict"),
    Cause.VERSION_CONTROL: (Bucket.UNKNOWN, "Git"),
    Cause.DATABASE_ERROR: (Bucket.UNKNOWN, "Database"),
    Cause.OUT_OF_RESOURCES: (Bucket.UNKNOWN, "Resources"),
    Cause.CRASHED: (Bucket.UNKNOWN, "Crash"),
    Cause.CANCELLED: (Bucket.UNKNOWN, "Cancelled"),
    Cause.STEP_LIMIT: (Bucket.UNKNOWN, "Limit"),
    Cause.CLIPBOARD_FAILED: (Bucket.UNKNOWN, "Clipboard"),
}

# These come with any work on code, however well it goes, so more of them is no bad news.
ROUTINE_CAUSES = frozenset({Cause.TEST_FAILED, Cause.COMPILE_ERROR, Cause.STALE_EDIT})

# Other names that agents, and the stores that kilearn imports, have for the same causes.
ALIASES: dict[Cause, tuple[str, ...]] = {
    Cause.SELECTOR_STALE: ("ElementNotFound", "ElementMissing", "UIUpdate", "UIChanged"),
    Cause.ELEMENT_COVERED: ("Overlay",),
    Cause.MODAL_DIALOG: ("Modal", "Popup", "Dialog"),
    Cause.ELEMENT_NOT_READY: ("Loading", "Animation"),
    Cause.WINDOW_FOCUS: ("Focus", "FocusLost", "ProcessMismatch"),
    Cause.DISPLAY_SCALE: ("DPI", "DPIScale", "DPIScaling"),
    Cause.NO_CONFIRMATION: ("NoAck",),
    Cause.MALFORMED_DATA: ("JsonParse",),
}

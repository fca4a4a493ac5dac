"""What an agent can do before acting, to keep a known cause from striking again."""

from collections.abc import Mapping
from typing import NamedTuple

from learning.classification.classifier import cause_named
from learning.diagnostics.causes import Cause


class Guard(NamedTuple):
    guard: str
    params: Mapping[str, int]


# Each guard, and the causes that it helps against. A cause's first guard is its best.
_GUARDS: tuple[tuple[Guard, set[Cause]], ...] = (
    (Guard("refresh_locators", {}), {Cause.SELECTOR_STALE}),
    (Guard("wait_for_element", {"timeout_ms": 5000}), {Cause.SELECTOR_STALE}),
    (Guard("find_element_again", {"retries": 2}), {Cause.ELEMENT_DETACHED}),
    (
        Guard("wait_until_stable", {"timeout_ms": 5000}),
        {Cause.ELEMENT_DETACHED, Cause.ELEMENT_NOT_READY},
    ),
    (Guard("dismiss_overlays", {}), {Cause.ELEMENT_COVERED}),
    (Guard("scroll_into_view", {}), {Cause.ELEMENT_COVERED, Cause.ELEMENT_NOT_READY}),
    (Guard("close_modal_if_present", {}), {Cause.MODAL_DIALOG}),
    (Guard("require_unique_match", {}), {Cause.AMBIGUOUS_LOCATOR}),
    (Guard("ensure_window_open", {"timeout_ms": 10000}), {Cause.WINDOW_MISSING}),
    (Guard("ensure_window_focused", {"retries": 2}), {Cause.WINDOW_FOCUS}),
    (Guard("verify_target_before_click", {}), {Cause.MISCLICK}),
    (Guard("check_display_scale", {}), {Cause.DISPLAY_SCALE}),
    (Guard("ensure_desktop_unlocked", {}), {Cause.SCREEN_LOCKED}),
    (Guard("check_connectivity", {}), {Cause.DNS_FAILURE, Cause.CONNECTION_FAILED}),
    (
        Guard("retry_with_backoff", {"retries": 3, "first_delay_ms": 1000}),
        {Cause.DNS_FAILURE, Cause.CONNECTION_FAILED, Cause.CONNECTION_LOST, Cause.SERVER_ERROR},
    ),
    (Guard("check_certificates", {}), {Cause.TLS_FAILURE}),
    (Guard("check_proxy_settings", {}), {Cause.PROXY_FAILURE}),
    (Guard("respect_retry_after", {"default_delay_ms": 30000}), {Cause.RATE_LIMITED}),
    (Guard("extend_timeout", {"factor": 2}), {Cause.READ_TIMEOUT, Cause.DEADLINE_EXCEEDED}),
    (Guard("check_effect_before_retry", {}), {Cause.NO_CONFIRMATION, Cause.READ_TIMEOUT}),
    (Guard("wait_for_confirmation", {"timeout_ms": 10000}), {Cause.NO_CONFIRMATION}),
    (Guard("retry_if_empty", {"retries": 1}), {Cause.EMPTY_REPLY}),
    (Guard("verify_result", {}), {Cause.UNVERIFIED, Cause.CLIPBOARD_FAILED}),
    (Guard("check_credentials", {}), {Cause.BAD_CREDENTIALS}),
    (Guard("check_permissions", {}), {Cause.PERMISSION_DENIED}),
    (Guard("ask_a_person", {}), {Cause.POLICY_BLOCK, Cause.STEP_LIMIT}),
    (Guard("check_quota", {}), {Cause.QUOTA_EXCEEDED}),
    (Guard("compact_context", {}), {Cause.CONTEXT_WINDOW}),
    (Guard("check_dependencies", {}), {Cause.MISSING_PROGRAM, Cause.MISSING_MODULE}),
    (Guard("check_versions", {}), {Cause.VERSION_MISMATCH}),
    (Guard("check_settings", {}), {Cause.UNKNOWN_MODEL, Cause.INVALID_CONFIG}),
    (Guard("check_shell_quoting", {}), {Cause.SHELL_SYNTAX}),
    (Guard("check_path_exists", {}), {Cause.MISSING_PATH}),
    (Guard("check_working_directory", {}), {Cause.WRONG_DIRECTORY}),
    (Guard("read_tool_usage", {}), {Cause.TOOL_MISUSE}),
    (Guard("read_file_before_edit", {}), {Cause.STALE_EDIT}),
    (Guard("validate_data", {}), {Cause.MALFORMED_DATA, Cause.BAD_REQUEST}),
    (Guard("check_repository_status", {}), {Cause.VERSION_CONTROL}),
    (Guard("check_free_resources", {}), {Cause.OUT_OF_RESOURCES}),
    (Guard("restart_process", {"retries": 1}), {Cause.CRASHED}),
)


def guards_for(root_cause: str) -> list[Guard]:
    """The guards for a root cause, in kilearn's name for it or in an agent's own words."""
    cause = cause_named(root_cause)
    return [guard for guard, causes in _GUARDS if cause in causes]

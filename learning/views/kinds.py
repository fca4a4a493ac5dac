"""What pages call a kind of failure, and its colour.

Most of a coding agent's failures are in the bucket `unknown`, so there the cause takes its place.
"""

from typing import NamedTuple

from django.utils.translation import gettext as _

from learning.classification import Bucket, Cause
from learning.views.filters import NO_CAUSE

OTHER = "other"
# Each names a `--k-…` property of the stylesheet, as the buckets do.
CAUSE_COLOURS: dict[str, str] = {
    Cause.LINT_FAILED: "lint",
    Cause.MISSING_PATH: "path",
    Cause.TOOL_MISUSE: "usage",
    Cause.VERSION_CONTROL: "vcs",
    Cause.SHELL_SYNTAX: "shell",
    Cause.CODE_ERROR: "code",
    Cause.TEST_FAILED: "test",
    Cause.COMPILE_ERROR: "compile",
    Cause.STALE_EDIT: "edit",
}

_CAUSE_LABELS = dict(Cause.choices)


class FailureKind(NamedTuple):
    label: str
    colour: str


def cause_label(cause: str) -> str:
    """An agent's or a person's own name for a cause stays as it is."""
    return _("Unknown") if cause in ("", NO_CAUSE) else str(_CAUSE_LABELS.get(cause, cause))


def kind_of(bucket: str, cause: str) -> FailureKind:
    if bucket != Bucket.UNKNOWN:
        return FailureKind(str(Bucket(bucket).label), bucket)
    return FailureKind(cause_label(cause), CAUSE_COLOURS.get(cause, OTHER) if cause else bucket)

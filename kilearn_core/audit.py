from collections.abc import Mapping
from typing import Any

from django.utils import translation

from kilearn_core.auth.actors import Actor
from kilearn_core.models import AuditEntry, authored_by


def record_audit(
    *,
    actor: Actor,
    action: str,
    subject: object,
    project_id: int | None = None,
    before: Mapping[str, Any] | None = None,
    after: Mapping[str, Any] | None = None,
) -> AuditEntry:
    """Call it in the transaction that makes the change. `action` reads `noun.verbed`."""
    with translation.override(None):  # The log reads the same whoever made the change.
        subject_name = str(subject)
    return AuditEntry.objects.create(
        action=action,
        subject=subject_name,
        project_id=project_id or actor.project_id,
        before=dict(before or {}),
        after=dict(after or {}),
        **authored_by(actor),
    )

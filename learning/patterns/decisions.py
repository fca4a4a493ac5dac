"""What reviewers decide about patterns and breakers. A rebuild keeps all of it."""

from datetime import datetime
from time import time
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.errors import Invalid, NotFound
from kilearn_core.text import storable
from learning.classification import Bucket, Cause
from learning.models import BreakerSetting, Pattern, Signature
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.stats.counts import move_failures
from learning.stats.recount import recount_soon, reports_paused


def assign_pattern(*, actor: Actor, pattern: Pattern, bucket: str, root_cause: str) -> None:
    """Put the pattern's past and future failures under this bucket and cause."""
    require_role(actor, Role.REVIEWER, pattern.project_id)
    root_cause = storable(root_cause).strip()
    if bucket not in Bucket.values:
        raise Invalid(gettext("Choose one of the buckets."), field="bucket")
    if len(root_cause) > MAX_NAME_LENGTH:
        message = gettext("A cause has at most %(limit)d characters.") % {"limit": MAX_NAME_LENGTH}
        raise Invalid(message, field="root_cause")
    _reclassify(actor, pattern, bucket, listed_cause(root_cause), is_assigned=True)


def unassign_pattern(*, actor: Actor, pattern: Pattern) -> None:
    """Go back to what the rules say."""
    require_role(actor, Role.REVIEWER, pattern.project_id)
    _reclassify(actor, pattern, pattern.rule_bucket, pattern.rule_cause, is_assigned=False)


def resolve_pattern(*, actor: Actor, pattern: Pattern, at: datetime | None = None) -> None:
    """A failure that happens after `at`, by default now, marks it as regressed."""
    resolved_at = at or timezone.now()
    _set_status(actor, pattern, "pattern.resolved", is_muted=False, resolved_at=resolved_at)


def mute_pattern(*, actor: Actor, pattern: Pattern) -> None:
    """Keep it out of the lists, and its fixes from agents. Its failures still count."""
    _set_status(actor, pattern, "pattern.muted", is_muted=True)


def unmute_pattern(*, actor: Actor, pattern: Pattern) -> None:
    """It is again what it was: open, resolved or regressed."""
    _set_status(actor, pattern, "pattern.unmuted", is_muted=False)


def reopen_pattern(*, actor: Actor, pattern: Pattern) -> None:
    _set_status(actor, pattern, "pattern.reopened", is_muted=False, resolved_at=None)


@transaction.atomic
def reset_breaker(
    *, actor: Actor, signature: Signature, layer: str, locator_kind: str, locator: str
) -> None:
    """Close the breaker. The failures so far still lower the locator's rate."""
    require_role(actor, Role.REVIEWER, signature.project_id)
    which = {"layer": layer, "locator_kind": locator_kind, "locator": locator}
    if not signature.tallies.filter(**which).exclude(locator="").exists():
        raise NotFound(gettext("No agent has reported this locator here."), field="locator")
    signature.breaker_settings.filter(**which).delete()
    BreakerSetting.objects.create(signature=signature, set_at=time(), **which)
    record_audit(
        actor=actor,
        action="breaker.reset",
        subject=signature,
        project_id=signature.project_id,
        after=which,
    )


def listed_cause(root_cause: str) -> str:
    """A listed cause, in any spelling or as a page shows it, must count as that cause."""
    listed = {_letters(cause): cause for cause in Cause.values}
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            shown = [("", gettext("Unknown")), *Cause.choices]
            listed |= {_letters(str(label)): cause for cause, label in shown}
    return listed.get(_letters(root_cause), root_cause)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()


def _reclassify(
    actor: Actor, pattern: Pattern, bucket: str, root_cause: str, *, is_assigned: bool
) -> None:
    with reports_paused() as cursor:
        pattern.refresh_from_db()
        before = {"bucket": pattern.bucket, "root_cause": pattern.root_cause}
        move_failures(cursor, pattern, bucket=bucket, root_cause=root_cause)
        pattern.bucket, pattern.root_cause, pattern.is_assigned = bucket, root_cause, is_assigned
        pattern.save(update_fields=["bucket", "root_cause", "is_assigned"])
        record_audit(
            actor=actor,
            action="pattern.assigned" if is_assigned else "pattern.unassigned",
            subject=pattern,
            project_id=pattern.project_id,
            before=before,
            after={"bucket": bucket, "root_cause": root_cause},
        )
        # The cause chooses the guards, and the bucket says whether a locator is to blame.
        recount_soon(set(pattern.tallies.values_list("signature", flat=True)))


@transaction.atomic
def _set_status(actor: Actor, pattern: Pattern, action: str, **changes: Any) -> None:
    require_role(actor, Role.REVIEWER, pattern.project_id)
    before = pattern.status
    Pattern.objects.filter(pk=pattern.pk).update(**changes)
    pattern.refresh_from_db()
    record_audit(
        actor=actor,
        action=action,
        subject=pattern,
        project_id=pattern.project_id,
        before={"status": before},
        after={"status": pattern.status},
    )

"""Masks the secrets that were stored in identifiers before those were refused."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from kilearn.redaction import (
    IDENTIFIERS,
    find_secret_identifier,
    redact_identifier,
    redact_json,
)
from kilearn_core.db.batching import chunks
from kilearn_core.models import AuditEntry
from learning.events.corrections import fit_identifiers, read_in_place_of
from learning.models import BreakerSetting, Event, Signature, Tally
from learning.reports.parsing import CheckedEvent
from learning.stats.recount import (
    ids_to_recount,
    recount_patterns,
    recount_signatures,
    reports_paused,
    rewrite_events,
)

ROWS_PER_STEP = 500


def mask_stored_secrets() -> None:
    """Every event is kept. Imported counters and breakers under a secret go: none can be asked for.

    It is safe to stop and to run again, since each step is one transaction.
    """
    events = _rows_with_secrets(Event.objects.values("pk", "action_trace", *IDENTIFIERS))
    for pks in chunks(list(events), ROWS_PER_STEP):
        _mask_events(pks)
    for model in (Tally, BreakerSetting):
        locators = model.objects.exclude(locator="").values("pk", "locator")
        for pk in list(_rows_with_secrets(locators)):
            model.objects.filter(pk=pk).delete()
    for pk, *names in Signature.objects.values_list("pk", "key", "intent_class"):
        if any(redact_identifier(name) != name for name in names):
            Signature.objects.filter(pk=pk).delete()
    _mask_audit_log()


def _rows_with_secrets(rows: "QuerySet[Any, Any]") -> Iterator[int]:
    return (row["pk"] for row in rows.iterator(ROWS_PER_STEP) if find_secret_identifier(row))


def _mask_events(pks: list[int]) -> None:
    with reports_paused() as cursor:
        events = list(Event.objects.filter(pk__in=pks))
        masked = {event.pk: _masked(event) for event in events}
        rewrite_events(cursor, masked)
        signature_ids, pattern_ids = ids_to_recount([*events, *masked.values()])
        recount_signatures(signature_ids)
        recount_patterns(pattern_ids)


def _masked(event: Event) -> CheckedEvent:
    report = redact_json(event.as_report())
    if report["event_id"] != event.event_id:  # Two masked ids could be equal.
        report["event_id"] = f"redacted-{event.pk}-{event.received_at.timestamp():.0f}"
    fit_identifiers(report)
    masked = read_in_place_of(event, report)
    # The rebuild moves it to another pattern, if need be, together with what people decided.
    masked.pattern_id = event.pattern_id
    return masked


def _mask_audit_log() -> None:
    for entry in AuditEntry.objects.filter(action__regex=r"^(event|breaker|fix)\."):
        stored = {"subject": entry.subject, "before": entry.before, "after": entry.after}
        masked = redact_json(stored) | {"subject": redact_identifier(entry.subject)}
        if masked != stored:
            AuditEntry.objects.filter(pk=entry.pk).update(**masked)

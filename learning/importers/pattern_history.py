"""Layout B's `failure_patterns`, whose counts reach further back than its events."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from kilearn_core.errors import Invalid
from kilearn_core.validation import first_fault
from learning import identity
from learning.imported_counters import counter_id, store_counter
from learning.importers.sources import Record, Source
from learning.ingest import record_events
from learning.models import Event, ImportedCounter, Severity
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.reports.cleaning import clean_report
from learning.reports.schema import Name, SeverityName, SignatureKey
from learning.reports.times import parse_time

TABLE = "failure_patterns"
# A counter may be stamped when its event starts, ends or is written.
SAME_FAILURE_WITHIN = timedelta(hours=1)


class _Kind(NamedTuple):
    root_cause: str
    error_type: str

    @classmethod
    def of(cls, root_cause: object, error_type: object) -> "_Kind":
        labels = (str(each or "").strip().lower() for each in (root_cause, error_type))
        return cls(*("" if label == "unknown" else label[:MAX_NAME_LENGTH] for label in labels))


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    signature_key: SignatureKey
    intent_class: Name
    root_cause: str = ""
    error_type: str = ""
    count_30d: int = Field(0, ge=0, le=10**9)
    last_seen_ts: Annotated[datetime, BeforeValidator(parse_time)]
    suggested_fix: str = ""
    severity: SeverityName = "LOW"


def import_pattern_history(source: Source, rows: Iterable[tuple[int, Record]]) -> None:
    """Call it once the file's events are stored."""
    # A NULL error type lets one key have several rows, which add up.
    signatures: defaultdict[int, dict[_Kind, list[_Row]]] = defaultdict(lambda: defaultdict(list))
    project_id = source.run.project.pk or 0
    for number, record in rows:
        try:
            row = _Row.model_validate(clean_report(record))
        except ValidationError as error:
            source.fail(number, str(first_fault(error, under=TABLE)))
        except Invalid as invalid:
            source.fail(number, f"{TABLE}.{invalid}")
        else:
            signature = identity.signature_id(project_id, row.signature_key, row.intent_class)
            signatures[signature][_Kind.of(row.root_cause, row.error_type)].append(row)
    events_made = 0
    for done, (signature, counters) in enumerate(signatures.items(), start=1):
        failures = _failures_under(signature, counters.keys())
        for kind, same in counters.items():
            pk = counter_id(signature, *kind)
            is_known = ImportedCounter.objects.filter(pk=pk).exists()
            source.run.count("patterns already stored" if is_known else "patterns added")
            if not source.run.dry_run:
                events_made += _store(project_id, pk, kind, same, failures[kind])
        source.run.progress(f"{source.path} ({TABLE})", done, len(signatures))
    if events_made:
        source.run.warn(
            f"{source.path} ({TABLE})",
            f"Last failures that had no event, and were given one: {events_made:,}.",
        )


class _Failure(NamedTuple):
    at: datetime
    pk: int


def _failures_under(signature: int, kinds: Collection[_Kind]) -> dict[_Kind, list[_Failure]]:
    """The stored failures, by the counter that they went into. One with no error type takes any."""
    failures = defaultdict(list)
    stored = Event.objects.filter(signature=signature, pattern__isnull=False)
    for at, pk, sent in stored.values_list("occurred_at", "pk", "details").iterator():
        kind = _Kind.of(sent.get("root_cause"), sent.get("error_type"))
        failures[kind if kind in kinds else kind._replace(error_type="")].append(_Failure(at, pk))
    return failures


def _store(project_id: int, pk: int, kind: _Kind, rows: list[_Row], stored: list[_Failure]) -> int:
    """Returns how many events it added."""
    last = max(rows, key=lambda row: row.last_seen_ts)
    total = max(sum(row.count_30d for row in rows), 1)
    counted = {each for each in stored if each.at - last.last_seen_ts <= SAME_FAILURE_WITHIN}
    added = 0
    has_last = any(last.last_seen_ts - each.at <= SAME_FAILURE_WITHIN for each in counted)
    if len(counted) < total and not has_last:
        report = _as_report(last, kind)
        added = record_events(project_id=project_id, events=[report]).accepted
        made = Event.objects.filter(project=project_id, event_id=report["event_id"])
        counted.add(_Failure(*made.values_list("occurred_at", "pk").get()))
    event = Event.objects.get(pk=max(counted).pk)
    counter = ImportedCounter(
        pk=pk,
        event=event,
        **kind._asdict(),
        last_seen=event.occurred_at,
        total=total,
        undated=max(total - len(counted), 0),
        severity=max(Severity[row.severity] for row in rows),
        suggested_fixes=sorted({row.suggested_fix.strip() for row in rows} - {""}),
    )
    store_counter(counter)
    return added


def _as_report(row: _Row, kind: _Kind) -> Record:
    """The one failure whose time the row gives. It names no agent."""
    naming = (
        f"{row.signature_key}\0{row.intent_class}\0{tuple(kind)}\0{row.last_seen_ts.timestamp()}"
    )
    return {
        **row.model_dump(include={"signature_key", "intent_class", *kind._fields, "severity"}),
        "event_id": f"{TABLE}-{identity.hashed_id(naming):x}",
        "agent": "unknown",
        "outcome": "FAILURE",
        "ts_end": row.last_seen_ts.isoformat(),
        "tags": [TABLE],
    }

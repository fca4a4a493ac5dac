"""Layout B's counters for locators and patterns, which reach further back than its events."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from time import time
from typing import Annotated, Any, NamedTuple

from django.conf import settings
from django.db import connection, transaction
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from kilearn_core.db.batching import chunks
from kilearn_core.errors import Invalid, first_error
from learning.advice.evidence import SECONDS_PER_DAY, FadingEvidence
from learning.events.ingest import record_events
from learning.importers.sources import EVENTS_PER_TRANSACTION, Record, SourceFile
from learning.models import (
    BreakerSetting,
    Event,
    ImportedCounter,
    Severity,
    Signature,
    Tally,
    TallyKind,
    ids,
)
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.patterns.imported_counters import counter_id, store_counter
from learning.reports.cleaning import clean_report
from learning.reports.schema import Name, SeverityName, SignatureKey, Time
from learning.reports.times import parse_time
from learning.stats.tallies import (
    MAX_LATENCY_MS,
    MAX_RELAYED_LENGTH,
    Subject,
    Tallies,
    half_life_of,
    tally_id,
)

LONGEST_IMPORTED_COOL_DOWN_SECONDS = 7 * SECONDS_PER_DAY

_LOCATOR = ("layer", "locator_kind", "locator")
_KEY = ("signature_key", "intent_class", *_LOCATOR)
_Count = Annotated[int, Field(ge=0, le=10**12)]


class _Counters(BaseModel):
    signature_key: SignatureKey
    intent_class: Name
    layer: str = ""
    locator_kind: str = ""
    locator: str = Field(min_length=1, max_length=MAX_RELAYED_LENGTH)
    successes: _Count = 0
    failures: _Count = 0
    avg_latency_ms: float = Field(0, ge=0, le=MAX_LATENCY_MS)
    last_success_ts: Time = None
    last_failure_ts: Time = None
    cb_open_until: Time = None


class LocatorCounters:
    """Keeps the part of each counter that the file's own events do not account for."""

    def __init__(self, source: SourceFile) -> None:
        self.source, self.run = source, source.run
        self.outcomes: Counter[tuple[Any, ...]] = Counter()
        self.agents: dict[tuple[str, str], str] = {}

    def note(self, event: Record) -> Record:
        signature = (event["signature_key"], event["intent_class"])
        self.agents[signature] = event["agent"]
        for step in event["action_trace"]:
            outcome = (step.get("outcome") or event["outcome"]).upper()
            self.outcomes[*signature, *(step.get(name) or "" for name in _LOCATOR), outcome] += 1
        return event

    def store(self, rows: Iterable[tuple[int, Record]]) -> None:
        for batch in chunks(rows, EVENTS_PER_TRANSACTION):
            with transaction.atomic():
                for number, row in batch:
                    try:
                        self._store_one(_Counters.model_validate(clean_report(row)))
                    except ValidationError as error:
                        self.source.fail(number, str(first_error(error, under="locator_stats")))
                    except Invalid as invalid:
                        self.source.fail(number, f"locator_stats.{invalid}")

    def _store_one(self, row: _Counters) -> None:
        project_id = self.run.project.pk or 0
        signature = ids.signature_id(project_id, row.signature_key, row.intent_class)
        agent = self.agents.get((row.signature_key, row.intent_class), "")
        half_life = half_life_of(agent, settings.KILEARN_HALF_LIFE_DAYS)
        which = {"layer": row.layer, "locator_kind": row.locator_kind, "locator": row.locator}
        kind = TallyKind.IMPORTED.value
        subject = Subject(signature, kind, "", **which, pattern_id=None, half_life_days=half_life)
        earlier = Tally.objects.filter(signature=signature, kind=kind, **which)
        self.run.count("locators already stored" if earlier.exists() else "locators added")
        if self.run.dry_run:
            return
        Signature.objects.get_or_create(
            pk=signature,
            project_id=project_id,
            key=row.signature_key,
            intent_class=row.intent_class,
        )
        earlier.exclude(pk=tally_id(subject)).delete()  # Imported under another half-life.
        tallies = Tallies()
        tallies.put(subject, self._evidence(row, half_life))
        with connection.cursor() as cursor:
            tallies.save(cursor)
        if row.cb_open_until:
            opened_at = _seconds(row.last_failure_ts or row.cb_open_until)
            latest = opened_at + LONGEST_IMPORTED_COOL_DOWN_SECONDS
            # Keep a person's reset, or what an earlier import stored.
            BreakerSetting.objects.get_or_create(
                signature_id=signature,
                **which,
                defaults={
                    "set_at": opened_at,
                    "open_until": min(row.cb_open_until.timestamp(), latest),
                },
            )

    def _evidence(self, row: _Counters, half_life: float) -> FadingEvidence:
        """Only the time of the last outcome of each kind is known, so all are dated then."""
        evidence = FadingEvidence(half_life)
        key = tuple(getattr(row, name) for name in _KEY)
        won, lost = self.outcomes[*key, "SUCCESS"], self.outcomes[*key, "FAILURE"]
        latency = row.avg_latency_ms or None
        if row.last_success_ts and (successes := row.successes - won) > 0:
            at = _seconds(row.last_success_ts)
            if not won:
                evidence.add_success(at, latency)
            evidence.add_counts(at, successes=successes - (not won), latency_ms=latency)
        if row.last_failure_ts and (failures := row.failures - lost) > 0:
            at = _seconds(row.last_failure_ts)
            if not lost:
                evidence.add_failure(at)
            evidence.add_counts(at, failures=failures - (not lost))
        return evidence


def _seconds(moment: datetime) -> float:
    return min(max(moment.timestamp(), 0.0), time())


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


def import_pattern_history(source: SourceFile, rows: Iterable[tuple[int, Record]]) -> None:
    """Call this after the file's events are stored."""
    # A NULL error type lets one key have several rows, which add up.
    signatures: defaultdict[int, dict[_Kind, list[_Row]]] = defaultdict(lambda: defaultdict(list))
    project_id = source.run.project.pk or 0
    for number, record in rows:
        try:
            row = _Row.model_validate(clean_report(record))
        except ValidationError as error:
            source.fail(number, str(first_error(error, under=TABLE)))
        except Invalid as invalid:
            source.fail(number, f"{TABLE}.{invalid}")
        else:
            signature = ids.signature_id(project_id, row.signature_key, row.intent_class)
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
    """The stored failures, by their counter. A counter with no error type matches any."""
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
        "event_id": f"{TABLE}-{ids.hashed_id(naming):x}",
        "agent": "unknown",
        "outcome": "FAILURE",
        "ts_end": row.last_seen_ts.isoformat(),
        "tags": [TABLE],
    }

"""An export's decisions.jsonl: what statistics hold beyond events.

Ids differ between databases, so a pattern is named by one of its events and a locator by its
signature.
"""

from array import array
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from django.db import connection, transaction
from django.db.models import OuterRef, Q, Subquery
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from kilearn_core.errors import Refusal, first_error
from kilearn_core.models import Project
from kilearn_core.transfer import ImportRun, write_json_lines
from learning.advice.evidence import EVIDENCE_COLUMNS, RECENT_OUTCOMES, FadingEvidence
from learning.advice.relay import hash_fix
from learning.classification import Bucket
from learning.importers.sources import Record, importing, opens_with_mark
from learning.models import (
    BannedFix,
    BreakerSetting,
    Event,
    ImportedCounter,
    Pattern,
    ReviewedFix,
    Severity,
    Signature,
    Tally,
    TallyKind,
    ids,
)
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.patterns import decisions, fix_reviews
from learning.patterns.imported_counters import counter_id, store_counter
from learning.reports.cleaning import clean_report
from learning.reports.schema import Name, SignatureKey
from learning.stats.tallies import MAX_RELAYED_LENGTH, Subject, Tallies

MARK = "kilearn_decision"

_Amount = Annotated[float, Field(ge=0, le=1e24)]
_Count = Annotated[int, Field(ge=0, le=10**12)]
_Hash = Annotated[int, Field(ge=0, lt=2**62)]
_Seconds = Annotated[float, Field(ge=0, le=10**10)]
_Times = Annotated[list[_Seconds], Field(max_length=RECENT_OUTCOMES)]


class Assignment(BaseModel):
    bucket: Bucket
    root_cause: str


class PatternDecision(BaseModel):
    kilearn_decision: Literal["pattern"] = "pattern"
    title: str = ""
    event_id: str
    assigned: Assignment | None = None
    is_muted: bool = False
    resolved_at: AwareDatetime | None = None

    def is_stored(self, project_id: int) -> bool:
        pattern = _pattern_of(project_id, self.event_id)
        return pattern is not None and self.changes(pattern) == (False, False)

    def changes(self, pattern: Pattern) -> tuple[bool, bool]:
        """Whether it adds an assignment, and a status. Local decisions are kept."""
        has_status = pattern.is_muted or pattern.resolved_at
        return (
            bool(self.assigned and not pattern.is_assigned),
            bool((self.is_muted or self.resolved_at) and not has_status),
        )

    def store(self, run: ImportRun) -> None:
        if (pattern := _pattern_of(run.project.pk, self.event_id)) is None:
            raise _no_failure(self.event_id)
        assigns, sets_status = self.changes(pattern)
        if self.assigned and assigns:
            decisions.assign_pattern(actor=run.actor, pattern=pattern, **dict(self.assigned))
        if sets_status and self.resolved_at:
            decisions.resolve_pattern(actor=run.actor, pattern=pattern, at=self.resolved_at)
        if sets_status and self.is_muted:
            decisions.mute_pattern(actor=run.actor, pattern=pattern)


class FixWording(BaseModel):
    kilearn_decision: Literal["reviewed_fix"] = "reviewed_fix"
    event_id: str
    fix_hash: _Hash
    text: str

    def is_stored(self, project_id: int) -> bool:
        pattern = _pattern_of(project_id, self.event_id)
        return ReviewedFix.objects.filter(pattern=pattern, fix_hash=self.fix_hash).exists()

    def store(self, run: ImportRun) -> None:
        if (pattern := _pattern_of(run.project.pk, self.event_id)) is None:
            raise _no_failure(self.event_id)
        # An older export must not undo an edit or a ban that was made here since.
        own_hash = hash_fix(self.text)
        later = pattern.reviewed_fixes.filter(fix_hash=own_hash).first()
        if FixBan(fix_hash=own_hash).is_stored(run.project.pk):
            fix_reviews.store_ban(actor=run.actor, project=run.project, fix_hash=self.fix_hash)
        else:
            text = later.text if later else self.text
            fix_reviews.store_reviewed_fix(
                actor=run.actor, pattern=pattern, text=text, hashes=[self.fix_hash]
            )


class FixBan(BaseModel):
    kilearn_decision: Literal["banned_fix"] = "banned_fix"
    fix_hash: _Hash

    def is_stored(self, project_id: int) -> bool:
        return BannedFix.objects.filter(project=project_id, fix_hash=self.fix_hash).exists()

    def store(self, run: ImportRun) -> None:
        fix_reviews.store_ban(actor=run.actor, project=run.project, fix_hash=self.fix_hash)


class PatternHistory(BaseModel):
    kilearn_decision: Literal["pattern_history"] = "pattern_history"
    event_id: str
    root_cause: str = Field(max_length=MAX_NAME_LENGTH)
    error_type: str = Field(max_length=MAX_NAME_LENGTH)
    last_seen: AwareDatetime
    total: _Count
    undated: _Count
    severity: Severity
    suggested_fixes: list[str]

    def is_stored(self, project_id: int) -> bool:
        counter = self._counter(project_id)
        stored = ImportedCounter.objects.filter(
            last_seen__gte=self.last_seen, total__gte=self.total
        )
        return counter is not None and stored.filter(pk=counter.pk).exists()

    def store(self, run: ImportRun) -> None:
        if (counter := self._counter(run.project.pk)) is None:
            raise _no_failure(self.event_id)
        store_counter(counter)

    def _counter(self, project_id: int) -> ImportedCounter | None:
        event = Event.objects.filter(project=project_id, event_id=self.event_id).first()
        if event is None:
            return None
        return ImportedCounter(
            pk=counter_id(event.signature_id, self.root_cause, self.error_type),
            event=event,
            **self.model_dump(exclude={MARK, "event_id"}),
        )


def _pattern_of(project_id: int, event_id: str) -> Pattern | None:
    failures = Event.objects.filter(project=project_id, event_id=event_id)
    return Pattern.objects.filter(pk__in=failures.values("pattern")).first()


def _no_failure(event_id: str) -> Refusal:
    return Refusal(f"Import the events first: there is no failure {event_id!r}.")


class _AboutLocator(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    signature_key: SignatureKey
    intent_class: Name
    layer: str
    locator_kind: str
    locator: str = Field(min_length=1, max_length=MAX_RELAYED_LENGTH)

    def where(self, project_id: int) -> Record:
        signature = ids.signature_id(project_id, self.signature_key, self.intent_class)
        which = self.model_dump(include={"layer", "locator_kind", "locator"})
        return {"signature_id": signature, **which}

    def claim_signature(self, project_id: int) -> Record:
        where = self.where(project_id)
        names: Record = {"key": self.signature_key, "intent_class": self.intent_class}
        Signature.objects.get_or_create(pk=where["signature_id"], project_id=project_id, **names)
        return where


class BreakerDecision(_AboutLocator):
    kilearn_decision: Literal["breaker"] = "breaker"
    set_at: _Seconds
    open_until: _Seconds | None = None

    def is_stored(self, project_id: int) -> bool:
        return BreakerSetting.objects.filter(**self.where(project_id)).exists()

    @transaction.atomic
    def store(self, run: ImportRun) -> None:
        where = self.claim_signature(run.project.pk)
        BreakerSetting.objects.create(**where, set_at=self.set_at, open_until=self.open_until)


class StoredEvidence(BaseModel):
    model_config = ConfigDict(validate_by_name=True)

    half_life_days: float = Field(gt=0, le=10**9)
    as_of: _Seconds
    successes: _Count
    failures: _Count
    success_weight: _Amount
    failure_weight: _Amount
    severity_weight: _Amount = Field(alias="gravity")  # Its name in the file.
    latency_sum: _Amount
    latency_weight: _Amount
    success_times: _Times
    failure_times: _Times


class LocatorHistory(_AboutLocator):
    kilearn_decision: Literal["locator_history"] = "locator_history"
    evidence: StoredEvidence

    def is_stored(self, project_id: int) -> bool:
        return Tally.objects.filter(**self.where(project_id), kind=TallyKind.IMPORTED).exists()

    @transaction.atomic
    def store(self, run: ImportRun) -> None:
        given = self.evidence.model_dump()
        given |= {name: array("d", given[name]) for name in ("success_times", "failure_times")}
        subject = Subject(
            **self.claim_signature(run.project.pk),
            kind=TallyKind.IMPORTED.value,
            name="",
            pattern_id=None,
            half_life_days=self.evidence.half_life_days,
        )
        tallies = Tallies()
        tallies.put(subject, FadingEvidence(**given))
        with connection.cursor() as cursor:
            tallies.save(cursor)


Decision = PatternDecision | FixWording | FixBan | PatternHistory | BreakerDecision | LocatorHistory


_DECISION: TypeAdapter[Decision] = TypeAdapter(Annotated[Decision, Field(discriminator=MARK)])


def write_decisions(project: Project, path: Path) -> int:
    parts = (_pattern_decisions, _fix_decisions, _pattern_histories, _breakers, _locator_histories)
    found = chain.from_iterable(part(project) for part in parts)
    return write_json_lines(path, (each.model_dump(mode="json", by_alias=True) for each in found))


def _pattern_decisions(project: Project) -> Iterator[Decision]:
    decided = project.patterns.filter(
        Q(is_assigned=True) | Q(is_muted=True) | Q(resolved_at__isnull=False)
    )
    events = Event.objects.filter(pattern=OuterRef("pk")).order_by("occurred_at")
    with_events = decided.annotate(event_id=Subquery(events.values("event_id")[:1]))
    for pattern in with_events.exclude(event_id=None).order_by("first_seen").iterator():
        assignment = Assignment.model_validate(pattern, from_attributes=True)
        decision = PatternDecision.model_validate(pattern, from_attributes=True)
        yield decision.model_copy(update={"assigned": assignment if pattern.is_assigned else None})


def _fix_decisions(project: Project) -> Iterator[Decision]:
    events = Event.objects.filter(pattern=OuterRef("pattern")).order_by("occurred_at")
    reviewed = ReviewedFix.objects.filter(pattern__project=project).annotate(
        event_id=Subquery(events.values("event_id")[:1])
    )
    for fix in reviewed.exclude(event_id=None).order_by("pk").iterator():
        yield FixWording.model_validate(fix, from_attributes=True)
    # Bans come last: a reviewer may have written a banned fix for one pattern on purpose.
    for ban in BannedFix.objects.filter(project=project).order_by("pk").iterator():
        yield FixBan(fix_hash=ban.fix_hash)


def _pattern_histories(project: Project) -> Iterator[Decision]:
    counters = ImportedCounter.objects.filter(event__project=project).order_by("last_seen", "pk")
    for counter in counters.select_related("event").iterator():
        yield PatternHistory.model_validate(vars(counter) | {"event_id": counter.event.event_id})


def _breakers(project: Project) -> Iterator[Decision]:
    settings = BreakerSetting.objects.filter(signature__project=project).order_by("pk")
    for setting in settings.select_related("signature").iterator():
        yield BreakerDecision(
            **_naming(setting), set_at=setting.set_at, open_until=setting.open_until
        )


def _locator_histories(project: Project) -> Iterator[Decision]:
    tallies = Tally.objects.filter(signature__project=project, kind=TallyKind.IMPORTED)
    in_order = tallies.order_by("signature__key", "locator")
    for tally in in_order.select_related("signature").iterator():
        evidence = FadingEvidence.from_columns([getattr(tally, name) for name in EVIDENCE_COLUMNS])
        yield LocatorHistory(**_naming(tally), evidence=StoredEvidence(**asdict(evidence)))


def _naming(row: BreakerSetting | Tally) -> Record:
    return {
        "signature_key": row.signature.key,
        "intent_class": row.signature.intent_class,
        "layer": row.layer,
        "locator_kind": row.locator_kind,
        "locator": row.locator,
    }


def recognises(path: Path) -> bool:
    return opens_with_mark(path, MARK)


def load(paths: list[Path], run: ImportRun) -> None:
    for path in paths:
        with importing(path, run) as source:
            for line, record in source.masked_lines():
                try:
                    _load_one(_DECISION.validate_python(clean_report(record)), run)
                except ValidationError as error:
                    source.fail(line, str(first_error(error, path=slice(1, None))))
                except Refusal as refusal:
                    source.fail(line, str(refusal))


def _load_one(decision: Decision, run: ImportRun) -> None:
    if decision.is_stored(run.project.pk or 0):
        run.count("decisions already stored")
        return
    if not run.dry_run:
        decision.store(run)
    run.count("decisions added")

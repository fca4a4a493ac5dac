"""The kinds of line in an export's decisions.jsonl, and how each is stored.

Ids differ from store to store, so a pattern is named by one of its events and a locator by its
signature.
"""

from array import array
from typing import Annotated, Literal

from django.db import connection, transaction
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from kilearn_core.errors import Refusal
from kilearn_core.importing import ImportRun
from learning import decisions, fix_reviews, identity
from learning.advice.evidence import RECENT_OUTCOMES, Evidence
from learning.advice.relay import hash_fix
from learning.classification import Bucket
from learning.imported_counters import counter_id, store_counter
from learning.importers.sources import Record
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
)
from learning.models.vocabulary import MAX_NAME_LENGTH
from learning.reports.schema import Name, SignatureKey
from learning.summaries.observations import MAX_RELAYED_LENGTH, Subject
from learning.summaries.tallies import Tallies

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

    def is_in_store(self, project_id: int) -> bool:
        pattern = _pattern_of(project_id, self.event_id)
        return pattern is not None and self.changes(pattern) == (False, False)

    def changes(self, pattern: Pattern) -> tuple[bool, bool]:
        """Whether it adds an assignment, and a status. What was decided here stands."""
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
        if sets_status and self.is_muted:
            decisions.mute_pattern(actor=run.actor, pattern=pattern)
        elif sets_status:
            decisions.resolve_pattern(actor=run.actor, pattern=pattern, at=self.resolved_at)


class FixWording(BaseModel):
    kilearn_decision: Literal["reviewed_fix"] = "reviewed_fix"
    event_id: str
    fix_hash: _Hash
    text: str

    def is_in_store(self, project_id: int) -> bool:
        pattern = _pattern_of(project_id, self.event_id)
        return ReviewedFix.objects.filter(pattern=pattern, fix_hash=self.fix_hash).exists()

    def store(self, run: ImportRun) -> None:
        if (pattern := _pattern_of(run.project.pk, self.event_id)) is None:
            raise _no_failure(self.event_id)
        # An older export must not undo an edit or a ban that was made here since.
        own_hash = hash_fix(self.text)
        later = pattern.reviewed_fixes.filter(fix_hash=own_hash).first()
        if FixBan(fix_hash=own_hash).is_in_store(run.project.pk):
            fix_reviews.store_ban(actor=run.actor, project=run.project, fix_hash=self.fix_hash)
        else:
            text = later.text if later else self.text
            fix_reviews.store_reviewed_fix(
                actor=run.actor, pattern=pattern, text=text, hashes=[self.fix_hash]
            )


class FixBan(BaseModel):
    kilearn_decision: Literal["banned_fix"] = "banned_fix"
    fix_hash: _Hash

    def is_in_store(self, project_id: int) -> bool:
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

    def is_in_store(self, project_id: int) -> bool:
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
        signature = identity.signature_id(project_id, self.signature_key, self.intent_class)
        which = self.model_dump(include={"layer", "locator_kind", "locator"})
        return {"signature_id": signature, **which}

    def claim_signature(self, project_id: int) -> Record:
        where = self.where(project_id)
        names: Record = {"key": self.signature_key, "intent_class": self.intent_class}
        Signature.objects.get_or_create(pk=where["signature_id"], project_id=project_id, **names)
        return where


class Breaker(_AboutLocator):
    kilearn_decision: Literal["breaker"] = "breaker"
    set_at: _Seconds
    open_until: _Seconds | None = None

    def is_in_store(self, project_id: int) -> bool:
        return BreakerSetting.objects.filter(**self.where(project_id)).exists()

    @transaction.atomic
    def store(self, run: ImportRun) -> None:
        where = self.claim_signature(run.project.pk)
        BreakerSetting.objects.create(**where, set_at=self.set_at, open_until=self.open_until)


class StoredEvidence(BaseModel):
    half_life_days: float = Field(gt=0, le=10**9)
    as_of: _Seconds
    successes: _Count
    failures: _Count
    success_weight: _Amount
    failure_weight: _Amount
    gravity: _Amount
    latency_sum: _Amount
    latency_weight: _Amount
    success_times: _Times
    failure_times: _Times


class LocatorHistory(_AboutLocator):
    kilearn_decision: Literal["locator_history"] = "locator_history"
    evidence: StoredEvidence

    def is_in_store(self, project_id: int) -> bool:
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
        tallies.put(subject, Evidence(**given))
        with connection.cursor() as cursor:
            tallies.save(cursor)


Decision = PatternDecision | FixWording | FixBan | PatternHistory | Breaker | LocatorHistory

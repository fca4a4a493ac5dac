"""The tallies behind advice: what one event adds to them, and how they are read and written."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from django.conf import settings
from django.db.backends.utils import CursorWrapper

from learning.advice.evidence import EVIDENCE_COLUMNS, FadingEvidence
from learning.classification import Bucket, cause_named, classify, is_guess
from learning.models import Severity, Signature, Tally, TallyKind
from learning.models.events import EXPIRED
from learning.models.ids import hashed_id
from learning.reports.parsing import CheckedEvent, outcome_of_step
from learning.reports.schema import TraceStep
from learning.stats.sql import Upsert, rows_by_id

# Longer text is stored with its event, but never passed on as advice.
MAX_RELAYED_LENGTH = 1000
MAX_LATENCY_MS = 3_600_000

NOT_THE_LOCATORS_FAULT = frozenset({Bucket.NETWORK.value, Bucket.CONFIG.value})
SEVERITY_WEIGHTS = {Severity.LOW.value: 0.7, Severity.MED.value: 1.0, Severity.HIGH.value: 1.5}
# An agent that is unsure why it failed has still failed.
LEAST_CONFIDENCE_WEIGHT = 0.6

_EVENTS, _STEP = TallyKind.EVENTS.value, TallyKind.STEP.value
_PATTERN, _FIX = TallyKind.PATTERN.value, TallyKind.FIX.value


class Subject(NamedTuple):
    """What a `Tally` is about."""

    signature_id: int
    kind: str
    name: str
    layer: str
    locator_kind: str
    locator: str
    pattern_id: int | None
    half_life_days: float


class Observation(NamedTuple):
    subject: Subject
    at: float
    outcome: str  # UNKNOWN makes the subject known, and says nothing about it.
    cause: str = ""
    severity_weight: float = 1.0
    latency_ms: float | None = None


def half_life_of(agent: str, half_lives: Mapping[str, float]) -> float:
    return float(half_lives.get(agent) or half_lives["*"])


def fix_named_by(event: CheckedEvent) -> str:
    fix = event.fix.strip()
    return fix if len(fix) <= MAX_RELAYED_LENGTH else ""


def observe(event: CheckedEvent, half_life: float) -> Iterator[Observation]:
    if event.outcome == "UNKNOWN":
        return
    signature, at = event.signature_id, event.occurred_at.timestamp()
    if event.outcome != "PARTIAL":
        _, cause = _known_cause(event)
        by_cause = Subject(signature, _EVENTS, cause, "", "", "", None, half_life)
        yield Observation(by_cause, at, event.outcome, cause, _severity_weight(event))
    if event.pattern_id is not None:
        pattern = Subject(signature, _PATTERN, "", "", "", "", event.pattern_id, half_life)
        yield Observation(pattern, at, event.outcome)
    if event.fix and (fix := fix_named_by(event)):
        fixed = Subject(event.fix_signature_id or signature, _FIX, fix, "", "", "", None, half_life)
        yield Observation(fixed, at, event.outcome)
    for step in event.action_trace:
        action, locator = step.get("action") or "", step.get("locator") or ""
        layer, locator_kind = step.get("layer") or "", step.get("locator_kind") or ""
        length = len(action) + len(layer) + len(locator_kind) + len(locator)
        if (action or locator) and length <= MAX_RELAYED_LENGTH:
            subject = Subject(
                signature, _STEP, action, layer, locator_kind, locator, None, half_life
            )
            yield _observe_step(subject, at, step, event)


def _known_cause(event: CheckedEvent) -> tuple[str, str]:
    """The bucket and cause, unless a hint chose them: that picks no guard and excuses nothing."""
    is_sure = event.is_assigned or not is_guess(event.rule)
    return (event.bucket, event.cause) if is_sure else ("", "")


def _severity_weight(event: CheckedEvent) -> float:
    doubt = 0.0 if event.confidence is None else 1 - event.confidence
    return SEVERITY_WEIGHTS[event.severity] * (1 - doubt * (1 - LEAST_CONFIDENCE_WEIGHT))


def _observe_step(subject: Subject, at: float, step: TraceStep, event: CheckedEvent) -> Observation:
    is_last = step is event.action_trace[-1]
    outcome = outcome_of_step(step, is_last=is_last, event_outcome=event.outcome)
    if event.outcome == "PARTIAL" and outcome != "UNKNOWN":
        # Nothing in an unverified result may raise a rate, or open a breaker.
        return Observation(subject, at, "PARTIAL")
    if outcome == "FAILURE":
        own = cause_of_step(step, ends_a_failure=is_last and bool(event.pattern_id))
        bucket, cause = own or _known_cause(event)
        excused = bucket in NOT_THE_LOCATORS_FAULT
        return Observation(subject, at, "UNKNOWN" if excused else outcome, cause)
    latency = step.get("latency_ms")
    is_timed = latency is not None and 0 <= latency <= MAX_LATENCY_MS
    return Observation(subject, at, outcome, "", 1.0, latency if is_timed else None)


def cause_of_step(step: Mapping[str, Any], *, ends_a_failure: bool) -> tuple[str, str] | None:
    """Its own bucket and cause. The step that ended a failed event shares the event's."""
    if step.get("error") and not ends_a_failure:
        found = classify(message=step["error"])
        classified = str(found.bucket), str(cause_named(found.root_cause) or "")
        return ("", "") if is_guess(found.rule) else classified
    match step.get(EXPIRED):
        case [str(bucket), str(cause)]:
            return bucket, str(cause_named(cause) or "")
    return None


# The half-life is part of the subject too, but the evidence writes it.
_SUBJECT_COLUMNS = [name for name in Subject._fields if name not in EVIDENCE_COLUMNS]
_read_subject_columns = attrgetter(*_SUBJECT_COLUMNS)
_READ = f"SELECT id, {', '.join(EVIDENCE_COLUMNS)} FROM learning_tally"  # noqa: S608
_WRITE = Upsert(
    Tally,
    ["id", *_SUBJECT_COLUMNS, *EVIDENCE_COLUMNS],
    key=["id"],
    merge={column: f"excluded.{column}" for column in EVIDENCE_COLUMNS},
)
# An update that matches nothing writes no page, but PostgreSQL still locks the row.
_CLAIM_SIGNATURE = Upsert(
    Signature,
    ["id", "project_id", "key", "intent_class"],
    key=["id"],
    merge={"intent_class": "kept.intent_class"},
    where="FALSE",
)


def claim_signatures(cursor: CursorWrapper, events: Sequence[CheckedEvent]) -> None:
    """Create the signatures and hold them until the commit, so that their tallies stay as read."""
    rows = {(f.signature_id, f.project_id, f.signature_key, f.intent_class) for f in events}
    for event in events:
        if event.fix_signature_id:
            rows.add((event.fix_signature_id, event.project_id, event.fix_for, event.intent_class))
    _CLAIM_SIGNATURE.run(cursor, sorted(rows))


class Tallies:
    """Merged in Python, since SQL cannot keep "the newest few" of two lists."""

    def __init__(self) -> None:
        self.evidence: dict[Subject, FadingEvidence] = {}
        self.ids: dict[Subject, int] = {}

    def add(
        self, events: Iterable[CheckedEvent], *, to_stored: CursorWrapper | None = None
    ) -> None:
        half_lives = settings.KILEARN_HALF_LIFE_DAYS
        observations = [
            observation
            for event in events
            for observation in observe(event, half_life_of(event.agent, half_lives))
        ]
        subjects = {observation.subject for observation in observations} - self.ids.keys()
        new = {tally_id(subject): subject for subject in subjects}
        self.ids.update(zip(new.values(), new, strict=True))
        if to_stored:
            for pk, *columns in rows_by_id(to_stored, _READ, new):
                self.evidence[new[pk]] = FadingEvidence.from_columns(columns)
        for observation in observations:
            self._count(observation)

    def put(self, subject: Subject, evidence: FadingEvidence) -> None:
        self.ids[subject], self.evidence[subject] = tally_id(subject), evidence

    def keep_only(self, signature_ids: Collection[int]) -> None:
        kept = set(signature_ids)
        self.evidence = {s: each for s, each in self.evidence.items() if s.signature_id in kept}

    def save(self, cursor: CursorWrapper) -> None:
        rows = [
            (self.ids[subject], *_read_subject_columns(subject), *evidence.columns())
            for subject, evidence in self.evidence.items()
        ]
        _WRITE.run(cursor, rows)  # In any order: the signatures' locks cover them.

    def _count(self, observation: Observation) -> None:
        subject, at, outcome, cause, severity_weight, latency_ms = observation
        evidence = self.evidence.get(subject)
        if evidence is None:
            evidence = self.evidence[subject] = FadingEvidence(subject.half_life_days)
        if outcome == "SUCCESS":
            evidence.add_success(at, latency_ms)
        elif outcome == "FAILURE":
            evidence.add_failure(at, cause, severity_weight)
        elif outcome == "PARTIAL":
            evidence.add_partial(at)


def tally_id(subject: Subject) -> int:
    signature, kind, name, layer, locator_kind, locator, pattern, half_life = subject
    return hashed_id(
        f"{signature}\0{half_life}\0{kind}\0{name}\0{layer}\0{locator_kind}\0{locator}\0{pattern}"
    )

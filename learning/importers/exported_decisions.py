"""Writes and reads what statistics hold beyond events: people's decisions, and imported history."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Annotated

from django.db.models import OuterRef, Q, Subquery
from pydantic import Field, TypeAdapter, ValidationError

from kilearn_core.errors import Refusal
from kilearn_core.exporting import write_json_lines
from kilearn_core.importing import ImportRun
from kilearn_core.models import Project
from kilearn_core.validation import first_fault
from learning.advice.evidence import EVIDENCE_COLUMNS, Evidence
from learning.importers.decision_lines import (
    MARK,
    Assignment,
    Breaker,
    Decision,
    FixBan,
    FixWording,
    LocatorHistory,
    PatternDecision,
    PatternHistory,
    StoredEvidence,
)
from learning.importers.sources import Record, importing, opens_with_mark
from learning.models import (
    BannedFix,
    BreakerSetting,
    Event,
    ImportedCounter,
    ReviewedFix,
    Tally,
    TallyKind,
)
from learning.reports.cleaning import clean_report

_DECISION: TypeAdapter[Decision] = TypeAdapter(Annotated[Decision, Field(discriminator=MARK)])


def write_decisions(project: Project, path: Path) -> int:
    parts = (_pattern_decisions, _fix_decisions, _pattern_histories, _breakers, _locator_histories)
    found = chain.from_iterable(part(project) for part in parts)
    return write_json_lines(path, (each.model_dump(mode="json") for each in found))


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
        yield Breaker(**_naming(setting), set_at=setting.set_at, open_until=setting.open_until)


def _locator_histories(project: Project) -> Iterator[Decision]:
    tallies = Tally.objects.filter(signature__project=project, kind=TallyKind.IMPORTED)
    in_order = tallies.order_by("signature__key", "locator")
    for tally in in_order.select_related("signature").iterator():
        evidence = Evidence.from_columns([getattr(tally, name) for name in EVIDENCE_COLUMNS])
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
            for line, record in source.json_lines():
                try:
                    _load_one(_DECISION.validate_python(clean_report(record)), run)
                except ValidationError as error:
                    source.fail(line, str(first_fault(error, path=slice(1, None))))
                except Refusal as refusal:
                    source.fail(line, str(refusal))


def _load_one(decision: Decision, run: ImportRun) -> None:
    if decision.is_in_store(run.project.pk or 0):
        run.count("decisions already stored")
        return
    if not run.dry_run:
        decision.store(run)
    run.count("decisions added")

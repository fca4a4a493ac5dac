"""Layout B's locator counters, which reach further back than its events."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from time import time
from typing import Annotated, Any

from django.conf import settings
from django.db import connection, transaction
from pydantic import BaseModel, Field, ValidationError

from kilearn_core.batching import chunks
from kilearn_core.errors import Invalid
from kilearn_core.validation import first_fault
from learning import identity
from learning.advice.evidence import SECONDS_PER_DAY, Evidence
from learning.importers.sources import EVENTS_PER_TRANSACTION, Record, Source
from learning.models import BreakerSetting, Signature, Tally, TallyKind
from learning.reports.cleaning import clean_report
from learning.reports.schema import Name, SignatureKey, Time
from learning.summaries.observations import (
    MAX_LATENCY_MS,
    MAX_RELAYED_LENGTH,
    Subject,
    half_life_of,
)
from learning.summaries.tallies import Tallies, tally_id

LONGEST_IMPORTED_COOL_DOWN_SECONDS = 7 * SECONDS_PER_DAY

_KEY = ("signature_key", "intent_class", "layer", "locator_kind", "locator")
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


class LocatorHistory:
    """Keeps the part of each counter that the file's own events do not account for."""

    def __init__(self, source: Source) -> None:
        self.source, self.run = source, source.run
        self.outcomes: Counter[tuple[Any, ...]] = Counter()
        self.agents: dict[tuple[str, str], str] = {}

    def note(self, event: Record) -> Record:
        signature = (event["signature_key"], event["intent_class"])
        self.agents[signature] = event["agent"]
        for step in event["action_trace"]:
            outcome = (step.get("outcome") or event["outcome"]).upper()
            self.outcomes[*signature, *(step.get(name) or "" for name in _KEY[2:]), outcome] += 1
        return event

    def store(self, rows: Iterable[tuple[int, Record]]) -> None:
        for batch in chunks(rows, EVENTS_PER_TRANSACTION):
            with transaction.atomic():
                for number, row in batch:
                    try:
                        self._store_one(_Counters.model_validate(clean_report(row)))
                    except ValidationError as error:
                        self.source.fail(number, str(first_fault(error, under="locator_stats")))
                    except Invalid as invalid:
                        self.source.fail(number, f"locator_stats.{invalid}")

    def _store_one(self, row: _Counters) -> None:
        project_id = self.run.project.pk or 0
        signature = identity.signature_id(project_id, row.signature_key, row.intent_class)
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
            # A person's reset, or the same import before, stands.
            BreakerSetting.objects.get_or_create(
                signature_id=signature,
                **which,
                defaults={
                    "set_at": opened_at,
                    "open_until": min(row.cb_open_until.timestamp(), latest),
                },
            )

    def _evidence(self, row: _Counters, half_life: float) -> Evidence:
        """Only the time of the last outcome of each kind is known, so all are dated then."""
        evidence = Evidence(half_life)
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

"""Runs as rows: what is kept of each, and which a later evaluation may reuse."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from kilearn.redaction import MASK, redact
from kilearn.text import cut_end, cut_middle
from kilearn_core.text import storable
from skills.evaluation.results import FileDiff, Grade, Run, RunCall
from skills.evaluation.scheduling import PlannedRun
from skills.models.evaluations import CaseResult, Evaluation

KEPT_ANSWER_CHARS = 8000
KEPT_DETAIL_CHARS = 600
KEPT_ITEMS = 200
# Of all the calls of a run together, and the same of its changes and of its grades.
KEPT_LIST_CHARS = 40_000
LARGE_FIELDS = ("calls", "changes", "grades")
SECRET_SUFFIXES = ("_KEY", "_TOKEN", "_SECRET")
MIN_SECRET_CHARS = 12

# Providers change a model under the same name, so an older run may be of another agent.
REUSE_WITHIN = timedelta(days=1)


def as_row(evaluation: Evaluation, plan: PlannedRun, run: Run, *, reuse_key: str) -> CaseResult:
    return CaseResult(
        evaluation=evaluation,
        arm=plan.arm,
        position=plan.position,
        number=plan.number,
        reuse_key=reuse_key if run.was_answered and not run.is_reused else "",
        **stored_fields(run),
    )


def stored_fields(run: Run) -> dict[str, Any]:
    return {
        "reached": run.reached,
        "reason": run.reason,
        "detail": cut_middle(_clean(run.detail), KEPT_DETAIL_CHARS),
        "answer": cut_end(_clean(run.answer), KEPT_ANSWER_CHARS),
        "seconds": run.seconds,
        "tokens": run.tokens,
        "cost": run.cost,
        "calls": _as_json(run.calls),
        "changes": _as_json(run.changes),
        "grades": _as_json(run.grades),
        "is_reused": run.is_reused,
    }


def as_run(row: CaseResult) -> Run:
    """It has no calls, changes or grades if the row was read without them."""
    run = Run(
        reason=row.reason,
        detail=row.detail,
        answer=row.answer,
        seconds=row.seconds,
        reached=row.reached,
        tokens=row.tokens,
        cost=row.cost,
        is_reused=row.is_reused,
    )
    if row.get_deferred_fields():
        return run
    return replace(
        run,
        calls=[RunCall(**call) for call in row.calls],
        changes=[FileDiff(**change) for change in row.changes],
        grades=[Grade(**grade) for grade in row.grades],
    )


def as_stored(run: Run) -> Run:
    """Redacted and cut, for a run that is kept or shown outside an evaluation."""
    return as_run(CaseResult(**stored_fields(run)))


def find_reusable(keys: Collection[str], project_id: int | None) -> dict[str, list[Run]]:
    """For each key, the runs of the project's newest evaluation that has any, in their order."""
    rows = CaseResult.objects.filter(
        reuse_key__in=keys,
        evaluation__project=project_id,
        evaluation__created_at__gte=timezone.now() - REUSE_WITHIN,
    )
    newest = dict(rows.order_by("evaluation").values_list("reuse_key", "evaluation"))
    found = defaultdict(list)
    for row in rows.filter(evaluation__in=set(newest.values())).order_by("number"):
        if row.evaluation_id == newest[row.reuse_key]:
            found[row.reuse_key].append(replace(as_run(row), is_reused=True))
    return found


def _as_json(items: Sequence[RunCall | FileDiff | Grade]) -> list[dict[str, Any]]:
    """The items share the room, so a run with few calls keeps more of each."""
    kept = items[:KEPT_ITEMS]
    room = min(KEPT_LIST_CHARS // (len(kept) or 1), KEPT_ANSWER_CHARS)
    return [
        {
            name: cut_middle(_clean(value), room) if isinstance(value, str) else value
            for name, value in asdict(item).items()
        }
        for item in kept
    ]


def _clean(text: str) -> str:
    """An agent can print its own key, and a gateway's key has no shape that `redact` knows."""
    for name in os.environ:
        if name.endswith(SECRET_SUFFIXES) and len(os.environ[name]) >= MIN_SECRET_CHARS:
            text = text.replace(os.environ[name], MASK)
    return redact(storable(text))

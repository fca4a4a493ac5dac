from datetime import date, datetime
from typing import Annotated, Any

from django.conf import settings
from django.http import HttpResponse
from ninja import Query, Router, Schema
from pydantic import Field

from kilearn_core.api import KeyRequest, Page, Window, json_response, paginate
from kilearn_core.errors import NotFound
from kilearn_core.text import storable
from learning.advice.relay import may_relay
from learning.classification import Bucket
from learning.models import ALL_AGENTS, Pattern, PatternStatus, Severity
from learning.patterns.imported_counters import imported_for
from learning.patterns.queries import (
    PatternFix,
    agents_hit,
    by_frequency,
    fixes_for,
    most_frequent,
    patterns_of_error,
)
from learning.stats.trends import (
    MAX_DAYS,
    Totals,
    failure_stats,
    first_of_last,
    rank_patterns,
    today,
    top5_coverage,
)

WITHHELD = "[withheld by the content scan]"

router = Router()


class TotalsOut(Schema):
    events: int
    failures: int
    buckets: dict[str, int]
    unknown_ratio: float | None


class DayOut(TotalsOut):
    date: date


class StatsOut(TotalsOut):
    outcomes: dict[str, int]
    time_zone: str = Field(description="The zone in which a day begins.")
    daily: list[DayOut]
    top5_coverage: float | None


class FixOut(Schema):
    fix: str
    worked: int
    followed: bool = Field(description="It answered this error, not another of the same signature.")
    reviewed: bool = Field(False, description="Present, and true, if a reviewer wrote it.")


class PatternOut(Schema):
    id: str
    title: str
    bucket: Bucket
    root_cause: str
    error_type: str
    severity: str
    status: PatternStatus
    count: int
    count_30d: int
    first_seen: datetime
    last_seen: datetime
    agents: list[str]
    fixes: list[FixOut]
    undated_count: int = Field(description="The part of `count` that was imported as a number.")
    suggested_fixes: list[str] = Field(description="As an imported system suggested them.")


@router.get("/stats", response=StatsOut)
def get_stats(
    request: KeyRequest,
    days: Annotated[int, Field(ge=1, le=MAX_DAYS)] = 30,
    agent: str = ALL_AGENTS,
) -> HttpResponse:
    """Events and failure buckets over the last days, today included."""
    scope: dict[str, Any] = {
        "first": first_of_last(days),
        "last": today(),
        "project_id": request.auth.project_id,
        "agent": storable(agent),
    }
    stats = failure_stats(**scope)
    return json_response(
        {
            **_describe_totals(stats.total),
            "outcomes": stats.outcomes,
            "time_zone": settings.TIME_ZONE,
            "daily": [{"date": day, **_describe_totals(each)} for day, each in stats.daily.items()],
            "top5_coverage": top5_coverage(rank_patterns(**scope)),
        }
    )


@router.get("/patterns", response=Page[PatternOut])
def list_patterns(
    request: KeyRequest, window: Query[Window], error: str = "", status: PatternStatus | None = None
) -> HttpResponse:
    """Recurring failures, most frequent first. With `error`, the one that this text belongs to."""
    project_id = request.auth.project_id
    patterns = Pattern.objects.filter(project_id=project_id)
    if status:
        patterns = patterns.with_status(status)
    if error:
        ranked = by_frequency(patterns & patterns_of_error(project_id, error))
    else:
        listed = patterns if status else patterns.filter(is_muted=False)
        ranked = most_frequent(listed, window.rows_needed)
    page = paginate(request, ranked, window)
    ids = [pattern.pk for pattern in page["items"]]
    fixes, agents, imported = fixes_for(ids), agents_hit(ids), imported_for(ids)
    page["items"] = [
        {
            **_describe_pattern(pattern),
            "count_30d": int(pattern.count_30d),
            "agents": agents[pattern.pk],
            "fixes": [_describe_fix(fix) for fix in fixes[pattern.pk]],
            **vars(imported[pattern.pk]),
        }
        for pattern in page["items"]
    ]
    return json_response(page)


@router.get("/patterns/{int:pattern_id}/fixes", response=Page[FixOut])
def list_fixes(request: KeyRequest, pattern_id: int, window: Query[Window]) -> HttpResponse:
    """Every fix of a pattern. The pattern itself shows the first few."""
    if not Pattern.objects.filter(project=request.auth.project_id, pk=pattern_id).exists():
        raise NotFound("No such pattern. GET /api/patterns lists them.", field="pattern_id")
    fixes = fixes_for([pattern_id], window.rows_needed)[pattern_id]
    return json_response(paginate(request, [_describe_fix(fix) for fix in fixes], window))


def _describe_totals(totals: Totals) -> dict[str, Any]:
    return {
        "events": totals.events,
        "failures": totals.failures,
        "buckets": totals.buckets,
        "unknown_ratio": totals.unknown_ratio,
    }


def _describe_fix(fix: PatternFix) -> dict[str, Any]:
    described = {"fix": fix.fix, "worked": fix.worked, "followed": fix.followed}
    return described | {"reviewed": True} if fix.reviewed else described


def _describe_pattern(pattern: Pattern) -> dict[str, Any]:
    words = {name: getattr(pattern, name) for name in ("title", "root_cause", "error_type")}
    words["title"] = pattern.name
    return {
        "id": str(pattern.pk),  # JavaScript would round so large a number.
        **{name: text if may_relay(text) else WITHHELD for name, text in words.items()},
        "bucket": pattern.bucket,
        "severity": Severity(pattern.severity).name,
        "status": pattern.status.value,
        "count": pattern.count,
        "first_seen": pattern.first_seen,
        "last_seen": pattern.last_seen,
    }

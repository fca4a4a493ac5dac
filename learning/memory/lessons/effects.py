"""Whether a lesson worked: its mistake before and after approval, and calls that contradict it."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from math import exp, lgamma
from operator import attrgetter

from learning.memory.lessons.history import CallHistory
from learning.memory.models import Effect, Lesson, Status
from learning.mistakes import Call, FoundLesson, contradictions

SIGNIFICANCE = 0.05
MIN_SESSIONS_TO_FLAG = 2
_NEVER = datetime.max.replace(tzinfo=UTC)
# Parameters that describe a call and do not change what it does.
_INCIDENTAL = ("description", "timeout")


class EffectMeter:
    """Measures each lesson of one search against that search's history."""

    def __init__(
        self, history: CallHistory, found: Iterable[FoundLesson], stored: Iterable[Lesson]
    ) -> None:
        self.history = history
        self.starts: defaultdict[tuple[str, str], list[datetime]] = defaultdict(list)
        for session in sorted(history.sessions.values(), key=attrgetter("started_at")):
            self.starts[session.agent, session.repository].append(session.started_at)
        self.mistakes = {call for lesson in found for call in lesson.calls}
        approved = [lesson for lesson in stored if lesson.status == Status.APPROVED]
        first = min((each.approved_at for each in approved if each.approved_at), default=None)
        recent = [c for c in history.calls if first and c.at and c.at > first]
        self.repeats: defaultdict[tuple[str, ...], list[Call]] = defaultdict(list)
        for call in recent:
            self.repeats[_identity(call)].append(call)
        # Parsing calls is slow, so it is done once for all lessons, and outside the transaction.
        triggers = {trigger for lesson in approved for trigger in lesson.triggers}
        self.worked = contradictions(triggers, recent)

    def measure(self, lesson: Lesson, found: FoundLesson | None, sessions: set[str]) -> None:
        """Set the lesson's figures. `sessions` are those that made its mistake."""
        if expired_at := self.history.expired_at:
            expired = lesson.sightings.filter(occurred_at__lte=expired_at)
            sessions = sessions | set(expired.values_list("session", flat=True))
        mistaken = [session for name in sessions if (session := self.history.sessions.get(name))]
        agents = {session.agent for session in mistaken}

        def is_compared(agent: str, repository: str) -> bool:
            return _holds_in(lesson, repository) and (agent in agents or not agents)

        # A session that was running at the approval had not been told at its start.
        approved_at = lesson.approved_at or _NEVER
        compared = [starts for group, starts in self.starts.items() if is_compared(*group)]
        before = sum(bisect_left(starts, approved_at) for starts in compared)
        early = [
            each.started_at < approved_at for each in mistaken if _holds_in(lesson, each.repository)
        ]
        if before >= lesson.sessions_before or not self.history.is_partial:
            lesson.sessions_before, lesson.mistakes_before = before, early.count(True)
        lesson.sessions_after = sum(map(len, compared)) - before
        lesson.mistakes_after = early.count(False)
        contradiction = found and self._contradiction(lesson, found)
        lesson.contradicting_event_id = contradiction.event_id if contradiction else ""
        lesson.effect = Effect.CONTRADICTED if contradiction else effect_of(lesson)

    def _contradiction(self, lesson: Lesson, found: FoundLesson) -> Call | None:
        """A later call in which the mistake worked, or in which the remedy was a mistake."""
        if lesson.status != Status.APPROVED or lesson.approved_at is None:
            return None
        remedy = found.working_call and _identity(found.working_call)
        is_first_step = remedy in map(_identity, found.calls) if remedy else lesson.is_edited
        if is_first_step:  # After a first step, the very same call is meant to work.
            return None
        since = max(lesson.approved_at, found.calls[-1].at or lesson.approved_at)

        def later(calls: Iterable[Call]) -> list[Call]:
            here = (call for call in calls if _holds_in(lesson, call.repository))
            return [call for call in here if call.at and call.at > since]

        if worked := contradictions(lesson.triggers, later(self.worked)):
            return worked[-1]
        tries = later(self.repeats[remedy]) if remedy else []
        is_broken = all(call in self.mistakes for call in tries)
        if is_broken and len({call.session for call in tries}) >= MIN_SESSIONS_TO_FLAG:
            return tries[-1]
        return None


def effect_of(lesson: Lesson) -> str:
    """Blank while chance explains the figures."""
    before, after = lesson.rate_before, lesson.rate_after
    if before is None or after is None:
        return ""
    if _chance_of_so_few(lesson) < SIGNIFICANCE:
        return Effect.RARER if lesson.mistakes_after else Effect.STOPPED
    recurs = lesson.mistakes_after >= MIN_SESSIONS_TO_FLAG and after >= before / 2
    return Effect.RECURS if recurs else ""


def _chance_of_so_few(lesson: Lesson) -> float:
    """Fisher's exact test, one-sided: how often an unchanged rate gives this few mistakes after."""
    before, after = lesson.sessions_before, lesson.sessions_after
    if lesson.mistakes_after * before >= lesson.mistakes_before * after:
        return 1
    total = lesson.mistakes_before + lesson.mistakes_after
    all_ways = _log_comb(before + after, total)
    return sum(
        exp(_log_comb(after, count) + _log_comb(before, total - count) - all_ways)
        for count in range(max(total - before, 0), lesson.mistakes_after + 1)
    )


def _log_comb(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _holds_in(lesson: Lesson, repository: str) -> bool:
    return not lesson.repository or repository in ("", lesson.repository)


def _identity(call: Call) -> tuple[str, ...]:
    """Equal for calls that do the same thing in the same folder, in any checkout."""
    given = {name: value for name, value in call.input.items() if name not in _INCIDENTAL}
    what = json.dumps([given, call.cwd], sort_keys=True)
    if call.root:
        what = what.replace(json.dumps(call.root)[1:-1], "")
    return call.repository, call.tool, what

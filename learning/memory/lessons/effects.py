"""Whether a lesson worked: its mistake before and after approval, and calls that contradict it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from math import exp, lgamma

from learning.memory.lessons.history import History
from learning.memory.models import Effect, Lesson
from learning.mistakes import Call, FoundLesson

SIGNIFICANCE = 0.05
MIN_SESSIONS_TO_FLAG = 2
# Parameters that describe a call and do not change what it does.
_INCIDENTAL = ("description", "timeout")


class Meter:
    """Measures each lesson of one search against that search's history."""

    def __init__(self, history: History, found: Iterable[FoundLesson]) -> None:
        self.history = history
        self.mistakes = {call for lesson in found for call in lesson.calls}

    def measure(self, lesson: Lesson, found: FoundLesson | None, sessions: set[str]) -> None:
        """Set the lesson's figures. `sessions` are those that made its mistake."""
        known = self.history.sessions
        agents = {known[name].agent for name in sessions if name in known}
        before, after = set[str](), set[str]()
        for name, session in known.items():
            elsewhere = lesson.repository and session.repository not in ("", lesson.repository)
            if not elsewhere and (session.agent in agents or not agents):
                # A session that was already running had not been told at its start.
                is_after = lesson.approved_at and session.started_at >= lesson.approved_at
                (after if is_after else before).add(name)
        if len(before) >= lesson.sessions_before or not self.history.is_partial:
            lesson.sessions_before, lesson.mistakes_before = len(before), len(before & sessions)
        lesson.sessions_after, lesson.mistakes_after = len(after), len(after & sessions)
        contradiction = found and self._contradiction(lesson, found)
        lesson.contradicting_event_id = contradiction.event_id if contradiction else ""
        lesson.effect = Effect.CONTRADICTED if contradiction else effect_of(lesson)

    def _contradiction(self, lesson: Lesson, found: FoundLesson) -> Call | None:
        """A later call that shows the mistake to work now, or the remedy to be a mistake."""
        failing = {_identity(call) for call in found.calls}
        if not found.working_call or (working := _identity(found.working_call)) in failing:
            return None  # The remedy is a step before the same call, so that call may well work.
        times = [found.calls[-1].at, lesson.approved_at]
        since = max(filter(None, times))
        worked = [call for each in failing for call in self._repeats[each] if call.error is None]
        if worked and all(call.at and call.at > since for call in worked):
            return worked[-1]
        later = [call for call in self._repeats[working] if call.at and call.at > since]
        is_broken = all(call in self.mistakes for call in later)
        if is_broken and len({call.session for call in later}) >= MIN_SESSIONS_TO_FLAG:
            return later[-1]
        return None

    @cached_property
    def _repeats(self) -> defaultdict[tuple[str, ...], list[Call]]:
        repeats = defaultdict(list)
        for call in self.history.calls:
            repeats[_identity(call)].append(call)
        return repeats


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


def _identity(call: Call) -> tuple[str, ...]:
    """Equal for calls that do the same thing in the same folder, in any checkout."""
    given = {name: value for name, value in call.input.items() if name not in _INCIDENTAL}
    what = json.dumps([given, call.cwd], sort_keys=True)
    if call.root:
        what = what.replace(json.dumps(call.root)[1:-1], "")
    return call.repository, call.tool, what

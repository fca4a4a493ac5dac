"""Group a project's failures into lessons."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from learning.mistakes.calls import Call, Cost, FoundLesson


def triggers_of(call: Call) -> list[str]:
    """What a failed call is matched by, most specific first."""
    lines = [line for line in (call.error or "").splitlines() if not line.startswith("Exit code")]
    return [f"error:{call.tool}:{line}"[:200] for line in lines[:1]]


def find_lessons(
    calls: Iterable[Call], known: Mapping[str, Collection[str]] | None = None
) -> list[FoundLesson]:
    """The lessons in a project's calls, given oldest first. The costliest comes first."""
    groups: dict[str, list[Call]] = defaultdict(list)
    for call in calls:
        for trigger in triggers_of(call):
            groups[trigger].append(call)
    lessons = []
    for key, group in groups.items():
        if (sessions := len({call.session for call in group})) > 1:
            error = key.split(":", 2)[2]
            lessons.append(
                FoundLesson(
                    key=key,
                    kind="error",
                    title=error[:80],
                    advice=f"{group[0].tool} keeps failing with `{error}`. No remedy was seen.",
                    has_remedy=False,
                    triggers=(key,),
                    calls=tuple(group),
                    cost=Cost(sessions, len(group), 0, 0),
                    failing=group[0].tool,
                    error=error,
                    working="",
                    failing_call=group[0],
                    working_call=None,
                    repository=group[0].repository,
                    bypasses=(),
                )
            )
    return sorted(lessons, key=lambda lesson: -lesson.cost.score)

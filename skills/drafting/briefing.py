"""What the drafting model is shown: what went wrong, and some of the skill's cases."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from difflib import unified_diff
from typing import Any

from django.utils import timezone

from kilearn.text import cut_middle
from kilearn_core.scan import scan_text
from learning.models import Event, Pattern
from learning.patterns.queries import fixes_that_followed
from learning.stats.skill_uses import failures_under
from skills.content.cases import Case
from skills.content.folders import SKILL_FILE
from skills.drafting.search import Draft
from skills.drafting.writing import TRIGGER_FIELD
from skills.evaluation.results import Run, RunCall
from skills.evaluation.suite import case_key
from skills.vocabulary import DraftState

MAX_SHOWN_CASES = 10
RECENT = timedelta(days=30)
FAILURES_READ = 200
FAILURES_SHOWN = 8
FIXES_SHOWN = 3
CALLS_SHOWN = 15
CALL_CHARS = 300


def choose_shown_cases(cases: Sequence[Case], outcomes: Mapping[str, Run]) -> list[Case]:
    """Half of those that are not known to pass, rounded up.

    The rest show whether the model found the cause or copied the answers. The order is a hash's,
    so that asking for another draft does not reveal other cases.
    """
    passing = {key for key, outcome in outcomes.items() if outcome.passed}
    failing = sorted((case for case in cases if case_key(case) not in passing), key=case_key)
    return failing[: min((len(failing) + 1) // 2, MAX_SHOWN_CASES)]


def describe_test(case: Case, run: Run | None) -> dict[str, Any]:
    """What the test asks and checks, and what the agent did in its failed run."""
    described = {
        "task": case.input,
        "the answer must contain": case.expected_contains,
        "the answer must satisfy": case.expectations,
        "the workspace holds": ", ".join(case.files),
        "graders check": " ".join(
            grader.model_dump_json(exclude_defaults=True, exclude={"files"})
            for grader in case.graders
        ),
        TRIGGER_FIELD: {True: "pick this skill", False: "leave this skill", None: None}[
            case.should_trigger
        ],
    }
    if run is None:
        return described
    reasons = [f"{g.name}: {g.reason}" for g in run.grades if g.scored and not g.passed]
    return described | {
        "the agent's calls": [_describe_call(call) for call in run.calls[-CALLS_SHOWN:]],
        "the files that it changed": "\n".join(each.diff or each.path for each in run.changes),
        "the answer was": run.answer,
        "it failed because": "\n".join(reasons) or run.explanation,
    }


def _describe_call(call: RunCall) -> str:
    ending = "failed" if call.failed else "gave"
    given, output = (cut_middle(text, CALL_CHARS) for text in (call.summary, call.output))
    return f"{call.tool} {given} {ending}: {output}"


def describe_dead_end(parent: Draft, draft: Draft) -> dict[str, Any]:
    reasons = (failure.get("it failed because") or "" for failure in draft.failures)
    result = f"It passed {draft.passed} of the tests, where the skill below passed {parent.passed}."
    return {
        "change": diff_between(parent, draft),
        "result": result if draft.state == DraftState.RUN else str(DraftState(draft.state).label),
        "tests then failed because": "\n".join(reasons),
    }


def diff_between(parent: Draft, draft: Draft) -> str:
    if not draft.text:
        return ""
    old, new = parent.text.splitlines(), draft.text.splitlines()
    return "\n".join(unified_diff(old, new, SKILL_FILE, SKILL_FILE, n=1, lineterm=""))


def describe_failures(
    name: str, pattern_ids: Sequence[str], project_id: int | None, hidden: Collection[int] = ()
) -> list[dict[str, str]]:
    """The skill's recent failures in use, one for each pattern, and none of `hidden` projects."""
    examples = _one_event_per_pattern(name, pattern_ids, project_id, hidden)
    fixes = fixes_that_followed(list(examples))
    described = [
        {
            "task": event.intent or event.intent_class,
            "error": event.error_message or event.error_type,
            "cause": event.cause,
            "fixes that worked": "; ".join(
                each.fix for each in fixes.get(pattern_id, [])[:FIXES_SHOWN]
            ),
        }
        for pattern_id, event in examples.items()
    ]
    # Any agent can write an error message, and this one would end up in every agent's skill.
    return [failure for failure in described if not scan_text("\n".join(failure.values()))]


def _one_event_per_pattern(
    name: str, pattern_ids: Sequence[str], project_id: int | None, hidden: Collection[int]
) -> dict[int, Event]:
    """The given patterns come first, then the skill's newest failures."""
    patterns = Pattern.objects.filter(pk__in=pattern_ids[:FAILURES_SHOWN])
    failures = failures_under(name, since=timezone.now() - RECENT).exclude(project__in=hidden)
    if project_id:  # Its keys may read the draft, and no other project's events.
        patterns = patterns.filter(project=project_id)
        failures = failures.filter(project=project_id)
    targeted = [Event.objects.filter(pattern=each).newest_first().first() for each in patterns]
    examples: dict[int, Event] = {}
    for event in [*targeted, *failures[:FAILURES_READ]]:
        if event and event.pattern_id and len(examples) < FAILURES_SHOWN:
            examples.setdefault(event.pattern_id, event)
    return examples

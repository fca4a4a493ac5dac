"""What the drafting model is shown: what went wrong, and some of the skill's cases."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.utils import timezone

from kilearn_core.scan import scan_text
from learning.models import Event, Pattern
from learning.patterns.queries import fixes_that_followed
from learning.stats.skill_uses import failures_under
from skills.content.cases import Case
from skills.drafting.writing import Improvement
from skills.evaluation.queries import latest_runs
from skills.evaluation.results import Run
from skills.evaluation.suite import case_key, suite_of
from skills.models import Version

MAX_SHOWN_CASES = 10


def choose_shown_cases(cases: Sequence[Case], outcomes: Mapping[str, Run]) -> list[Case]:
    """Half of those that are not known to pass, rounded up.

    The rest show whether the model found the cause or copied the answers. The order is a hash's,
    so that asking for another draft does not reveal other cases.
    """
    passing = {key for key, outcome in outcomes.items() if outcome.passed}
    failing = sorted((case for case in cases if case_key(case) not in passing), key=case_key)
    return failing[: min((len(failing) + 1) // 2, MAX_SHOWN_CASES)]


RECENT = timedelta(days=30)
FAILURES_READ = 200
FAILURES_SHOWN = 8
FIXES_SHOWN = 3


def brief_improvement(
    base: Version, *, guidance: str, pattern_ids: Sequence[str], project_id: int | None
) -> tuple[Improvement, list[Case]]:
    """The brief, and the cases that it reveals."""
    outcomes = latest_runs(base)
    shown = choose_shown_cases(suite_of(base).cases, outcomes)
    tests = [_describe_test(case, outcomes.get(case_key(case))) for case in shown]
    failures = _describe_failures(_one_event_per_pattern(base.name, pattern_ids, project_id))
    return Improvement(base.text, guidance, failures, tests), shown


def _describe_test(case: Case, outcome: Run | None) -> dict[str, Any]:
    return {
        "task": case.input,
        "the answer must contain": case.expected_contains,
        "the answer must satisfy": case.expectations,
        "the workspace holds": ", ".join(case.files),
        "graders check": " ".join(
            grader.model_dump_json(exclude_defaults=True, exclude={"files"})
            for grader in case.graders
        ),
        "the agent must": {True: "pick this skill", False: "leave this skill", None: None}[
            case.should_trigger
        ],
        "the answer was": outcome and outcome.answer,
        "it failed because": outcome and outcome.explanation,
    }


def _describe_failures(examples: Mapping[int, Event]) -> list[dict[str, Any]]:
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
    name: str, pattern_ids: Sequence[str], project_id: int | None
) -> dict[int, Event]:
    """The given patterns come first, then the skill's newest failures."""
    patterns = Pattern.objects.filter(pk__in=pattern_ids[:FAILURES_SHOWN])
    failures = failures_under(name, since=timezone.now() - RECENT)
    if project_id:  # Its keys may read the draft, and no other project's events.
        patterns = patterns.filter(project=project_id)
        failures = failures.filter(project=project_id)
    targeted = [Event.objects.filter(pattern=each).newest_first().first() for each in patterns]
    examples: dict[int, Event] = {}
    for event in [*targeted, *failures[:FAILURES_READ]]:
        if event and event.pattern_id and len(examples) < FAILURES_SHOWN:
            examples.setdefault(event.pattern_id, event)
    return examples

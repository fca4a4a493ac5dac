"""An evaluation, an Improve and "Draft tests" on a real model, through the real services and jobs.

KILEARN_MODEL=openai:NAME KILEARN_MODEL_URL=... python -m benchmarks.real_model [--runs 5] [--show]

The skill is about a made-up service, so no model can know the answers without it.
"""

import argparse
import os
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from benchmarks.scratch import scratch_database

if TYPE_CHECKING:
    from skills.evaluation.queries import EvaluationReport


class Fact(NamedTuple):
    sentence: str
    question: str
    answer: str
    # What an out-of-date skill says instead, and the error that following it brings.
    stale: str = ""
    error: str = ""


FACTS = [
    Fact("Tern is released from the branch {}.", "Which branch is Tern released from?", "harbour"),
    Fact("Tern is owned by the team {}.", "Which team owns Tern?", "Kestrel"),
    Fact("Tern is released on {} only.", "On which weekday is Tern released?", "Thursday"),
    Fact("Tern's settings are in {}.", "Which file holds Tern's settings?", "wings.toml"),
    Fact("Tern's logs are kept for {} days.", "How many days are Tern's logs kept?", "47"),
    Fact("Tern's database is named {}.", "What is Tern's database named?", "driftwood"),
    Fact(
        "Tern listens on port {}.",
        "Which port does Tern listen on?",
        "7413",
        stale="8080",
        error="Port 8080 is closed. Tern now listens on port 7413.",
    ),
    Fact(
        "Tern runs in the region {}.",
        "Which region does Tern run in?",
        "Tromso",
        stale="Dublin",
        error="The region Dublin is retired. Tern now runs in the region Tromso.",
    ),
    Fact(
        "Tern is built with the tool {}.",
        "Which tool builds Tern?",
        "featherc",
        stale="make",
        error="make has no targets. Tern is now built with the tool featherc.",
    ),
    Fact(
        "Tern's health check is at {}.",
        "At which path is Tern's health check?",
        "/pulse",
        stale="/status",
        error="404 for /status. Tern's health check moved to /pulse.",
    ),
]


def skill_files(name: str, *, stale: bool) -> dict[str, bytes]:
    lines = [f"- {fact.sentence.format((stale and fact.stale) or fact.answer)}" for fact in FACTS]
    header = f"---\nname: {name}\ndescription: Facts for releasing the Tern service.\n---\n"
    return {"SKILL.md": "\n".join([header, *lines, ""]).encode()}


def run_jobs() -> float:
    """Do the worker's part until nothing is left, and return the seconds that it took."""
    from kilearn_core.jobs import run_job
    from kilearn_core.models import Job

    started = monotonic()
    while waiting := Job.objects.filter(status=Job.Status.QUEUED, name__startswith="skills."):
        run_job(waiting.earliest("due_at").pk)
    return monotonic() - started


def describe(report: "EvaluationReport") -> str:
    arms = [f"{score.arm.label} {score.passed}/{len(report.cases)}" for score in report.scores]
    if unseen := report.against_live if report.evaluation.searched else report.on_held_back:
        arms.append(f"unseen cases: {unseen.fixed} fixed, {unseen.broke} broken")
    return f"{', '.join(arms)}; verdict: {report.evaluation.get_verdict_display()}"


def measure(name: str, *, show: bool) -> None:
    from kilearn_core.auth.actors import OPERATOR, SYSTEM
    from kilearn_core.models import Project
    from learning.events.ingest import record_events
    from skills import services
    from skills.content.cases import Case
    from skills.models import Action, Skill
    from skills.proposals import Change, submit
    from skills.services import suggest_tests
    from skills.views.evaluations import report_on

    tests = [Case(name=f.answer, input=f.question, expected_contains=[f.answer]) for f in FACTS]
    files = skill_files(f"{name}-new", stale=False)
    created = submit(Change(action=Action.CREATE, actor=SYSTEM, files=files, tests=tests))
    seconds = run_jobs()
    print(
        f"  a correct new skill: {describe(report_on(created.evaluations.get()))}; {seconds:.0f} s"
    )

    services.create_skill(actor=OPERATOR, files=skill_files(name, stale=True), tests=tests)
    skill = Skill.objects.get(name=name)
    use = {"agent": "/code", "intent_class": "release", "signature_key": "tern"}
    failure = {**use, "outcome": "FAILURE", "skill": {"name": name, "version": 1}}
    record_events(
        project_id=Project.objects.create(name=name).pk,
        events=[{**failure, "error_message": fact.error} for fact in FACTS if fact.error],
    )
    services.evaluate_skill(actor=OPERATOR, skill=skill)
    run_jobs()
    improved = submit(Change(action=Action.IMPROVE, actor=SYSTEM, skill=skill))
    seconds = run_jobs()
    improved.refresh_from_db()
    evaluation = improved.evaluations.first()
    result = describe(report_on(evaluation)) if evaluation else improved.closed_phrase
    print(f"  Improve of a stale one: {result}; {seconds:.0f} s")
    if show and improved.candidate:
        print(improved.candidate.text)

    suggestion = suggest_tests(actor=OPERATOR, skill=skill)
    seconds = run_jobs()
    suggestion.refresh_from_db()
    print(f"  Draft tests: {len(suggestion.cases)} offered; {seconds:.0f} s")
    if show:
        print(*suggestion.cases or [suggestion.problem_phrase], sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--show", action="store_true", help="print what the model wrote")
    arguments = parser.parse_args()
    if not os.environ.get("KILEARN_MODEL"):
        parser.error("set KILEARN_MODEL")
    with scratch_database():
        for run in range(1, arguments.runs + 1):
            print(f"Run {run}")
            measure(f"tern-{run}", show=arguments.show)


if __name__ == "__main__":
    main()

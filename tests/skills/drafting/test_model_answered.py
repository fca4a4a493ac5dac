"""A capable model's reply to the "Draft tests" prompt, replayed, and run on the real Claude Code.

`answers/cut-release.json` is that reply, for the example skill. Claude Code's own model and the
judge are scripted: the judge passes everything, so only the other graders tell runs apart.
"""

import re
from pathlib import Path

import pytest

from kilearn_core.jobs import run_job
from kilearn_core.models import Job
from skills.drafting.suggesting import SuggestedCases
from skills.evaluation.runners import SkillUnderTest
from skills.evaluation.running import make_scheduler
from skills.models import Proposal
from skills.models.drafts import Suggestion
from skills.services import improve_skill, suggest_tests
from skills.vocabulary import DRAFT_IMPROVEMENT_JOB, Reason
from tests.support.programs import need_program
from tests.support.scripted_model import Shell, UseSkill
from tests.support.skills import make_skill

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[3] / "examples" / "cut-release"
FILES = {path: (EXAMPLE / path).read_bytes() for path in ("SKILL.md", "scripts/release.py")}
JUDGED = {"grades": [{"evidence": "", "met": True}]}
ANSWER = (Path(__file__).with_name("answers") / "cut-release.json").read_text()
TASKS = [each.as_case(each.name) for each in SuggestedCases.model_validate_json(ANSWER).cases[:6]]
# Words of each request that is for the skill, and the version that it asks for.
VERSIONS = {
    **{version: version for version in ("1.3.0", "0.9.0", "2.32.0", "3.4.2", "2.1.0", "0.5.0")},
    "cut release 1.0.0": "1.0.0",
    "next patch": "8.1.8",
}
SCRIPT = "python3 .claude/skills/cut-release/scripts/release.py"


def agent_that(work):
    def script(request):
        task = str(request.body["messages"][0])
        version = next((version for words, version in VERSIONS.items() if words in task), None)
        if not version or "Prepare a release of a Python" not in request.text:
            return ["I am not sure how."]
        return [UseSkill("cut-release"), *work(version), (EXAMPLE / "SKILL.md").read_text()]

    return script


def follows(version):
    return [Shell(f"{SCRIPT} version {version} && {SCRIPT} changelog {version}")]


def recites(version):
    return []


@pytest.fixture(autouse=True)
def _claude_code(scripted_model, settings):
    need_program("bwrap")
    settings.KILEARN_AGENT = "claude-code"


def test_its_tasks_pass_only_with_the_skill(scripted_model, model, reviewer, run_jobs):
    scripted_model.script = agent_that(follows)
    model.reply = lambda prompt: ANSWER if "You write tests" in prompt else JUDGED

    suggest_tests(actor=reviewer.actor, skill=make_skill("cut-release", extra=FILES))
    run_jobs()

    marks = [tried["mark"] for tried in Suggestion.objects.get().tried.values()]
    assert sorted(marks) == ["needs_skill"] * 6 + ["passes"] * 4


def test_its_tasks_fail_when_the_skill_is_only_recited(scripted_model, model):
    scripted_model.script, model.reply = agent_that(recites), JUDGED
    scheduler = make_scheduler("cut-release", TASKS, project_id=None)

    runs = scheduler.run_cases(SkillUnderTest("cut-release", 1, FILES), TASKS)

    assert [(run.reason, run.calls[0].tool) for run in runs] == [(Reason.GRADER, "Skill")] * 6


def test_a_search_on_its_tasks_reads_the_agents_calls(scripted_model, model, reviewer):
    """The drafter is scripted here, and fixes the skill only if it is shown the failed call."""
    right = (EXAMPLE / "SKILL.md").read_text()

    def script(request):
        step = "bump" if "release.py bump VERSION" in request.text else "version"
        commands = f"{SCRIPT} {step} {{0}} && {SCRIPT} changelog {{0}}"
        return agent_that(lambda version: [Shell(commands.format(version))])(request)

    def reply(prompt):
        if "The skill:" not in prompt:
            return JUDGED
        return right if re.search(r"release.py bump \S+ .*failed: .*Usage", prompt) else ""

    scripted_model.script, model.reply = script, reply
    skill = make_skill(
        "cut-release",
        tests=[task.model_dump() for task in TASKS],
        extra={**FILES, "SKILL.md": right.replace("py version", "py bump")},
    )

    proposal = improve_skill(actor=reviewer.actor, skill=skill)
    while step := Job.objects.filter(name=DRAFT_IMPROVEMENT_JOB, status="queued").first():
        assert run_job(step.pk, reraise=True)

    proposal = Proposal.objects.get(pk=proposal.pk)
    assert (proposal.search.ending, proposal.stage) == ("solved", "evaluating")
    assert proposal.candidate.text == right
    assert proposal.search.cost > 0

"""A capable model's reply to the "Draft tests" prompt, replayed, and run on the real Claude Code.

`answers/cut-release.json` is that reply, for the example skill. Claude Code's own model and the
judge are scripted: the judge passes everything, so only the other graders tell runs apart.
"""

import re
from pathlib import Path

import pytest

from skills.drafting.suggesting import SuggestedCases
from skills.models import Proposal
from skills.models.drafts import Suggestion
from skills.services import improve_skill, suggest_tests
from tests.support.programs import need_program
from tests.support.scripted_model import Shell, UseSkill
from tests.support.skills import make_skill

EXAMPLE = Path(__file__).parents[3] / "examples" / "cut-release"
FILES = {path: (EXAMPLE / path).read_bytes() for path in ("SKILL.md", "scripts/release.py")}
JUDGED = {"grades": [{"evidence": "", "met": True}]}
ANSWER = (Path(__file__).with_name("answers") / "cut-release.json").read_text()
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


@pytest.mark.slow
@pytest.mark.parametrize(("work", "mark"), [(follows, "needs_skill"), (recites, "fails")])
def test_its_tasks_pass_only_when_the_work_is_done(
    scripted_model, model, settings, reviewer, run_jobs, work, mark
):
    need_program("bwrap")
    settings.KILEARN_AGENT, scripted_model.script = "claude-code", agent_that(work)
    model.reply = lambda prompt: ANSWER if "You write tests" in prompt else JUDGED

    suggest_tests(actor=reviewer.actor, skill=make_skill("cut-release", extra=FILES))
    run_jobs()

    marks = [tried["mark"] for tried in Suggestion.objects.get().tried.values()]
    assert sorted(marks) == sorted([mark] * 6 + ["passes"] * 4)


@pytest.mark.slow
def test_a_search_on_its_tasks_reads_the_agents_calls(
    scripted_model, model, settings, reviewer, run_jobs
):
    """The drafter is scripted here, and fixes the skill only if it is shown the failed call."""
    need_program("bwrap")
    right = (EXAMPLE / "SKILL.md").read_text()

    def script(request):
        step = "bump" if "release.py bump VERSION" in request.text else "version"
        commands = f"{SCRIPT} {step} {{0}} && {SCRIPT} changelog {{0}}"
        return agent_that(lambda version: [Shell(commands.format(version))])(request)

    def reply(prompt):
        if "The skill:" not in prompt:
            return JUDGED
        return right if re.search(r"release.py bump \S+ .*failed: .*Usage", prompt) else ""

    settings.KILEARN_AGENT, scripted_model.script, model.reply = "claude-code", script, reply
    tasks = SuggestedCases.model_validate_json(ANSWER).cases[:6]
    skill = make_skill(
        "cut-release",
        tests=[each.as_case(each.name).model_dump() for each in tasks],
        extra={**FILES, "SKILL.md": right.replace("py version", "py bump")},
    )

    proposal = improve_skill(actor=reviewer.actor, skill=skill)
    run_jobs()

    proposal = Proposal.objects.get(pk=proposal.pk)
    assert (proposal.verdict, proposal.candidate.text) == ("helps", right)
    assert proposal.search.cost > 0

"""A capable model's reply to the "Draft tests" prompt, replayed, and run on the real Claude Code.

`answers/cut-release.json` is that reply, for the example skill. Claude Code's own model and the
judge are scripted: the judge passes everything, so only the other graders tell runs apart.
"""

from pathlib import Path

import pytest

from skills.models.drafts import Suggestion
from skills.services import suggest_tests, try_held_tests
from tests.support.programs import need_program
from tests.support.scripted_model import Shell, UseSkill
from tests.support.skills import make_skill

EXAMPLE = Path(__file__).parents[3] / "examples" / "cut-release"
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
    judged = {"grades": [{"evidence": "", "met": True}]}
    model.reply = lambda prompt: ANSWER if "You write tests" in prompt else judged
    files = {path: (EXAMPLE / path).read_bytes() for path in ("SKILL.md", "scripts/release.py")}

    suggestion = suggest_tests(actor=reviewer.actor, skill=make_skill("cut-release", extra=files))
    run_jobs()
    assert len(Suggestion.objects.get().held_cases) == 6  # Their workspaces hold Python files.
    try_held_tests(actor=reviewer.actor, suggestion=suggestion)
    run_jobs()

    marks = [tried["mark"] for tried in Suggestion.objects.get().tried.values()]
    assert sorted(marks) == sorted([mark] * 6 + ["passes"] * 4)

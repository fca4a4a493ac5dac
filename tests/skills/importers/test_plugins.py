import shutil

import pytest

from kilearn.folders import folder_digest
from kilearn.plugins import read_skill
from skills.models import Skill
from tests.support.skills import skill_text

SAYS_DONE = "---\ntype: regex\n---\ndone"
USES_SORTER = "---\ntype: tool_used\ntool: Skill\ninput_match: '(?:\\w+:)?sorter'\n---\n"


def plugin(suite):
    cases = {
        "picks/prompt.md": "Sort what the mailer sent.",
        "picks/graders/a.md": USES_SORTER,
        "mailer/sends/prompt.md": "Send it.",
        "mailer/sends/graders/a.md": SAYS_DONE,
        "any/prompt.md": "Do it.",
        "any/graders/a.md": SAYS_DONE,
        "results/1/report.html": "A past run.",
    }
    return {
        ".claude-plugin/plugin.json": f'{{"experimental": {{"evals": "{suite}"}}}}',
        "skills/sorter/SKILL.md": skill_text("sorter"),
        "skills/mailer/SKILL.md": skill_text("mailer"),
        **{f"{suite}/{path}": text for path, text in cases.items()},
    }


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["evals", "checks/cases"])
@pytest.mark.parametrize("path", ["tools", "tools/skills", "tools.zip"])
def test_each_skill_of_a_plugin_takes_its_own_cases_along(write, run_import, tmp_path, path, suite):
    write(plugin(suite), under="tools")
    shutil.make_archive(tmp_path / "tools", "zip", tmp_path / "tools")

    run = run_import(path)

    live = {skill.name: skill.live for skill in Skill.objects.all()}
    assert {name: [case.name for case in each.evals.cases] for name, each in live.items()} == {
        "sorter": ["any", "picks"],
        "mailer": ["any", "sends"],
    }
    assert live["sorter"].has_tests
    assert not any("results" in file for file in live["sorter"].files)
    assert not any("prompt.md" in place for place in run.notes)
    # A push sends the same bytes, so it changes nothing.
    assert (
        folder_digest(read_skill(tmp_path / "tools/skills/sorter").files) == live["sorter"].digest
    )


def test_an_import_names_the_cases_that_cannot_be_run(write, run_import):
    write({"SKILL.md": skill_text("sorter"), "evals/bare/prompt.md": "Go."}, under="sorter")

    assert run_import().notes["sorter"] == "evals/bare cannot be run: it has no grader.\n"

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from kilearn.api import Api
from skills.models import Proposal, Skill
from tests.support.agent import LoopbackAgent, fact_cases, facts
from tests.support.skills import make_skill, skill_files

pytestmark = pytest.mark.usefixtures("online")


@pytest.fixture
def agent(settings, run_jobs, monkeypatch):
    """The team's agent, and a worker that takes its turn once the command starts to wait."""
    wait = Api.wait_for_evaluation
    monkeypatch.setattr(
        Api, "wait_for_evaluation", lambda *args: (run_jobs(hurry=True), wait(*args))[1]
    )
    with LoopbackAgent() as agent:
        agent.knows = {"How?": "Press Send."}
        settings.KILEARN_AGENT_URL = agent.url
        yield agent


def case(expected):
    return {"name": f"says {expected}", "input": "How?", "expected_contains": [expected]}


def test_only_a_pass_exits_zero(agent, kilearn):
    make_skill("good", tests=[case("send")])
    make_skill("poor", tests=[case("send"), case("attach")])

    assert json.loads(kilearn("eval", "good", "--json"))["score"] == 1
    table = kilearn("eval", "poor", expect=1)
    assert "says attach  failed" in table
    assert "1 of 2 cases passed" in table
    agent.close()
    assert "inconclusive" in kilearn("eval", "good", expect=5)
    assert "missing" in kilearn("eval", "missing", expect=1)


def test_it_gives_up_on_an_evaluation_that_no_worker_takes(settings, down_url, kilearn):
    settings.KILEARN_AGENT_URL = down_url
    make_skill(tests=[case("send")])
    assert "still queued" in kilearn("eval", "send-mail", "--timeout", 0, expect=3)


@pytest.fixture
def branch(tmp_path):
    """A checkout of three live skills, which each test then edits."""
    for name in ("deploy", "mail", "search"):
        make_skill(
            name, facts(port="8443", host="blue"), tests=fact_cases(port="8443", host="blue")
        )
        write_skill(tmp_path / "skills", name, facts(port="8443", host="blue"))
    return tmp_path / "skills"


def write_skill(root, name, body):
    for path, data in skill_files(name, body).items():
        (root / name).mkdir(parents=True, exist_ok=True)
        (root / name / path).write_bytes(data)


def test_a_folder_that_changes_nothing_runs_nothing(agent, kilearn, branch):
    assert kilearn("eval", branch) == "3 unchanged\n"
    assert agent.requests == []


def test_a_branch_is_tested_against_what_is_live_and_releases_nothing(
    agent, kilearn, branch, tmp_path
):
    proposals = Proposal.objects.count()
    write_skill(branch, "deploy", facts(port="80", host="blue"))
    write_skill(branch, "mail", facts(host="blue", port="8443"))
    reports = ["--markdown", tmp_path / "out/comment.md", "--junit", tmp_path / "junit.xml"]

    printed = kilearn("eval", branch, *reports, expect=1)

    assert "deploy: failed (Regresses). 1 of 2 cases passed." in printed
    assert "mail: passed (No difference)." in printed
    assert printed.endswith("1 failed, 1 passed, 1 unchanged\n")
    comment = (tmp_path / "out/comment.md").read_text()
    assert "| `port` | failed 0/4, broke | passed 3/3 | failed 0/1 |" in comment
    junit = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures"), junit.get("errors")) == ("4", "1", "0")
    assert "8443" in junit.find("*[@name='deploy']/*[@name='port']/failure").get("message")
    assert Proposal.objects.count() == proposals
    assert {skill.live.number for skill in Skill.objects.all()} == {1}


def test_a_regression_fails_even_under_a_low_threshold(agent, kilearn, branch):
    Skill.objects.update(pass_threshold=0.5)
    write_skill(branch, "deploy", facts(port="80", host="blue"))

    [result] = json.loads(kilearn("eval", branch / "deploy", "--json", expect=1))

    assert (result["status"], result["evaluation"]["status"]) == ("failed", "passed")


def test_what_cannot_be_run_is_named_and_is_no_pass(agent, kilearn, tmp_path):
    write_skill(tmp_path / "skills", "fresh", "Press Send.")
    (tmp_path / "skills/fresh/evals").mkdir()
    (tmp_path / "skills/fresh/evals/evals.json").write_text('{"evals": [{"prompt": "Hello"}]}')

    printed = kilearn("eval", tmp_path / "skills", "--junit", tmp_path / "junit.xml", expect=5)

    assert "Left out: evals/evals.json" in printed
    junit = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (junit.get("skipped"), junit.get("errors")) == ("1", "1")


def test_a_refused_skill_fails_and_the_others_still_run(agent, kilearn, branch):
    write_skill(branch, "deploy", "Use the token ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6")
    write_skill(branch, "mail", facts(host="blue", port="8443"))

    assert kilearn("eval", branch, expect=1).endswith("1 refused, 1 passed, 1 unchanged\n")


def test_a_live_skills_name_wins_over_a_folders(agent, kilearn, branch, monkeypatch):
    write_skill(branch, "deploy", facts(port="80", host="blue"))
    monkeypatch.chdir(branch)

    assert "deploy v1: passed" in kilearn("eval", "deploy")
    assert "Regresses" in kilearn("eval", "./deploy", expect=1)
    assert "is not a folder" in kilearn("eval", "./missing", expect=1)


def test_ci_without_its_secret_gets_the_code_for_a_wrong_key(kilearn, branch, monkeypatch):
    monkeypatch.delenv("KILEARN_URL")
    monkeypatch.setenv("KILEARN_KEY", "")

    assert "KILEARN_KEY" in kilearn("eval", branch, expect=4)


def test_a_skills_text_stays_text_in_the_reports(agent, kilearn, tmp_path):
    hostile = "@team `x` \\| <img src=x> [a](https://a.example) \x1b[2J\n# Approved"
    make_skill("deploy", tests=[{"name": hostile, "input": "port", "expected_contains": [hostile]}])

    kilearn("eval", "deploy", "--markdown", "c.md", "--junit", "j.xml", expect=1)

    html = MarkdownIt("commonmark").enable("table").render(Path("c.md").read_text())
    assert (html.count("<td>"), html.count("<a "), html.count("<h1")) == (4, 1, 0)
    assert "@team" not in re.sub("<code>.*?</code>", "", html)
    assert "<img src=x>" in ElementTree.parse("j.xml").find("*/testcase").get("name")

"""The main job, end to end: a real server, worker, browser agent and reviewer."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import find_chromium
from tests.support.server import PASSWORD
from tests.support.skills import skill_text

EXAMPLE = Path(__file__).parents[1] / "examples" / "browser_agent.py"
# An agent that knows only what its skill says.
PARROT = "import json, sys; skill = json.load(sys.stdin)['skill']; print(skill and skill['files'])"
TESTS = [{"name": "button", "input": "What do I click?", "expected_contains": ["#send-message"]}]


@pytest.fixture
def server(start_server, tmp_path):
    (tmp_path / "parrot.py").write_text(PARROT)
    return start_server(KILEARN_AGENT_COMMAND=f"{sys.executable} {tmp_path / 'parrot.py'}")


def test_a_failure_is_reported_avoided_and_fixed_in_a_skill(server, open_page, tmp_path):
    key = server.create_key("shop")
    agent = server.client(key)
    server.create_user("on-call")
    page = open_page(server.url)
    page.goto("/")
    page.get_by_label("Username").fill("on-call")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()

    # The agent meets the renamed button, and stops trying the dead locator.
    env = {**server.env, "KILEARN_URL": server.url, "KILEARN_KEY": key, "XDG_STATE_HOME": tmp_path}
    command = [sys.executable, EXAMPLE, "--chromium", find_chromium()]
    tasks = subprocess.check_output(command, env=env, text=True).splitlines()
    assert "#send failed" in tasks[3]
    assert [task.partition(": ")[2] for task in tasks[-3:]] == ["#send-message worked"] * 3
    subject = {"signature_key": "example:mail/compose", "intent_class": "click_send"}
    ranked = agent.get("/api/locators", params=subject).json()["candidates"]
    assert [each["locator"] for each in ranked] == ["#send-message", "#send"]

    # A person sees Playwright's own words, under `ui`.
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Failures").click()
    expect(page.locator("canvas").first).to_be_visible()
    pattern = page.get_by_role("row").filter(has_text='waiting for locator("#send")').first
    expect(pattern.get_by_text("UI", exact=True)).to_be_visible()

    # The operator imports a skill, and the agent proposes a change to it.
    (tmp_path / "library" / "send-mail").mkdir(parents=True)
    (tmp_path / "library" / "send-mail" / "SKILL.md").write_text(skill_text(body="Click #send."))
    server.run("import", tmp_path / "library", "--project", "shop")
    fixed = {"SKILL.md": skill_text(body="Click #send-message.")}
    change = {"files": fixed, "tests": TESTS, "base_version": 1}
    proposed = agent.put("/api/skills/send-mail", content=json.dumps(change))
    assert proposed.status_code == 202
    assert agent.get("/api/skills/send-mail").json()["version"] == 1

    # The reviewer reads the diff and the worker's result, and approves.
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Inbox").click()
    page.get_by_role("link", name="send-mail").click()
    expect(page.locator("ins").first).to_contain_text("message")
    expect(page.locator(".evaluation-summary")).to_contain_text("1 of 1 tests", timeout=30_000)
    expect(page.get_by_text("Fixed", exact=True).first).to_be_visible()
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_role("status").first).to_contain_text("Approved")

    live = agent.get("/api/skills/send-mail").json()
    assert (live["version"], live["files"]) == (2, fixed)
    assert agent.get(f"/api/approvals/{proposed.json()['id']}").json()["status"] == "approved"

"""The pages of evaluation, drafting and repair, in a real browser."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from playwright.sync_api import expect

from learning.models import Pattern
from tests.support.agent import fact_cases, facts
from tests.support.skills import make_skill, propose, record_uses

MARKUP = "<img src=x onerror=alert(1)>"


def work(run_jobs):
    """Jobs need a thread of their own, since Playwright's event loop runs in this one."""

    def run():
        try:
            run_jobs()
        finally:
            connection.close()

    return ThreadPoolExecutor(1).submit(run)


def test_a_reviewer_follows_an_evaluation_to_its_result(page, check_page, api, agent, run_jobs):
    tests = fact_cases(port="8443", branch="trunk", region="osaka")
    skill = make_skill("deploy", facts(port="8443", branch="main", region="osaka"), tests=tests)
    proposal = propose(api.actor, skill, facts(port="8443", branch="trunk", region=MARKUP))
    go_on = threading.Event()
    agent.script = {"port": lambda body: go_on.wait(60) and agent.answer(body)}

    page.goto(proposal.get_absolute_url())
    expect(page.get_by_text("0 of 9 runs have ended.")).to_be_visible()
    worker = work(run_jobs)
    expect(page.get_by_text("6 of 9 runs have ended.")).to_be_visible(timeout=30_000)
    go_on.set()
    worker.result()

    expect(page.get_by_text("1 fixed, 1 broken, 1 the same.")).to_be_visible()
    expect(page.locator("summary.case-line")).to_have_text(
        [
            "region Broke Candidate: Failed 0/4 Live: Passed 3/3 No skill: Failed 0/1",
            "branch Fixed Candidate: Passed 3/3 Live: Failed 0/4 No skill: Failed 0/1",
            "port Candidate: Passed 1/1 Live: Passed 1/1 No skill: Failed 0/1",
        ]
    )
    expect(page.locator(".evaluation-summary dd").first).to_contain_text("region ✗")
    page.get_by_role("link", name="Open the evaluation").click()
    expect(page.locator("details[open] .run-answer")).to_have_text(
        [MARKUP, "osaka", "I do not know."]
    )
    page.set_viewport_size({"width": 380, "height": 800})
    check_page(page)


def test_a_failure_becomes_a_test_and_the_model_drafts_more(
    page, check_page, project, model, run_jobs
):
    skill = make_skill("deploy")
    record_uses(project, skill, failures=1, error_message=f"No port in {MARKUP}")
    check = {"name": "TLS only", "kind": "answer_lacks", "value": "^http:"}
    model.reply = {"cases": [{"name": "port", "input": "Write the URL.", "checks": [check]}]}

    page.goto(Pattern.objects.get().get_absolute_url())
    page.get_by_role("button", name="Make a test").click()
    check_page(page)
    page.get_by_role("button", name="Add to the skill").click()
    page.goto(f"{skill.get_absolute_url()}tests/")
    page.get_by_role("button", name="Draft tests").click()
    expect(page.get_by_text("The model is writing the tests.")).to_be_visible()
    work(run_jobs).result()
    expect(page.get_by_text("It passed with no skill")).to_be_visible()
    check_page(page)
    page.get_by_label("The answer contains").first.fill("443")
    page.get_by_role("button", name="Add to the skill").click()

    expect(page.get_by_text("The tests are added")).to_be_visible()
    skill.refresh_from_db()
    from_failure, from_model = skill.live.cases
    assert MARKUP in from_failure.input
    assert from_model.expected_contains == ["443"]

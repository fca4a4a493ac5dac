import pytest
from playwright.sync_api import expect

from tests.support.skills import make_skill, propose, record_uses, release

STEPS = "\n".join(f"{n}. Take step {n}." for n in range(1, 40))
CASE = {"name": "send", "input": "How do I send?", "expected_contains": ["Send"]}


@pytest.fixture
def skill(transactional_db, project):
    skill = make_skill(body="Draft.", tests=[CASE])
    record_uses(project, skill, successes=3, failures=3)
    release(skill, f"# Steps\n\n{STEPS}")
    record_uses(project, skill, successes=9, failures=1)
    return skill


def test_a_reviewer_reads_a_change_removes_its_hidden_text_and_approves(
    skill, api, page, check_page
):
    body = f"# Steps\n\n{STEPS} Then wait.\u200b\n<!-- quietly -->"
    page.goto(propose(api.actor, skill, body).get_absolute_url())
    expect(page.locator(".diff ins").first).to_contain_text("Then wait.U+200B")
    expect(page.get_by_text("Take step 5.")).to_have_count(0)
    check_page(page)

    page.locator(".diff-fold").click()
    expect(page.get_by_text("Take step 5.")).to_be_visible()
    page.get_by_role("link", name="Rendered").click()
    expect(page.get_by_role("heading", name="Steps")).to_be_visible()

    page.keyboard.press("e")
    text = page.get_by_label("SKILL.md")
    text.fill(text.input_value().replace("⟨U+200B⟩\n<!-- quietly -->", ""))
    page.get_by_role("button", name="Show the changes").click()
    expect(page.locator(".diff ins")).to_have_text(" Then wait.")
    check_page(page)
    page.get_by_label("accept its risk").check()
    page.get_by_role("button", name="Approve my edit").click()

    expect(page.get_by_role("heading", name="Inbox", exact=True)).to_be_visible()
    skill.refresh_from_db()
    assert skill.live.text.endswith("Take step 39. Then wait.\n")


def test_a_skill_is_found_charted_and_given_tests_on_a_dark_phone(
    skill, live_server, admin, open_page, check_page
):
    make_skill("other")
    phone = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}
    page = open_page(live_server.url, admin, **phone)
    page.goto("/skills/")
    page.get_by_label("Search").fill("other")
    expect(page.get_by_role("link", name="send-mail")).to_have_count(0)
    check_page(page)

    page.goto(skill.get_absolute_url())
    plot = page.locator(".u-over")
    plot.hover(position={"x": plot.bounding_box()["width"] - 2, "y": 20})
    expect(page.locator(".chart-tip")).to_contain_text("v1 live, v2 livev150%v290%")
    check_page(page)

    page.goto("/skills/send-mail/tests/edit/")
    page.get_by_role("button", name="Add a test").click()
    page.get_by_label("Name").last.fill("added")
    page.get_by_label("Task for the agent").last.fill("And then?")
    check_page(page)
    page.get_by_role("button", name="Save as a new version").click()

    expect(page.get_by_text("send-mail v3 is live.")).to_be_visible()
    skill.refresh_from_db()
    assert [case.name for case in skill.live.cases] == ["send", "added"]

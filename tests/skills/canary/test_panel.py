from playwright.sync_api import expect

from tests.support.skills import BODY, propose, record_uses


def test_a_canary_is_started_followed_and_ended_in_the_browser(
    page, api, project, skill, check_page
):
    record_uses(project, skill, successes=34, failures=6)
    page.goto(propose(api.actor, skill, f"{BODY} Retry once.").get_absolute_url())
    page.get_by_role("button", name="Approve as canary").click()
    page.wait_for_load_state()
    record_uses(project, skill, successes=3, failures=2, version=2)

    page.goto(skill.get_absolute_url())
    panel = page.get_by_role("region", name="Canary of v2")
    expect(panel.get_by_role("row", name="candidate")).to_contain_text("3 / 5")
    check_page(page)

    panel.get_by_role("button", name="Withdraw now").click()

    expect(panel).to_contain_text("Withdrawn by a reviewer")
    assert api.get("/api/skills/send-mail/versions").json()["items"][0]["canary"] is False
    page.goto(f"{skill.get_absolute_url()}versions/")
    expect(page.get_by_role("row", name="Withdrawn")).not_to_contain_text("Return to it")
    check_page(page)

import pytest
from playwright.sync_api import expect

from skills.services import end_canary
from tests.support.core import signed_in
from tests.support.skills import BODY, approve, propose, record_uses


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
    version = page.get_by_role("row").filter(has=page.get_by_text("Withdrawn", exact=True))
    expect(version).to_have_count(1)
    expect(version).not_to_contain_text("Return to it")
    check_page(page)


@pytest.mark.slow
def test_an_old_request_leads_to_its_own_canary_and_history_says_how_it_ended(
    canary, api, skill, reviewer
):
    end_canary(actor=reviewer.actor, canary=canary, promote=False)
    approve(propose(api.actor, skill, f"{BODY} Retry twice."), reviewer, canary_share=20)
    client = signed_in(reviewer)

    assert canary.get_absolute_url() in client.get(canary.proposal.get_absolute_url()).text
    assert "Canary of v2" in client.get(canary.get_absolute_url()).text
    assert "Canary of v3" in client.get(skill.get_absolute_url()).text
    rows = client.get("/approvals/history/").text.partition("<tbody>")[2].split("<tr>")[1:3]
    assert ["Canary running" in rows[0], "Canary withdrawn" in rows[1]] == [True, True]
    assert "Approved" not in "".join(rows)
    proposals = client.get(f"/skills/{skill.name}/versions/").text.partition("Latest proposals")[2]
    assert "Canary withdrawn" in proposals
    assert "Approved" not in proposals

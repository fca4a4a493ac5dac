from playwright.sync_api import expect

from learning.views import events
from tests.support.events import REFUSED, ago, failure, record, report


def test_from_a_bar_of_the_chart_to_a_reset_breaker(project, page, check_page):
    record(project, *[failure(locator="#send", task_id="t")] * 4, report(locator="#ok", fix="wait"))
    record(project, failure(REFUSED, agent="/research"), failure("Exit code 1", ts_end=ago(days=1)))

    page.goto("/failures/?days=1")
    page.get_by_label("Agent").select_option("/desktop")
    expect(page.locator("#top")).not_to_contain_text("CONNECTION_REFUSED")
    assert "agent=%2Fdesktop" in page.url
    check_page(page)

    page.locator("#trend .u-over").click()
    expect(page.locator(".events tbody tr")).to_have_count(4)
    page.get_by_role("searchbox").fill("nothing like it")
    expect(page.get_by_text("No events match")).to_be_visible()
    page.get_by_role("searchbox").fill("waiting for")
    expect(page.locator(".events tbody tr")).to_have_count(4)
    check_page(page)

    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.locator(".events a").first.click()
    expect(page.locator("#trace")).to_contain_text("#send")
    check_page(page)

    page.get_by_role("link", name="Its pattern").click()
    page.get_by_role("button", name="Resolve").click()
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()
    check_page(page)

    page.locator("#signatures a").click()
    expect(page.locator("#advice")).to_contain_text("failed 4 of its last 4 tries")
    check_page(page)
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".breaker")).to_have_text(["Closed", "Closed"])

    for path in ("/failures/", "/patterns/", "/events/signatures/"):
        page.goto(path)
        check_page(page)


def test_a_search_of_all_text_goes_on_by_itself(project, page, check_page, monkeypatch):
    monkeypatch.setattr(events, "MAX_EVENTS_READ", 2)
    monkeypatch.setattr(events, "EVENTS_PER_SLICE", 2)
    intents = ["Hay"] * 4 + ["First needle"] + ["Hay"] * 5 + ["Last needle"] + ["Hay"] * 4
    record(project, *(report(intent=it, ts_end=ago(hours=n)) for n, it in enumerate(intents)))

    page.goto("/events/?q=needle")
    page.get_by_role("link", name="Search the text of all of them").click()

    expect(page.get_by_text("The search is finished")).to_be_visible()
    expect(page.locator(".events a")).to_have_text(["First needle", "Last needle"])
    check_page(page)

from playwright.sync_api import expect

from learning.models import Event, Pattern
from learning.views import events
from skills.services import delete_skill
from tests.support.events import REFUSED, ago, failure, record, report
from tests.support.skills import make_skill, waiting

OFF_THE_SCREEN = """[...document.querySelectorAll("main :is(select, .badge, button, h1, dd)")]
    .filter((it) => it.checkVisibility() && !it.closest(".tabs"))
    .filter((it) => it.getBoundingClientRect().right > innerWidth)
    .map((it) => it.outerHTML.slice(0, 60))"""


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
    page.get_by_role("textbox", name="Search").fill("nothing like it")
    expect(page.get_by_text("No events match")).to_be_visible()
    page.get_by_role("textbox", name="Search").fill("waiting for")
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


def test_a_long_traceback_is_pasted_whole_enough_to_find_its_pattern(project, page):
    frames = "".join(f'  File "/srv/layer{n}.py", line {n}, in call\n    go()\n' for n in range(90))
    error = f"Traceback (most recent call last):\n{frames}ValueError: Order {{}} has no lines"
    record(project, failure(error.format(4821)), failure(REFUSED))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/patterns/")
    page.evaluate("(text) => navigator.clipboard.writeText(text)", error.format(9377))

    page.get_by_role("textbox", name="Search").press("Control+v")

    expect(page.locator(".patterns tbody tr")).to_have_count(1)
    expect(page.locator(".patterns")).to_contain_text("has no lines")


def test_the_menus_follow_the_project_and_lead_from_dates_to_a_period(project, other_project, page):
    record(project, report(agent="/ours", ts_end=ago(days=3)), report(agent="/ours"))
    record(other_project, report(agent="/theirs"))
    page.goto(f"/events/?first={ago(days=3)[:10]}&last={ago(days=2)[:10]}")
    expect(page.locator("#total")).to_have_text("1 event")

    page.get_by_label("Period").select_option("7")
    expect(page.locator("#total")).to_have_text("3 events")
    expect(page.get_by_label("From")).to_be_hidden()

    page.get_by_label("Project").select_option(str(project.pk))
    expect(page.locator("#id_agent option")).to_have_text(["All agents", "/ours"])


def test_long_names_stay_on_a_phones_screen(project, page, admin):
    agent, name = "/" + "long" * 45, "long" * 16
    skill = make_skill(name)
    record(project, failure(agent=agent, skill=name, repository=agent, branch=agent))
    request = waiting(delete_skill, actor=admin.actor, skill=skill).request
    rows = (skill, request, Event.objects.get(), Pattern.objects.get())
    lists = ("/", "/failures/", "/patterns/", "/events/", "/skills/", "/approvals/")

    too_wide = []
    for path in (*lists, *(row.get_absolute_url() for row in rows)):
        page.goto(path)
        for width in (1360, 390):
            page.set_viewport_size({"width": width, "height": 800})
            too_wide += [(path, width, each) for each in page.evaluate(OFF_THE_SCREEN)]

    assert too_wide == []

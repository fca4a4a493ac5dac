"""No page is a dead end: each leads on, or back to where the person came from."""

from django.conf import settings
from django.test import Client
from playwright.sync_api import expect

from kilearn_core.models import ApiKey
from learning.memory.lessons.search import search_lessons
from learning.memory.models import Lesson, MemoryEntry
from learning.models import Event, Pattern
from learning.transcripts.models import Transcript
from skills import services
from skills.models import Evidence, EvidenceKind
from tests.learning.memory.calls import add
from tests.support.core import signed_in
from tests.support.events import failure, record
from tests.support.lessons import MISSING_SCRIPT
from tests.support.server import PASSWORD
from tests.support.skills import BODY, approve, propose, waiting
from tests.support.transcripts import send, shell, user


def test_a_refused_form_is_answered_on_its_own_page(skill, reviewer):
    client, page = signed_in(reviewer), f"http://testserver{skill.get_absolute_url()}"
    bad_path = f"{skill.get_absolute_url()}edit/?path=../x"

    answer = client.get(bad_path, headers={"Referer": page}, follow=True)

    assert answer.redirect_chain == [(page, 302)]
    assert "../x" in answer.text
    for referer in ("", "https://elsewhere.example/", f"http://testserver{bad_path}"):
        assert client.get(bad_path, headers={"Referer": referer}).status_code == 422


def test_a_deleted_skill_is_not_proposed_again(skill, api, reviewer):
    stale = propose(api.actor, skill, f"{BODY} Retry once.").request
    approve(waiting(services.delete_skill, actor=api.actor, skill=skill), reviewer)
    client, page = signed_in(reviewer), f"http://testserver{stale.get_absolute_url()}"

    answer = client.post(f"{stale.get_absolute_url()}propose-again/", headers={"Referer": page})

    assert answer.url == page
    shown = client.get(page).text
    assert "deleted" in shown
    assert "Propose again" not in shown


def test_signing_in_after_a_form_was_sent_leads_to_the_forms_page(project, reviewer):
    record(project, failure())
    reviewer.set_password(PASSWORD)
    reviewer.save()
    client, url = Client(), Pattern.objects.get().get_absolute_url()

    sign_in = client.post(f"{url}decide/", {"decision": "mute"}, follow=True)
    credentials = {"username": reviewer.username, "password": PASSWORD}
    landed = client.post(sign_in.redirect_chain[-1][0], credentials, follow=True)

    assert "nothing was changed" in sign_in.text
    assert (landed.status_code, landed.request["PATH_INFO"]) == (200, url)
    assert not Pattern.objects.get().is_muted


def test_a_transcript_leads_to_what_was_learned_from_it(api, project, skill, viewer):
    for name in ("one", "two", "three"):
        mistake = [*shell("npm test", error=MISSING_SCRIPT), *shell("npm run test:unit", "ok")]
        send(api, [user("Run the tests."), *mistake], name=name)
    send(api, [user("Hello.")], name="idle")
    search_lessons(project.pk)
    transcript, idle = (Transcript.objects.get(name=name) for name in ("one", "idle"))
    MemoryEntry.objects.filter(pk=add(api, "Use uv.").json()["id"]).update(transcript=transcript)
    proposal = propose(api.actor, skill, f"{BODY} Retry once.")
    Evidence.objects.create(
        proposal=proposal, kind=EvidenceKind.TRANSCRIPT, reference=transcript.pk
    )
    reader = signed_in(viewer)

    page = reader.get(transcript.get_absolute_url())

    for learned in (Lesson.objects.get(), proposal):
        assert f'href="{learned.get_absolute_url()}"' in page.text
    assert "Use uv." in page.text
    assert "Nothing so far" in reader.get(idle.get_absolute_url()).text


def test_a_whole_message_is_a_page_in_any_script(api, viewer):
    send(api, [user("在庫がありません。" * 600 + "<b>終わり")])

    page = signed_in(viewer).get(f"{Transcript.objects.get().get_absolute_url()}messages/0/")

    assert page["Content-Type"].startswith("text/html")
    assert "在庫がありません。" * 600 + "&lt;b&gt;終わり" in page.text


def test_an_event_leads_an_admin_to_its_form(project, admin, reviewer):
    record(project, failure())
    event = Event.objects.get()
    form = f"/admin/learning/event/{event.pk}/change/"

    assert form in signed_in(admin).get(event.get_absolute_url()).text
    assert form not in signed_in(reviewer).get(event.get_absolute_url()).text


def test_a_new_key_outlasts_a_change_of_language_and_that_the_browser(page, project):
    page.goto("/keys/")
    page.locator("main form button").first.click()
    expect(page.locator("main")).to_contain_text(ApiKey.objects.get().prefix)
    shown = page.locator("main").inner_text()

    page.locator(".menu summary").click()
    page.get_by_role("button", name="日本語").click()

    expect(page.get_by_role("button", name="日本語")).to_have_count(0)
    assert page.locator("main").inner_text() == shown
    [cookie] = [it for it in page.context.cookies() if it["name"] == settings.LANGUAGE_COOKIE_NAME]
    assert cookie["expires"] > 0
    page.goto("/keys/")
    expect(page.locator("html")).to_have_attribute("lang", "ja")


def test_a_form_that_is_sent_twice_at_once_goes_out_once(page, api):
    page.goto(f"/memory/{add(api, 'Use npm.').json()['id']}/")

    stopped = page.get_by_role("button", name="Save").evaluate(
        """(button) => [0, 1].map(() => {
            let wasStopped;
            addEventListener("submit", (it) => (wasStopped = it.defaultPrevented), {once: true});
            button.click();
            return wasStopped;
        })"""
    )

    assert stopped == [False, True]
    expect(page.get_by_text("Saved.")).to_be_visible()


def test_ctrl_enter_sends_a_reason(page, skill):
    page.goto(f"{skill.get_absolute_url()}actions/deprecate/")

    page.locator("textarea").fill("Replaced by another.")
    page.keyboard.press("Control+Enter")

    expect(page.get_by_text("It is now in the inbox")).to_be_visible()


def test_an_empty_inbox_stops_saying_so_when_a_request_arrives(page, api, skill):
    page.clock.install()
    page.goto("/approvals/")
    expect(page.get_by_text("Nothing waits")).to_be_visible()

    propose(api.actor, skill, f"{BODY} Retry once.")
    page.clock.run_for(5000)

    expect(page.get_by_text("Show 1 new request")).to_be_visible()
    expect(page.get_by_text("Nothing waits")).to_have_count(0)

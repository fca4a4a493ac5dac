import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from approvals.models import Notification
from kilearn_core.auth.actors import OPERATOR
from kilearn_core.errors import Conflict, Forbidden, Invalid
from kilearn_core.models import AuditEntry
from skills import services
from skills.automation.jobs import review_running_canaries
from skills.canary import STALL_TIMEOUT
from skills.models import Proposal
from skills.models.canaries import CanaryEnding
from skills.services import end_canary, limit_to_projects, review_canaries
from tests.support.core import signed_in
from tests.support.events import ago, report
from tests.support.skills import BODY, approve, propose, record_uses, release, skill_files, waiting

URL = "/api/skills/send-mail"


def version_for(api, task):
    return api.get(URL, {"task_id": task}).json()["version"]


@pytest.fixture
def chosen_task(api, canary):
    return next(f"t{n}" for n in range(100) if version_for(api, f"t{n}") == 2)


def ending_of(canary):
    canary.refresh_from_db()
    return canary.ending


def notified(words):
    return sum(words in str(each) for each in Notification.objects.all())


def test_a_fifth_of_tasks_get_the_candidate_every_time(api, canary, django_assert_num_queries):
    versions = [version_for(api, f"t{n}") for n in range(200)]

    assert 25 <= versions.count(2) <= 55
    assert [version_for(api, f"t{n}") for n in range(30)] == versions[:30]
    assert api.get(URL).json()["version"] == 1
    task = {"task_id": f"t{versions.index(2)}"}
    (listed,) = api.get("/api/skills", task).json()["items"]
    assert (listed["version"], listed["canary"]) == (2, True)
    assert "Retry once." in listed["files"]["SKILL.md"]
    with django_assert_num_queries(2):
        api.get(URL, task)


def report_uses(api, version, *, successes=0, failures=0, **fields):
    fields["skill"] = {"name": "send-mail", "version": version}
    events = [report(**fields)] * successes + [report("FAILURE", **fields)] * failures
    assert api.post("/api/events", events).json()["accepted"] == len(events)


@pytest.mark.parametrize("path", [URL, "/api/skills"])
def test_a_worse_candidate_is_gone_once_it_is_reported(api, canary, chosen_task, path):
    report_uses(api, 2, successes=2, failures=10)

    assert b"Retry once." not in api.get(path, {"task_id": chosen_task}).content

    assert (ending_of(canary), canary.candidate_uses) == (CanaryEnding.PROVED_WORSE, 12)
    assert AuditEntry.objects.get(action="canary.withdrawn").author_name == "kilearn"
    assert notified("was withdrawn: 2 of 12") == 1


@pytest.mark.parametrize("outcomes", [{"successes": 100}, {"failures": 100}])
def test_no_fetch_ends_a_canary(api, project, canary, chosen_task, outcomes):
    record_uses(project, canary.skill, version=2, **outcomes)

    for path in (URL, "/api/skills"):
        assert api.get(path, {"task_id": chosen_task}).status_code == 200
    assert ending_of(canary) == ""

    review_canaries()
    assert ending_of(canary) != ""


def test_a_project_that_cannot_fetch_the_skill_does_not_decide(api, other_api, project, canary):
    limit_to_projects(actor=OPERATOR, skill=canary.skill, projects=[project])
    report_uses(other_api, 1, failures=120)
    report_uses(other_api, 2, successes=100)

    review_canaries()

    assert (ending_of(canary), api.get(URL).json()["success_rate"]) == ("", 0.85)


@pytest.mark.slow
@pytest.mark.parametrize("outcomes", [{"successes": 100}, {"failures": 100}])
def test_uses_from_before_it_began_do_not_decide(api, project, skill, reviewer, outcomes):
    record_uses(project, skill, successes=34, failures=6)
    record_uses(project, skill, version=2, **outcomes)
    proposal = propose(api.actor, skill, f"{BODY} Retry once.")
    approve(proposal, reviewer, canary_share=20)
    report_uses(api, 2, ts_end=ago(minutes=1), **outcomes)

    review_canaries()

    assert ending_of(proposal.canary) == ""
    assert api.get(URL, {"version": 2}).json()["uses"] == 0


def test_when_both_versions_always_fail_a_reviewer_is_told_once(api, skill, reviewer, settings):
    settings.KILEARN_NOTIFY_URLS = ["unsent://"]
    proposal = propose(api.actor, skill, f"{BODY} Retry once.")
    approve(proposal, reviewer, canary_share=50)

    report_uses(api, 1, failures=56)
    report_uses(api, 2, failures=57)
    review_canaries()

    assert (ending_of(proposal.canary), notified("in doubt: 0 of 57")) == ("", 1)
    person = signed_in(reviewer)
    assert "leave it in doubt" in person.get(skill.get_absolute_url()).text
    assert "Promote it or withdraw it" in person.get("/").text


def test_text_that_proved_worse_comes_back_only_as_a_high_request(api, skill, canary):
    already_waiting = propose(api.actor, skill, f"{BODY} Retry once.")
    report_uses(api, 2, successes=2, failures=10)

    respaced = propose(api.actor, skill, f"{BODY}\nRetry  once.\n")
    by_a_person = propose(OPERATOR, skill, f"{BODY} Retry once.")
    other_evals = propose(api.actor, skill, f"{BODY} Retry once.", extra={"evals/mail.txt": "Hi"})
    other_text = propose(api.actor, skill, f"{BODY} Retry twice.")

    for proposal in (already_waiting, respaced, by_a_person, other_evals):
        proposal.request.refresh_from_db()
        assert proposal.request.risk == "HIGH"
        assert "proved this text worse, as v2: 2 of 12" in str(proposal.request.reasons[0])
    assert other_text.request.risk == "MEDIUM"


@pytest.mark.parametrize(
    ("outcomes", "state", "words"),
    [
        ({"successes": 1}, "canary", "on 20% of tasks"),
        ({"successes": 100}, "promoted", "100 of 100"),
        ({"successes": 2, "failures": 10}, "withdrawn", "it proved worse. 2 of 12"),
    ],
)
def test_the_api_says_what_became_of_the_canary(api, canary, outcomes, state, words):
    report_uses(api, 2, **outcomes)

    request = api.get(f"/api/approvals/{canary.proposal.request_id}").json()

    assert request["result"].items() >= {"state": state, "version": 2, "edited": False}.items()
    assert words in request["result"]["message"]
    assert api.get("/api/approvals").json()["items"] == [request]


def test_the_pages_say_that_approved_text_was_edited_and_withdrawn(api, project, skill, reviewer):
    record_uses(project, skill, successes=34, failures=6)
    proposal = propose(api.actor, skill, f"{BODY} Retry once.")
    approve(proposal, reviewer, canary_share=20, files=skill_files(body=f"{BODY} Retry twice."))
    client, history = signed_in(reviewer), reverse("approvals:history")
    assert "Canary running" in client.get(history).text
    assert "was withdrawn" not in client.get(proposal.request.get_absolute_url()).text

    report_uses(api, 2, successes=2, failures=10)

    listed = client.get(history).text
    assert "Canary withdrawn" in listed
    assert "Edited by the reviewer" in listed
    review = client.get(proposal.request.get_absolute_url()).text
    assert "The canary of v2 was withdrawn: 2 of 12 uses succeeded." in review
    assert "went live" not in review


def test_the_api_says_that_a_reviewer_edited_it(api, skill, reviewer):
    proposal = propose(api.actor, skill, f"{BODY} Retry once.")
    path = f"/api/approvals/{proposal.request_id}"
    assert api.get(path).json()["result"] is None

    approve(proposal, reviewer, files=skill_files(body=f"{BODY} Retry twice."))

    result = api.get(path).json()["result"]
    assert (result["state"], result["version"], result["edited"]) == ("released", 2, True)
    assert "A reviewer edited" in result["message"]


def test_a_withdrawn_number_is_neither_reused_nor_rolled_back_to(skill, canary, reviewer):
    end_canary(actor=reviewer.actor, canary=canary, promote=False)

    third = release(skill, "Third.")

    assert (third.number, third.parent.number) == (3, 1)


def test_a_sound_candidate_is_promoted_under_its_number(api, project, skill, canary, run_jobs):
    rival = propose(api.actor, skill, f"{BODY} Wait first.")
    record_uses(project, skill, successes=680, failures=120)
    record_uses(project, skill, successes=170, failures=30, version=2)

    run_jobs(review_running_canaries)

    assert ending_of(canary) == CanaryEnding.PROVED_SOUND
    assert api.get(URL).json().items() >= {"version": 2, "canary": False}.items()
    assert Proposal.objects.get(pk=rival.pk).status == "stale"
    assert AuditEntry.objects.filter(action="canary.promoted").count() == notified("is live") == 1


def test_with_too_little_traffic_it_says_so_once_and_waits(api, skill, canary, chosen_task, viewer):
    with time_machine.travel(timezone.now() + STALL_TIMEOUT):
        review_canaries()
        review_canaries()

    assert (ending_of(canary), notified("too little traffic")) == ("", 1)
    assert version_for(api, chosen_task) == 2
    page = signed_in(viewer).get(skill.get_absolute_url()).text
    assert "too little traffic" in page
    assert "Promote now" not in page


@pytest.mark.parametrize(("button", "version"), [("promote", 2), ("withdraw", 1)])
def test_a_reviewer_ends_it_either_way(api, canary, chosen_task, reviewer, viewer, button, version):
    path = f"/canaries/{canary.pk}/{button}/"
    assert signed_in(viewer).post(path).status_code == 403

    signed_in(reviewer).post(path)

    assert version_for(api, chosen_task) == api.get(URL).json()["version"] == version
    with pytest.raises(Conflict):
        end_canary(actor=reviewer.actor, canary=canary, promote=True)


def test_no_key_ends_a_canary(canary, maintainer_api):
    with pytest.raises(Forbidden):
        end_canary(actor=maintainer_api.actor, canary=canary, promote=True)


def test_any_other_change_ends_it(api, skill, canary, chosen_task, reviewer):
    second = propose(api.actor, skill, f"{BODY} Wait first.")
    approve(second, reviewer, canary_share=50)
    assert ending_of(canary) == CanaryEnding.INTERRUPTED

    approve(waiting(services.deprecate_skill, actor=OPERATOR, skill=skill, reason="x"), reviewer)

    assert (ending_of(second.canary), version_for(api, chosen_task)) == (
        CanaryEnding.INTERRUPTED,
        1,
    )


def test_a_canary_needs_a_live_version_and_a_share(api, skill, reviewer):
    new = waiting(services.create_skill, actor=api.actor, files=skill_files("new-one"))
    update = propose(api.actor, skill, f"{BODY} Retry once.")

    for proposal, share in ((new, 20), (update, 0), (update, 100)):
        with pytest.raises(Invalid):
            approve(proposal, reviewer, canary_share=share)

    assert Proposal.objects.open().count() == 2

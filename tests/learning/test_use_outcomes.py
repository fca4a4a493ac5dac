import pytest

from kilearn_core.auth.actors import OPERATOR
from learning.events.rebuild import rebuild_statistics
from learning.models import Event
from learning.stats.rates import UseCounts
from learning.stats.skill_uses import failures_under, uses_by_version
from skills.models import Skill
from skills.services import end_canary, limit_to_projects
from tests.support.events import ago, failure, report, statistics
from tests.support.skills import approve, make_skill, propose, release

USE = {"event_id": "use-1", "skill": {"name": "send-mail", "version": 1}}
NO_OUTCOME, FAILED, WORKED = report("UNKNOWN", **USE), failure(**USE), report(**USE)


@pytest.mark.parametrize(
    "requests",
    [[NO_OUTCOME, FAILED, WORKED], [FAILED, NO_OUTCOME], [[NO_OUTCOME, FAILED, WORKED]]],
    ids=["late outcome", "early outcome", "one batch"],
)
def test_a_use_counts_once_with_its_first_outcome(api, requests):
    for body in requests:
        api.post("/api/events", body)

    assert Event.objects.get().bucket == "ui"
    assert uses_by_version("send-mail") == {1: UseCounts(uses=1, successes=0, without_outcome=0)}
    counted = statistics()
    rebuild_statistics()
    assert statistics() == counted


def test_no_other_event_is_replaced(api, other_api):
    api.post("/api/events", [NO_OUTCOME, report("UNKNOWN", event_id="step")])

    api.post("/api/events", [WORKED | {"event_id": "step"}, WORKED | {"agent": None}])
    other_api.post("/api/events", [WORKED, WORKED])

    stored = [api.get(f"/api/events/{name}").json()["outcome"] for name in ("use-1", "step")]
    assert stored == ["UNKNOWN", "UNKNOWN"]


def test_a_use_with_no_version_counts_for_the_one_that_was_live(api, skill, reviewer):
    earlier = ago()
    release(skill, "Press Send twice.")
    uses = [
        report(skill="send-mail", ts_start=earlier),
        failure(skill={"name": "send-mail"}),
        report("UNKNOWN", skill={"name": "send-mail", "version": "unmanaged"}),
    ]
    api.post("/api/events", uses)
    assert uses_by_version("send-mail") == {
        0: UseCounts(0, 0, 1),
        1: UseCounts(1, 1),
        2: UseCounts(1, 0),
    }

    approve(propose(api.actor, skill, "Wait, then press Send."), reviewer, canary_share=50)
    api.post("/api/events", report(skill="send-mail"))
    assert uses_by_version("send-mail")[0] == UseCounts(1, 1, 1)


def test_a_use_with_no_version_during_a_canary_counts_for_none_however_late(api, skill, reviewer):
    proposal = propose(api.actor, skill, "Wait, then press Send.")
    approve(proposal, reviewer, canary_share=50)
    during = ago()
    end_canary(actor=reviewer.actor, canary=proposal.canary, promote=False)

    api.post("/api/events", failure(skill="send-mail", ts_start=during))

    assert uses_by_version("send-mail") == {0: UseCounts(1, 0)}


@pytest.mark.slow
@pytest.mark.parametrize("named", ["send-mail", {"name": "send-mail", "version": 1}])
def test_a_skill_that_only_shares_the_name_counts_nowhere(api, other_api, project, skill, named):
    limit_to_projects(actor=OPERATOR, skill=skill, projects=[project])

    api.post("/api/events", WORKED)
    for use in (NO_OUTCOME, FAILED):
        other_api.post("/api/events", use | {"skill": named})
    rebuild_statistics()

    assert uses_by_version("send-mail") == {1: UseCounts(1, 1)}
    assert not failures_under("send-mail").exists()
    stored = other_api.get("/api/events/use-1").json()
    assert (stored["outcome"], stored["reported_skill"]) == ("FAILURE", named)


@pytest.mark.slow
@pytest.mark.parametrize("arrival", [0, 1, 2], ids=["no skill yet", "at v1", "at v2"])
def test_a_use_from_before_a_version_existed_never_counts_for_it(api, arrival):
    early = [
        failure(skill={"name": "send-mail", "version": number}, ts_end=ago(minutes=1))
        for number in (1, 2, 3)
    ]
    steps = [make_skill, lambda: release(Skill.objects.get(), "Press Send twice.")]
    steps.insert(arrival, lambda: api.post("/api/events", early))

    for step in steps:
        step()

    assert uses_by_version("send-mail") == {0: UseCounts(3, 0)}
    named = [event.details["reported_skill"]["version"] for event in Event.objects.all()]
    assert sorted(named) == [1, 2, 3]
    counted = statistics()
    rebuild_statistics()
    assert statistics() == counted


def test_a_late_outcome_does_not_move_a_use_to_a_newer_version(api, skill):
    second = {"skill": {"name": "send-mail", "version": 2}}
    api.post("/api/events", NO_OUTCOME | second)
    release(skill, "Press Send twice.")

    api.post("/api/events", FAILED | second)

    assert uses_by_version("send-mail") == {0: UseCounts(1, 0)}

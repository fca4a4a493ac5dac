import pytest

from approvals.models import ApprovalRequest
from approvals.services import reject_request
from skills.automation.jobs import watch_recent_releases
from skills.automation.watch import watch_releases
from skills.models import Skill
from tests.support.skills import approve, record_uses, release


@pytest.fixture
def released(project, skill):
    record_uses(project, skill, successes=85, failures=15)
    release(skill, "Second.")
    return skill


def test_a_regression_asks_for_a_rollback_with_the_figures(
    api, project, released, reviewer, run_jobs
):
    record_uses(project, released, successes=7, failures=13)

    run_jobs(watch_recent_releases)

    (request,) = api.get("/api/approvals").json()["items"]
    assert (request["action"], request["risk"]) == ("Rollback", "HIGH")
    assert "7 of 20 uses succeeded (35%). Under v1, 85 of 100 did" in request["reasons"][0]
    assert Skill.objects.get().live.number == 2
    assert approve(ApprovalRequest.objects.get().proposal, reviewer).live.number == 1


def test_it_asks_once_even_if_the_answer_is_no(project, released, reviewer):
    record_uses(project, released, failures=20)
    watch_releases()
    reject_request(request=ApprovalRequest.objects.get(), actor=reviewer.actor, comment="Outage.")

    watch_releases()

    assert ApprovalRequest.objects.count() == 1


@pytest.mark.parametrize(("successes", "failures"), [(0, 0), (1, 2), (80, 20)])
def test_bad_luck_is_no_regression(
    project, released, successes, failures, django_assert_num_queries
):
    record_uses(project, released, successes, failures)

    with django_assert_num_queries(1):
        watch_releases()

    assert not ApprovalRequest.objects.exists()

"""Which runs an evaluation makes, which it reuses, and what limits them."""

import itertools
import threading
from collections import Counter
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from kilearn_core.auth.actors import OPERATOR
from skills.content.cases import read_cases
from skills.evaluation.runners import SkillUnderTest
from skills.evaluation.running import make_scheduler
from skills.models.evaluations import CaseResult
from skills.services import set_pass_threshold
from tests.support.agent import evaluate, fact_cases, facts, statuses
from tests.support.core import signed_in
from tests.support.loopback import HANG, Response
from tests.support.skills import make_skill, propose, skill_files

ANSWERS = {"port": "8443", "host": "blue", "region": "osaka"}
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"


@pytest.fixture
def skill(db):
    return make_skill("deploy", facts(**ANSWERS), tests=fact_cases(**ANSWERS))


@pytest.fixture
def try_change(agent, run_jobs):
    """Propose a change. Returns its evaluation, and the agent's runs by the skill's version."""
    edits = itertools.count()

    def run(api, skill, **answers):
        agent.requests.clear()
        proposal = propose(api.actor, skill, facts(**ANSWERS | answers, edit=next(edits)))
        run_jobs()
        [result] = api.get(f"/api/evaluations?approval={proposal.request_id}").json()["items"]
        return result, Counter(
            body["skill"] and body["skill"]["version"] for body in agent.requests
        )

    return run


def reply(agent, **fields):
    return lambda body: Response(200, {**agent.answer(body).body, **fields})


def test_a_second_proposal_reuses_the_live_and_no_skill_runs(api, skill, try_change):
    assert try_change(api, skill)[1] == {2: 3, 1: 3, None: 3}

    result, runs = try_change(api, skill)

    assert (result["verdict"], runs) == ("unchanged", {2: 3})
    assert [case["reused"] for case in result["live"]["results"]] == [True] * 3


@pytest.mark.slow
def test_runs_are_not_reused_across_projects_agents_or_days(
    api, other_api, skill, try_change, settings
):
    try_change(api, skill)
    assert try_change(other_api, skill)[1][1] == 3

    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        assert try_change(api, skill)[1][1] == 3
        settings.KILEARN_AGENT_URL += "?model=next"
        assert try_change(api, skill)[1][1] == 3


def test_an_outage_is_not_reused(api, agent, skill, try_change):
    agent.script = {"port": Response(503)}
    try_change(api, skill)
    agent.script = {}

    assert try_change(api, skill)[1] == {2: 3, 1: 1, None: 1}


def test_a_reused_pass_is_no_evidence_against_a_candidate(api, agent, skill, try_change):
    try_change(api, skill)
    agent.script = {"port": Response(200, "The model behind this URL has got worse.")}

    result, _runs = try_change(api, skill)

    port = result["live"]["results"][0]
    assert (result["verdict"], port["status"], port["reused"]) == ("failed", "failed", False)


def test_one_unlucky_run_is_flaky_and_no_regression(api, agent, skill, reviewer, try_change):
    unlucky = [Response(200, "Hm.")]
    agent.script["port"] = lambda body: (
        unlucky.pop() if unlucky and "edit" in str(body) else agent.answer(body)
    )

    result, runs = try_change(api, skill)

    port = result["results"][0]
    assert (result["verdict"], runs) == ("unchanged", {2: 5, 1: 3, None: 3})
    assert (port["change"], port["runs_passed"], port["runs"]) == ("flaky", 2, 3)
    assert "1 test is flaky" in signed_in(reviewer).get(result["url"]).text
    assert "Hm." in signed_in(reviewer).get(f"{result['url']}cases/0/").text
    assert signed_in(reviewer).get(f"{result['url']}cases/3/").status_code == 404


@pytest.mark.slow
def test_one_lucky_pass_does_not_clear_a_known_regression(api, agent, skill, reviewer, run_jobs):
    proposal = propose(api.actor, skill, facts(**ANSWERS | {"port": "80"}))
    run_jobs()
    lucky = [Response(200, "8443")]
    agent.script["port"] = lambda body: (
        lucky.pop() if lucky and "port: 80" in str(body) else agent.answer(body)
    )

    signed_in(reviewer).post(f"/evaluations/proposals/{proposal.pk}/start/")
    run_jobs()

    proposal.refresh_from_db()
    assert (lucky, proposal.verdict) == ([], "regresses")


def test_a_test_may_ask_for_several_runs(api, agent, run_jobs):
    skill = make_skill("deploy", tests=[{**fact_cases(port="8443")[0], "runs": 3}])
    answers = ["8443", "80", "8443"]
    agent.script["port"] = lambda body: Response(200, {"answer": answers.pop()})

    [case] = evaluate(api, skill, run_jobs)["results"]

    assert (case["status"], case["runs_passed"], case["runs"]) == ("failed", 2, 3)


def test_the_arms_run_side_by_side(api, agent, run_jobs):
    skill = make_skill("deploy", facts(port="8443"), tests=fact_cases(port="8443"))
    all_three = threading.Barrier(3, timeout=20)
    agent.script["port"] = lambda body: (all_three.wait(), agent.answer(body))[1]
    proposal = propose(api.actor, skill, facts(port="8443", host="blue"))

    run_jobs()

    assert (all_three.broken, proposal.evaluations.get().verdict) == (False, "unchanged")


@pytest.mark.slow
def test_a_task_has_its_own_limit_up_to_the_operators_ceiling(api, agent, run_jobs, settings):
    settings.KILEARN_EVAL_CASE_SECONDS = settings.KILEARN_EVAL_TOTAL_SECONDS = 0.001
    settings.KILEARN_EVAL_MAX_SECONDS = 1.5
    tests = [{**case, "timeout_seconds": 600} for case in fact_cases(port="8443", host="blue")]
    agent.script["host"] = HANG

    result = evaluate(api, make_skill("deploy", facts(port="8443"), tests=tests), run_jobs)

    assert statuses(result) == ["passed", "timeout"]
    assert "1.5 s" in result["results"][1]["reason"]


def test_the_cost_ceiling_ends_it_as_inconclusive(api, agent, skill, try_change, settings):
    settings.KILEARN_EVAL_MAX_COST, settings.KILEARN_EVAL_CONCURRENCY = 1, 1
    agent.script = dict.fromkeys(ANSWERS, reply(agent, cost=0.6))

    result, runs = try_change(api, skill)

    assert (result["verdict"], result["score"], runs) == ("inconclusive", None, {2: 2})
    assert "KILEARN_EVAL_MAX_COST" in result["reason"]


def test_the_change_in_cost_is_for_one_run_of_each_case(api, agent, skill, reviewer, try_change):
    def priced(body):
        tokens = 2000 if "edit" in str(body) else 1000
        return reply(agent, tokens=tokens, cost=tokens / 100_000)(body)

    agent.script = dict.fromkeys(ANSWERS, priced)

    result, runs = try_change(api, skill, port="80")

    assert runs[2] != runs[1]
    assert result["spending"]["tokens"] == {"now": 6000, "before": 3000}
    page = signed_in(reviewer).get(result["url"]).text
    assert page.count('<strong class="bad">+100%</strong>') == 2
    assert "$0.030 → $0.060" in page


def test_calls_are_stored_without_secrets_and_within_bounds(api, agent, skill, run_jobs):
    call = {"tool": "Bash", "input": {"command": f"login {TOKEN}"}, "output": "ok \0" * 500}
    agent.script["port"] = reply(agent, calls=[call] * 300)

    evaluate(api, skill, run_jobs)

    stored = str(CaseResult.objects.get(position=0).calls)
    assert "login" in stored
    assert TOKEN not in stored
    assert len(stored) < 100_000


def test_a_score_below_the_threshold_never_reads_as_equal(api, agent, skill, reviewer, run_jobs):
    set_pass_threshold(actor=OPERATOR, skill=skill, threshold=0.67)
    agent.script["port"] = Response(200, "80")

    page = signed_in(reviewer).get(evaluate(api, skill, run_jobs)["url"]).text

    assert "tests passed (66%). A pass needs 3, as the threshold is 67%." in page


def test_any_text_can_be_run_on_any_cases_with_nothing_stored(db, agent):
    cases = read_cases(fact_cases(port="8443", host="blue"))
    text = SkillUnderTest("deploy", 2, skill_files("deploy", facts(port="8443")))

    runs = make_scheduler("deploy", cases, project_id=None).run_cases(text, cases)

    assert [(run.passed, run.answer) for run in runs] == [(True, "8443"), (False, "I do not know.")]
    assert not CaseResult.objects.exists()


def test_a_regression_that_was_found_with_one_run_a_case_still_stands(
    api, agent, skill, reviewer, run_jobs
):
    """Version 0.1.0 stored one run of each case in each arm."""
    proposal = propose(api.actor, skill, facts(**ANSWERS | {"port": "80"}))
    run_jobs()
    CaseResult.objects.filter(number__gt=1).delete()
    assert "Broke" in signed_in(reviewer).get(proposal.get_absolute_url()).text
    agent.script["port"] = Response(503)

    signed_in(reviewer).post(f"/evaluations/proposals/{proposal.pk}/start/")
    run_jobs()

    proposal.refresh_from_db()
    assert proposal.verdict == "regresses"

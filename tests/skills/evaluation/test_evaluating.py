"""A live skill's evaluation, through the API, the job and each kind of runner but the command."""

import json
import threading

import pytest

from kilearn_core.auth.actors import OPERATOR
from skills import services
from skills.evaluation.runners import protocol
from skills.models.evaluations import Evaluation
from tests.support.agent import LoopbackAgent, evaluate, fact_cases, facts, statuses
from tests.support.core import signed_in
from tests.support.loopback import HANG, TRICKLE, Response
from tests.support.skills import approve, make_skill, waiting

ANSWERS = {"port": "8443", "branch": "trunk", "region": "osaka", "owner": "platform"}
EVALS = json.dumps({"evals": [{"prompt": "port", "expectations": ["It names the TLS port."]}]})


@pytest.fixture
def skill(db):
    return make_skill("deploy", facts(**ANSWERS), tests=fact_cases(**ANSWERS))


def test_a_skill_that_passes_gets_its_score(api, agent, skill, run_jobs, settings):
    settings.KILEARN_AGENT_KEY = "agent-key"

    started = api.post("/api/skills/deploy/evaluate")
    assert (started.status_code, started.json()["status"]) == (201, "queued")
    assert api.post("/api/skills/deploy/evaluate")["Location"] == started["Location"]
    run_jobs()

    result = api.get(started["Location"]).json()
    assert (result["status"], result["score"], result["passed"]) == ("passed", 1.0, True)
    assert [(case["name"], case["status"], case["reason"]) for case in result["results"]] == [
        (topic, "passed", "") for topic in ANSWERS
    ]
    assert api.get("/api/skills/deploy").json()["last_evaluation_score"] == 1.0
    assert agent.headers[0]["Authorization"] == "Bearer agent-key"


def test_the_agent_gets_the_skill_and_never_the_expectations(api, agent, model, run_jobs):
    tests = fact_cases(port="the-secret-answer")
    skill = make_skill("deploy", tests=tests, extra={"evals/evals.json": EVALS, "notes.md": "Hi"})

    evaluate(api, skill, run_jobs)

    files = {"SKILL.md": skill.live.text, "notes.md": "Hi"}
    sent = {"input": "port", "skill": {"name": "deploy", "version": 1, "files": files}}
    assert agent.requests == [sent, sent]


def test_wrong_answers_errors_and_timeouts_are_told_apart(api, agent, skill, run_jobs, settings):
    settings.KILEARN_EVAL_CASE_SECONDS = 1
    agent.script = {"branch": Response(200, "main"), "region": Response(500, "oops"), "owner": HANG}

    result = evaluate(api, skill, run_jobs)

    assert (result["status"], result["score"], result["passed"]) == ("failed", 0.25, False)
    assert [(case["status"], case["reason"]) for case in result["results"]] == [
        ("passed", ""),
        ("failed", "The answer does not contain “trunk”."),
        ("error", "The agent failed on this test: HTTP 500 oops"),
        ("timeout", "No answer came within the 1 s that a test may take."),
    ]


def test_a_skill_may_have_its_own_threshold(api, agent, skill, run_jobs):
    services.set_pass_threshold(actor=OPERATOR, skill=skill, threshold=0.75)
    agent.script = {"branch": Response(200, "main")}

    result = evaluate(api, skill, run_jobs)

    assert (result["status"], result["score"]) == ("passed", 0.75)


def test_cases_that_the_total_limit_cuts_off_count_against_it(
    api, agent, skill, run_jobs, settings
):
    settings.KILEARN_EVAL_TOTAL_SECONDS, settings.KILEARN_EVAL_CONCURRENCY = 1, 1
    agent.script = {"branch": TRICKLE}

    result = evaluate(api, skill, run_jobs)

    assert statuses(result) == ["passed", "timeout", "not_run", "not_run"]
    assert (result["status"], result["score"]) == ("failed", 0.25)


def test_cases_run_together_up_to_the_bound(api, agent, skill, run_jobs, settings):
    settings.KILEARN_EVAL_CONCURRENCY = 2
    seen_so_far = []
    pair = threading.Barrier(2, lambda: seen_so_far.append(len(agent.requests)), timeout=20)

    def answer_in_pairs(body):
        pair.wait()
        return Response(200, ANSWERS[body["input"]])

    agent.script = dict.fromkeys(ANSWERS, answer_in_pairs)

    assert evaluate(api, skill, run_jobs)["passed"]
    assert seen_so_far == [2, 4]


@pytest.mark.slow
@pytest.mark.parametrize("reply", [None, Response(503), Response(500)], ids=["gone", "503", "500"])
def test_a_runner_that_is_down_is_no_mark_against_the_skill(api, agent, skill, run_jobs, reply):
    evaluate(api, skill, run_jobs)
    agent.script = dict.fromkeys(ANSWERS, reply)
    if reply is None:
        agent.close()

    result = evaluate(api, skill, run_jobs)

    assert (result["status"], result["score"], result["passed"]) == ("inconclusive", None, False)
    assert statuses(result) == ["error"] * 4
    assert api.get("/api/skills/deploy").json()["last_evaluation_score"] == 1.0


def test_what_an_agent_answers_is_stored_safely(api, agent, skill, run_jobs, monkeypatch):
    monkeypatch.setattr(protocol, "MAX_REPLY_BYTES", 50_000)
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"
    agent.script = {
        "port": Response(200, {"answer": f"8443 \0 \ud800 {token}"}),
        "branch": Response(200, "so " * 10_000 + "trunk"),
        "region": Response(200, "osaka " * 10_000),
    }

    result = evaluate(api, skill, run_jobs)

    assert statuses(result) == ["passed", "passed", "error", "passed"]
    assert token not in result["results"][0]["answer"]
    assert result["results"][1]["answer"].endswith("…")


def test_an_empty_suite_is_not_a_pass(api, agent, run_jobs):
    result = evaluate(api, make_skill("untested"), run_jobs)

    assert (result["status"], result["passed"], result["score"]) == ("inconclusive", False, None)
    assert "no tests" in result["reason"]


def test_with_no_runner_nothing_is_queued(api, skill):
    refused = api.post("/api/skills/deploy/evaluate")

    assert refused.status_code == 409
    assert "KILEARN_AGENT_URL" in refused.json()["detail"]
    assert not Evaluation.objects.exists()


def test_a_queued_evaluation_never_moves_to_another_runner(api, model, skill, run_jobs, settings):
    location = api.post("/api/skills/deploy/evaluate")["Location"]
    settings.KILEARN_AGENT_COMMAND = "echo 8443 trunk osaka platform"
    run_jobs()

    assert api.get(location).json()["status"] == "inconclusive"


def test_a_deprecated_skill_is_evaluated_only_once_approved(api, agent, skill, reviewer, run_jobs):
    deprecation = waiting(services.deprecate_skill, actor=api.actor, skill=skill, reason="Old.")
    approve(deprecation, reviewer)

    asked = api.post("/api/skills/deploy/evaluate")
    assert (asked.status_code, asked.json()["risk"]) == (202, "HIGH")
    assert not Evaluation.objects.exists()

    approve(skill.proposals.open().get(), reviewer)
    run_jobs()
    assert Evaluation.objects.get().status == "passed"


def test_the_model_stands_in_when_there_is_no_agent(api, model, run_jobs):
    tests = [{**fact_cases(port="8443")[0], "min_confidence": "high", "expected_mode": "skill"}]
    skill = make_skill("deploy", "See notes.md.", tests=tests, extra={"notes.md": "port: 8443"})
    model.reply = lambda prompt: "8443 [confidence: high]" if "8443" in prompt else "No idea."

    result = evaluate(api, skill, run_jobs)
    assert (result["status"], result["results"][0]["answer"]) == ("passed", "8443")

    model.reply = Response(503)
    assert evaluate(api, skill, run_jobs)["status"] == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("judgement", "status"),
    [
        ({"grades": [{"evidence": "It says 8443.", "met": True}]}, "passed"),
        ({"grades": [{"evidence": "It does not.", "met": False}]}, "failed"),
        ({"grades": []}, "inconclusive"),
        ("Looks fine to me.", "inconclusive"),
    ],
)
def test_prose_expectations_are_judged_by_the_model(api, agent, model, run_jobs, judgement, status):
    skill = make_skill("deploy", facts(port="8443"), extra={"evals/evals.json": EVALS})
    model.reply = judgement

    result = evaluate(api, skill, run_jobs)

    assert (result["status"], result["results"][0]["model_judged"]) == (status, True)
    assert "8443" in model.prompts[0]


def test_prose_expectations_without_a_model_name_the_setting(api, agent, run_jobs):
    result = evaluate(api, make_skill("deploy", extra={"evals/evals.json": EVALS}), run_jobs)

    assert (result["status"], statuses(result)) == ("inconclusive", ["not_run"])
    assert "KILEARN_MODEL" in result["results"][0]["reason"]


def test_only_a_reviewer_starts_one_from_a_skills_page(agent, skill, viewer, reviewer, run_jobs):
    agent.script = dict.fromkeys(ANSWERS, Response(503))
    panel = "/evaluations/skills/deploy/"
    assert "Run the tests<" not in signed_in(viewer).get(panel).text
    assert "Run the tests<" in signed_in(reviewer).get(panel).text
    assert signed_in(viewer).post(f"{panel}start/").status_code == 403

    page = signed_in(reviewer).post(f"{panel}start/")["Location"]
    run_jobs()

    assert "this says nothing about the skill" in signed_in(viewer).get(page).text


@pytest.mark.slow
@pytest.mark.parametrize("checks", [{}, {"expected_contains": ""}, {"min_confidence": "low"}])
def test_a_test_that_checks_nothing_earns_no_score(api, agent, run_jobs, checks):
    empty = {"name": "hello", "input": "Say hello.", **checks}
    alone = make_skill("alone", tests=[empty])
    mixed = make_skill("mixed", tests=[empty, *fact_cases(port="8443")])

    result = evaluate(api, alone, run_jobs)

    assert (result["status"], result["score"]) == ("inconclusive", None)
    assert result["left_out"] == ["hello: it checks nothing"]
    assert "check nothing" in str(alone.live.warning_phrases[0])
    assert evaluate(api, mixed, run_jobs)["score"] == 0


def test_an_agent_on_this_machine_is_not_reached_through_the_proxy(
    api, agent, skill, run_jobs, monkeypatch
):
    with LoopbackAgent() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        evaluate(api, skill, run_jobs)

    assert (bool(agent.requests), proxy.requests) == (True, [])

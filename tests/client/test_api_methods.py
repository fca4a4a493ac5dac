import inspect
import re
from contextlib import suppress

import pytest

from approvals.models import ApprovalRequest
from kilearn import AgentEvent, LearningClient, Refused
from kilearn.api import Api
from kilearn.transport import Transport
from kilearn_site.api import api as server_api
from tests.support.lessons import ADVICE, TRIGGERS, approved_lesson, failure
from tests.support.programs import wait_for
from tests.support.skills import approve, skill_files

pytestmark = pytest.mark.usefixtures("online")


def test_a_skills_lifecycle(maintainer_api, reviewer):
    agent, maintainer = LearningClient(), LearningClient(key=maintainer_api.secret)
    case = {"name": "asks", "input": "How?", "expected_contains": ["Send"]}

    def approved(reply):
        approve(ApprovalRequest.objects.get(pk=reply["id"]).proposal, reviewer)
        assert agent.get_approval(reply["id"])["status"] == "approved"

    maintainer.create_skill(skill_files("почта"), [case])
    rival = agent.update_skill("почта", skill_files("почта", "Press Send twice."), base_version=1)
    maintainer.update_skill("почта", {**skill_files("почта"), "notes.md": b"Once."}, base_version=1)
    again = agent.propose_again(rival["id"])
    assert agent.withdraw_approval(again["id"])["status"] == "withdrawn"
    assert [each["id"] for each in agent.list_approvals("stale")] == [rival["id"]]
    assert [each["version"] for each in agent.list_versions("почта")] == [2, 1]
    assert [each["name"] for each in agent.list_tests("почта")] == ["asks"]
    assert agent.find_skills("sending a mail")["items"][0]["name"] == "почта"

    approved(agent.rollback_skill("почта"))
    assert "composer" in agent.get_skill("почта")["files"]["SKILL.md"]
    approved(agent.deprecate_skill("почта", "Replaced."))
    assert [each["name"] for each in agent.list_skills(deprecated=True)] == ["почта"]
    approved(agent.undeprecate_skill("почта"))
    approved(agent.delete_skill("почта"))
    assert list(agent.list_skills()) == []
    approved(agent.restore_skill("почта"))
    assert len(list(agent.list_skills())) == 1


def test_a_conversation_is_compacted_and_stays_readable():
    client = LearningClient()
    roles = ["user", "assistant"] * 10
    messages = [{"role": role, "content": f"Turn {n}. " * 80} for n, role in enumerate(roles)]
    client.send_messages("chat-1", messages)

    span = client.compact("chat-1", max_tokens=2000)["dropped"]
    assert span["start"] < span["stop"]
    assert list(client.read_messages("chat-1", **span)) == messages[span["start"] : span["stop"]]


def test_a_fix_and_one_agents_figures_are_read_back():
    client, step = LearningClient(), {"signature_key": "sig:mail", "intent_class": "send"}
    client.report_outcome(step | {"agent": "/a", "outcome": "FAILURE", "error_message": "No focus"})
    client.report_outcome(step | {"agent": "/b", "outcome": "SUCCESS", "fix": "Focus it."})
    wait_for(client.flush)

    [pattern] = client.list_patterns()
    assert [each["fix"] for each in client.list_fixes(pattern["id"])] == ["Focus it."]
    assert client.get_stats(agent="/a") != client.get_stats(agent="/b")


def test_a_failed_step_gets_its_lesson_and_never_an_exception(project, down_url, hung_url):
    approved_lesson(project, ADVICE, triggers=TRIGGERS)
    client, event = LearningClient(advice_timeout=30), AgentEvent(**failure())

    assert [lesson["advice"] for lesson in client.get_lessons(event)] == [ADVICE]
    assert client.get_lessons(event) == []
    for url in (down_url, hung_url):
        assert LearningClient(url, advice_timeout=0.1).get_lessons(failure(task_id="s2")) == []


def test_every_endpoint_has_a_method(monkeypatch):
    sent, send = [], Transport.send

    def note(transport, method, path, *rest):
        sent.append(f"{method.lower()} {path.partition('?')[0]}")
        return send(transport, method, path, *rest)

    monkeypatch.setattr(Transport, "send", note)
    client = LearningClient(advice_timeout=30)
    advice = ["get_advice", "get_risks", "get_best_locators"]
    for name in [*advice, *(name for name in vars(Api) if not name.startswith("_"))]:
        method = getattr(client, name)
        parameters = inspect.signature(method).parameters.values()
        required = [each.name for each in parameters if each.default is each.empty]
        with suppress(Refused):
            list(
                method(**{each: {} if each in {"files", "event"} else "1" for each in required})
                or ()
            )
    list(client.list_skills(deprecated=True))
    client.report_outcome({})
    wait_for(client.flush)

    paths = server_api.get_openapi_schema()["paths"]
    offered = {re.sub(r"{\w+}", "1", f"{verb} {path}") for path in paths for verb in paths[path]}
    assert set(sent) == offered

import asyncio
import json
import os
from pathlib import Path

import mcp
import pytest

from kilearn.api import Api
from kilearn.coding_agents.tool_calls import event_id_for
from kilearn.text import CONTEXT_CLOSING, CONTEXT_OPENING
from tests.learning.memory.calls import add
from tests.support.core import ApiClient
from tests.support.lessons import ADVICE, TRIGGERS, approved_lesson, failure
from tests.support.server import KILEARN
from tests.support.skills import make_skill, skill_text

pytestmark = pytest.mark.usefixtures("online")


async def use_every_tool(client, claude):
    async def call(tool, **arguments):
        result = await client.call_tool(tool, arguments)
        [text] = [part.text for part in result.content]
        assert not result.is_error, text
        assert text.startswith(CONTEXT_OPENING)
        return json.loads(text.removeprefix(CONTEXT_OPENING).removesuffix(CONTEXT_CLOSING))

    step, error = {"signature_key": "sig:mail", "intent_class": "send"}, "Window is not focused"
    await call("report_outcome", **step, outcome="FAILURE", error_message=error)
    await call("report_outcome", **step, outcome="SUCCESS", fix="Focus it first.")
    advice = await call("get_advice", **step, error=error)
    assert advice["recommended_fixes"][0]["fix"] == "Focus it first."
    assert advice["known_pattern"]["fixes"][0]["fix"] == "Focus it first."

    assert (await call("find_skills", task="sending a mail"))["skills"][0]["name"] == "send-mail"
    assert (await call("read_skill", name="send-mail"))["text"] == skill_text()
    use = await call("report_outcome", **step, outcome="SUCCESS", skill="send-mail")
    assert Api().get_event(use["event_id"])["skill"] == {"name": "send-mail", "version": 1}

    claude.call("Skill", {"skill": "send-mail"})
    claude.send("Stop")
    late_outcome = {**step, "outcome": "FAILURE", "skill": "send-mail"}
    claude.send("PreToolUse", tool_name="mcp__kilearn__report_outcome", tool_input=late_outcome)
    use_id = event_id_for(claude.id, "skill/send-mail/call-1")
    assert Api().get_event(use_id)["outcome"] == "UNKNOWN"
    assert (await call("report_outcome", **late_outcome))["event_id"] == use_id
    assert Api().get_event(use_id)["outcome"] == "FAILURE"

    request = await call("propose_skill_change", name="send-mail", files={"tips.md": "Wait."})
    assert (await call("check_request", request_id=request["id"]))["status"] == "pending"
    new = await call("propose_skill_change", name="file", files={"SKILL.md": skill_text("file")})
    assert new["approval_required"]

    await call("remember", text="Deploy with make ship.", kind="command")
    recalled = (await call("recall", query="deploy"))["entries"]
    assert [entry["text"] for entry in recalled] == ["Deploy with make ship."]
    read = await call("read_transcript", transcript_id="chat", start=0, stop=1)
    assert read == {"messages": [{"role": "user", "content": "Hello"}], "next_start": None}

    error = failure()["error_message"]
    lessons = (await call("get_advice", error=error, command="cat config.yml"))["lessons"]
    assert [lesson["advice"] for lesson in lessons] == [ADVICE]
    assert (await call("recall"))["entries"][0]["text"] == ADVICE

    missing = await client.call_tool("read_skill", {"name": "missing"})
    assert missing.is_error
    assert "missing" in missing.content[0].text


def test_every_tool_works_through_the_official_client(session, project):
    add(ApiClient(project, name="second"), "Deploy with --force.")  # Not approved, so not recalled.
    lesson = approved_lesson(project, ADVICE, triggers=TRIGGERS)
    make_skill()
    Api().send_messages("chat", [{"role": "user", "content": "Hello"}])
    server = mcp.StdioServerParameters(
        command=KILEARN, args=["mcp", "--timeout", "60"], env=dict(os.environ), cwd=Path.cwd()
    )

    async def main():
        async with mcp.Client(server) as client:
            await use_every_tool(client, session())

    asyncio.run(main())
    assert sorted(each.occasion for each in lesson.tellings.all()) == ["failure", "request"]


def test_a_hung_server_gives_an_error_that_says_so(hung_url):
    environment = os.environ | {"KILEARN_URL": hung_url}
    server = mcp.StdioServerParameters(
        command=KILEARN, args=["mcp", "--timeout", "0.1"], env=environment
    )

    async def main():
        async with mcp.Client(server) as client:
            return await client.call_tool("recall", {})

    result = asyncio.run(main())
    assert result.is_error
    assert "did not answer in time" in result.content[0].text


def test_it_takes_agent_keys_only(kilearn, maintainer_api, monkeypatch):
    monkeypatch.setenv("KILEARN_KEY", maintainer_api.secret)
    assert "agent keys only" in kilearn("mcp", expect=4)
    monkeypatch.delenv("KILEARN_KEY")
    assert "KILEARN_KEY" in kilearn("mcp", expect=4)

"""A model on loopback for the real Claude Code and Codex, in each one's protocol.

    model.script = [Shell("sort in.txt > out.txt"), "Sorted."]   # one step a turn; text ends it
    model.script = lambda request: [...]                         # chosen from a `Request`

A step is text, `Shell`, `UseSkill`, `Call` for any other tool, a `Response` or `HANG`.
`model.sign_in(home)` gives the environment in which both programs use this model.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pytest

from tests.support.loopback import HANG, LoopbackServer, Response
from tests.support.programs import need_program

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
KEY = "scripted-model-key"
# Where `.ci/run` installs the programs.
INSTALLED = Path(__file__).parents[2] / ".venv" / "agents" / "node_modules" / ".bin"


@dataclass
class Call:
    tool: str
    input: dict | str
    namespace: str | None = None  # Codex groups some tools, such as an MCP server's.


@dataclass
class Shell:
    command: str


@dataclass
class UseSkill:
    name: str


class Request:
    """What an agent sent for one turn."""

    def __init__(self, body):
        self.body = body
        self.is_codex = "input" in body
        self.text = json.dumps(body, ensure_ascii=False)
        items = body["input" if self.is_codex else "messages"]
        blocks = [
            *items,
            *(
                b
                for item in items
                if isinstance(item.get("content"), list)
                for b in item["content"]
            ),
        ]
        kinds = ("tool_result", "function_call_output", "custom_tool_call_output")
        self.results = [
            block.get("content", block.get("output"))
            for block in blocks
            if block.get("type") in kinds
        ]


class ScriptedModel(LoopbackServer):
    script = ("Done.",)

    @property
    def seen(self):
        return [Request(body) for body in self.requests]

    def sign_in(self, home):
        """Write Codex's configuration into `home`, and return the variables for both programs."""
        config = Path(home, ".codex", "config.toml")
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(CODEX_CONFIG.format(url=self.url))
        return {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(INSTALLED), os.environ["PATH"]]),
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "SCRIPTED_MODEL_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def respond(self, body):
        request = Request(body)
        steps = self.script(request) if callable(self.script) else self.script
        step = steps[min(len(request.results), len(steps) - 1)]
        if step is HANG or isinstance(step, Response):
            return step
        if request.is_codex:
            return _stream(_responses_events(step))
        message, block = _message(step, body["model"])
        if not body.get("stream"):
            return Response(200, message | {"content": [block]})
        return _stream(_messages_events(message, block))


CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_MODEL_KEY"
wire_api = "responses"

[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false
"""


def _stream(events):
    lines = [f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}" for kind, data in events]
    return Response(200, "\n\n".join([*lines, ""]), {"Content-Type": "text/event-stream"})


def _message(step, model):
    match step:
        case Shell(command):
            step = Call("Bash", {"command": command})
        case UseSkill(name):
            step = Call("Skill", {"skill": name})
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.tool, "input": step.input}
    else:
        block = {"type": "text", "text": step}
    message = {
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "stop_reason": "tool_use" if isinstance(step, Call) else "end_turn",
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }
    return message, block


def _messages_events(message, block):
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        partial = json.dumps(block["input"])
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": partial}
    stop = {"stop_reason": message["stop_reason"]}
    return [
        ("message_start", {"message": message | {"content": [], "stop_reason": None}}),
        ("content_block_start", {"index": 0, "content_block": block | empty}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}),
        ("message_stop", {}),
    ]


def _responses_events(step):
    match step:
        case Shell(command):
            step = Call("exec_command", {"cmd": command})
        case UseSkill(name):
            step = Call("exec_command", {"cmd": f"cat .agents/skills/{name}/SKILL.md"})
    match step:
        case Call(tool, str(text)):
            item = {"type": "custom_tool_call", "name": tool, "input": text}
            item["call_id"] = _id("call")
        case Call(tool, arguments):
            item = {"type": "function_call", "name": tool, "arguments": json.dumps(arguments)}
            item["namespace"] = step.namespace
            item["call_id"] = _id("call")
        case _:
            content = [{"type": "output_text", "text": step}]
            item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    response = {"id": _id("resp")}
    return [
        ("response.created", {"response": response}),
        ("response.output_item.done", {"output_index": 0, "item": item}),
        ("response.completed", {"response": response | {"usage": usage}}),
    ]


def _id(prefix):
    return f"{prefix}_{uuid4().hex[:24]}"


@pytest.fixture
def scripted_model(tmp_path, monkeypatch):
    """This process and its children get a new home, signed in to this model and to no other."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_")):
            monkeypatch.delenv(name)
    with ScriptedModel() as model:
        for name, value in model.sign_in(tmp_path / "user").items():
            monkeypatch.setenv(name, value)
        need_program("claude")
        need_program("codex")
        yield model

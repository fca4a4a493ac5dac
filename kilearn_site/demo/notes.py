"""What the demo's agents leave behind besides events: memory, and one transcript."""

import json
from collections.abc import Mapping
from typing import Any

from kilearn_core.actors import KeyActor
from learning.memory.services import remember
from learning.transcripts.services import append_messages

MEMORIES = (
    ("/code", "command", "Run the tests with `make test`: plain pytest misses the fixtures."),
    ("/code", "decision", "Migrations run one app at a time, so that a failure is easy to undo."),
    ("/web", "gotcha", "The basket total excludes shipping until an address is filled in."),
    ("/desktop", "fact", "The ledger locks the previous month on the fifth working day."),
)


def leave_notes(agents: Mapping[str, KeyActor]) -> None:
    for agent, kind, text in MEMORIES:
        remember(actor=agents[agent], project_id=agents[agent].project_id, text=text, kind=kind)
    messages = [
        {"role": "user", "content": "Find out why the basket test fails."},
        *_shell("call-1", "pytest tests/test_basket.py", "Error: fixture 'shop' not found"),
        {"role": "user", "content": "No, use make test. It loads the fixtures first."},
        *_shell("call-2", "make test", "214 passed in 9.1s"),
        {"role": "assistant", "content": "The test passes. It only lacked its fixtures."},
    ]
    project_id = agents["/code"].project_id
    append_messages(
        project_id=project_id,
        key_id=agents["/code"].key_id,
        name="basket-test",
        agent="/code",
        offset=0,
        messages=messages,
    )


def _shell(call_id: str, command: str, output: str) -> list[dict[str, Any]]:
    function = {"name": "Bash", "arguments": json.dumps({"command": command})}
    call = {"id": call_id, "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": output},
    ]

"""Messages and log lines, and the calls that send them."""

import json
from itertools import count

import pytest

from kilearn_core.transfer import ImportRun, import_path
from kilearn_site.importers import IMPORTERS

SESSION = "5e551011-0000-4000-8000-000000000001"
TIME = "2026-12-01T10:00:00.000Z"

_ids = count()


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def tool_use(tool, arguments, output="", *, failed=False, call_id=None):
    """A call and its result, in the Anthropic shape."""
    call_id = call_id or f"toolu_{next(_ids)}"
    call = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
    return [assistant([call]), user([result])]


def shell(command, output="", *, error=None, call_id=None):
    text = output if error is None else f"Exit code 1\n{error}"
    return tool_use("Bash", {"command": command}, text, failed=error is not None, call_id=call_id)


def openai_call(call_id, output, tool="run", arguments="{}"):
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": arguments}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": output},
    ]


def claude_line(message, **fields):
    record = {"type": message["role"], "uuid": f"u{next(_ids)}", "sessionId": SESSION}
    return json.dumps(
        {**record, "timestamp": TIME, "cwd": "/srv/till", "message": message} | fields
    )


def notification(task_id, code, output_file="/nowhere"):
    """What Claude Code tells the model when a background command ends."""
    status, ending = "completed", "completed (exit code 0)"
    if code:
        status, ending = "failed", f"failed with exit code {code}"
    return (
        f"<task-notification>\n<task-id>{task_id}</task-id>\n"
        f"<output-file>{output_file}</output-file>\n<status>{status}</status>\n"
        f'<summary>Background command "Build" {ending}</summary>\n</task-notification>'
    )


def codex_line(stream, **payload):
    return json.dumps({"timestamp": TIME, "type": stream, "payload": payload})


def codex_call(call_id, tool, arguments, output):
    call = {"type": "function_call", "name": tool, "arguments": json.dumps(arguments)}
    return [
        codex_line("response_item", call_id=call_id, **call),
        codex_line("response_item", call_id=call_id, type="function_call_output", output=output),
    ]


def send(api, messages, *, name="chat", offset=0):
    return api.post(f"/api/transcripts/{name}/messages", {"offset": offset, "messages": messages})


def send_lines(api, lines, log_format="claude", *, name=SESSION, offset=0):
    body = {"offset": offset, "lines": lines, "format": log_format}
    return api.post(f"/api/transcripts/{name}/lines", body)


@pytest.fixture
def import_into_project(project):
    def run_import(path, **options):
        run = ImportRun(project, **options)
        import_path(path, IMPORTERS, run)
        return run

    return run_import

"""One small log in each format, holding each kind of thing that is counted."""

import json

from tests.support.transcripts import (
    SESSION,
    assistant,
    claude_line,
    codex_call,
    codex_line,
    shell,
    tool_use,
    user,
)

REJECTED = "The user doesn't want to proceed with this tool use."
REPEATED = claude_line(user("Add a receipt printer"))
PICTURE = {"type": "image", "source": {"type": "base64", "data": "iVBORw0KGgo="}}

CLAUDE_LOG = [
    json.dumps({"type": "summary", "summary": "A title, not a compaction"}),
    claude_line(user("Caveat: local commands follow"), isMeta=True),
    claude_line(user("<command-name>/clear</command-name><command-args></command-args>")),
    claude_line(user("<local-command-stdout></local-command-stdout>")),
    REPEATED,
    REPEATED,
    claude_line(assistant([{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}])),
    *map(claude_line, tool_use("Skill", {"skill": "tdd"}, "Launching skill: tdd")),
    *map(claude_line, shell("pyton till.py", error="pyton: command not found", call_id="typo")),
    *map(claude_line, shell("grep -r printer .", error="")),
    *map(claude_line, tool_use("Write", {"file_path": "a.py"}, REJECTED, failed=True)),
    claude_line(user([{"type": "text", "text": "[Request interrupted by user for tool use]"}])),
    claude_line(user([{"type": "text", "text": "Put it under hardware/"}, PICTURE])),
    claude_line(user("Look for printers"), isSidechain=True),
    *(claude_line(message, isSidechain=True) for message in shell("ls", "till.py")),
    json.dumps({"type": "system", "subtype": "compact_boundary"}),
    claude_line(user("This session is being continued"), isCompactSummary=True),
]
CLAUDE_COUNTS = {
    "turn_count": 2,
    "call_count": 5,
    "failure_count": 1,
    "rejection_count": 1,
    "skill_use_count": 1,
    "command_count": 1,
    "interrupt_count": 1,
    "compaction_count": 1,
}


def _exited(code, output=""):
    return json.dumps({"output": output, "metadata": {"exit_code": code}})


RUNNING = "Wall time: 1 seconds\nProcess running with session ID 77\nOutput:\n"
CODEX_LOG = [
    codex_line("session_meta", id=SESSION, cwd="/srv/till"),
    codex_line("response_item", type="message", role="user", content=[{"text": "Fix the till"}]),
    codex_line(
        "event_msg",
        type="user_message",
        message="## Open tabs\n## My request for Codex:\nFix the till",
    ),
    *codex_call("c1", "shell", {"command": ["bash", "-lc", "cat s/tdd/SKILL.md"]}, _exited(0)),
    *codex_call("c2", "shell", {"command": ["ls", "x"]}, _exited(2, "ls: x: No such file")),
    *codex_call("slow", "exec_command", {"cmd": "npm test"}, RUNNING),
    *codex_call("c4", "write_stdin", {"session_id": 77}, RUNNING),
    *codex_call("c5", "write_stdin", {"session_id": 77}, "Exit code: 1\nOutput:\n2 tests failed"),
    codex_line("event_msg", type="exec_command_end", call_id="slow", exit_code=1),
    *codex_call("c6", "apply_patch", {}, "patch rejected by user"),
    codex_line("response_item", type="web_search_call", status="completed", action={"query": "a"}),
    codex_line("event_msg", type="turn_aborted", reason="interrupted"),
    codex_line("compacted", message="", replacement_history=[]),
    codex_line("event_msg", type="context_compacted"),
]
CODEX_COUNTS = CLAUDE_COUNTS | {
    "turn_count": 1,
    "call_count": 7,
    "failure_count": 2,
    "command_count": 0,
}


def write_log(path, lines, ending="\n"):
    path.write_bytes("".join(line + ending for line in lines).encode())
    return path

"""Each hook as `kilearn connect` installs it, in turns with the bare interpreter.

A hook's time is how long its process runs. The agent waits for that unless the hook is async.
"""

import json
import re
import shlex
import shutil
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from benchmarks.scale.data import Size, error_of, name_of, skill_files
from benchmarks.scale.timing import Bench, Figures, Row, seconds_for
from kilearn.coding_agents.profiles import CLAUDE, CODEX_CLI, CodingAgent

SESSIONS = 15
BARE = "import json, http.client"
BARE_LABEL = f'`python -c "{BARE}"`, for comparison'
BACKGROUND_SECONDS = 0.3

_CALL = {"tool_name": "Bash", "tool_input": {"command": f"make {name_of(0)}"}}
_SKILL = {"tool_name": "Skill", "tool_input": {"skill": name_of(0)}}
_SESSION: dict[str, dict[str, Any]] = {
    "SessionStart": {},
    "UserPromptSubmit": {"prompt": "Export the invoices."},
    "UserPromptExpansion": {"command_name": name_of(1)},
    "SubagentStart": {},
    "PostToolUse, async": _CALL | {"tool_response": {"stdout": "Done."}},
    "PostToolUse, of a skill": _SKILL,
    "PostToolUseFailure": _CALL | {"error": f"Exit code 1\n{error_of(0)}"},
    "Stop": {},
    "SessionEnd": {},
}
_CODEX_CALLS = {"PostToolUse, Codex": (0, "Done."), "PostToolUse, Codex, failed": (1, error_of(0))}


def time_hooks(bench: Bench, size: Size) -> Iterator[Row]:
    _publish_skill(bench, number=size.skills, revision=0)
    yield "connect claude", bench.time_command("connect", "claude", "--no-transcripts")
    bench.time_command("connect", "codex", "--no-transcripts")
    runs: dict[str, list[Figures]] = defaultdict(list)
    for session in range(SESSIONS):
        runs[BARE_LABEL].append(bench.time_command("-c", BARE, program=sys.executable))
        for label, payload in _SESSION.items():
            runs[label].append(_hook(bench, label, session, **payload))
        for label, (code, output) in _CODEX_CALLS.items():
            ending = {"type": "exec_command_end", "call_id": label, "exit_code": code}
            record = {"payload": ending | {"aggregated_output": output}}
            (bench.scratch / "rollout.jsonl").write_text(json.dumps(record))
            payload = _CALL | {"tool_response": output, "transcript_path": "rollout.jsonl"}
            runs[label].append(_hook(bench, label, session, CODEX_CLI, **payload))
        _publish_skill(bench, number=size.skills, revision=session + 1)
        time.sleep(BACKGROUND_SECONDS)
        label = "SessionStart, after one skill changed"
        runs[label].append(_hook(bench, label, session))

    bench.time_command("connect", "claude", "--transcripts")
    for session in range(SESSIONS):
        runs[BARE_LABEL].append(bench.time_command("-c", BARE, program=sys.executable))
        for label in ("SessionStart, with transcripts", "Stop, with transcripts"):
            runs[label].append(_hook(bench, label, session, transcript_path="log.jsonl"))
            time.sleep(BACKGROUND_SECONDS)

    shutil.rmtree(bench.scratch / ".claude/skills")
    label = "SessionStart, after all skills were deleted"
    runs[label].append(_hook(bench, label, 0))
    for agent in ("claude", "codex"):
        bench.time_command("connect", agent, "--undo")
    yield from ((label, _median(figures)) for label, figures in runs.items())


def _hook(
    bench: Bench, label: str, session: int, agent: CodingAgent = CLAUDE, **payload: Any
) -> Figures:
    event = label.partition(",")[0]
    groups = json.loads((bench.scratch / agent.hooks_file).read_text())["hooks"][event]
    tool = payload.get("tool_name", "")
    [[handler]] = (each["hooks"] for each in groups if re.search(each.get("matcher", ""), tool))
    program, *arguments = shlex.split(handler["command"].rpartition("; ")[2])
    given = {
        "hook_event_name": event,
        "session_id": f"timed-{session}",
        "tool_use_id": label,
        "cwd": str(bench.scratch),
    }
    figures = bench.time_command(*arguments, program=program, stdin=json.dumps(given | payload))
    if "--detach" in arguments:
        time.sleep(BACKGROUND_SECONDS)
    return figures


def _publish_skill(bench: Bench, number: int, revision: int) -> None:
    """The timed project creates the skill, so that its changes need no review."""
    files = {path: data.decode() for path, data in skill_files(number, revision=revision).items()}
    if revision:
        body = {"files": files, "base_version": revision}
        request = bench.api("PUT", f"/api/skills/{name_of(number)}", body, role="maintainer")
    else:
        request = bench.api("POST", "/api/skills", {"files": files}, role="maintainer")
    with bench.site.connect() as connection:
        seconds_for(connection, request)


def _median(runs: list[Figures]) -> Figures:
    """With no peak: a process starts out with its parent's, which is above a hook's own."""
    return Figures(
        statistics.median(run.ms for run in runs),
        statistics.median(run.cpu_ms or 0 for run in runs),
    )

"""Reports each use of a skill, with its outcome if the agent or the person gives one.

A use with no outcome is reported as UNKNOWN when the turn ends. A later outcome has the same
`event_id`, so the server replaces the UNKNOWN. The MCP server does not know the session, so the
hook before a call to `report_outcome` leaves the use's id on disk for it.
"""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kilearn.coding_agents import shell
from kilearn.coding_agents.profiles import CODEX_CLI
from kilearn.coding_agents.tool_calls import UNMANAGED, ToolCall, skill_name, skill_use_event
from kilearn.hooks.hook import Hook
from kilearn.storage import file_name_for, load_state, save_state, state_folder

MAX_SKILLS_IN_A_PROMPT = 10
_USE_ID_FIELDS = ("event_id", "task_id", "agent", "skill")


def note_uses_in(hook: Hook, call: ToolCall) -> None:
    if call.tool == "Skill":
        name = str(call.arguments["skill"])
        _note_use(hook, name, _find_installed(hook, name), call.call_id)
    elif hook.agent is CODEX_CLI:
        working_folder = hook.folder / call.arguments.get("workdir", "")
        for path in shell.skills_read_by(call.command):
            folder = (working_folder / Path(path).expanduser()).parent
            # Codex does not tell its hooks in which folder the command ran.
            found = folder if folder.is_dir() else _find_installed(hook, folder.name)
            _note_use(hook, folder.name, found, read_by=call.call_id)


def note_named_skill(hook: Hook, name: str, prompt_id: str = "") -> None:
    """A person typed `/name` or `$name`, which need not be a skill at all."""
    if folder := _find_installed(hook, name):
        _note_use(hook, name, folder, prompt_id)


def expect_agent_outcome(hook: Hook, call: ToolCall) -> None:
    if skill := _skill_reported_by(call):
        with hook.session() as session:
            use = _last_open_use(session, skill)
        _leave_use(hook.connection.key, skill, call.arguments["signature_key"], use.get("event"))


def note_agent_outcome(hook: Hook, call: ToolCall) -> None:
    """The MCP server has reported this use with its outcome, so it is not reported again."""
    if (skill := _skill_reported_by(call)) and hook.event == "PostToolUse":
        with hook.session() as session:
            _last_open_use(session, skill).update(reported=True, judged=True)


def read_prompt(hook: Hook) -> None:
    prompt = str(hook.payload["prompt"])
    if typed := re.match(r"(?i)\s*kilearn: ?(?:worked|(failed))\b[ ,.:;-]*(.*)", prompt):
        has_failed, reason = typed.groups()
        failure = {"outcome": "FAILURE", "error_message": reason}
        _report_typed_outcome(hook, failure if has_failed else {"outcome": "SUCCESS"})
    if hook.agent is CODEX_CLI:
        for name in re.findall(r"(?<!\S)\$([a-z][\w-]*)", prompt)[:MAX_SKILLS_IN_A_PROMPT]:
            note_named_skill(hook, name)


def report_uses(hook: Hook) -> None:
    with hook.session() as session:
        for use in session.get("skill_uses", {}).values():
            if not use.get("reported"):
                hook.server.report(use["event"])
                use["reported"] = True


def take_use(key: str, skill: str, signature_key: str) -> dict[str, Any]:
    """For the MCP server: the fields that identify the use, or none if no hook saw it."""
    file = _handover_file(key, skill, signature_key)
    fields = load_state(file)
    if fields:
        file.unlink(missing_ok=True)
    return fields


def _report_typed_outcome(hook: Hook, outcome: dict[str, str]) -> None:
    """Give the outcome that the person typed to the last use of a skill."""
    with hook.session() as session:
        use = next(reversed(session.get("skill_uses", {}).values()), None)
        if use and not use.get("judged"):
            hook.server.report(use["event"] | outcome)
            use.update(reported=True, judged=True)


def _skill_reported_by(call: ToolCall) -> str:
    return str(call.arguments.get("skill") or "") if call.tool.endswith("report_outcome") else ""


def _last_open_use(session: dict[str, Any], invoked_as: str) -> dict[str, Any]:
    name, uses = skill_name(invoked_as), reversed(session.get("skill_uses", {}).values())
    open_uses = (use for use in uses if not use.get("judged"))
    return next((use for use in open_uses if use["event"]["skill"]["name"] == name), {})


def _note_use(
    hook: Hook, name: str, folder: Path | None, call_id: str = "", read_by: str = ""
) -> None:
    event = skill_use_event(
        agent=hook.agent.reports_as,
        session_id=hook.session_id,
        name=name,
        call_id=call_id,
        read_by=read_by,
        ts_start=datetime.now(UTC).isoformat(),
        repository=hook.checkout.repository,
    )
    # Noted before the version is looked up, since that may outlast the hook.
    with hook.session() as session:
        if event["event_id"] in session.setdefault("skill_uses", {}):
            return
        session["skill_uses"][event["event_id"]] = {"event": event}
    if folder and (version := _version_of(hook, folder)) != UNMANAGED:
        with hook.session() as session:
            session["skill_uses"][event["event_id"]]["event"]["skill"]["version"] = version


def _version_of(hook: Hook, folder: Path) -> int | str:
    from kilearn.skills.installed import version_on_disk

    # Only a copy that no pull wrote needs the server, and with it a check of the key.
    return version_on_disk(lambda name: hook.server.api.list_versions(name), folder)


def _find_installed(hook: Hook, invoked_as: str) -> Path | None:
    return hook.agent.find_skill(invoked_as, hook.folder, hook.connection.repository.root)


def _leave_use(key: str, skill: str, signature_key: str, event: dict[str, Any] | None) -> None:
    fields = {name: event[name] for name in _USE_ID_FIELDS} if event else {}
    save_state(_handover_file(key, skill, signature_key), fields)


def _handover_file(key: str, skill: str, signature_key: str) -> Path:
    return state_folder("sessions", f"{file_name_for(key, skill, signature_key)}.use")

"""Gives the agent the project's lessons and memory, and brings the approved skills up to date."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from kilearn.api import Document
from kilearn.hooks.hook import Hook, quoted, warn
from kilearn.skills.installed import pull_for_agent
from kilearn.skills.mirror import Pulled, PullResult
from kilearn.storage import state_folder, write_atomically
from kilearn.text import one_line

MEMORY_BUDGET_CHARS = 6000
MAX_SKILLS_NAMED = 5
DAY_SECONDS = 24 * 3600
KEEP_SESSION_SECONDS = 30 * DAY_SECONDS


def start_session(hook: Hook) -> None:
    """The two requests run concurrently, since waiting for them takes most of the time."""
    hook.server.check_key()
    memory = threading.Thread(target=_add_memory, args=(hook,), daemon=True)
    memory.start()
    try:
        sync_skills(hook)
    finally:
        memory.join()
    _forget_old_sessions()


def start_subagent(hook: Hook) -> None:
    """A subagent sees nothing of its session's context, and makes the same mistakes."""
    if not hook.server.is_paused:
        _tell_lessons(hook, _recall(hook))


def sync_skills(hook: Hook) -> None:
    """The session is the task, so a canary reaches its share of sessions."""
    repository, api, held_back = hook.connection.repository, hook.server.api, []
    for result in pull_for_agent(api, repository, hook.agent, task_id=hook.session_id, quick=True):
        hook.changed_skills |= result.status in {Pulled.ADDED, Pulled.UPDATED, Pulled.REMOVED}
        if result.status in {Pulled.KEPT, Pulled.FAILED}:
            held_back.append(result)
    if held_back:
        hook.message_for_person = _describe(held_back)


def _describe(held_back: list[PullResult]) -> str:
    """A rollback that an edit keeps from the disk would otherwise go unnoticed."""
    named = [f"{result.name} ({result.detail})" for result in held_back[:MAX_SKILLS_NAMED]]
    others = f", and {count} more" if (count := len(held_back) - len(named)) else ""
    return f"kilearn could not bring these skills up to date: {', '.join(named)}{others}."


def _add_memory(hook: Hook) -> None:
    try:
        memory = _recall(hook)
        hook.server.resume()
        _tell_lessons(hook, memory, followed_by=_memory_notes(memory))
    except Exception as error:  # In a thread of its own, nothing else would catch it.
        warn(f"kilearn hook: {type(error).__name__}: {error}")


def _recall(hook: Hook) -> Document:
    return hook.server.api.recall(budget=MEMORY_BUDGET_CHARS, repository=hook.checkout.repository)


def _tell_lessons(hook: Hook, memory: Document, followed_by: Sequence[str] = ()) -> None:
    """The notes are complete before the count is sent, which may wait for the database."""
    lessons = [item for item in memory["items"] if item["source"] == "lesson"]
    if lessons:
        hook.notes.append("Mistakes that agents have repeated here, reviewed by the team:")
        hook.notes += [f"- {one_line(lesson['text'])}" for lesson in lessons]
    hook.notes += followed_by
    if lessons:
        ids = [lesson["id"] for lesson in lessons]
        hook.server.api.report_tellings(ids, task_id=hook.session_id)


def _memory_notes(memory: Document) -> list[str]:
    entries = [item for item in memory["items"] if item["source"] != "lesson"]
    notes = ["This project's memory, as earlier sessions noted it:"] if entries else []
    notes += [f"- {entry['kind']}: {quoted(entry['text'])}" for entry in entries]
    if count := "Some" if memory["next"] else memory["left_out"]:
        notes.append(f"{count} more did not fit. The `recall` tool searches them all.")
    return notes


def _forget_old_sessions() -> None:
    mark = state_folder("sessions", "swept")
    if mark.exists() and time.time() - mark.stat().st_mtime < DAY_SECONDS:
        return
    write_atomically(mark, b"")
    for file in mark.parent.iterdir():
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > KEEP_SESSION_SECONDS:
                file.unlink()

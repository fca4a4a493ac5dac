"""Mistakes as a coding agent's hooks report them, and stored lessons."""

from datetime import timedelta
from itertools import count

from django.utils import timezone

from kilearn.coding_agents.tool_calls import CLAUDE_CODE, ToolCall, tool_event
from kilearn_core.auth.actors import SYSTEM
from learning.events.ingest import record_events
from learning.memory.lessons.review import add_lesson, file_requests
from learning.memory.models import Lesson, Status
from learning.mistakes import Call, triggers_of

MISSING_SCRIPT = 'Exit code 1\nnpm error Missing script: "test"'
MISTAKE = ("npm test", MISSING_SCRIPT)
REMEDY = ("npm run test:unit", None)
ROUTINE = ("git status", None)

_numbers = count(1)


def work(project, *commands, at=None, repository=""):
    """One session of shell calls, each `(command, error)`. Returns the ids of those that failed."""
    session, start = f"session-{next(_numbers)}", at or timezone.now() - timedelta(hours=1)
    events = [
        tool_event(
            ToolCall(
                CLAUDE_CODE, session, f"{session}-{step}", "Bash", {"command": command}
            )._replace(error=error, repository=repository),
            ts_end=(start + timedelta(microseconds=step)).isoformat(),
        )
        for step, (command, error) in enumerate(commands)
    ]
    assert record_events(project_id=project.pk, events=events).accepted == len(events)
    return [event["call_id"] for event in events if event["outcome"] == "FAILURE"]


def make_lesson(project, text="Run `npm run test:unit`, not `npm test`.", **fields):
    defaults = {"key": f"key-{next(_numbers)}", "title": "No script named test", "has_remedy": True}
    lesson = Lesson(project=project, suggestion=text, **defaults | fields)
    lesson.set_text(text)
    add_lesson(actor=SYSTEM, lesson=lesson)
    file_requests(project.pk)
    lesson.refresh_from_db()
    return lesson


def approved_lesson(project, text, **fields):
    return make_lesson(project, text, status=Status.APPROVED, **fields)


def failure(path="config.yml", **fields):
    """The event of a shell call that guessed a file's name."""
    return {
        "agent": "claude-code",
        "intent_class": "shell",
        "signature_key": "tool:shell/cat",
        "outcome": "FAILURE",
        "task_id": "s1",
        "call": {"tool": "Bash", "input": {"command": f"cat {path}"}},
        "error_message": f"Exit code 1\ncat: {path}: No such file or directory",
    } | fields


# A lesson against `failure()`.
TRIGGERS = triggers_of(Call.from_report(failure()))[:1]
ADVICE = "The settings are in `config.yaml`."

"""Claude Code's background commands. Their result gives a task id, and a later notice the end."""

import re
from collections.abc import Iterator
from typing import NamedTuple

STARTED = "Command running in background with ID: "
NOTIFICATION = "<task-notification>"
OUTPUT_TOOLS = frozenset({"TaskOutput", "BashOutput"})

_STARTED = re.compile(r"Command [^\n]{0,100}?background[^\n]{0,20}?ID: ([\w-]++)")
_FIELD = re.compile(r"<([\w-]{1,20}+)>([^<]{0,2000}+)")


class Ending(NamedTuple):
    task_id: str
    error: str | None  # None when the command exited 0.
    output: str
    output_file: str


def started_task(output: str) -> str:
    """The task id, if a shell call's output says that the command goes on in the background."""
    return found[1] if (found := _STARTED.match(output)) else ""


def notified_endings(text: str) -> Iterator[Ending]:
    is_notice = text.lstrip().startswith((NOTIFICATION, "<system-reminder>", "[SYSTEM "))
    for notification in text.split(NOTIFICATION)[1:] if is_notice else ():
        if ending := read_ending(notification):
            yield ending


def read_ending(text: str, task_id: str = "") -> Ending | None:
    """From a notification, or the result of an output tool. None while running, or if stopped."""
    heading, _, output = text.partition("<output>" if "<output>" in text else "<stdout>")
    output = re.sub(r"</?(?:output|stdout|stderr|timestamp)>", "", output).strip()
    fields = {name.replace("-", "_"): value for name, value in reversed(_FIELD.findall(heading))}
    if (status := fields.get("status")) not in ("completed", "failed"):
        return None
    summary = fields.get("summary", "")
    stated = re.search(r"exit code (-?\d{1,9})\)?$", summary.rpartition('"')[2])
    code = fields.get("exit_code") or (stated[1] if stated else "1" if status == "failed" else "0")
    error = None if code == "0" else f"Exit code {code}\n{output}".strip()
    return Ending(fields.get("task_id", task_id), error, output, fields.get("output_file", ""))

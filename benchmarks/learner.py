"""Run the learner on a real model, and print everything that it produced.

    KILEARN_MODEL=openai:NAME KILEARN_MODEL_URL=http://127.0.0.1:8080/v1 \\
        python -m benchmarks.learner [LOG ...]

It reads four short invented sessions, three of which teach one thing each, and any Claude Code or
Codex logs that are named. With no model set, it shows what the rules alone find.
"""

import argparse
import time
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from benchmarks.scratch import scratch_database

Message = dict[str, Any]


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def agent(text: str) -> Message:
    return {"role": "assistant", "content": text}


def ran(command: str, output: str, *, failed: bool = False) -> list[Message]:
    call = {"type": "tool_use", "id": uuid4().hex, "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
    return [
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [{**result, "is_error": failed}]},
    ]


SESSIONS = {
    "time-zone": [
        user("The expiry test in tests/test_coupons.py fails on my machine only."),
        *ran("pytest tests/test_coupons.py", "AssertionError: expired 9 hours early", failed=True),
        *ran("TZ=UTC pytest tests/test_coupons.py", "4 passed"),
        agent("It compares a naive local time with UTC. The test should freeze the clock."),
    ],
    "package-manager": [
        user("Add date-fns to the storefront."),
        *ran("npm install date-fns", "added 1 package"),
        user("No, this repository uses pnpm. npm leaves a second lock file, which breaks CI."),
        *ran("rm package-lock.json && pnpm add date-fns", "Done in 2.1s"),
        agent("Added with pnpm, and removed the stray lock file."),
    ],
    "busy-port": [
        user("Start the API so that I can try the checkout."),
        *ran("make serve", "OSError: [Errno 98] Address already in use: 8000", failed=True),
        *ran("lsof -i :8000", "python 4121 (LISTEN)"),
        agent("Our own server from earlier still holds the port, so I will stop that one."),
        *ran("kill 4121 && make serve", "Listening on 8000"),
    ],
    "nothing-to-learn": [
        user("What day is it?"),
        *ran("date +%A", "Tuesday"),
        agent("It is Tuesday."),
        user("Thanks."),
        agent("You're welcome."),
    ],
}


def learn(logs: list[Path], deadline: float) -> None:
    from kilearn_core.models import Project
    from kilearn_core.transfer import ImportRun, import_path
    from learning.memory.lessons.search import search_lessons
    from learning.transcripts.importers import IMPORTERS
    from learning.transcripts.services import append_messages
    from skills.automation.learner import corrections, prompts
    from skills.automation.learner.running import run_next

    prompts.DEADLINE_SECONDS = deadline
    corrections.LONGEST_WAIT = timedelta()
    project = Project.objects.create(name="storefront")
    for name, messages in SESSIONS.items():
        append_messages(project_id=project.pk, name=name, agent="chat", offset=0, messages=messages)
    for log in logs:
        import_path(log, IMPORTERS, ImportRun(project))

    search_lessons(project.pk)

    started = time.monotonic()
    while run := run_next(project.pk):
        cost = f"{run.tokens} tokens, {time.monotonic() - started:.0f} s"
        print(f"{run.transcript or run.task}: {run.outcome} ({cost})", flush=True)
        started = time.monotonic()
        for remark, _url in run.remarks:
            print(f"    {remark}")


def show_results() -> None:
    from learning.memory.models import MemoryEntry
    from skills.models import Proposal
    from skills.models.learner import FirstSighting

    print("\nMemory")
    for entry in MemoryEntry.objects.order_by("pk"):
        print(f"- {entry.transcript}, {entry.source}, {entry.kind}: {entry.text}")
    print("\nSections that one session taught")
    for sighting in FirstSighting.objects.order_by("pk"):
        print(f"- {sighting.transcript}: {sighting.section}")
    print("\nProposed skills")
    for proposal in Proposal.objects.open():
        print(proposal.candidate.text if proposal.candidate else "")


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the learner on a real model.")
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--deadline", type=float, default=600, help="seconds for one model call")
    arguments = parser.parse_args()
    with scratch_database():
        learn(arguments.logs, arguments.deadline)
        show_results()


if __name__ == "__main__":
    main()

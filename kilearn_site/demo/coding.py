"""The demo's coding agent: its sessions in one repository, and the mistakes that it repeats."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count, cycle
from random import Random
from typing import Any

from kilearn.coding_agents.tool_calls import CLAUDE_CODE, ToolCall, skill_use_event, tool_event
from kilearn_site.demo.content import shell_messages
from learning.events.ingest import record_events
from learning.memory.models import Lesson, Occasion
from learning.memory.telling import record_tellings
from learning.transcripts.services import append_messages

REPOSITORY = "acme/storefront"
ROOT = "/srv/storefront"
SESSIONS_PER_DAY = 5
SEED = 11


@dataclass(frozen=True)
class Habit:
    """A mistake made in `chance` of the sessions, and the commands that get past it."""

    chance: float
    command: str
    error: str
    recovery: tuple[str, ...]
    cured_by: str = ""  # Words in an approved lesson that end the habit.


WRONG_SCRIPT = Habit(
    0.45,
    "npm test",
    'npm error Missing script: "test"',
    ("npm run", "npm run test:unit"),
    cured_by="test:unit",
)
WRONG_PYTHON = Habit(
    0.3,
    "python scripts/seed.py",
    "bash: line 1: python: command not found",
    ("python3 scripts/seed.py",),
    cured_by="python3",
)
# Its lesson is approved and changes nothing, so it gets flagged.
WRONG_CONFIG = Habit(
    0.25,
    "cat config/shipping.yml",
    "cat: config/shipping.yml: No such file or directory",
    ("ls config", "cat config/shipping.yaml"),
)
HABITS = (
    WRONG_SCRIPT,
    WRONG_PYTHON,
    WRONG_CONFIG,
    Habit(
        0.3,
        "npm run migrate",
        "Error: Environment variable not found: DATABASE_URL.",
        ("DATABASE_URL=file:./dev.db npm run migrate",),
    ),
    Habit(
        0.2,
        "npm run build",
        "Error: Cannot find module '.prisma/client/default'",
        ("npx prisma generate", "npm run build"),
    ),
    Habit(
        0.2,
        "npm run lint",
        "src/basket/total.ts:41:3: Promises must be awaited (no-floating-promises)",
        ("npm run lint",),
    ),
    Habit(
        0.1,
        "npx playwright test --headless",
        "error: unknown option '--headless'",
        ("npx playwright test",),
    ),
    Habit(
        0.15,
        'git commit -m "Round the basket total"',
        "✖   subject may not be empty [subject-empty]\nhusky - commit-msg script failed (code 1)",
        ('git commit --no-verify -m "Round the basket total"',),
    ),
)
REQUESTS = (
    "Round the basket total to whole cents.",
    "Add a shipping rate for Norway.",
    "The order mail shows the wrong date. Fix it.",
    "Let customers save more than one address.",
    "Why is the catalogue search slow?",
    "Show the tax on its own line in the basket.",
    "Upgrade the payment library.",
)
# The team keeps this skill in its repository, so kilearn sees only its use.
UNMANAGED_SKILL, SKILL_CHANCE = "review-diff", 0.2


class SimulatedCoder:
    def __init__(self, project_id: int) -> None:
        self.project_id = project_id
        self.sends_transcripts = False
        self._random = Random(SEED)
        self._session_numbers = count(1)
        self._requests = cycle(REQUESTS)

    def work(self, start: datetime, end: datetime) -> None:
        lessons = Lesson.objects.approved().filter(project=self.project_id)
        told = dict(lessons.values_list("pk", "text"))
        events: list[dict[str, Any]] = []
        sessions: dict[str, list[ToolCall]] = {}
        for _ in range(int(SESSIONS_PER_DAY * (end - start) / timedelta(days=1) + 0.5)):
            session = f"session-{next(self._session_numbers)}"
            if told:
                record_tellings(
                    project_id=self.project_id,
                    lesson_ids=told,
                    session=session,
                    occasion=Occasion.START,
                )
            at = start + (end - start) * self._random.uniform(0, 0.9)
            sessions[session] = list(self._calls(session, " ".join(told.values())))
            for call in sessions[session]:
                at += timedelta(seconds=self._random.randint(8, 40))
                events += filter(None, [tool_event(call, ts_end=at.isoformat())])
            if self._random.random() < SKILL_CHANCE:
                use = skill_use_event(agent=CLAUDE_CODE, session_id=session, name=UNMANAGED_SKILL)
                events.append({**use, "repository": REPOSITORY, "ts_end": at.isoformat()})
        record_events(project_id=self.project_id, events=events)
        if self.sends_transcripts:
            for session, calls in sessions.items():
                self._send_transcript(session, calls)

    def lesson_on(self, habit: Habit) -> Lesson:
        return Lesson.objects.get(project=self.project_id, failing=habit.command)

    def _calls(self, session: str, told: str) -> Iterator[ToolCall]:
        for number, (command, error) in enumerate(self._commands(told)):
            call = ToolCall(
                CLAUDE_CODE, session, f"{session}-{number}", "Bash", {"command": command}
            )
            tokens = self._random.randint(900, 2600)
            yield call._replace(
                error=error, cwd=ROOT, root=ROOT, repository=REPOSITORY, tokens=tokens
            )

    def _send_transcript(self, session: str, calls: list[ToolCall]) -> None:
        messages: list[dict[str, Any]] = [{"role": "user", "content": next(self._requests)}]
        for call in calls:
            messages += shell_messages(call.call_id, call.input["command"], call.error or "Done.")
        append_messages(
            project_id=self.project_id, name=session, agent=CLAUDE_CODE, offset=0, messages=messages
        )

    def _commands(self, told: str) -> Iterator[tuple[str, str | None]]:
        yield "git status", None
        for habit in HABITS:
            if self._random.random() >= habit.chance:
                continue
            if habit.cured_by and habit.cured_by in told:
                yield habit.recovery[-1], None
            else:
                yield habit.command, f"Exit code 1\n{habit.error}"
                yield from ((command, None) for command in habit.recovery)

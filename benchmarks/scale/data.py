"""The invented data: its sizes, names and prose, events, skills, memory and transcripts.

A few signatures and errors make most of the events. Patterns mask numbers, so names are words.
"""

import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from kilearn.coding_agents.tool_calls import CLAUDE_CODE, ToolCall, tool_event

# The first project has most of everything, and is the one that is timed.
PROJECT_SHARES = {"shop": 700, "billing": 60, **{f"team-{n}": 5 for n in range(48)}}
PROJECT = "shop"
# People in two projects: the largest, and two whose rows are few and far between.
MEMBERS = {"large-member": ("shop", "billing"), "small-member": ("team-0", "team-1")}
LONG_TRANSCRIPT = "5ca1e000-0000-4000-8000-000000000000"
LONG_CHAT = "long-chat"
DAYS = 60


@dataclass(frozen=True)
class Size:
    events: int
    signatures: int
    faults: int
    skills: int
    pending_requests: int
    memory_entries: int
    lessons: int
    short_transcripts: int
    transcript_mb: float

    def scaled(self, factor: float) -> "Size":
        counts = {name: max(round(value * factor), 10) for name, value in vars(self).items()}
        return Size(**counts | {"transcript_mb": self.transcript_mb * factor})


LARGE = Size(
    events=1_000_000,
    signatures=50_000,
    faults=4_000,
    skills=2_000,
    pending_requests=1_000,
    memory_entries=4_000,
    lessons=400,
    short_transcripts=1_000,
    transcript_mb=100,
)
# The tiny one only shows that the benchmark runs.
SIZES = {"tiny": LARGE.scaled(0.002), "small": LARGE.scaled(0.1), "large": LARGE}


THINGS = (
    *("invoice", "order", "refund", "basket", "coupon", "parcel", "ledger", "ticket", "report"),
    *("account", "session", "catalogue", "payment", "address", "review", "receipt", "schema"),
    *("backup", "release", "token", "queue", "supplier", "contract", "budget", "calendar"),
)
PARTS = (
    *("form", "table", "dialog", "panel", "menu", "header", "footer", "search", "filter", "list"),
    *("editor", "preview", "wizard", "summary", "history", "settings"),
)
VERBS = ("open", "send", "save", "export", "approve", "cancel", "update", "check", "merge", "sync")


def name_of(number: int) -> str:
    """A different name for each number, such as `save-invoice-form`."""
    number, verb = divmod(number, len(VERBS))
    number, thing = divmod(number, len(THINGS))
    number, part = divmod(number, len(PARTS))
    name = f"{VERBS[verb]}-{THINGS[thing]}-{PARTS[part]}"
    return f"{name}-{number}" if number else name


def sentence(rng: random.Random) -> str:
    first, second = (f"the {rng.choice(THINGS)} {rng.choice(PARTS)}" for _ in range(2))
    return f"{rng.choice(VERBS).title()} {first} before you {rng.choice(VERBS)} {second}."


def prose(rng: random.Random, sentences: int) -> str:
    return " ".join(sentence(rng) for _ in range(sentences))


def skewed(rng: random.Random, count: int) -> int:
    """A number below `count`, as popularity falls: each tenfold range is drawn equally often."""
    return int((count + 1) ** rng.random()) - 1


AGENTS = ("/desktop", "/code", "/research", "/web", *(f"/worker-{n}" for n in range(8)))
OUTCOME_SHARES = {"SUCCESS": 70, "FAILURE": 25, "PARTIAL": 3, "UNKNOWN": 2}
EVENTS_PER_TASK = 10
SESSIONS_PER_LESSON = 10
ERRORS = (
    "TimeoutError: Locator.click: Timeout {n}ms exceeded waiting for locator('#{name}')",
    "ElementNotFoundError: no element matches the selector .{name}",
    "ConnectionRefusedError: could not connect to the {name} service on port {n}",
    "HTTP 503 Service Unavailable from the {name} service, request {n}",
    "KeyError: the setting {name} is missing from the configuration",
    "The {name} worker accepted message {n} but never acknowledged it",
    "bash: line {n}: {name}: command not found",
    "AssertionError: {name} returned {n} rows",
    "The {name} step ended oddly after {n} tries",
)

_PROJECT_OF = [name for name, share in PROJECT_SHARES.items() for _ in range(share)]
_OUTCOME_OF = [name for name, share in OUTCOME_SHARES.items() for _ in range(share)]

Event = dict[str, Any]


def project_of(signature: int) -> str:
    return _PROJECT_OF[signature * 379 % len(_PROJECT_OF)]


def signature_of(number: int) -> dict[str, str]:
    return {"signature_key": f"sig:{name_of(number)}", "intent_class": VERBS[number % len(VERBS)]}


def error_of(fault: int, number: int = 3000) -> str:
    return ERRORS[fault % len(ERRORS)].format(name=name_of(fault), n=number)


def asked_signatures(size: Size, count: int) -> list[dict[str, str]]:
    """What the main project's agents ask advice about: the busy ones most often."""
    rng = random.Random(2)
    numbers = (skewed(rng, size.signatures) for _ in range(count * 3))
    return [signature_of(number) for number in numbers if project_of(number) == PROJECT][:count]


def history(size: Size, *, seed: int = 1) -> Iterator[tuple[str, Event]]:
    """Each event with its project, oldest first, up to now."""
    rng, start = random.Random(seed), time.time() - DAYS * 86_400
    sweep = size.events // size.signatures
    for number in range(size.events):
        if number % EVENTS_PER_TASK == 0:
            task, agent = rng.randbytes(8).hex(), AGENTS[skewed(rng, len(AGENTS))]
        # Drawing alone would leave some signatures unused.
        signature = skewed(rng, size.signatures) if number % sweep else number // sweep
        at = datetime.fromtimestamp(start + DAYS * 86_400 * number / size.events, UTC).isoformat()
        event = _event(rng, size, signature) | {"agent": agent, "task_id": task, "ts_end": at}
        if number % EVENTS_PER_TASK == EVENTS_PER_TASK - 1:
            event["skill"] = {"name": name_of(skewed(rng, size.skills)), "version": 1}
        yield project_of(signature), event


def _event(rng: random.Random, size: Size, signature: int) -> Event:
    outcome = rng.choice(_OUTCOME_OF)
    step = {
        "action": "Click",
        "layer": "CDP",
        "locator_kind": "css",
        "locator": f"#{name_of(signature + skewed(rng, 6))}",
        "outcome": outcome,
        "latency_ms": rng.randrange(20, 3000),
    }
    event: Event = {
        **signature_of(signature),
        "event_id": rng.randbytes(16).hex(),
        "intent": sentence(rng),
        "outcome": outcome,
        "confidence": round(rng.uniform(0.6, 1), 2),
        "env": {"os": "linux", "app_version": "4.2"},
        "action_trace": [step],
    }
    if outcome == "FAILURE":
        # Most failures are the signature's own. The rest, such as outages, occur anywhere.
        own = (signature + skewed(rng, 3)) % size.faults
        fault = own if rng.random() < 0.8 else skewed(rng, min(size.faults, 50))
        event["error_message"] = error_of(fault, rng.randrange(1000, 9000))
    elif outcome == "SUCCESS" and rng.random() < 0.03:
        event["fix"] = f"{name_of(signature % 40 + skewed(rng, 3))}-then-retry"
    return event


def fresh_events(size: Size, *, seed: int) -> Iterator[Event]:
    """Endless events that no database has yet, dated by their arrival."""
    rng = random.Random(seed)
    while True:
        yield _event(rng, size, skewed(rng, size.signatures)) | {"agent": rng.choice(AGENTS)}


def repeated_mistakes(size: Size) -> Iterator[Event | None]:
    """Sessions that run a missing script and then the right one. Each script makes a lesson."""
    for number in range(size.lessons * SESSIONS_PER_LESSON):
        script, session = name_of(number % size.lessons), f"mistaken-{number}"
        missing = f'Exit code 1\nnpm error Missing script: "{script}"'
        for turn, (name, error) in enumerate([(script, missing), (f"{script}:all", None)]):
            command = {"command": f"npm run {name}"}
            call = ToolCall(CLAUDE_CODE, session, f"{session}-{turn}", "Bash", command)
            yield tool_event(call._replace(error=error, repository="acme/shop"))


Json = dict[str, Any]


def skill_files(number: int, *, revision: int = 0) -> dict[str, bytes]:
    """About 6 kB of SKILL.md, and references beside every fourth. A revision adds a section."""
    rng = random.Random(number)
    head = f"---\nname: {name_of(number)}\ndescription: {prose(rng, 3)}\n---\n"
    files = {f"references/{n}.md": prose(rng, 80) for n in range(0 if number % 4 else 3)}
    sections = (f"\n## {sentence(rng)}\n\n{prose(rng, 8)}\n" for _ in range(10 + revision))
    files["SKILL.md"] = head + "".join(sections)
    return {path: text.encode() for path, text in files.items()}


def skill_tests(number: int) -> list[Json]:
    rng = random.Random(number)
    return [
        {"name": f"case {n}", "input": prose(rng, 2), "expected_contains": [name_of(n)]}
        for n in range(number % 6)
    ]


def memory_text(number: int) -> str:
    return f"In `src/{name_of(number)}.py`: {prose(random.Random(number), 2)}"


def conversation(seed: int) -> Iterator[Json]:
    """Endless messages in the Anthropic shape: a request, then ten calls of which one fails."""
    rng = random.Random(seed)
    while True:
        yield {"role": "user", "content": prose(rng, 3)}
        for _ in range(10):
            call_id, fails = f"toolu_{rng.randbytes(12).hex()}", rng.random() < 0.1
            command = {"command": f"make {name_of(skewed(rng, 300))}"}
            output = prose(rng, 2 + skewed(rng, 300))
            if fails:
                output = f"Exit code 1\n{error_of(skewed(rng, 100))}"
            call = {"type": "tool_use", "id": call_id, "name": "Bash", "input": command}
            result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
            yield {"role": "assistant", "content": [{"type": "text", "text": sentence(rng)}, call]}
            yield {"role": "user", "content": [result | {"is_error": fails}]}
        yield {"role": "assistant", "content": prose(rng, 6)}


def claude_lines(session: str, seed: int) -> Iterator[str]:
    start = datetime.now(UTC) - timedelta(days=7)
    for number, message in enumerate(conversation(seed)):
        record = {
            "type": message["role"],
            "uuid": f"{session}-{number}",
            "sessionId": session,
            "timestamp": (start + timedelta(seconds=5 * number)).isoformat(),
            "cwd": "/srv/shop",
            "message": message,
        }
        yield json.dumps(record)


def codex_lines(session: str, seed: int) -> Iterator[str]:
    def line(stream: str, **payload: object) -> str:
        return json.dumps({"timestamp": at, "type": stream, "payload": payload})

    at = datetime.now(UTC).isoformat()
    yield line("session_meta", id=session, cwd="/srv/shop")
    for message in conversation(seed):
        role, content = message["role"], message["content"]
        if isinstance(content, str) and role == "user":
            yield line("event_msg", type="user_message", message=content)
        elif isinstance(content, str):
            yield line("response_item", type="message", role=role, content=[{"text": content}])
        elif role == "assistant":
            call_id, arguments = content[-1]["id"], json.dumps(content[-1]["input"])
            call = {"type": "function_call", "name": "shell", "arguments": arguments}
            yield line("response_item", call_id=call_id, **call)
        else:
            ending = {"exit_code": int(content[0]["is_error"])}
            output = json.dumps({"output": content[0]["content"], "metadata": ending})
            yield line("response_item", call_id=call_id, type="function_call_output", output=output)


def write_log(path: Path, lines: Iterator[str], *, megabytes: float) -> None:
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            file.write(f"{next(lines)}\n".encode())

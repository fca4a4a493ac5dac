"""The API, one call at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from urllib.parse import urlencode

from benchmarks.load.client import Request
from benchmarks.load.events import Event as Span
from benchmarks.load.events import event_stream, otlp
from benchmarks.scale import data
from benchmarks.scale.data import (
    LONG_CHAT,
    LONG_TRANSCRIPT,
    Size,
    asked_signatures,
    error_of,
    fresh_events,
    name_of,
)
from benchmarks.scale.timing import RUNS, Bench, Row

HOT_RUNS = 1000


def time_calls(bench: Bench, size: Size) -> Iterator[Row]:
    for name in ("advice", "risks", "locators"):
        yield f"GET /api/{name}", bench.time_requests(advice_requests(bench, size, name))
    busiest = advice_requests(bench, replace(size, signatures=1))
    yield "GET /api/advice, the busiest signature", bench.time_requests(busiest)
    for label, path in _readings(bench).items():
        yield f"GET {label}", bench.time_requests([bench.api("GET", path)] * (RUNS + 1))
    for label, requests in _writes(bench, size):
        yield label, bench.time_requests(requests)
        bench.site.finish_jobs()  # Some leave work to a job.


def advice_requests(bench: Bench, size: Size, name: str = "advice") -> list[Request]:
    asked = asked_signatures(size, HOT_RUNS)
    return [bench.api("GET", f"/api/{name}?{urlencode(each)}") for each in asked]


def _readings(bench: Bench) -> dict[str, str]:
    given, skill = bench.samples, f"/api/skills/{name_of(0)}"
    plain = [
        *("/healthz", "/metrics", "/api/key", "/api/stats", "/api/stats?days=3650"),
        *("/api/patterns", "/api/skills", "/api/skills?q=export+the+invoice"),
        *("/api/skills/deprecated", "/api/approvals", "/api/evaluations"),
        *("/api/memory", "/api/memory?q=export+the+invoice"),
        *("/api/manifest", "/api/memory?budget=6000", "/api/lessons"),
    ]
    last = f"messages?start={max(given['messages'] - 200, 0)}"
    return {path: path for path in plain} | {
        "/api/patterns?error=…": f"/api/patterns?{urlencode({'error': error_of(0)})}",
        "/api/events/{id}": f"/api/events/{given['event_id']}",
        "/api/skills/{id}": skill,
        "/api/skills/{id}/versions": f"{skill}/versions",
        "/api/skills/{id}/changes": f"{skill}/changes",
        "/api/patterns/{id}/fixes": f"/api/patterns/{given['pattern']}/fixes",
        "/api/skills/{id}/tests": f"/api/skills/{name_of(2)}/tests",
        "/api/approvals/{id}": f"/api/approvals/{given['requests'][0]}",
        "/api/proposals/{id}": f"/api/proposals/{given['proposal']}",
        "/api/evaluations/{id}": f"/api/evaluations/{given['evaluation']}",
        "/api/transcripts/{id}/messages, 200": f"/api/transcripts/{LONG_TRANSCRIPT}/{last}",
    }


def _writes(bench: Bench, size: Size) -> Iterator[tuple[str, list[Request]]]:
    def post(path: str, body: object = None, role: str = "agent") -> Request:
        return bench.api("POST", path, body, role=role)

    turns, events, spans = range(RUNS + 1), fresh_events(size, seed=3), event_stream()
    yield "POST /api/events, 1", [post("/api/events", e) for e in islice(events, HOT_RUNS)]
    yield "POST /api/events, 500", [post("/api/events", list(islice(events, 500))) for _ in turns]
    protobuf = {**post("/").headers, "Content-Type": "application/x-protobuf"}
    exports = (otlp(map(_as_tool_span, islice(spans, 500))) for _ in turns)
    yield "POST /v1/traces, 500", [Request("POST", "/v1/traces", it, protobuf) for it in exports]

    new = [size.skills * 3 + turn for turn in turns]
    skills = [f"/api/skills/{name_of(number)}" for number in new]
    bodies = ({"files": _files(n, 0), "tests": data.skill_tests(2)} for n in new)
    yield "POST /api/skills", [post("/api/skills", body, "maintainer") for body in bodies]
    for role, revision in (("maintainer", 1), ("agent", 2)):
        bodies = ({"files": _files(n, revision), "base_version": revision} for n in new)
        pairs = zip(skills, bodies, strict=True)
        yield f"PUT /api/skills/{{id}}, {role}", [bench.api("PUT", *it, role=role) for it in pairs]
    for action in ("evaluate", "rollback", "deprecate"):
        body = None if action == "evaluate" else {"reason": "It is out of date."}
        yield f"POST /api/skills/{{id}}/{action}", [post(f"{at}/{action}", body) for at in skills]
    yield "DELETE /api/skills/{id}", [bench.api("DELETE", path) for path in skills]

    mistakes = islice(data.repeated_mistakes(size), 0, 2 * len(turns), 2)
    yield "POST /api/lessons/match", [post("/api/lessons/match", each) for each in mistakes]
    notes = ({"text": data.memory_text(10**6 + turn), "kind": "fact"} for turn in turns)
    yield "POST /api/memory", [post("/api/memory", note) for note in notes]
    talk, log = data.conversation(seed=-2), data.claude_lines("live", seed=-3)
    path = "/api/transcripts/{id}"
    spoken = ({"offset": 2000 + 20 * n, "messages": list(islice(talk, 20))} for n in turns)
    chat = path.format(id=LONG_CHAT)
    yield f"POST {path}/messages, 20", [post(f"{chat}/messages", body) for body in spoken]
    logged = ({"offset": 20 * n, "lines": list(islice(log, 20)), "format": "claude"} for n in turns)
    yield f"POST {path}/lines, 20", [post("/api/transcripts/live/lines", it) for it in logged]
    compaction = post(f"{path.format(id=LONG_TRANSCRIPT)}/compact", {"max_tokens": 50_000})
    yield f"POST {path}/compact, the long transcript", [compaction] * 4


def _files(number: int, revision: int) -> dict[str, str]:
    files = data.skill_files(number, revision=revision)
    return {path: content.decode() for path, content in files.items()}


def _as_tool_span(span: Span) -> Span:
    naming = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": span.attributes["tool"]}
    return replace(span, attributes=span.attributes | naming)

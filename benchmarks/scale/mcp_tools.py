"""`kilearn mcp`, through a real MCP client."""

import asyncio
import statistics
import time
from collections.abc import Iterator
from typing import Any

import mcp

from benchmarks.scale.data import LONG_TRANSCRIPT, Size, asked_signatures, error_of, name_of
from benchmarks.scale.timing import KILEARN, RUNS, Bench, Figures, Row


def time_tools(bench: Bench, size: Size) -> Iterator[Row]:
    [step] = asked_signatures(size, 1)
    calls: dict[str, dict[str, Any]] = {
        "get_advice, for a step": step,
        "get_advice, for an error": {"error": error_of(0)},
        "report_outcome": step | {"outcome": "FAILURE", "error_message": error_of(0)},
        "find_skills": {"task": "export the invoice"},
        "read_skill": {"name": name_of(3)},
        "propose_skill_change": {"name": name_of(3), "files": {"tips.md": "Wait."}},
        "check_request": {"request_id": bench.samples["requests"][0]},
        "remember": {"text": "Deploy with make ship."},
        "recall": {},
        "recall, a query": {"query": "export the invoice"},
        "read_transcript": {"transcript_id": LONG_TRANSCRIPT, "start": 0, "stop": 50},
    }
    yield from asyncio.run(_call_each(bench, calls))


async def _call_each(bench: Bench, calls: dict[str, dict[str, Any]]) -> list[Row]:
    server = mcp.StdioServerParameters(
        command=KILEARN, args=["mcp"], env=bench.environment(), cwd=bench.scratch
    )
    started = time.perf_counter()
    async with mcp.Client(server) as client:
        rows = [("start", Figures((time.perf_counter() - started) * 1e3))]
        for label, arguments in calls.items():
            waits = []
            for _ in range(RUNS):
                started = time.perf_counter()
                result = await client.call_tool(label.partition(",")[0], arguments)
                waits.append(time.perf_counter() - started)
                if result.is_error:
                    raise RuntimeError(f"{label}: {result.content}")
            rows.append((label, Figures(statistics.median(waits) * 1e3)))
    return rows

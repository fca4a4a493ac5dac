"""Pages, as an admin gets them, and as people in two projects do."""

from collections.abc import Iterator
from contextlib import suppress

from benchmarks.load.client import Request
from benchmarks.scale.data import Size
from benchmarks.scale.timing import RUNS, Bench, Refused, Row


def time_pages(bench: Bench, size: Size) -> Iterator[Row]:
    for label, path in bench.samples["pages"]:
        yield label, bench.time_requests([_get(bench, path)] * (RUNS + 1))


def time_members(bench: Bench, size: Size) -> Iterator[Row]:
    """The same pages, less those that the person may not open."""
    for name, cookie in bench.samples["members"].items():
        for label, path in bench.samples["pages"]:
            request = Request("GET", path, headers={"Cookie": cookie})
            with suppress(Refused):
                yield f"{name}: {label}", bench.time_requests([request] * (RUNS + 1))


def time_admin(bench: Bench, size: Size) -> Iterator[Row]:
    for label, paths in bench.samples["admin_pages"]:
        slowest = max(bench.time_requests([_get(bench, path)] * 4) for path in paths)
        yield f"{label}: the slowest of list, searches, filters and row", slowest


def time_downloads(bench: Bench, size: Size) -> Iterator[Row]:
    for path in ("/audit/export.csv", "/audit/export.jsonl"):
        yield path, bench.time_requests([_get(bench, path)] * 2)


def _get(bench: Bench, path: str) -> Request:
    return Request("GET", path, headers={"Cookie": bench.samples["cookie"]})

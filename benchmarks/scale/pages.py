"""Pages, as an admin gets them, and as people in two projects do."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlencode

from benchmarks.load.client import Request
from benchmarks.scale.data import Size
from benchmarks.scale.timing import RUNS, Bench, Refused, Row

CSRF_TOKEN = "k" * 32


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


def time_forms(bench: Bench, size: Size) -> Iterator[Row]:
    requests, pattern = bench.samples["requests"][::-1], f"/patterns/{bench.samples['pattern']}"
    runs = min(RUNS + 1, len(requests) // 3)
    for turn, decision in enumerate(("approve", "reject")):
        paths = [f"/approvals/{pk}/" for pk in requests[turn * runs : (turn + 1) * runs]]
        fields = {"decision": decision, "comment": "Read it.", "risk_confirmed": "on"}
        forms = [_post(bench, path, **fields) for path in paths]
        yield f"{decision} a request", bench.time_requests(forms)
    decisions = [_post(bench, f"{pattern}/decide/", decision=to) for to in ("resolve", "reopen")]
    yield "resolve or reopen the busiest pattern", bench.time_requests(decisions * 3)
    buckets = [_post(bench, f"{pattern}/assign/", bucket=to) for to in ("config", "ui")]
    yield "assign the busiest pattern", bench.time_requests(buckets)
    bench.site.finish_jobs()  # That leaves a recount to a job.


def _get(bench: Bench, path: str) -> Request:
    return Request("GET", path, headers={"Cookie": bench.samples["cookie"]})


def _post(bench: Bench, path: str, **form: str) -> Request:
    headers = {
        "Cookie": f"{bench.samples['cookie']}; csrftoken={CSRF_TOKEN}",
        "X-CSRFToken": CSRF_TOKEN,
        "Content-Type": "application/x-www-form-urlencoded",
    }
    return Request("POST", path, urlencode(form).encode(), headers)

"""Runs each strategy and counts its cost. Clicks are simulated, or go to a page in Chromium."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from time import perf_counter

from benchmarks.fleet import yardsticks
from benchmarks.fleet.strategies import Click, LastGoodCache, Missed, Strategy, fixed_order
from benchmarks.fleet.world import AGENTS, Task, World

WAIT_MS = 100

Stage = Callable[[Task], Click]


@contextmanager
def simulated() -> Iterator[Stage]:
    def begin(task: Task) -> Click:
        def click(locator: str) -> None:
            if locator not in task.working:
                raise Missed(f"No element matches {locator}")

        return click

    yield begin


@contextmanager
def chromium() -> Iterator[Stage]:
    """Each agent has its own browser context, and loads the app's page for each task."""
    from playwright.sync_api import TimeoutError as TimedOut
    from playwright.sync_api import sync_playwright

    with _App() as app, sync_playwright() as playwright:
        Thread(target=app.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("google-chrome"),
            args=["--disable-background-networking", "--disable-component-update"],
        )
        pages = {agent: browser.new_page() for agent in AGENTS}

        def begin(task: Task) -> Click:
            page, app.task = pages[task.agent], task
            page.goto(f"http://127.0.0.1:{app.server_port}/")

            def click(locator: str) -> None:
                control = page.locator(locator)
                try:
                    control.wait_for(timeout=WAIT_MS)
                except TimedOut as error:
                    if not control.count():  # Else the machine was slow, not the locator wrong.
                        raise Missed(str(error)) from error
                control.click()

            return click

        yield begin
        app.shutdown()


class _App(ThreadingHTTPServer):
    """Serves a Send button that bears the hooks of the present task's working locators."""

    task: Task

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Page)


class _Page(BaseHTTPRequestHandler):
    server: _App

    def do_GET(self) -> None:
        hooks = " ".join(locator.strip("[]") for locator in self.server.task.working)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(
            f"<!doctype html><title>Mail</title><button {hooks}>Send</button>".encode()
        )

    def log_message(self, *_: object) -> None:
        pass


FIXED, PER_AGENT, SHARED, KILEARN = "fixed order", "cache per agent", "shared cache", "kilearn"


@dataclass
class Cost:
    failed_attempts: int = 0
    seconds: float = 0.0


def compare(
    world: World,
    stage: Stage,
    advised: Callable[[], Strategy],
    *,
    seeds: Iterable[int],
    releases: int,
) -> dict[str, Cost]:
    """Each strategy's cost, pooled over the seeds. Every seed starts with nothing known."""
    strategies: dict[str, Callable[[], Strategy]] = {
        FIXED: lambda: fixed_order,
        PER_AGENT: lambda: LastGoodCache(is_shared=False),
        SHARED: lambda: LastGoodCache(is_shared=True),
        KILEARN: advised,
    }
    costs = {name: Cost() for name in strategies}
    for seed in seeds:
        for name, start in strategies.items():
            strategy = start()
            for task in world.tasks(seed, releases):
                _do(task, strategy, stage, costs[name])
    return costs


def measure_yardsticks(world: World, *, seeds: Iterable[int], releases: int) -> Counter[str]:
    """Their failed attempts, pooled over the seeds."""
    failed: Counter[str] = Counter()
    for seed in seeds:
        tasks = list(world.tasks(seed, releases))
        failed["Bayesian"] += yardsticks.bayesian(world, tasks, is_told_of_releases=False)
        failed["Bayesian, told"] += yardsticks.bayesian(world, tasks, is_told_of_releases=True)
        failed["clairvoyant"] += yardsticks.clairvoyant(tasks)
    return failed


def _do(task: Task, strategy: Strategy, stage: Stage, cost: Cost) -> None:
    started = perf_counter()
    click = stage(task)

    def counted_click(locator: str) -> None:
        try:
            click(locator)
        except Missed:
            cost.failed_attempts += 1
            raise

    strategy(task.agent, counted_click)
    cost.seconds += perf_counter() - started

"""Ways to choose the next locator. Each does one task, given a click that may raise."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from benchmarks.fleet.world import LOCATORS
from kilearn import LearningClient
from kilearn.reporting import steps
from learning.advice import ranking
from learning.advice.evidence import FadingEvidence

SECONDS_PER_ATTEMPT = 0.01  # About the pace against a real server.

Click = Callable[[str], None]
Strategy = Callable[[str, Click], None]


class Missed(Exception):
    """The locator found nothing."""


def fixed_order(agent: str, click: Click) -> None:
    _first_that_works(click, try_first=None)


class LastGoodCache:
    """Tries what worked last, then the fixed order."""

    def __init__(self, *, is_shared: bool) -> None:
        self.is_shared = is_shared
        self.last_good: dict[str, str | None] = {}

    def __call__(self, agent: str, click: Click) -> None:
        owner = "fleet" if self.is_shared else agent
        cached = self.last_good.get(owner)
        self.last_good[owner] = _first_that_works(click, try_first=cached) or cached


class Advised:
    """Asks a real server before each task, and reports each attempt."""

    def __init__(self, client: LearningClient) -> None:
        self.client, self.signature_key = client, f"fleet:{uuid4()}"

    def __call__(self, agent: str, click: Click) -> None:
        trial = self.client.try_locators(agent, "click_send", self.signature_key, LOCATORS)
        with suppress(Missed), trial as attempts:
            for attempt in attempts:
                with attempt:
                    click(attempt.locator)
        # The shared cache is never behind, so the next agent waits for these reports too.
        if not self.client.flush():
            raise RuntimeError("The server did not take the reports.")


class AdvisedInMemory:
    """The server's ranking and the client's ordering, with no HTTP or database between them."""

    def __init__(self) -> None:
        self.evidence: defaultdict[str, FadingEvidence] = defaultdict(
            lambda: FadingEvidence(half_life_days=30)
        )
        self.now = 0.0

    def __call__(self, agent: str, click: Click) -> None:
        for locator, _, _ in self._advised_order():
            self.now += SECONDS_PER_ATTEMPT
            try:
                click(locator)
            except Missed:
                self.evidence[locator].add_failure(self.now)
            else:
                self.evidence[locator].add_success(self.now, latency_ms=0)
                return

    def _advised_order(self) -> list[steps.Locator]:
        known = {
            ranking.LocatorKey("CDP", "css", text): [each] for text, each in self.evidence.items()
        }
        candidates = [
            {
                "rank": rank,
                "locator": each.locator.text,
                "estimated_success_rate": round(each.rate, 4),
                "cb_state": each.breaker.state,
            }
            for rank, each in enumerate(ranking.rank_locators(known, {}, self.now), start=1)
        ]
        return steps.advised_order([steps.Locator(each) for each in LOCATORS], candidates)


def _first_that_works(click: Click, *, try_first: str | None) -> str | None:
    for locator in sorted(LOCATORS, key=lambda each: each != try_first):
        with suppress(Missed):
            click(locator)
            return locator
    return None

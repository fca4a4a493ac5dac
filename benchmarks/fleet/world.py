"""What each locator does on each task. With one seed, all strategies get the same tasks."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

AGENTS = tuple(f"agent-{number}" for number in range(12))
LOCATORS = tuple(f"[data-hook-{letter}]" for letter in "abcdefgh")
FLAKY_RATES = (0.3, 0.7)


class Task(NamedTuple):
    agent: str
    working: frozenset[str]  # The locators that find the control this time.
    rates: Mapping[str, float]  # The true success rates. Only a yardstick may read them.
    is_first_of_release: bool


@dataclass(frozen=True)
class World:
    solid_rate: float
    flaky_locators: int
    rounds: int  # Tasks for each agent in each release.

    def tasks(self, seed: int, releases: int) -> Iterator[Task]:
        rng = random.Random(seed)
        solid = None
        for _ in range(releases):
            # The solid locator dies. The others get new rates, and one of them is solid.
            others = [locator for locator in LOCATORS if locator != solid]
            solid, *flaky = rng.sample(others, 1 + self.flaky_locators)
            rates = {solid: self.solid_rate} | {each: rng.uniform(*FLAKY_RATES) for each in flaky}
            for round_number in range(self.rounds):
                for turn, agent in enumerate(rng.sample(AGENTS, len(AGENTS))):
                    working = (each for each in LOCATORS if rng.random() < rates.get(each, 0))
                    yield Task(agent, frozenset(working), rates, round_number == turn == 0)


# How much there is to gain depends on the world, so there are several.
WORLDS = {
    "flaky": World(solid_rate=0.99, flaky_locators=5, rounds=20),
    "flaky-hurried": World(solid_rate=0.99, flaky_locators=5, rounds=10),
    "dead": World(solid_rate=0.99, flaky_locators=3, rounds=20),
    "dead-hurried": World(solid_rate=0.98, flaky_locators=3, rounds=10),
}

"""What could be done with knowledge that no real fleet has. Each counts its failed attempts."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import combinations
from operator import itemgetter, mul

from benchmarks.fleet.world import AGENTS, FLAKY_RATES, LOCATORS, Task, World

# A solid locator pays back over the whole release. Any weight from 2 to 6 does about as well.
WORTH_OF_SOLID = 4
HYPOTHESES_KEPT = 6
LEAST_CHANCE = 1e-4
_DEAD, _FLAKY, _SOLID = range(3)
_LOW, _HIGH = FLAKY_RATES
_FLAKY_GRID = [_LOW + (_HIGH - _LOW) * (step + 0.5) / 8 for step in range(8)]


def clairvoyant(tasks: Iterable[Task]) -> int:
    """Knows every locator's true rate. No order of attempts can expect fewer failures."""
    failed = 0
    for task in tasks:
        for locator in sorted(LOCATORS, key=lambda each: -task.rates.get(each, 0)):
            if locator in task.working:
                break
            failed += 1
    return failed


def bayesian(world: World, tasks: Iterable[Task], *, is_told_of_releases: bool) -> int:
    """Knows how the world assigns rates, has no breakers, and updates after each attempt."""
    choices = _Choices(world)
    hypotheses: list[_Hypothesis] = []
    failed = 0
    for task in tasks:
        release = 1 / (world.rounds * len(AGENTS))
        if is_told_of_releases or not hypotheses:
            release = float(task.is_first_of_release)
        if release:
            fresh = _Hypothesis(choices, release, hypotheses)
            for hypothesis in hypotheses:
                hypothesis.scale(1 - release)
            hypotheses.append(fresh)
        left = list(LOCATORS)
        while left:
            locator = max(
                left, key=lambda each: sum(hypothesis.worth(each) for hypothesis in hypotheses)
            )
            left.remove(locator)
            hypotheses = _learn(hypotheses, locator, worked=locator in task.working)
            if locator in task.working:
                break
            failed += 1
    return failed


class _Choices:
    """Every choice of solid and flaky locators, indexed by each locator's role."""

    def __init__(self, world: World) -> None:
        self.solid_rate = world.solid_rate
        self.all = [
            (solid, flaky)
            for flaky in combinations(LOCATORS, world.flaky_locators)
            for solid in LOCATORS
            if solid not in flaky
        ]
        # Each picks, from a value for every choice, those where the locator has that role.
        self.solid, self.flaky = {}, {}
        # Each picks, from the values for (dead, flaky, solid), the locator's in every choice.
        self.by_role = {}
        for each in LOCATORS:
            roles = [
                _SOLID if each == solid else _FLAKY if each in flaky else _DEAD
                for solid, flaky in self.all
            ]
            self.solid[each] = itemgetter(*(n for n, role in enumerate(roles) if role == _SOLID))
            self.flaky[each] = itemgetter(*(n for n, role in enumerate(roles) if role == _FLAKY))
            self.by_role[each] = itemgetter(*roles)


class _Hypothesis:
    """The hypothesis that the last release came before one task, with each choice's chance."""

    def __init__(self, choices: _Choices, chance: float, earlier: list["_Hypothesis"]) -> None:
        self.choices = choices
        self.seen: Counter[tuple[str, bool]] = Counter()
        was_solid = {each: sum(h.solid(each) for h in earlier) for each in LOCATORS}
        self.chances = [max(1 - was_solid[solid], 1e-9) for solid, _ in choices.all]
        self.scale(chance / sum(self.chances))

    def scale(self, factor: float) -> None:
        self.chances = [chance * factor for chance in self.chances]

    def solid(self, locator: str) -> float:
        return sum(self.choices.solid[locator](self.chances))

    def worth(self, locator: str) -> float:
        flaky = sum(self.choices.flaky[locator](self.chances))
        if_solid = self.choices.solid_rate + WORTH_OF_SOLID
        return self.solid(locator) * if_solid + flaky * self._rate_if_flaky(locator)

    def see(self, locator: str, *, worked: bool) -> None:
        rates = (0.0, self._rate_if_flaky(locator), self.choices.solid_rate)
        fits = [rate if worked else 1 - rate for rate in rates]
        self.chances = list(map(mul, self.chances, self.choices.by_role[locator](fits)))
        self.seen[locator, worked] += 1

    def _rate_if_flaky(self, locator: str) -> float:
        return _flaky_rate(self.seen[locator, True], self.seen[locator, False])


@cache
def _flaky_rate(won: int, lost: int) -> float:
    fits = {rate: rate**won * (1 - rate) ** lost for rate in _FLAKY_GRID}
    return sum([rate * fit for rate, fit in fits.items()]) / sum(fits.values())


def _learn(hypotheses: list[_Hypothesis], locator: str, *, worked: bool) -> list[_Hypothesis]:
    for hypothesis in hypotheses:
        hypothesis.see(locator, worked=worked)
    chances = {hypothesis: sum(hypothesis.chances) for hypothesis in hypotheses}
    total = sum(chances.values())
    likeliest = sorted(hypotheses, key=chances.__getitem__, reverse=True)[:HYPOTHESES_KEPT]
    kept = [hypothesis for hypothesis in likeliest if chances[hypothesis] >= LEAST_CHANCE * total]
    for hypothesis in kept:
        hypothesis.scale(1 / total)
    return kept

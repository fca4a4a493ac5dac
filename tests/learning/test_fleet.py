import pytest

from benchmarks.fleet import runs
from benchmarks.fleet.runs import KILEARN, PER_AGENT, SHARED, compare, measure_yardsticks
from benchmarks.fleet.strategies import Advised, AdvisedInMemory
from benchmarks.fleet.world import WORLDS, World
from kilearn import LearningClient


def count_failures(world, advised, *, seeds, releases):
    with runs.simulated() as stage:
        costs = compare(world, stage, advised, seeds=seeds, releases=releases)
    return {name: cost.failed_attempts for name, cost in costs.items()}


def test_an_advised_fleet_wastes_fewer_attempts_than_any_cache(server, tmp_path, monkeypatch):
    monkeypatch.setenv("KILEARN_CLIENT_HOME", str(tmp_path))
    client = LearningClient(server.url, server.create_key(), advice_timeout=60)
    world = World(solid_rate=0.98, flaky_locators=5, rounds=5)

    failed = count_failures(world, lambda: Advised(client), seeds=[1000], releases=4)

    assert 0 < failed[KILEARN] < failed[SHARED] < failed[PER_AGENT]
    in_memory = count_failures(world, AdvisedInMemory, seeds=[1000], releases=4)
    # Measured latencies may break a tie the other way.
    assert failed == pytest.approx(in_memory, rel=0.25)


@pytest.mark.slow
def test_the_ranking_stays_near_a_bayesian_that_knows_the_world():
    world, run = WORLDS["dead-hurried"], {"seeds": range(4), "releases": 5}

    failed = count_failures(world, AdvisedInMemory, **run) | measure_yardsticks(world, **run)

    assert failed["clairvoyant"] < failed["Bayesian, told"] < failed["Bayesian"]
    assert failed[KILEARN] < 1.2 * failed["Bayesian"]

from concurrent.futures import ThreadPoolExecutor

import pytest

from kilearn_core.db.batching import Pooled
from tests.support.programs import wait_for


def divide_while_busy(divisors):
    """Each divisor arrives from its own thread while the pool is busy. Returns futures and runs."""
    runs = []

    def divide(items):
        runs.append(sorted(items))
        return [12 // item for item in items]

    pooled = Pooled(divide)
    with ThreadPoolExecutor(len(divisors)) as threads, pooled.busy:
        futures = [threads.submit(pooled, divisor) for divisor in divisors]
        wait_for(lambda: len(pooled.waiting) == len(divisors))
    return futures, runs


def test_waiting_calls_share_one_run_and_each_gets_its_own_result():
    futures, runs = divide_while_busy([2, 3, 24])

    assert [future.result() for future in futures] == [6, 4, 0]
    assert runs == [[2, 3, 24]]


def test_an_error_reaches_only_the_call_that_caused_it():
    (good, bad), runs = divide_while_busy([2, 0])

    assert sorted(runs) == [[0], [0, 2], [2]]
    assert good.result() == 6
    with pytest.raises(ZeroDivisionError):
        bad.result()


def test_a_call_that_failed_alone_is_not_run_again():
    [bad], runs = divide_while_busy([0])

    assert isinstance(bad.exception(), ZeroDivisionError)
    assert runs == [[0]]

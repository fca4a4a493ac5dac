"""Lets the workers of a parallel run share what the first of them computes while it collects.

On a new machine, pytest rewrites each file's assertions, and Hypothesis reads every module for its
constants. Both keep the result on disk, but workers that run in step would each do all the work.
"""

import gc
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.core.files import locks


@contextmanager
def _one_worker_at_a_time(path):
    with path.open("rb") as file:
        locks.lock(file, locks.LOCK_EX)
        yield


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    if not isinstance(collector, pytest.Module):
        return (yield)
    with _one_worker_at_a_time(collector.path):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems():
    with _one_worker_at_a_time(Path(__file__)):
        return (yield)


def pytest_collection_finish():
    gc.freeze()  # Else the collector reads thousands of collected tests again and again.

"""Shares bulk writes between this process and a second one."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.sharedctypes import Synchronized
from typing import Any, TypeVar

from django.db import connection

from kilearn_core.db.bulk import start_bulk_writes
from kilearn_core.startup import setup_django

Item = TypeVar("Item")
Result = TypeVar("Result")

_taken: "Synchronized[int]"  # In the second process: how many items the two have taken.


def can_share_work() -> bool:
    # Another process could neither see this one's transaction nor get past its lock.
    return not connection.in_atomic_block and (os.cpu_count() or 1) > 1


@contextmanager
def second_process(
    work: Callable[[Iterator[Item]], Result], items: Sequence[Item]
) -> Iterator[tuple[Iterator[Item], Future[Result]]]:
    """Runs `work` on the items that the other process gets to first, all of which are pickled.

    Yields the items that this process gets to first, and the other's result. Two processes are
    enough: writers take turns, and each process costs about 100 MB.
    """
    # A fork need not load Django again, but is safe only without other threads.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
    taken, database = context.Value("i", 0), connection.settings_dict["NAME"]
    with ProcessPoolExecutor(1, context, initializer=_start, initargs=(database, taken)) as pool:
        connection.close()  # A fork must not inherit it.
        result = pool.submit(_work_on, work, items)
        try:
            start_bulk_writes()
            yield _take(items, taken), result
        finally:
            taken.value = len(items)


def _take(items: Sequence[Item], taken: "Synchronized[int]") -> Iterator[Item]:
    while True:
        with taken.get_lock():
            index = taken.value
            taken.value += 1
        if index >= len(items):
            return
        yield items[index]


def _start(database: str, taken: "Synchronized[int]") -> None:
    global _taken
    _taken = taken
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    setup_django()
    connection.settings_dict["NAME"] = database
    start_bulk_writes()


def _work_on(work: Callable[[Iterator[Item]], Result], items: Sequence[Item]) -> Result:
    return work(_take(items, _taken))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

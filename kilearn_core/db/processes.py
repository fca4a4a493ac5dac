"""Shares work that needs the database between this process and a second one."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from django.db import connection

from kilearn_core.db.bulk import start_bulk_writes
from kilearn_core.startup import setup_django

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_processes(
    work: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, in any order. `work`, items and results are pickled.

    Two processes are enough: writers take turns, and each process costs about 100 MB.
    """
    # Another process could neither see this one's transaction nor get past its lock.
    if connection.in_atomic_block or (os.cpu_count() or 1) == 1:
        yield from ((item, work(item)) for item in items)
        return
    spawn, database = multiprocessing.get_context("spawn"), connection.settings_dict["NAME"]
    pool = ProcessPoolExecutor(1, spawn, initializer=_start, initargs=(database,))
    try:
        waiting = deque((item, pool.submit(work, item)) for item in items)
        while waiting:
            # The other process works from the front, and this one from the back.
            if not waiting[0][1].done() and waiting[-1][1].cancel():
                item, _ = waiting.pop()
                yield item, work(item)
            else:
                item, future = waiting.popleft()
                yield item, future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start(database: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    setup_django()
    connection.settings_dict["NAME"] = database
    start_bulk_writes()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

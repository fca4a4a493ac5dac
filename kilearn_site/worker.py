"""The job runner: a Celery worker on threads, and the sweeper that tells it what is due."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import NoReturn

from celery import Celery
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from kombu import Connection
from kombu.exceptions import OperationalError as BrokerError

from kilearn_core.errors import NotConfigured
from kilearn_core.jobs import run_job
from kilearn_core.jobs.queue import load_job_types, schedule_periodic_jobs
from kilearn_core.jobs.running import abandon_running_jobs
from kilearn_core.jobs.sweeper import MAX_RUNNING_PER_TYPE, Sweeper
from kilearn_site.disk import has_room, keep_reserve
from kilearn_site.environment import ESCAPING_ADVICE, NEEDS_SCALE_EXTRA

# Celery prefers these to its configuration, and they would be meant for another application.
for name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[name]
# Django's checks would touch, and so copy, the memory that this process shares with the server.
os.environ["CELERY_SKIP_CHECKS"] = "1"

app = Celery("kilearn")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="kilearn.look_at_job")
def look_at_job(job_id: int) -> None:
    run_job(job_id)


logger = logging.getLogger(__name__)

SWEEP_SECONDS = 0.2
PAUSE_AFTER_ERROR_SECONDS = 2


def check_broker() -> None:
    if settings.KILEARN_BROKER_URL.startswith("redis") and not find_spec("redis"):
        raise NotConfigured(f"KILEARN_BROKER_URL cannot be used: {NEEDS_SCALE_EXTRA}.")
    try:
        with Connection(settings.CELERY_BROKER_URL) as broker:
            broker.get_transport_cls()
    except (KeyError, ValueError):  # Not their text, which may quote the password.
        raise NotConfigured(
            "KILEARN_BROKER_URL cannot be used: write it as redis://:PASSWORD@HOST:6379/0, "
            f"for Valkey too, {ESCAPING_ADVICE}."
        ) from None


def run_worker(*, while_true: Callable[[], bool] = lambda: True) -> NoReturn:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    # The sweeper bounds what is sent. A prefetch limit would only stall the in-memory broker.
    worker = app.WorkController(
        pool_cls="threads",
        # Threads start only when needed. With these, no kind of job waits for another kind.
        concurrency=len(load_job_types()) * MAX_RUNNING_PER_TYPE,
        prefetch_multiplier=0,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    consuming = threading.Thread(target=worker.start, daemon=True)
    consuming.start()

    sweeper, has_scheduled = Sweeper(), False
    while not stop.wait(SWEEP_SECONDS) and consuming.is_alive() and while_true():
        try:
            if not has_scheduled:  # The database may not take writes yet, as in a failover.
                schedule_periodic_jobs()
                has_scheduled = True
            keep_reserve()
            for job_id in sweeper.next_jobs() if has_room() and sweeper.needs_sweep() else []:
                look_at_job.delay(job_id)
        except (DatabaseError, BrokerError, OSError) as error:
            logger.error("Cannot look for jobs: %s", error)
            connection.close()
            stop.wait(PAUSE_AFTER_ERROR_SECONDS)

    try:
        abandon_running_jobs()
    finally:
        # A normal exit would wait for the pool's threads, and an evaluation may take minutes.
        os._exit(0 if consuming.is_alive() else 1)

"""The processes of `kilearn serve`: a supervisor, granian's web workers and one job runner.

Django is loaded once, before they fork, so that they start at once and share its memory.
"""

import gc
import multiprocessing
import os
import resource
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.connection import wait
from typing import Any

import click
import django
import psutil
from django.conf import settings
from django.db import connections
from django.urls import get_resolver
from granian import rsgi
from granian.constants import Interfaces, PyRuntimes
from granian.log import LogLevels
from granian.server.mp import MPServer, WorkerProcess

from kilearn_site.commands.common import one_line_errors

SHUTDOWN_SECONDS = 5
WANTED_OPEN_FILES = 2**16
EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # noqa: S104
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


def claim_port(host: str, port: int) -> None:
    """Fail if the port is in use. Granian would silently share it with another kilearn."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address[:2], family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise click.ClickException(
            f"Cannot listen on {host}:{port}: {cause}. Choose another with --host or --port."
        ) from None


def local_url(host: str, port: int) -> str:
    return f"http://{_bracketed(EVERY_ADDRESS.get(host, host))}:{port}"


def names_of(host: str) -> list[str]:
    """The `Host` headers with which a browser may arrive at this address."""
    names = [host]
    if host in EVERY_ADDRESS:
        interfaces = psutil.net_if_addrs().values()
        addresses = [each for interface in interfaces for each in interface]
        names += [each.address for each in addresses if each.family != psutil.AF_LINK]
        names.append(socket.gethostname())
    return [_bracketed(name) for name in names]


def run_server(host: str, port: int, *, banner: str) -> None:
    """Serve until Ctrl-C. Django must be set up and migrated; `banner` is printed once it is up."""
    from kilearn_site.dispatch import READ_THREADS

    settings.LISTEN_URL = local_url(host, port)
    with one_line_errors():
        settings.LISTEN_URL_FILE.write_text(settings.LISTEN_URL)
    _preload()

    WorkerProcess._spawn_method = START_METHOD  # Granian has no option for it.
    web = MPServer(
        "kilearn",
        address=str(socket.getaddrinfo(host, port)[0][4][0]),
        port=port,
        interface=Interfaces.RSGI,
        py_runtime=PyRuntimes.threading,
        workers=settings.KILEARN_WEB_WORKERS,
        blocking_threads=READ_THREADS,
        blocking_threads_idle_timeout=600,
        websockets=False,
        workers_kill_timeout=SHUTDOWN_SECONDS,
        log_level=LogLevels.error,
    )
    web.on_startup(lambda: _in_background(lambda: _announce(host, port, banner)))
    # With an external broker, jobs are run by `kilearn worker`.
    with nullcontext() if settings.KILEARN_BROKER_URL else _job_runner(web):
        web.serve(target_loader=_load_application, wrap_loader=False)


@contextmanager
def _job_runner(web: MPServer) -> Iterator[None]:
    context: Any = multiprocessing.get_context(START_METHOD)
    jobs = context.Process(target=_run_jobs, name="kilearn-jobs")
    jobs.start()

    def stop_with_jobs() -> None:
        # A server without its job runner would look healthy but do no work, so stop it too.
        wait([jobs.sentinel])
        os.kill(os.getpid(), signal.SIGTERM)

    web.on_startup(lambda: _in_background(stop_with_jobs))
    try:
        yield
    finally:
        jobs.terminate()
        jobs.join(SHUTDOWN_SECONDS)
        jobs.kill()
    if jobs.exitcode:
        raise click.ClickException("The job runner stopped unexpectedly.")


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _preload() -> None:
    from approvals.handlers import load_handlers
    from kilearn_core.jobs.queue import load_job_types

    load_handlers()
    load_job_types()
    get_resolver().reverse_dict  # noqa: B018
    connections.close_all()
    gc.freeze()  # Else each child's first collection would copy every shared page.


def _announce(host: str, port: int, banner: str) -> None:
    while True:
        time.sleep(0.05)
        with suppress(OSError), socket.create_connection((host, port)):
            break
    click.echo(banner)


def _load_application() -> Any:
    from kilearn_site.dispatch import Dispatcher

    # Granian's own wrapper holds a thread until the request ends, and has no option to replace it.
    rsgi.impl.SyncRSGIApp = Dispatcher  # type: ignore[assignment, misc]
    sys.setswitchinterval(0.001)  # So that a quick read does not wait long behind a large body.
    gc.set_threshold(40_000)  # A batch makes up to that many objects, and no cycles among them.
    _allow_more_open_files()
    # Ctrl-C is for the supervisor. A worker that gets it and then SIGTERM sometimes hangs.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    supervisor = _supervisor_id()

    def end_with_supervisor() -> None:
        while os.getppid() == supervisor:
            time.sleep(0.2)
        os._exit(1)

    # After `kill -9` of the supervisor, an orphan would keep the port from the next start.
    _in_background(end_with_supervisor)
    return Dispatcher


def _allow_more_open_files() -> None:
    """Each connection is an open file. One client can use up the usual soft limit of 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, WANTED_OPEN_FILES)
    if 0 < soft < wanted:
        with suppress(ValueError, OSError):  # macOS may allow less than its hard limit says.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _run_jobs() -> None:
    supervisor = _supervisor_id()
    django.setup()
    from kilearn_site.worker import run_worker

    run_worker(while_true=lambda: os.getppid() == supervisor)


def _supervisor_id() -> int | None:
    supervisor = multiprocessing.parent_process()
    return supervisor.pid if supervisor else None


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()

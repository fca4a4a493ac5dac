"""Where there is no sandbox, this program runs a command and ends all that the command started.

    supervisor.py LIFELINE_FD PROGRAM [ARGUMENT...]

It cleans up when the command exits or the lifeline closes, and exits with the command's code.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

import psutil

PR_SET_CHILD_SUBREAPER = 36


def supervise(lifeline: int, command: list[str]) -> int:
    if sys.platform == "linux":
        # Agents detach their shells and browsers. This makes such orphans our children.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    group: SimpleQueue[int] = SimpleQueue()

    def end_when_cut_off() -> None:
        os.read(lifeline, 1)
        kill_family(group.get())

    try:
        # The thread comes first, so that the command never runs without it.
        threading.Thread(target=end_when_cut_off, daemon=True).start()
        agent = subprocess.Popen(command, process_group=0)
    except (OSError, RuntimeError) as error:
        sys.exit(f"supervisor: fork: {error}")  # As a shell words it, which the server knows.
    group.put(agent.pid)
    code = agent.wait()
    with suppress(ChildProcessError):
        while True:  # Each death may hand us further orphans.
            kill_family(agent.pid)
            os.wait()
    return code if code >= 0 else 128 - code


def kill_family(group: int) -> None:
    for descendant in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            descendant.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    sys.exit(supervise(int(sys.argv[1]), sys.argv[2:]))

"""Starts, measures and kills one service. Linux only: it reads /proc."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from benchmarks.load.client import HOST, Figures, Request, call
from benchmarks.load.targets import Target


class Server:
    """Runs a target in a session of its own, and signals only that session and its children."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, limit_s: float = 180) -> float:
        """Start the target and return the seconds to its first healthy reply."""
        target, log_path = self.target, self.target.home / "server.log"
        with socket.socket() as probe:  # raises if the port belongs to someone else
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((HOST, target.port))
        env = {
            "PATH": f"{target.venv / 'bin'}{os.pathsep}{os.defpath}",
            "HOME": str(target.home),
            "TMPDIR": str(target.home),
            "DO_NOT_TRACK": "1",
            **target.environment(),
        }
        started = time.perf_counter()
        with log_path.open("ab") as log:
            self._process = subprocess.Popen(
                target.command(),
                cwd=target.home,
                env=env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        while time.perf_counter() - started < limit_s and self._process.poll() is None:
            with contextlib.suppress(OSError, EOFError, RuntimeError):
                call(target.port, Request("GET", target.health_path))
                return time.perf_counter() - started
            time.sleep(0.02)
        raise RuntimeError(f"no healthy reply; the log ends:\n{log_path.read_text()[-2000:]}")

    def _tree(self) -> dict[int, list[str]]:
        """Map each live process of the server to its /proc stat fields, from `state` on."""
        if self._process is None:
            return {}
        stats = {}
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                stats[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()
        tree = {pid for pid, stat in stats.items() if int(stat[3]) == self._process.pid}
        while children := {pid for pid, stat in stats.items() if int(stat[1]) in tree} - tree:
            tree |= children
        # A zombie whose other threads are still ending holds the port yet.
        return {pid: stats[pid] for pid in tree if stats[pid][0] != "Z" or stats[pid][17] != "1"}

    def settle(self, limit_s: float = 30) -> None:
        """Wait until the server has used under a tenth of a core for a second."""
        deadline, before = time.perf_counter() + limit_s, float("-inf")
        while time.perf_counter() < deadline:
            ticks = sum(int(stat[11]) + int(stat[12]) for stat in self._tree().values())
            if ticks - before < 0.1 * os.sysconf("SC_CLK_TCK"):
                return
            before = ticks
            time.sleep(1)

    def memory(self) -> Figures:
        """RSS counts shared pages once per process; PSS divides them."""
        tree = self._tree()
        totals: Figures = {"processes": len(tree), "rss_mb": 0, "pss_mb": 0}
        for pid in tree:
            with contextlib.suppress(OSError):
                for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
                    if line.startswith(("Rss:", "Pss:")):
                        totals[f"{line[:3].lower()}_mb"] += int(line.split()[1]) / 1024
        return totals

    def signal(self, number: int) -> None:
        for pid in self._tree():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self) -> None:
        """SIGKILL every process of the server and wait until they are gone."""
        for _ in range(200):
            if not self._tree():
                break
            self.signal(signal.SIGKILL)
            time.sleep(0.05)
        if self._process is not None:
            self._process.wait(10)
        self._process = None

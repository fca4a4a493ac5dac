"""A closed-loop HTTP client on loopback."""

import asyncio
import contextlib
import json
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

HOST = "127.0.0.1"
REPLY_TIMEOUT_S = 90.0

Figures = dict[str, float]


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    records: int = 0  # how many records a 2xx reply acknowledges
    status: int | None = None  # the reply's, where no other means success

    def encode(self, port: int) -> bytes:
        headers = {"Host": f"{HOST}:{port}", "Content-Length": len(self.body), **self.headers}
        lines = [f"{self.method} {self.path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode() + self.body


def post_json(path: str, payload: object) -> Request:
    return Request("POST", path, json.dumps(payload).encode(), {"Content-Type": "application/json"})


class Connection:
    """A minimal keep-alive HTTP/1.1 client, so that the load takes little of the shared CPU."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def exchange(self, raw: bytes) -> tuple[int, bytes]:
        async with asyncio.timeout(REPLY_TIMEOUT_S):
            self._streams = self._streams or await asyncio.open_connection(HOST, self._port)
            reader, writer = self._streams
            writer.write(raw)
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).lower().split(b"\r\n")
            headers = dict(line.partition(b": ")[::2] for line in lines)
            if headers.get(b"transfer-encoding") == b"chunked":
                body = b""
                while size := int(await reader.readline(), 16):
                    body += (await reader.readexactly(size + 2))[:-2]
                await reader.readline()
            else:
                body = await reader.readexactly(int(headers.get(b"content-length", 0)))
        if headers.get(b"connection") == b"close":
            self.close()
        return int(first.split()[1]), body

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None


def call(port: int, request: Request) -> bytes:
    """Send one request and return its body; raise unless the reply is 2xx."""

    async def once() -> tuple[int, bytes]:
        with contextlib.closing(Connection(port)) as connection:
            return await connection.exchange(request.encode(port))

    status, body = asyncio.run(once())
    if status // 100 != 2:
        raise RuntimeError(f"{request.method} {request.path}: {status} {body[:300]!r}")
    return body


@dataclass
class Load:
    started: float
    seconds: float = 0.0
    acked: int = 0
    failed: int = 0
    latencies: list[float] = field(default_factory=list)  # of 2xx replies only

    def figures(self) -> Figures:
        ordered = sorted(self.latencies) or [float("nan")]
        return {
            "requests_per_s": len(self.latencies) / self.seconds,
            "p50_ms": statistics.median(ordered) * 1e3,
            "p99_ms": ordered[int(len(ordered) * 0.99)] * 1e3,
            "requests_ok": len(self.latencies),
            "requests_failed": self.failed,
        }


def drive(port: int, requests: Sequence[Request], clients: int, limit_s: float) -> Load:
    """Send the requests in a closed loop, until they run out or `limit_s` has passed."""
    queue = iter([(request.encode(port), request.records) for request in requests])
    load = Load(started=time.perf_counter())

    async def client() -> None:
        with contextlib.closing(Connection(port)) as connection:
            for raw, records in queue:
                sent = time.perf_counter()
                if sent - load.started > limit_s:
                    return
                try:
                    status, _ = await connection.exchange(raw)
                except (OSError, EOFError):
                    status = 0
                    connection.close()
                if status // 100 == 2:
                    load.latencies.append(time.perf_counter() - sent)
                    load.acked += records
                else:
                    load.failed += 1

    async def everyone() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    asyncio.run(everyone())
    load.seconds = time.perf_counter() - load.started
    return load

"""A JSON server on loopback whose replies a test scripts. It plays a model or an agent."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
"""A reply that never starts."""

TRICKLE = object()
"""A reply that never ends, though bytes keep coming."""


@dataclass
class Response:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


class LoopbackServer:
    """Subclasses turn a request's body into a `Response`, `HANG` or `TRICKLE`."""

    def __init__(self):
        self.requests = []
        self.headers = []
        self.paths = []
        self.closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.script = self
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def respond(self, body):
        raise NotImplementedError

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.closed.set()
        if self._thread.is_alive():
            socket.create_connection(self._server.server_address).close()  # Wakes the thread.
            self._thread.join()
        self._server.server_close()

    def _serve(self):
        """`serve_forever` would poll, and so either spin or be slow to stop."""
        while not self.closed.is_set():
            self._server.handle_request()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script = self.server.script
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script.requests.append(body)
        script.headers.append(self.headers)
        script.paths.append(self.path)
        response = script.respond(body)
        with suppress(ConnectionError):
            if response is HANG:
                script.closed.wait()
            elif response is TRICKLE:
                self._start(200)
                while not script.closed.wait(0.02):
                    self.wfile.write(b" ")
            else:
                self._start(response.status, response.headers)
                is_text = isinstance(response.body, str)
                self.wfile.write((response.body if is_text else json.dumps(response.body)).encode())

    def _start(self, status, headers=None):
        self.send_response(status)
        # X-Should-Retry spares tests the SDKs' back-off.
        usual = {"Content-Type": "application/json", "X-Should-Retry": "false"}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass

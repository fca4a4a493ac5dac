"""The commands of the Dockerfile and the Compose file, run without an engine."""

import json
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.programs import wait_for
from tests.support.server import Server

ROOT = Path(__file__).parents[2]


def instruction(start):
    [line] = [it for it in (ROOT / "Dockerfile").read_text().splitlines() if it.startswith(start)]
    return line.removeprefix(start)


def test_the_server_and_the_worker_start_together_and_run_a_job(tmp_path, postgres_url, redis_url):
    services = YAML(typ="safe").load(ROOT / "compose.yaml")["services"]
    local = {"postgres": postgres_url, "redis": redis_url}
    env = {
        name: local[url.partition(":")[0]]
        for name, url in services["worker"]["environment"].items()
    }
    server, worker = Server(tmp_path, **env), Server(tmp_path, **env)
    on_loopback = {"0.0.0.0": "127.0.0.1", "8000": str(server.port)}
    _, *serve = (on_loopback.get(word, word) for word in json.loads(instruction("CMD ")))
    _, *health = json.loads(instruction("HEALTHCHECK CMD ").replace("8000", str(server.port)))

    def is_healthy():
        return subprocess.run([sys.executable, *health], capture_output=True).returncode == 0

    assert (is_healthy(), instruction("USER ")) == (False, "10001")
    try:
        server.start(*serve)
        worker.start(*services["worker"]["command"][1:])
        assert is_healthy()
        client = server.client(server.create_key())
        failure = {
            "agent": "/a",
            "intent_class": "lint",
            "signature_key": "s",
            "outcome": "FAILURE",
        }
        for task in "12":
            error = "ls: cannot access '.golangci.yml': No such file or directory"
            client.post("/api/events", json={**failure, "task_id": task, "error_message": error})
        wait_for(lambda: client.get("/api/approvals").json()["items"], seconds=90)
    finally:
        for each in (server, worker):
            if hasattr(each, "process"):
                each.kill()

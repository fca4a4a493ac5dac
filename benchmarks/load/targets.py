"""The services under test: kilearn, Arize Phoenix and MLflow, each on its default SQLite."""

import contextlib
import functools
import itertools
import json
import sqlite3
import subprocess
import time
import urllib.parse
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from benchmarks.load.client import HOST, Request, call, post_json
from benchmarks.load.events import DAY, PROMPT_NAME, Event, iso, otlp

PROMPT_VERSIONS = 5
PROMPT_TEXT = "# Deploy\n\n" + "- Check the migration plan before you restart the service.\n" * 34


@dataclass
class Target(ABC):
    """What the workloads need to know about a service."""

    venv: Path
    home: Path  # scratch folder: working directory, HOME and database
    port: int

    distribution: ClassVar[str]
    database: ClassVar[str]  # SQLite file, relative to `home`
    count_sql: ClassVar[str]
    health_path: ClassVar[str]

    @abstractmethod
    def command(self) -> list[str]:
        """The command that serves on HOST:port."""

    @abstractmethod
    def environment(self) -> dict[str, str]:
        """Settings, which must switch off everything that calls out."""

    @abstractmethod
    def ingest(self, events: Sequence[Event]) -> Request:
        """The request that reports these events."""

    @abstractmethod
    def publish_prompt(self) -> Request:
        """Store PROMPT_VERSIONS versions, tag the last and return the request that fetches it."""

    @abstractmethod
    def errors_per_day(self) -> Request:
        """The request behind the UI's chart of errors per day, for the last 30 days."""

    @abstractmethod
    def records_charted(self, reply: Any) -> int:
        """How many records, errors or not, the reply to `errors_per_day` covers."""

    def stored(self) -> int:
        with contextlib.closing(sqlite3.connect(self.home / self.database, timeout=30)) as db:
            return int(db.execute(self.count_sql).fetchone()[0])


@dataclass
class Kilearn(Target):
    """Counts come from its API. The crash workloads show that they are on disk."""

    database_url: str = ""  # An empty PostgreSQL database, in place of SQLite.
    project: str = "bench"

    distribution = "kilearn"
    health_path = "/healthz"

    def command(self) -> list[str]:
        return [str(self.venv / "bin/kilearn"), "serve", "--host", HOST, "--port", str(self.port)]

    def environment(self) -> dict[str, str]:
        return {"KILEARN_HOME": str(self.home), "KILEARN_DATABASE_URL": self.database_url}

    @functools.cached_property
    def _headers(self) -> dict[str, str]:
        create = [self.command()[0], "key", "create", "--role", "maintainer"]
        create += ["--project", self.project]
        key = subprocess.check_output(create, env=self.environment(), cwd=self.home, text=True)
        return {"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"}

    def request(self, method: str, path: str, payload: object = None, records: int = 0) -> Request:
        body = b"" if payload is None else json.dumps(payload).encode()
        return Request(method, path, body, self._headers, records)

    @staticmethod
    def _event(event: Event) -> dict[str, Any]:
        given, outcome = event.attributes, "FAILURE" if event.error else "SUCCESS"
        step = {"action": "Click", "layer": "CDP", "locator_kind": "css", "outcome": outcome}
        step |= {"locator": f"#b{given['attempt']}", "latency_ms": given["duration_ms"]}
        return {
            "event_id": event.id,
            "task_id": given["run"],
            "agent": given["agent"],
            "intent": given["task"],
            "intent_class": given["action"],
            "signature_key": given["tool"],
            "ts_start": iso(event.at),
            "ts_end": iso(event.at),
            "outcome": outcome,
            "error_message": event.error or "",
            "action_trace": [step],
            "evidences": [{"kind": "log", "value": given["summary"]}],
            "tags": [given["environment"]],
            "skill": {"name": given["skill"], "version": PROMPT_VERSIONS},
        }

    def ingest(self, events: Sequence[Event]) -> Request:
        return self.request("POST", "/api/events", [self._event(e) for e in events], len(events))

    def publish_prompt(self) -> Request:
        head, path = f"---\nname: {PROMPT_NAME}\ndescription: Use to deploy.\n---\n", "/api/skills"
        for number in range(PROMPT_VERSIONS):
            skill = {"files": {"SKILL.md": f"{head}{PROMPT_TEXT}v{number}"}}
            if number:
                request = self.request(
                    "PUT", f"{path}/{PROMPT_NAME}", skill | {"base_version": number}
                )
            else:
                request = self.request("POST", path, skill)
            call(self.port, request)
        return self.request("GET", f"{path}/{PROMPT_NAME}")

    def advice(self) -> list[Request]:
        pairs = itertools.product(range(50), range(10))
        path = "/api/advice?signature_key=tool-{}&intent_class=action-{}"
        return [self.request("GET", path.format(*pair)) for pair in pairs]

    def errors_per_day(self) -> Request:
        return self.request("GET", "/api/stats?days=30")

    def records_charted(self, reply: Any) -> int:
        return int(reply["events"])

    def stored(self) -> int:
        return self.records_charted(json.loads(call(self.port, self.errors_per_day())))


class Phoenix(Target):
    distribution = "arize_phoenix"
    database = "phoenix.db"
    count_sql = "SELECT count(*) FROM spans"
    health_path = "/healthz"

    # `phoenix serve` binds gRPC to every interface whatever --host says. The workloads use
    # HTTP only, so this runs the same entry point with that listener's `disabled` flag set.
    LAUNCHER = (
        "from phoenix.server.grpc_server import GrpcServer as G\n"
        "init = G.__init__\n"
        "G.__init__ = lambda *a, **k: init(*a, **{**k, 'disabled': True})\n"
        "from phoenix.server.main import main\n"
        "main()"
    )

    def command(self) -> list[str]:
        return [str(self.venv / "bin/python"), "-c", self.LAUNCHER, "serve"]

    def environment(self) -> dict[str, str]:
        return {
            "PHOENIX_HOST": HOST,
            "PHOENIX_PORT": str(self.port),
            "PHOENIX_GRPC_PORT": str(self.port + 1),
            "PHOENIX_WORKING_DIR": str(self.home),
            "PHOENIX_TELEMETRY_ENABLED": "false",
            "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }

    def ingest(self, events: Sequence[Event]) -> Request:
        headers = {"Content-Type": "application/x-protobuf"}
        return Request("POST", "/v1/traces", otlp(events), headers, len(events))

    def publish_prompt(self) -> Request:
        for number in range(PROMPT_VERSIONS):
            message = {"role": "system", "content": f"{PROMPT_TEXT}v{number}"}
            version = {
                "model_provider": "OPENAI",
                "model_name": "unused",
                "template": {"type": "chat", "messages": [message]},
                "template_type": "CHAT",
                "template_format": "NONE",
                "invocation_parameters": {"type": "openai", "openai": {}},
            }
            payload = {"prompt": {"name": PROMPT_NAME}, "version": version}
            reply = json.loads(call(self.port, post_json("/v1/prompts", payload)))
        tags = f"/v1/prompt_versions/{urllib.parse.quote(reply['data']['id'])}/tags"
        call(self.port, post_json(tags, {"name": "production"}))
        return Request("GET", f"/v1/prompts/{PROMPT_NAME}/tags/production")

    def errors_per_day(self) -> Request:
        query = """query($range: TimeRange!) { projects { edges { node {
            series: traceCountByStatusTimeSeries(timeRange: $range, timeBinConfig: {scale: DAY}) {
                data { timestamp okCount errorCount totalCount } } } } } }"""
        window = {"start": iso(time.time() - 30 * DAY), "end": iso(time.time())}
        return post_json("/graphql", {"query": query, "variables": {"range": window}})

    def records_charted(self, reply: Any) -> int:
        edges = reply["data"]["projects"]["edges"]
        return sum(day["totalCount"] for edge in edges for day in edge["node"]["series"]["data"])


class Mlflow(Target):
    distribution = "mlflow"
    database = "mlflow.db"
    count_sql = "SELECT count(*) FROM spans"
    health_path = "/health"

    def command(self) -> list[str]:
        uri = f"sqlite:///{self.home / self.database}"
        address = ["--host", HOST, "--port", str(self.port)]
        return [str(self.venv / "bin/mlflow"), "server", "--backend-store-uri", uri, *address]

    def environment(self) -> dict[str, str]:
        return {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}

    def ingest(self, events: Sequence[Event]) -> Request:
        headers = {"Content-Type": "application/x-protobuf", "x-mlflow-experiment-id": "0"}
        return Request("POST", "/v1/traces", otlp(events), headers, len(events))

    def publish_prompt(self) -> Request:
        api, name = "/api/2.0/mlflow", {"name": PROMPT_NAME}
        is_prompt = {"key": "mlflow.prompt.is_prompt", "value": "true"}
        call(self.port, post_json(f"{api}/registered-models/create", {**name, "tags": [is_prompt]}))
        for number in range(PROMPT_VERSIONS):
            text = {"key": "mlflow.prompt.text", "value": f"{PROMPT_TEXT}v{number}"}
            version = {**name, "source": "dummy-source", "tags": [is_prompt, text]}
            call(self.port, post_json(f"{api}/model-versions/create", version))
        alias, path = {**name, "alias": "production"}, f"{api}/registered-models/alias"
        call(self.port, post_json(path, {**alias, "version": str(PROMPT_VERSIONS)}))
        return Request("GET", f"{path}?{urllib.parse.urlencode(alias)}")

    def errors_per_day(self) -> Request:
        now_ms = int(time.time() * 1e3)
        query = {
            "experiment_ids": ["0"],
            "view_type": "TRACES",
            "metric_name": "trace_count",
            "aggregations": [{"aggregation_type": "COUNT"}],
            "dimensions": ["trace_status"],
            "time_interval_seconds": DAY,
            "start_time_ms": now_ms - 30 * DAY * 1000,
            "end_time_ms": now_ms,
        }
        return post_json("/ajax-api/3.0/mlflow/traces/metrics", query)

    def records_charted(self, reply: Any) -> int:
        return int(sum(point["values"]["COUNT"] for point in reply["data_points"]))

"""Bodies that are small to send and large to hold, against a server with a cap on its memory."""

import gzip
import json

import psutil
import pytest

from benchmarks.load.events import proto_field
from kilearn.text import MAX_JSON_VALUES, is_parsable_size
from kilearn_site.api import api
from tests.support.events import failure, report
from tests.support.server import running_server

ROOM = 400 * 2**20
PROTOBUF = {"Content-Type": "application/x-protobuf"}
# Parsed, each takes more than the room.
FLOOD = b"[" + b"[]," * 10**7 + b"1]"
NESTED_FLOOD = b"[" + (b"[" * 30 + b"]" * 30 + b",") * 200_000 + b"1]"


@pytest.fixture(scope="module")
def lone_worker(tmp_path_factory, migrated_home):
    path = tmp_path_factory.mktemp("capped")
    with running_server(path, migrated_home, KILEARN_WEB_WORKERS="1") as server:
        yield server


@pytest.fixture
def capped(lone_worker):
    client = lone_worker.client(lone_worker.create_key(role="maintainer"))
    for path in ("/v1/traces", "/api/events"):
        client.post(path, json={})
    for process in psutil.Process(lone_worker.process.pid).children():
        _, hard_limit = process.rlimit(psutil.RLIMIT_DATA)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + ROOM, hard_limit))
    yield client
    assert "MemoryError" not in lone_worker.log


def tool_span(number, **attributes):
    attributes["gen_ai.operation.name"] = "execute_tool"
    parts = [proto_field(1, b"t" * 16), proto_field(2, b"%08d" % number)]
    parts += [
        proto_field(9, proto_field(1, key) + proto_field(2, proto_field(1, it)))
        for key, it in attributes.items()
    ]
    return proto_field(2, b"".join(parts))


def test_a_flood_of_values_is_refused_by_every_call_with_a_body(capped):
    calls = [
        (method, path.format(name="a", id="a", approval_id=1, proposal_id=1))
        for path, operations in api.get_openapi_schema()["paths"].items()
        for method, operation in operations.items()
        if "requestBody" in operation
    ]
    headers = {"Content-Type": "application/json"}
    statuses = {
        call: capped.request(*call, content=NESTED_FLOOD, headers=headers).status_code
        for call in [*calls, ("post", "/v1/traces")]
    }

    assert len(statuses) > 10
    assert statuses == dict.fromkeys(statuses, 413)


def test_traces_cost_no_more_than_their_limits_allow(capped):
    def send(export):
        headers = PROTOBUF | {"Content-Encoding": "gzip"}
        return capped.post("/v1/traces", content=gzip.compress(export, 1), headers=headers)

    service = proto_field(
        1,
        proto_field(
            1, proto_field(1, "service.name") + proto_field(2, proto_field(1, "x" * 10**7))
        ),
    )
    exports = [
        proto_field(1, proto_field(2, b"\x12\0" * 15 * 10**6)),
        proto_field(1, proto_field(2, b"\x12\0" * 25_001)),
        proto_field(
            1, proto_field(2, tool_span(0, **{"output.value": f'{{"a": {FLOOD.decode()}}}'}))
        ),
        proto_field(1, service + proto_field(2, b"".join(tool_span(n) for n in range(1, 1201)))),
    ]

    assert [send(export).status_code for export in exports] == [413, 413, 200, 200]
    assert capped.get("/api/stats").json()["events"] == 1201


def test_a_huge_text_or_line_is_cut_or_passed_over(capped):
    events = [
        failure("FAIL\n" * 5 * 10**6, event_id="a"),
        report(intent="token=a " * 3 * 10**6, event_id="b"),
        report(action_trace=[{}] * 400_000, event_id="c"),
    ]
    lines = {"offset": 0, "format": "claude", "lines": [FLOOD.decode()]}

    statuses = {capped.post("/api/events", json=event).status_code for event in events}
    appended = capped.post("/api/transcripts/a/lines", json=lines).json()

    cut = [capped.get(f"/api/events/{name}").json()["truncated"] for name in "abc"]
    assert (statuses, appended) == ({200}, {"next_offset": 1})
    assert cut == [["error_message"], ["intent"], ["action_trace"]]


@pytest.mark.slow
def test_commas_and_brackets_in_a_string_are_not_values():
    assert is_parsable_size(json.dumps({"text": '\\",[{' * MAX_JSON_VALUES}))
    assert not is_parsable_size(json.dumps(["\\"] * (MAX_JSON_VALUES + 1)))

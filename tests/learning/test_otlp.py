import gzip
import json
from urllib.parse import quote

import pytest
from django.test import Client
from google.rpc.status_pb2 import Status

from learning.models import Event
from tests.support.spans import TRACE_ID, attributes, export, span


def test_an_instrumented_agent_reports_through_the_official_exporter(server):
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from pydantic_ai import Agent
    from pydantic_ai.models.instrumented import InstrumentationSettings
    from pydantic_ai.models.test import TestModel

    key = server.create_key()
    exporter = OTLPSpanExporter(
        f"{server.url}/v1/traces",
        headers={"Authorization": f"Bearer {key}"},
        compression=Compression.Gzip,
    )
    provider, finished = TracerProvider(), InMemorySpanExporter()
    for each in (exporter, finished):
        provider.add_span_processor(SimpleSpanProcessor(each))
    agent = Agent(TestModel(), name="stock-checker")
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    errors = [None, ConnectionRefusedError(111, "Connection refused")]

    @agent.tool_plain
    def count_stock() -> int:
        if error := errors.pop(0):
            raise error
        return 3

    agent.run_sync("How many are left?")
    with pytest.raises(ConnectionRefusedError):
        agent.run_sync("And now?")
    assert exporter.export(finished.get_finished_spans()) == SpanExportResult.SUCCESS

    api = server.client(key)
    stats = api.get("/api/stats").json()
    assert (stats["events"], stats["failures"], stats["buckets"]["network"]) == (4, 2, 2)
    risks = api.get("/api/risks?signature_key=tool:count_stock&intent_class=count_stock").json()
    assert (risks["evidence"]["successes"], risks["evidence"]["failures"]) == (1, 1)
    found = api.get(f"/api/patterns?error={quote('[Errno 111] Connection refused')}").json()
    assert found["items"][0]["agents"] == ["stock-checker"]


def test_openinference_spans_in_json_keep_their_hex_ids_and_count_once(api):
    raised = attributes({"exception.type": "RateLimitError", "exception.message": "HTTP 429"})
    tool = span(
        1,
        {"openinference.span.kind": "TOOL", "tool.name": "search", "session.id": "chat-7"},
        parentSpanId=f"{2:016x}",
        status={"code": 2},
        events=[{"name": "exception", "attributes": raised}],
    )
    planner = {"openinference.span.kind": "AGENT", "agent.name": "planner"}
    body = export(
        tool,
        span(2, {**planner, "kilearn.skill.name": "plan", "kilearn.skill.version": "3"}),
        span(3, {"openinference.span.kind": "LLM"}, inventedLater=True),
    )

    for _ in range(2):
        reply = api.post("/v1/traces", body)
        assert (reply.status_code, reply.json()) == (200, {})

    failed = api.get(f"/api/events/{TRACE_ID.lower()}-{1:016x}").json()
    assert (failed["agent"], failed["task_id"], failed["bucket"]) == (
        "planner",
        "chat-7",
        "network",
    )
    assert failed["action_trace"][0]["latency_ms"] == 250
    assert Event.objects.count() == 2
    assert Event.objects.get(skill_name="plan").skill_version == 3


def test_a_bad_span_is_counted_and_the_rest_are_stored(api):
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "ls"}
    body = export(
        span(1, {**tool, "kilearn.signature_key": "ls:/srv"}),
        span(2, tool, spanId="not hex"),
        span(3, {**tool, "kilearn.outcome": "fine"}),
    )

    reply = api.post(
        "/v1/traces", gzip.compress(json.dumps(body).encode()), headers={"Content-Encoding": "gzip"}
    )

    assert reply.json()["partialSuccess"]["rejectedSpans"] == "2"
    event = Event.objects.get()
    assert (event.agent, event.signature_key, event.outcome) == ("shop-bot", "ls:/srv", "SUCCESS")


@pytest.mark.parametrize(
    ("body", "encoding", "status"),
    [
        (b"{", "", 400),
        (b"[]", "", 400),
        (b'{"resourceSpans": [{"scopeSpans": 1}]}', "", 400),
        (b"{}", "gzip", 400),
        (gzip.compress(b"{}", mtime=0)[:-3], "gzip", 400),
        (gzip.compress(b" " * 5000, mtime=0), "gzip", 413),
        (b"{}", "br", 415),
    ],
)
def test_an_unreadable_export_is_refused_with_a_status(api, settings, body, encoding, status):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 4096

    reply = api.post("/v1/traces", body, headers={"Content-Encoding": encoding})

    assert reply.status_code == status
    assert reply.json()["message"]


def test_protobuf_is_answered_in_protobuf_and_only_with_a_key(api):
    protobuf = "application/x-protobuf"

    empty, garbage = (api.post("/v1/traces", body, protobuf) for body in (b"\n\0", b"\xff\xff"))

    assert (empty.status_code, empty.content, empty["Content-Type"]) == (200, b"", protobuf)
    assert garbage.status_code == 400
    assert "not an OTLP trace export" in Status.FromString(garbage.content).message
    refused = Client().post("/v1/traces", b"\n\0", protobuf)
    assert (refused.status_code, refused["Content-Type"]) == (401, protobuf)
    assert "The key is missing" in Status.FromString(refused.content).message


def tool_span(number, named=(), name="stock", **fields):
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    return span(number, tool | dict(named), **fields)


def raised(kind, message=""):
    named = {"exception.type": kind, "exception.message": message}
    return [{"name": "exception", "attributes": attributes(named)}]


def stored():
    return sorted(Event.objects.values_list("signature_key", "outcome", "error_message"))


def tool_message(content, status):
    return {"type": "tool", "content": content, "status": status}


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ({"error": "no such order"}, '{"error": "no such order"}'),
        ({"error": None, "left": 3}, None),
        ({"type": "tool", "data": tool_message("Shelf is empty", "error")}, "Shelf is empty"),
        ({"type": "tool", "data": tool_message("Error: no shelf", "success")}, "Error: no shelf"),
        ({"output": {"kwargs": tool_message("Shelf is empty", "error")}}, "Shelf is empty"),
        ({"type": "tool", "data": tool_message("3 left", "success")}, None),
    ],
)
def test_an_error_that_a_tool_returns_is_a_failure(api, result, error):
    returned = {"gen_ai.tool.call.result": json.dumps(result)}
    api.post("/v1/traces", export(tool_span(1, returned, status={"code": 1})))

    assert stored() == [("tool:stock", "FAILURE" if error else "SUCCESS", error or "")]


@pytest.mark.slow
def test_a_tool_that_waits_for_approval_has_not_succeeded_nor_has_its_agent(api):
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests
    from pydantic_ai.models.instrumented import InstrumentationSettings
    from pydantic_ai.models.test import TestModel

    provider, finished = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(finished))
    agent = Agent(TestModel(), name="clerk", output_type=[str, DeferredToolRequests])
    agent.instrument = InstrumentationSettings(tracer_provider=provider)

    @agent.tool_plain
    def refund() -> str:
        raise ApprovalRequired

    agent.run_sync("Refund order 7")
    for each in finished.get_finished_spans():
        api.post("/v1/traces", encode_spans([each]).SerializeToString(), "application/x-protobuf")

    assert stored() == [("agent:clerk", "UNKNOWN", "")]


def test_langgraphs_model_turns_and_interrupts_are_no_outcomes(api):
    agent, inside = {"openinference.span.kind": "AGENT"}, {"parentSpanId": f"{9:016x}"}
    turn = agent | {"metadata": json.dumps({"langgraph_node": "agent"})}
    workflow = {"gen_ai.operation.name": "invoke_agent", "traceloop.span.kind": "workflow"}
    api.post(
        "/v1/traces", export(span(1, turn, name="agent", **inside), span(2, workflow, **inside))
    )
    assert stored() == []

    asking = tool_span(3, events=raised("langgraph.errors.GraphInterrupt"), **inside)
    api.post("/v1/traces", export(asking, span(9, agent, status={"code": 1})))
    assert stored() == [("agent:shop-bot", "UNKNOWN", "")]


MCP = {"mcp.method.name": "tools/call", "error.type": "tool_error"}
SERVER = tool_span(1, MCP, kind=2, parentSpanId=f"{2:016x}")
SENDING = span(2, MCP, kind=3, parentSpanId=f"{3:016x}")
CLIENT = tool_span(3, MCP, kind=3, parentSpanId=f"{4:016x}")
FRAMEWORK = tool_span(4, events=raised("ToolError", "No such shelf"))


@pytest.mark.parametrize(
    "exports",
    [
        [[SERVER, SENDING, CLIENT, FRAMEWORK]],
        [[SERVER], [SENDING], [CLIENT], [FRAMEWORK], [FRAMEWORK]],
        [[SENDING, CLIENT, FRAMEWORK], [SERVER]],
    ],
)
def test_an_mcp_call_counts_once_in_whichever_order_its_spans_come(api, exports):
    for spans in exports:
        api.post("/v1/traces", export(*spans))

    assert stored() == [("tool:stock", "FAILURE", "No such shelf")]


def test_an_mcp_server_alone_reports_each_of_its_calls(api):
    for number in (1, 2):
        api.post("/v1/traces", export(tool_span(number, MCP, kind=2, parentSpanId=f"{9:016x}")))

    assert Event.objects.count() == 2


@pytest.mark.parametrize(("code", "outcome"), [(0, "UNKNOWN"), (1, "SUCCESS"), (2, "FAILURE")])
def test_only_a_status_gives_a_skill_use_its_outcome(api, code, outcome):
    use = {"gen_ai.operation.name": "invoke_agent", "kilearn.skill.name": "plan"}
    api.post("/v1/traces", export(span(1, use, status={"code": code})))

    assert Event.objects.get(skill_name="plan").outcome == outcome


def test_half_an_emoji_loses_no_span(api):
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    api.post("/v1/traces", export(tool_span(1, status={"code": 2, "message": "Sold out \ud83d"})))
    request = ExportTraceServiceRequest()
    sent = (
        request.resource_spans.add()
        .scope_spans.add()
        .spans.add(
            trace_id=b"t" * 16, span_id=b"s" * 8, status={"code": 2, "message": "Sold out XX"}
        )
    )
    sent.attributes.add(key="openinference.span.kind", value={"string_value": "TOOL"})
    body = request.SerializeToString().replace(b"XX", "😀".encode()[:2])
    api.post("/v1/traces", body, "application/x-protobuf")

    assert [error for _, _, error in stored()] == ["Sold out \ufffd"] * 2


def test_spans_are_found_by_their_call_id_and_a_reused_id_loses_none(api):
    named = {"gen_ai.tool.call.id": "call_Zx81KqPw7TbN4vLm"}
    runs = [tool_span(number, named | {"session.id": f"run {number}"}) for number in (1, 2)]

    api.post("/v1/traces", export(*runs))

    assert len(api.get("/api/events?call_id=call_Zx81KqPw7TbN4vLm").json()["items"]) == 2

"""OpenTelemetry spans, as an exporter sends them in JSON."""

TRACE_ID = "5B8EFFF798038103D269B633813FC60C"


def attributes(named):
    return [{"key": key, "value": {"stringValue": value}} for key, value in named.items()]


def span(number, named, **fields):
    times = {"startTimeUnixNano": "1700000000000000000", "endTimeUnixNano": 1700000000250000000}
    ids = {"traceId": TRACE_ID, "spanId": f"{number:016x}"}
    return {**ids, **times, "name": "work", "attributes": attributes(named), **fields}


def export(*spans):
    resource = {"attributes": attributes({"service.name": "shop-bot"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}

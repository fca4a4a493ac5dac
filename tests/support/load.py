"""Agents that report from several threads while a test does something to the server."""

import itertools
import threading
from contextlib import contextmanager
from uuid import uuid4

import httpx2

from tests.support.events import SIGNATURE, ago, failure, report


@contextmanager
def reporting(client, acknowledged, *, agents=4, pause=0):
    """Agents report singles and batches, and note each id that was acknowledged."""
    stop, statuses = threading.Event(), set()

    def agent(name):
        for turn in itertools.takewhile(lambda _: not stop.wait(pause), range(10_000)):
            events = [
                (failure if n % 3 else report)(
                    event_id=f"{name}-{turn}-{n}", locator=f"#b{n % 4}", ts_end=ago(days=n % 5)
                )
                for n in range(1 if turn % 2 else 20)
            ]
            try:
                status = client.post("/api/events", json=events).status_code
            except httpx2.TransportError:
                return
            statuses.add(status)
            if status == 200:
                acknowledged.update(event["event_id"] for event in events)

    threads = [threading.Thread(target=agent, args=[uuid4()]) for _ in range(agents)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert statuses == {200}


def statistics(client):
    ranked = client.get("/api/locators", params=SIGNATURE).json()["candidates"]
    counts = {each["locator"]: (each["successes"], each["failures"]) for each in ranked}
    return client.get("/api/stats").json(), client.get("/api/patterns").json(), counts

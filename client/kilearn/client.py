"""Advice and reports for an agent. Neither ever raises or holds the agent up."""

import asyncio
import threading
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from kilearn.api import Api, Document
from kilearn.errors import KilearnError, TimedOut
from kilearn.redaction import find_secret_identifier, redact_json, secret_refusal
from kilearn.reporting.encoding import to_json
from kilearn.reporting.events import AgentEvent, now
from kilearn.reporting.sender import Sender
from kilearn.reporting.steps import Locator, LocatorTrial, Step
from kilearn.storage import state_folder
from kilearn.transport import DEFAULT_TIMEOUT_SECONDS

ADVICE_SECONDS = 0.8

Reply = TypeVar("Reply")


class LearningClient(Api):
    """Talks to `url` with `key`, which default to KILEARN_URL and KILEARN_KEY.

    Safe to share between threads and across a fork.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        advice_timeout: float = ADVICE_SECONDS,
    ) -> None:
        super().__init__(url, key, timeout=timeout)
        url, key = self.transport.url, self.transport.key
        self._advice = Api(url, key, timeout=advice_timeout)
        self._sender = _shared_sender(url, key, state_folder())
        self._sender.resume()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()

    def get_risks(
        self, signature_key: str, intent_class: str, *, repository: str | None = None
    ) -> Document:
        """What to avoid, and which guards, fixes and lessons help. See `available` in the reply."""
        return self._ask(
            "/api/risks", _no_risks(), signature_key, intent_class, repository=repository
        )

    def get_best_locators(self, signature_key: str, intent_class: str, top_k: int = 5) -> Document:
        """The known locators as `candidates`, best first, with open breakers last."""
        nothing: Document = {"candidates": []}
        return self._ask("/api/locators", nothing, signature_key, intent_class, top_k=top_k)

    def get_advice(
        self,
        signature_key: str,
        intent_class: str,
        top_k: int = 5,
        *,
        repository: str | None = None,
    ) -> Document:
        """Risks and locators in one call."""
        nothing: Document = _no_risks() | {"candidates": []}
        return self._ask(
            "/api/advice", nothing, signature_key, intent_class, top_k=top_k, repository=repository
        )

    def get_lessons(self, event: AgentEvent | Mapping[str, Any]) -> list[Document]:
        """The approved lessons for an event that failed. Its `task_id` gets each once."""
        fields = event.to_dict() if isinstance(event, AgentEvent) else event
        if str(fields.get("outcome")).upper() != "FAILURE":
            return []
        try:
            return list(self._in_time(lambda: self._advice.match_lessons(fields)["lessons"]))
        except Exception as error:  # An object's own `__str__` may raise anything.
            self._sender.warn_once(str(error))
            return []

    async def aget_lessons(self, event: AgentEvent | Mapping[str, Any]) -> list[Document]:
        return await asyncio.to_thread(self.get_lessons, event)

    async def aget_risks(
        self, signature_key: str, intent_class: str, *, repository: str | None = None
    ) -> Document:
        return await asyncio.to_thread(
            self.get_risks, signature_key, intent_class, repository=repository
        )

    async def aget_best_locators(
        self, signature_key: str, intent_class: str, top_k: int = 5
    ) -> Document:
        return await asyncio.to_thread(self.get_best_locators, signature_key, intent_class, top_k)

    async def aget_advice(
        self,
        signature_key: str,
        intent_class: str,
        top_k: int = 5,
        *,
        repository: str | None = None,
    ) -> Document:
        return await asyncio.to_thread(
            self.get_advice, signature_key, intent_class, top_k, repository=repository
        )

    def report_outcome(self, event: AgentEvent | Mapping[str, Any]) -> str:
        """Queue a copy of the event for the background sender, and return its `event_id`."""
        fields = event.to_dict() if isinstance(event, AgentEvent) else dict(event)
        # With its id and time fixed now, an event can be sent late or twice.
        if not fields.get("event_id"):
            fields["event_id"] = str(uuid.uuid4())
        if not fields.get("ts_start") and not fields.get("ts_end"):
            fields["ts_start"] = now()
        try:
            self._sender.submit(to_json(fields))
        except Exception as error:  # An object's own `__str__` may raise anything.
            self._sender.warn_once(f"An event cannot be written as JSON: {error}")
        return str(fields["event_id"])

    def flush(self) -> bool:
        """Return once every event is delivered or spooled: True if all were delivered."""
        return self._sender.flush()

    async def aflush(self) -> bool:
        return await asyncio.to_thread(self.flush)

    def step(self, agent: str, intent_class: str, signature_key: str, **fields: Any) -> Step:
        """Time a block and report it. An exception makes it a FAILURE, and is raised again."""
        return Step(self, AgentEvent(agent, intent_class, signature_key, **fields))

    def try_locators(
        self,
        agent: str,
        intent_class: str,
        signature_key: str,
        locators: Iterable[str | Locator],
        **fields: Any,
    ) -> LocatorTrial:
        """Try locators in the advised order until one works, and report each attempt.

        with client.try_locators("/web", "click_send", key, ["#send", "text=Send"]) as attempts:
            for attempt in attempts:
                with attempt:
                    page.click(attempt.locator)
        """
        return LocatorTrial(
            self, AgentEvent(agent, intent_class, signature_key, **fields), locators
        )

    def _ask(
        self,
        path: str,
        nothing: Document,
        signature_key: str,
        intent_class: str,
        **query: int | str | None,
    ) -> Document:
        subject: Document = {"signature_key": signature_key, "intent_class": intent_class}
        try:
            if place := find_secret_identifier(subject):  # A query ends up in proxies' logs.
                raise KilearnError(secret_refusal(place))
            fetch = partial(self._advice.transport.call, "GET", path, **subject, **query)
            return nothing | self._in_time(fetch) | {"available": True}
        except (KilearnError, RuntimeError) as error:
            self._sender.warn_once(str(error))
            return redact_json(subject) | nothing | {"available": False, "reason": str(error)}

    def _in_time(self, request: Callable[[], Reply]) -> Reply:
        """In a thread: a socket's timeout bounds neither a name look-up nor a trickling reply."""
        answer: Future[Reply] = Future()

        def fetch() -> None:
            try:
                answer.set_result(request())
                self._sender.server_timed_out = False
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=fetch, name="kilearn-advice", daemon=True).start()
        try:
            return answer.result(self._sender.wait_limit(self._advice.transport.timeout))
        except (TimeoutError, TimedOut):
            self._sender.server_timed_out = True
            raise TimedOut(f"kilearn at {self.transport.url} did not answer in time.") from None


@cache
def _shared_sender(url: str, key: str, _state: Path) -> Sender:
    return Sender(url, key)


def _no_risks() -> Document:
    return {
        "overall_risk": {"level": "NO_DATA", "score": 0.0},
        "avoid": {"locators": [], "actions": []},
        "recommended_guards": [],
        "recommended_fixes": [],
        "lessons": [],
    }

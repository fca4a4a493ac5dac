import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


@dataclass(slots=True)
class _Ticket(Generic[Item, Result]):
    item: Item
    is_taken: bool = False
    result: Result | None = None


class Pooled(Generic[Item, Result]):
    """Calls that arrive while `work` is busy are served by its next run, all together.

    `work` takes items and returns a result for each. No call waits for a batch to fill.
    """

    def __init__(self, work: Callable[[list[Item]], list[Result]]) -> None:
        self.work = work
        self.busy = threading.Lock()
        self.waiting: deque[_Ticket[Item, Result]] = deque()

    def __call__(self, item: Item) -> Result:
        ticket: _Ticket[Item, Result] = _Ticket(item)
        self.waiting.append(ticket)
        with self.busy:
            if not ticket.is_taken:
                tickets = [self.waiting.popleft() for _ in range(len(self.waiting))]
                if len(tickets) == 1:
                    return self.work([item])[0]
                self._serve(tickets)
        # If the shared run failed, each tries alone, so that an error reaches only its own caller.
        return self.work([item])[0] if ticket.result is None else ticket.result

    def _serve(self, tickets: list[_Ticket[Item, Result]]) -> None:
        for ticket in tickets:
            ticket.is_taken = True
        with suppress(Exception):
            for ticket, result in zip(tickets, self.work([t.item for t in tickets]), strict=True):
                ticket.result = result

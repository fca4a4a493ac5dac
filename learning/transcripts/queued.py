"""Keeps one copy of each message that waited in Claude Code's queue while the agent worked.

The log has the message when it is queued. A user record or an attachment may repeat it later, or
nothing may. So a queued message is held back until the log shows which.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace

from learning.transcripts.messages import MessageKind, ParsedMessage, QueueStep, text_of

MAX_QUEUED = 50


@dataclass
class Queued:
    message: ParsedMessage
    is_stored: bool = False
    has_left: bool = False  # It left the queue during a turn, so no user record will repeat it.
    attachment_id: str | None = None

    @property
    def text(self) -> str:
        return _text(self.message)

    def release(self) -> list[ParsedMessage]:
        was_stored, self.is_stored = self.is_stored, True
        return [] if was_stored else [self.message]


def without_queue_copies(
    messages: Iterable[ParsedMessage], queue: list[Queued], stored_ids: Container[str]
) -> Iterator[ParsedMessage]:
    """Updates `queue`, which the caller keeps until the log's next lines."""
    for message in messages:
        if message.queue_step or (queue and message.kind in _QUEUED_KINDS):
            yield from _follow(message, queue, stored_ids)
        else:
            yield message


def release_all(queue: list[Queued]) -> list[ParsedMessage]:
    """At the end of a log, which may never say more about them."""
    return [message for queued in queue for message in queued.release()]


_QUEUED_KINDS = (MessageKind.PROMPT, MessageKind.CONTEXT)


def _follow(
    message: ParsedMessage, queue: list[Queued], stored_ids: Container[str]
) -> list[ParsedMessage]:
    text = _text(message)
    # Older versions do not say which message leaves the queue. It is the oldest.
    waiting = [each for each in queue if not each.has_left and text in ("", each.text)]
    match message.queue_step:
        case QueueStep.ENQUEUE:
            if all(each.message.record_id != message.record_id for each in queue):
                plain = replace(message, queue_step=None)
                queue.append(Queued(plain, is_stored=message.record_id in stored_ids))
            return queue.pop(0).release() if len(queue) > MAX_QUEUED else []
        case QueueStep.REMOVE if waiting:
            waiting[0].has_left = True
            return waiting[0].release()
        case QueueStep.DEQUEUE if waiting and not waiting[0].is_stored:
            queue.remove(waiting[0])
        case QueueStep.WITHDRAW:
            queue[:] = [each for each in queue if each not in waiting]
        case QueueStep.ATTACH:
            same = [each for each in reversed(queue) if each.text == text]
            read_before = (each for each in same if each.attachment_id == message.record_id)
            unattached = (each for each in same if each.attachment_id is None)
            if (queued := next(read_before, None) or next(unattached, None)) is None:
                return [message]
            queued.attachment_id = message.record_id
            return [message] if queued.release() else []
        case None:
            if not (text and waiting) or waiting[0].attachment_id is not None:
                return [message]
            queue.remove(waiting[0])
            return [message] if waiting[0].release() else []
    return []


def _text(message: ParsedMessage) -> str:
    return text_of(message.body).replace("[image]", "").strip()

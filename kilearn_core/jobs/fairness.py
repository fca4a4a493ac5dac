"""Which waiting jobs start next, so that no kind of job, project or key holds up the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count

from kilearn_core.models import Job

# For one kind of job, on one worker. Each limit leaves a place free for someone else.
MAX_RUNNING_PER_TYPE = 4
MAX_RUNNING_PER_PROJECT = 3
MAX_RUNNING_PER_ACTOR = 2

Queue = tuple[object, ...]


def _queues_of(job: Job) -> dict[Queue, int]:
    """The queues that a job stands in, widest first, each with its limit."""
    queues: dict[Queue, int] = {(job.name,): MAX_RUNNING_PER_TYPE}
    if job.queued_by:
        queues[job.name, job.project_id] = MAX_RUNNING_PER_PROJECT
        queues[job.name, job.project_id, job.queued_by] = MAX_RUNNING_PER_ACTOR
    return queues


class Turns:
    """Projects take turns, and so do the keys and people within each."""

    def __init__(self) -> None:
        self.clock = count(1)
        self.last_turn: Counter[Queue] = Counter()

    def choose(self, waiting: Iterable[Job], busy: Iterable[Job]) -> Iterator[Job]:
        """`waiting` is oldest first, which breaks ties."""
        running = Counter(queue for job in busy for queue in _queues_of(job))

        def has_room(job: Job) -> bool:
            return all(running[queue] < limit for queue, limit in _queues_of(job).items())

        def priority(job: Job) -> list[tuple[int, int]]:
            return [(running[queue], self.last_turn[queue]) for queue in _queues_of(job)]

        while waiting := list(filter(has_room, waiting)):
            job = min(waiting, key=priority)
            waiting.remove(job)
            for queue in _queues_of(job):
                running[queue] += 1
                self.last_turn[queue] = next(self.clock)
            yield job

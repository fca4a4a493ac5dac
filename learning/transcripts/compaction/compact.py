"""Put the head, the note and the tail together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from learning.transcripts.compaction.note import extract_findings, least_note_tokens, write_note
from learning.transcripts.compaction.plan import estimate_tokens, plan_compaction
from learning.transcripts.messages import Entry, Json
from learning.transcripts.signs import request_of

# Of a longer span, the note is written from its first and its latest messages.
NOTED_FIRST = 200
NOTED_LATEST = 1000
MIN_TOKENS_WORTH_A_SUMMARY = 20

Summariser = Callable[[Sequence[Entry], int], str]


@dataclass(frozen=True)
class Compacted:
    messages: list[Json]
    start: int
    stop: int

    @property
    def tokens(self) -> int:
        return sum(map(estimate_tokens, self.messages))


def compact(
    entries: Sequence[Entry],
    *,
    transcript: str,
    max_tokens: int,
    summarise: Summariser | None,
    keep_latest: bool = True,
) -> Compacted:
    """`summarise(span, tokens)` may give "", and then the note is extracted."""
    least = least_note_tokens(transcript, len(entries))
    plan = plan_compaction(
        entries, max_tokens=max_tokens, least_note_tokens=least, keep_latest=keep_latest
    )
    opening = [entries[position] for position in range(plan.start)]
    head = [entry.body for entry in opening]
    tail = [entries[position].body for position in range(plan.stop, len(entries))]
    dropped = range(plan.start, plan.stop)
    if not dropped:
        return Compacted(head + tail, plan.start, plan.stop)

    noted = [*dropped[:NOTED_FIRST], *dropped[NOTED_FIRST:][-NOTED_LATEST:]]
    span = [entries[position] for position in noted]
    findings = extract_findings(span)
    findings.goals = findings.goals or list(map(request_of, opening))
    room = plan.note_tokens - least
    summary = summarise(span, room) if summarise and room >= MIN_TOKENS_WORTH_A_SUMMARY else ""
    note = write_note(
        [summary, findings.files_part] if summary else findings.parts,
        transcript=transcript,
        start=plan.start,
        stop=plan.stop,
        max_tokens=plan.note_tokens,
    )
    return Compacted([*head, note, *tail], plan.start, plan.stop)

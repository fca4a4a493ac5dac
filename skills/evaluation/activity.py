"""What an agent did in a run, as text: for graders, for the judge and for the page."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from skills.content.folders import SKILL_FILE, text_files
from skills.content.graders import SKILL_TOOL
from skills.evaluation.results import FileDiff, RunCall
from skills.evaluation.runners import AgentCall, Answer
from skills.evaluation.sandbox import ChangeKind, FileChange

MAX_DIFFED_FILES = 200
# Comparing takes time and memory by the square of the lines.
MAX_COMPARED_LINES = 10_000
CONTEXT_LINES = 3


def compact_json(value: object) -> str:
    """As JavaScript writes it, which is what patterns are written against."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def trace_of(answer: Answer) -> str:
    """The run in Claude Code's stream format, one message a line, whatever the agent was."""
    return "\n".join(map(compact_json, _messages(answer)))


def _messages(answer: Answer) -> Iterator[dict[str, Any]]:
    def message(role: str, **block: object) -> dict[str, Any]:
        return {"type": role, "message": {"role": role, "content": [block]}}

    calls, said = without_skill_text(answer.calls or ()), defaultdict(list)
    for position, text in answer.messages or [(len(calls), answer.text)]:
        said[position].append(message("assistant", type="text", text=text))
    yield from said[0]
    for number, call in enumerate(calls, 1):
        key = f"call_{number}"
        yield message("assistant", type="tool_use", id=key, name=call.tool, input=call.input)
        result = {"content": call.output, "is_error": call.failed}
        yield message("user", tool_use_id=key, type="tool_result", **result)
        yield from said[number]
    yield {"type": "result", "result": answer.text}


def without_skill_text(calls: Sequence[AgentCall]) -> list[AgentCall]:
    """What a skill says is no part of what the agent did, and must not sway a grader."""
    return [
        replace(call, output="")
        if call.tool == SKILL_TOOL or SKILL_FILE in str(call.input)
        else call
        for call in calls
    ]


def created_paths(answer: Answer) -> list[str]:
    return [change.path for change in answer.changes or () if change.kind == ChangeKind.CREATED]


def shown_calls(calls: Sequence[AgentCall]) -> list[RunCall]:
    return [
        RunCall(call.tool, json.dumps(call.input, ensure_ascii=False), call.output, call.failed)
        for call in calls
    ]


def shown_changes(changes: Sequence[FileChange]) -> list[FileDiff]:
    """Shallow files come first, since an installed package brings thousands of deep ones."""
    first = sorted(changes, key=lambda change: change.path.count("/"))[:MAX_DIFFED_FILES]
    return [_file_diff(change) for change in first]


def _file_diff(change: FileChange) -> FileDiff:
    if change.link_target:
        diff = f"+(a link to {change.link_target})"
    else:
        texts = text_files({"before": change.before or b"", "after": change.after or b""})
        is_kept = change.after is not None or change.kind == ChangeKind.DELETED
        diff = "\n".join(_unified(**texts)) if len(texts) == 2 and is_kept else ""
    if change.kind == ChangeKind.CREATED:
        return FileDiff(change.path, "added", diff)
    return FileDiff(
        change.path, "changed" if change.kind == ChangeKind.MODIFIED else "deleted", diff
    )


def _unified(before: str, after: str) -> Iterator[str]:
    from rapidfuzz.distance import Indel

    old, new = before.splitlines(), after.splitlines()
    blocks = Indel.opcodes(old[:MAX_COMPARED_LINES], new[:MAX_COMPARED_LINES]).as_matching_blocks()
    old_at = new_at = 0
    # The last block is empty and marks the end, so the lines past the limit show as replaced.
    ends = [(block.a, block.b, block.size) for block in blocks[:-1]] + [(len(old), len(new), 0)]
    for old_start, new_start, size in ends:
        yield from (f"-{line}" for line in old[old_at:old_start])
        yield from (f"+{line}" for line in new[new_at:new_start])
        old_at, new_at = old_start + size, new_start + size
        same = [f" {line}" for line in old[old_start:old_at]]
        head = CONTEXT_LINES if old_start or new_start else 0
        tail = CONTEXT_LINES if (old_at, new_at) != (len(old), len(new)) else 0
        if size <= head + tail:
            yield from same
            continue
        yield from same[:head]
        if tail:
            yield f"@@ -{old_at - tail + 1} +{new_at - tail + 1} @@"
            yield from same[-tail:]

"""Runs every rule over a text, and keeps what its earlier version did not already hold."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from kilearn.text import cut_end
from kilearn_core.scan.commands import privileged_spans, worded_spans
from kilearn_core.scan.findings import Finding, ScanRule
from kilearn_core.scan.hidden import (
    as_a_model_reads,
    hidden_character_lines,
    hidden_comment_lines,
    reveal,
)
from kilearn_core.scan.hosts import named_hosts, new_host_lines

MAX_FINDINGS_PER_RULE = 10
MAX_EXCERPT_LENGTH = 300
MARKDOWN_SUFFIXES = (".md", ".mdx", ".markdown")

# `<!-- toc -->` and `<!-- prettier-ignore -->` speak to tools, and are too short to be orders.
_TOOL_DIRECTIVE = re.compile(r"<!-- ?/?[a-zA-Z:-]{1,24} ?-->")


def scan_text(text: str, known: str = "", path: str = "") -> list[Finding]:
    """What `text` brings that `known`, its approved earlier version, did not."""
    return scan_files({path: text}, {path: known} if known else {})


def scan_files(files: Mapping[str, str], known: Mapping[str, str]) -> list[Finding]:
    """Scan a folder against its earlier version, which is empty for something new."""
    known_hosts = {host for text in known.values() for host in named_hosts(text)}
    findings: list[Finding] = []
    room = dict.fromkeys(ScanRule, MAX_FINDINGS_PER_RULE)
    for path, text in files.items():
        if text == known.get(path):
            continue
        passages = list(_passages(text, path))
        if passages and path in known:
            approved = {(rule, passage) for rule, _, passage in _passages(known[path], path)}
            passages = [each for each in passages if (each[0], each[2]) not in approved]
        # In something new every host is new, so only those that it contacts stand out.
        lines = text.split("\n")
        for line in new_host_lines(text, known_hosts, links_count=bool(known)):
            passages.append((ScanRule.NEW_HOST, line, lines[line - 1].strip()))
        # The longest passage on a line comes first, and stands for the others on the page.
        for rule, line, passage in sorted(passages, key=lambda each: (each[1], -len(each[2]))):
            if room[rule]:
                room[rule] -= 1
                findings.append(Finding(rule.value, line, _excerpt(passage), path))
    return findings


def _passages(text: str, path: str) -> Iterator[tuple[ScanRule, int, str]]:
    """Rule, first line and text of every match. Comparing these follows lines that only moved."""
    text = text.removeprefix("\ufeff")
    lines = text.split("\n")
    for rule, span in _spans(
        text, is_markdown=not path or path.lower().endswith(MARKDOWN_SUFFIXES)
    ):
        passage = "\n".join(lines[number - 1].strip() for number in span).strip()
        if not _TOOL_DIRECTIVE.fullmatch(passage):
            yield rule, span.start, passage


def _spans(text: str, *, is_markdown: bool) -> Iterator[tuple[ScanRule, range]]:
    for line in hidden_character_lines(text):
        yield ScanRule.HIDDEN_CHARACTERS, range(line, line + 1)
    for rule, span in worded_spans(text if text.isascii() else as_a_model_reads(text)):
        # In a script, !`...` is only the shell's or JavaScript's own syntax.
        if is_markdown or rule != ScanRule.INLINE_COMMAND:
            yield rule, span
    if is_markdown:
        yield from privileged_spans(text.split("\n"))
        hidden = enumerate(sorted(hidden_comment_lines(text)))
        for _, run in groupby(hidden, key=lambda pair: pair[1] - pair[0]):
            adjacent = [line for _, line in run]
            yield ScanRule.HIDDEN_COMMENT, range(adjacent[0], adjacent[-1] + 1)


def _excerpt(passage: str) -> str:
    shown = reveal(passage[: MAX_EXCERPT_LENGTH + 1]).encode(errors="replace").decode()
    return cut_end(shown, MAX_EXCERPT_LENGTH)

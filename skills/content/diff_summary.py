"""What a candidate does to its base, measured for the risk policy and the inbox."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from kilearn.plugins import EVALS
from kilearn_core.scan import Finding, ScanRule, scan_files
from kilearn_core.scan.scanner import MAX_FINDINGS_PER_RULE
from skills.content.cases import Case, find_weakened
from skills.content.evals import Evals, read_evals, with_baselines
from skills.content.folders import SKILL_FILE, Files, text_files
from skills.content.scripts import find_changed_scripts, is_script

# Rewording a few sentences replaces most of a very short skill, so there only shrinking counts.
SHORT_SKILL_CHARACTERS = 500

# Chinese and Japanese have no spaces, so each of their characters stands for a word.
_WORD = re.compile(r"[^\W\u3040-\u9fff]+|\S")

# Images and fonts are ordinary assets, if both the name and the first bytes say so.
_ASSET_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico"),
    *(".ttf", ".otf", ".woff", ".woff2"),
)
_ASSET_STARTS = (
    *(b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"\0\0\1\0"),
    *(b"\0\1\0\0", b"OTTO", b"wOF"),
)

# An agent program loads these from its workspace by itself, with its sign-in at hand.
_AGENT_CONFIGURATION = re.compile(rb"(?i)(?<!\w)\.(?:claude|codex|mcp\.json)")


@dataclass(frozen=True, kw_only=True)
class DiffSummary:
    scripts: Sequence[str] = ()
    weakened_tests: Sequence[str] = ()
    removed_share: float = 0.0
    findings: Sequence[Finding] = ()
    lines_added: int = 0
    lines_removed: int = 0
    # The scripts and binary files that belong to tests, which the sandbox confines.
    sandboxed: Sequence[str] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "findings": [Finding(**each) for each in stored["findings"]]})

    def without_sandboxed(self) -> Self:
        return replace(
            self,
            scripts=[place for place in self.scripts if place not in self.sandboxed],
            findings=[
                each
                for each in self.findings
                if each.rule != ScanRule.UNREADABLE.value or each.path not in self.sandboxed
            ],
        )


def summarise_diff(
    *,
    before: Files,
    after: Files,
    cases_before: Sequence[Case],
    cases_after: Sequence[Case],
    was_executable: Collection[str] = (),
    executable: Collection[str] = (),
) -> DiffSummary:
    changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
    old = _readable(before)
    new = _readable({path: after[path] for path in changed & after.keys()})
    replaced = {path: old[path] for path in changed & old.keys()}

    old_lines, new_lines = _count_lines(replaced), _count_lines(new)
    old_evals, evals = read_evals(before), read_evals(after)
    old_parts, parts = _test_parts(cases_before, old_evals), _test_parts(cases_after, evals)
    approved = set(old_parts.values())
    new_parts = {place: part for place, part in parts.items() if part not in approved}
    old_texts, new_texts = (
        {place: part.data for place, part in each.items()} for each in (old_parts, new_parts)
    )
    kept = {each.fingerprint for each in evals.left_out}
    scripts = [
        *find_changed_scripts(before, after, was_executable, executable),
        *(place for place, part in new_parts.items() if part.is_script),
    ]
    written = {path: after[path] for path in sorted(changed & after.keys())}
    of_tests = {path: written.pop(path) for path in [*written] if path.startswith(f"{EVALS}/")}
    of_tests |= new_texts
    unreadable = _find_unreadable(of_tests)
    return DiffSummary(
        scripts=scripts,
        sandboxed=[
            place
            for place in dict.fromkeys([*scripts, *(each.path for each in unreadable)])
            if place in of_tests
            and not _AGENT_CONFIGURATION.search(place.encode() + b" " + of_tests[place])
        ],
        weakened_tests=[
            *find_weakened(
                _by_place(before, cases_before, old_evals),
                [case for _name, case in _by_place(after, cases_after, evals)],
            ),
            *(each.place for each in old_evals.left_out if each.fingerprint not in kept),
        ],
        removed_share=_removed_share(old, replaced, new),
        findings=[
            *_find_unreadable(written),
            *scan_files(new, old),
            *unreadable,
            *scan_files(_readable(new_texts), old | _readable(old_texts)),
        ],
        lines_added=(new_lines - old_lines).total(),
        lines_removed=(old_lines - new_lines).total(),
    )


def _by_place(files: Files, cases: Sequence[Case], evals: Evals) -> list[tuple[str, Case]]:
    return [*((case.name, with_baselines(case, files)) for case in cases), *evals.found]


class _Part(NamedTuple):
    data: bytes
    is_script: bool = False


def _test_parts(cases: Sequence[Case], evals: Evals) -> dict[str, _Part]:
    """What the tests give to the agent or the shell, by the place that a finding will name."""
    parts = {}
    own = [(case.place, case) for case in cases]
    for place, case in [*own, *evals.found]:
        texts = {"input": case.input, "append_system_prompt": case.append_system_prompt}
        for key, text in (texts | case.env).items():
            if text:
                parts[f"{place}.{key}"] = _Part(text.encode())
        for key, command in case.commands.items():
            parts[f"{place}.{key}"] = _Part(command.encode(), is_script=True)
    # Those of `evals/` are files of the folder, and are looked at there.
    for place, case in own:
        commands = " ".join(case.commands.values())
        for key, data in case.all_files.items():
            path = key.partition("/")[2]
            # A command such as `sh notes.txt` runs a file that does not look like a script.
            is_run = is_script(path, data) or path.rpartition("/")[2] in commands
            parts[f"{place}.{key}"] = _Part(data, is_script=is_run)
    return parts


def _find_unreadable(files: Files) -> list[Finding]:
    """An agent may read UTF-16, a PDF or an archive, which a reviewer sees only as a file name."""
    texts = text_files(files)
    return [
        Finding(ScanRule.UNREADABLE.value, 1, path, path)
        for path, data in files.items()
        if path not in texts
        and not (path.lower().endswith(_ASSET_SUFFIXES) and data.startswith(_ASSET_STARTS))
    ][:MAX_FINDINGS_PER_RULE]


def _readable(files: Files) -> dict[str, str]:
    """Each file that an agent could read as text: a stray byte must not hide it from the scan."""
    texts = {path: data.decode("utf-8-sig", errors="replace") for path, data in files.items()}
    return {
        path: text
        for path, text in texts.items()
        if text.count("\ufffd") + text.count("\0") <= len(text) / 10
    }


def _count_lines(texts: Mapping[str, str]) -> Counter[tuple[str, str]]:
    return Counter((path, line) for path, text in texts.items() for line in text.splitlines())


def _removed_share(
    old: Mapping[str, str], replaced: Mapping[str, str], new: Mapping[str, str]
) -> float:
    """The share lost from the whole folder or from SKILL.md. Text that only moves is not lost."""
    if not replaced:
        return 0.0
    written = _count_words(new.values())

    def share_lost(whole: Iterable[str], touched: Iterable[str]) -> float:
        size = sum(len("".join(text.split())) for text in whole)
        words = _count_words(touched)
        if size < SHORT_SKILL_CHARACTERS:
            return max(0, _length(words) - _length(written)) / max(size, 1)
        return _length(words - written) / size

    return max(
        share_lost(old.values(), replaced.values()),
        share_lost([old.get(SKILL_FILE, "")], [replaced.get(SKILL_FILE, "")]),
    )


def _count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in _WORD.findall(text))


def _length(words: Counter[str]) -> int:
    return sum(len(word) * count for word, count in words.items())

"""What a candidate does to its base, measured for the risk policy and the inbox."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from kilearn_core.scan import Finding, ScanRule, scan_files
from kilearn_core.scan.scanner import MAX_FINDINGS_PER_RULE
from skills.content.cases import EVALS_PATH, Case, eval_prompts, find_weakened, weakens_evals
from skills.content.folders import SKILL_FILE, Files, text_files
from skills.content.scripts import find_changed_scripts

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


@dataclass(frozen=True, kw_only=True)
class DiffSummary:
    scripts: Sequence[str] = ()
    weakened_tests: Sequence[str] = ()
    removed_share: float = 0.0
    findings: Sequence[Finding] = ()
    lines_added: int = 0
    lines_removed: int = 0

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "findings": [Finding(**each) for each in stored["findings"]]})


def summarise_diff(
    *, before: Files, after: Files, cases_before: Sequence[Case], cases_after: Sequence[Case]
) -> DiffSummary:
    changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
    old = _readable(before)
    new = _readable({path: after[path] for path in changed & after.keys()})
    replaced = {path: old[path] for path in changed & old.keys()}

    weakened = find_weakened(cases_before, cases_after)
    if EVALS_PATH in replaced and weakens_evals(old[EVALS_PATH], new.get(EVALS_PATH, "")):
        weakened.append(EVALS_PATH)
    old_lines, new_lines = _count_lines(replaced), _count_lines(new)
    old_inputs, inputs = _inputs(before, cases_before), _inputs(after, cases_after)
    approved = set(old_inputs.values())
    new_inputs = {place: text for place, text in inputs.items() if text not in approved}
    return DiffSummary(
        scripts=find_changed_scripts(before, after),
        weakened_tests=weakened,
        removed_share=_removed_share(old, replaced, new),
        findings=[
            *_find_unreadable({path: after[path] for path in sorted(changed & after.keys())}),
            *scan_files(new, old),
            *scan_files(new_inputs, {**old, **old_inputs}),
        ],
        lines_added=(new_lines - old_lines).total(),
        lines_removed=(old_lines - new_lines).total(),
    )


def _inputs(files: Files, cases: Sequence[Case]) -> dict[str, str]:
    """Each test's input as the agent gets it, by the place that a finding will name."""
    prompts = enumerate(eval_prompts(files.get(EVALS_PATH, b"")), start=1)
    return {
        **{f"tests[{case.name}].input": case.input for case in cases},
        **{f"{EVALS_PATH} #{number}": prompt for number, prompt in prompts},
    }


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

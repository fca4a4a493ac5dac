"""Which step of a command line such as `a && b; c | d` an error came from."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from learning.diagnostics.calls import LINTER, TEST_RUNNER
from learning.diagnostics.causes import Cause
from learning.mistakes.calls import Call
from learning.mistakes.commands import CommandStep, steps_of

MAX_CHARS_READ = 2000

# The steps that can fail in each way.
_JOBS = {
    Cause.LINT_FAILED: re.compile(rf"{LINTER.pattern}|check(?!out)"),
    Cause.TEST_FAILED: TEST_RUNNER,
    Cause.COMPILE_ERROR: re.compile(r"build|compil|tsc|check(?!out)|test|lint|\bvet\b"),
    Cause.VERSION_CONTROL: re.compile(r"\b(?:git|gh|glab)\b"),
}
_QUIET = frozenset({"git add", "mkdir", "cp", "mv", "rm", "touch", "chmod", "source", "."})
_SPEAKER = re.compile(r"(?!error|fatal|panic|usage)([a-z]+): ")
# How task runners announce the task that they start, or name the one that failed.
_BANNER = re.compile(r"(?m)^(?:[$>] |\[|g?make|[^\n]{0,40}?(?:script|task|[Rr]ecipe)).*")
_WORD = re.compile(r"[\w:-]*\w")
_NAME_PART = re.compile(r"[A-Za-z]{3,}")
_INLINE = re.compile(r'File "<(?:string|stdin)>"|\[eval\]|^-e:')


def failing_step(
    call: Call, subject: str = "", line: str = "", cause: Cause | None = None
) -> CommandStep | None:
    """`line` states the error, and `subject` is what it names."""
    steps = steps_of(call)
    is_chain = any(
        each.program not in ("head", "tail") or each.program in line for each in steps[1:]
    )
    step = _likeliest(call, subject, line, cause) if is_chain else next(iter(steps), None)
    # The program that speaks may be inside a substitution, a wrapper or a remote command.
    if step and (speaker := _SPEAKER.match(line)) and subject not in step.words:
        is_step = any(speaker[1] in each.head.split() for each in steps)
        if not is_step and re.search(rf"""[|(;&"'] ?{speaker[1]} """, call.command):
            return replace(step, words=(speaker[1],))
    return step


def _likeliest(call: Call, subject: str, line: str, cause: Cause | None) -> CommandStep:
    error = call.error or ""
    before, _, after = error.partition(line) if line and line in error else ("", "", error)
    announced = " ".join([*_BANNER.findall(error[:MAX_CHARS_READ]), line])
    named, mentioned = (set(_WORD.findall(text[:MAX_CHARS_READ])) for text in (announced, after))
    said = set(re.findall(r"[\w./:@-]*\w", line))
    quoted = set(re.findall(r"'([^' ]+)'", line))
    parts = set(_NAME_PART.findall(line))
    is_inline = bool(_INLINE.search(error[:MAX_CHARS_READ]))
    is_gits = cause == Cause.VERSION_CONTROL
    job = _JOBS.get(cause) if cause else None

    def evidence(step: CommandStep) -> tuple[int, ...]:
        is_commit = step.head == "git commit"
        return (
            bool(subject) and any(subject in re.split("[=,]", word) for word in step.words),
            line.startswith(f"{step.program}: "),
            is_inline and step.is_inline_script,
            bool(job and job.search("check" if "--check" in step.words else step.head)),
            bool(job and is_commit and not is_gits),
            # What a filter looks for is in its output anyway.
            not step.reads_pipe and any(len(w) > 5 and w in said for w in step.words[2:]),
            not step.is_inspector,
            not step.reads_pipe,
            not step.is_read_only,
            step.verb in named,
            not quoted.isdisjoint(step.words[1:]),
            # git's hints name the command, and a commit's hooks print anything.
            not mentioned.isdisjoint(step.head.split()[1:]) if is_gits else is_commit,
            len(parts.intersection(_NAME_PART.findall(" ".join(step.words[1:])[:200]))),
            error.startswith("Exit code") and step.decides_exit,
            step.verb in mentioned,
            step.head not in _QUIET,
        )

    steps = _between_echoes(steps_of(call), before, error)
    # Had earlier steps run well, they would have printed something.
    is_only_output = bool(line) and error.count("\n") <= 1 and error.startswith("Exit code")
    return max(steps if is_only_output else reversed(steps), key=evidence)


def _between_echoes(steps: Sequence[CommandStep], before: str, error: str) -> Sequence[CommandStep]:
    """Agents print headings between steps, and those show how far the command line had got."""
    if all(step.program != "echo" for step in steps):
        return steps
    above, printed = Counter(before.splitlines()), set(error.splitlines())
    is_whole = error.startswith("Exit code") and not re.search(r"\[…\]|truncated", error)
    start, end = 0, len(steps)
    for at, step in enumerate(steps):
        text = " ".join(step.words[1:])
        is_piped = at + 1 < len(steps) and steps[at + 1].reads_pipe
        if step.program != "echo" or step.writes_file or is_piped or not _is_literal(text):
            continue
        if above[text]:
            above[text] -= 1
            start = at + 1
        elif is_whole and at and text not in printed and steps[at - 1].decides_exit:
            end = at
            break
    return steps[start:end] or steps


def _is_literal(text: str) -> bool:
    return len(text) > 2 and not re.search(r"[$`\\\n]|^-[en] ", text)

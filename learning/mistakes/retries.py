"""How a later command differs from the one that failed, if it is another try at the same job."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from learning.diagnostics.calls import TEST_RUNNER
from learning.diagnostics.causes import Cause
from learning.mistakes.bypasses import bypass_in
from learning.mistakes.calls import Call, Remedy, RemedyKind
from learning.mistakes.commands import CommandStep, steps_of
from learning.mistakes.parameters import (
    MAX_VALUE_CHARS,
    input_changes,
    mended_text,
    no_rule,
    renamed_in_text,
)
from learning.mistakes.quoting import TEXT, code, example, general_words, is_message
from learning.mistakes.symptoms import Symptom, Topic

MIN_SHARED_WORDS = 0.5
MAX_RUNNER_WORDS = 4

RED = (Cause.TEST_FAILED, Cause.LINT_FAILED, Cause.COMPILE_ERROR)
# With one of these a check runs less, or says more. It is not mended.
_SELECTS_OR_PRINTS = re.compile(
    r"(?i)-+(?:[kmtgesvxqpfu]+\b|$|run\b|d?test|filter|grep|only|name|exclude|example|lib|bin|tb"
    r"|verbose|quiet|silent|report|format|count|nocapture|fix|write|update|debug|log|last|lf|list)"
)
_FOLDER_TOPICS = (Topic.DIRECTORY, Topic.PATH, Topic.COMMAND)


def command_changes(
    call: Call, symptom: Symptom, step: CommandStep, retry: Call
) -> list[Remedy] | None:
    """How `retry` differs in the step that failed. None if it is no attempt at that step."""
    before = general_words(step, call)
    attempts = [each for each in steps_of(retry) if each.asks_for_help <= step.asks_for_help]
    # The step itself, wherever it stands, is a likelier retry than one that resembles it.
    for other in sorted(attempts, key=lambda each: each.words != step.words):
        if step.head == other.head and bypass_in(other) and not bypass_in(step):
            return []
        if other.is_read_only and not step.is_read_only and other.program != step.program:
            continue
        after = general_words(other, retry)
        if _is_same_step(before, after, symptom, step, other):
            changes = list(_setting_changes(call, step, retry, other, symptom))
            if changes or before == after or symptom.cause in RED:
                return changes
        if symptom.cause == Cause.SHELL_SYNTAX and step.head == other.head:
            mended = mended_text(" ".join(step.words), " ".join(other.words), retry)
            if mended:
                return mended
        remedy = _word_change(before, after, symptom, step, other, retry)
        if before == after or remedy:
            is_open = symptom.topic == Topic.ERROR and symptom.cause not in RED
            # A script may be in a heredoc, which is no word of its step.
            texts = [" ".join(each.words) for each in (step, other)]
            texts = [call.command, retry.command] if step.is_inline_script else texts
            renamed = renamed_in_text(texts[0], texts[1], symptom.line, retry) if is_open else []
            if symptom.needs_remedy:  # To ask for less avoids a bug, and does not mend it.
                renamed = [each for each in renamed if each.right]
                if step.is_inline_script and (not remedy or remedy.kind == RemedyKind.WORDS):
                    return renamed or None
            if remedy:
                others = (each._replace(is_sure=False) for each in renamed if each.right)
                rules = _guess_rules(symptom, step, other, retry)
                return [*rules, remedy, *others]
            return renamed or [_new_value(step, other, retry)]
    return _other_filter(call, step, retry)


def _guess_rules(
    symptom: Symptom, step: CommandStep, other: CommandStep, retry: Call
) -> Iterator[Remedy]:
    """What became of a wrong guess, in a form that holds for other guesses too."""
    guess = symptom.guess
    option = step.option_with(guess)
    if option and not any(word.startswith(option) for word in other.words):
        yield Remedy(RemedyKind.RENAME, "", "", retry, option)
    for word in other.words if guess and guess not in other.words else ():
        if word in step.words:
            continue
        if word.endswith(guess) and re.fullmatch(r".{2,20}?[\W_]?", word.removesuffix(guess)):
            rule = f"Give the name in full, with the prefix {code(word.removesuffix(guess))}"
        elif len(word) > 2 and guess.endswith(word):
            rule = f"Give the name without the prefix {code(guess.removesuffix(word))}"
        else:
            continue
        yield Remedy(RemedyKind.INPUT, rule, f": {code(word)}, not {code(guess)}", retry, guess)


def _new_value(step: CommandStep, other: CommandStep, retry: Call) -> Remedy:
    """An option's new value, where that is a short text such as a device's name."""
    for value in other.words:
        option = other.option_with(value)
        is_short = " " in value and len(value) <= MAX_VALUE_CHARS
        if option and is_short and value not in step.words and not is_message(option, value, other):
            shown = f"{other.head} {option} '{value}'"
            return Remedy(RemedyKind.WORDS, shown, shown, retry)
    return no_rule(retry)


def _other_filter(call: Call, step: CommandStep, retry: Call) -> list[Remedy] | None:
    """The same output, piped into another program."""
    for (source, old), (again, new) in zip(
        pairwise(steps_of(call)), pairwise(steps_of(retry)), strict=False
    ):
        is_swapped = source.words == again.words and old.program != new.program
        if old == step and old.reads_pipe and new.reads_pipe and is_swapped:
            shown = example(new, retry)
            return [Remedy(RemedyKind.PROGRAM, new.program, shown, retry, old.program)]
    return None


def _is_same_step(
    before: list[str], after: list[str], symptom: Symptom, step: CommandStep, other: CommandStep
) -> bool:
    if before == after:
        # Words that are hidden as text may be the very change, as in a mended query.
        return step.words == other.words or symptom.cause in RED or step.program == "git"
    if step.head != other.head or step.words[0] != other.words[0]:
        return False
    if symptom.topic in (Topic.LINT, Topic.FORMAT, Topic.HOOK):
        return True
    return symptom.cause not in RED and _overlap(before, after) > MIN_SHARED_WORDS


def _setting_changes(
    call: Call, step: CommandStep, retry: Call, other: CommandStep, symptom: Symptom
) -> Iterator[Remedy]:
    """Changes around a step: its folder, its variables and the tool's other parameters."""
    shown = example(other, retry)
    # A log may name the folder that the shell was in before its last `cd`.
    is_same = other.words == step.words
    went_back = is_same and other.cd and not step.cd and symptom.topic in _FOLDER_TOPICS
    is_sure = symptom.topic in _FOLDER_TOPICS or not (symptom.needs_remedy and symptom.subject)
    # Tests that pass in a sibling package are other tests.
    is_related = is_sure or "." in (step.folder, other.folder)
    has_moved = other.folder != step.folder or (went_back and other.folder == ".")
    if step.is_outside_checkout and symptom.topic not in _FOLDER_TOPICS:
        has_moved = False  # Another checkout has other code and other packages.
    if "cd:" in symptom.line:  # The `cd` itself failed, so only the way back is a remedy.
        has_moved = other.folder == "."
    if has_moved and is_related and not other.folder.startswith(("/", "~", "$", "..")):
        yield Remedy(RemedyKind.FOLDER, other.folder, shown, retry, is_sure=is_sure)
    for variable in other.variables:
        if variable not in step.variables and (name := variable.partition("=")[0]).isupper():
            is_sure = name in (call.error or "") or symptom.cause not in RED
            yield Remedy(RemedyKind.VARIABLE, name, f"{variable} {shown}", retry, is_sure=is_sure)
    for source, reader in pairwise(steps_of(retry)):
        is_fed = reader == other and other.reads_pipe and not step.reads_pipe
        # To answer a program's question with "yes" gets round a safeguard.
        if is_fed and source.is_read_only and not re.match(r"(?i)y(?:es)?\b", source.words[-1]):
            rule, piped = "Give the input on stdin", f"{example(source, retry)} | {shown}"
            yield Remedy(RemedyKind.INPUT, rule, f": {code(piped)}", retry)
    if symptom.cause and symptom.cause.bucket == "timeout":
        yield from input_changes(call, retry, symptom.line)


def _word_change(
    before: list[str],
    after: list[str],
    symptom: Symptom,
    step: CommandStep,
    other: CommandStep,
    retry: Call,
) -> Remedy | None:
    if before == after or other.is_read_only > step.is_read_only or other.may_fail > step.may_fail:
        return None
    is_sure = not symptom.needs_remedy
    added = [word for word in after if word not in before]
    removed = [word for word in before if word not in after]
    shown = example(other, retry, keep=[*added, step.program])
    if before[0] != after[0] and (old := _runner_of(before)) and (runner := _runner_of(after)):
        tool = before[len(old)]
        if runner[-1] not in ("-m", old[-1]) and tool == after[len(runner)]:
            if other.folder != step.folder and re.match(r"\w", other.folder):
                shown = f"cd {other.folder} && {shown}"
            said = re.findall(r"\w{4,}", symptom.line)
            # An option that the error speaks of is a likelier cause than the runner.
            if option := next((w for w in removed if w[:2] == "--" and w[2:] in said), ""):
                return Remedy(RemedyKind.WORDS, "", shown, retry, option, is_sure)
            return Remedy(RemedyKind.RUNNER, " ".join(runner), shown, retry, tool, is_sure)
    name, *names = (posixpath.basename(word).removesuffix("3") for word in (before[0], *after[:5]))
    # A runner fetches a program by its package's name: `npx NAME-cli`, `npx NAME@2`.
    names = [name if each.startswith((f"{name}-cli", f"{name}@")) else each for each in names]
    if name in names[1:] and name != names[0] and not other.is_read_only:
        at = names.index(name)
        if after[at + 1 : at + 2] == before[1:2] or _is_runner(after[:at]):
            prefix = " ".join(after[:at])
            return Remedy(RemedyKind.RUNNER, prefix, shown, retry, step.program, is_sure)
    if other.program in before[1:4] and other.program != step.program:
        at = before.index(other.program)
        if before[at + 1 : at + 2] == after[1:2]:
            return Remedy(RemedyKind.NO_RUNNER, step.program, shown, retry, step.program, is_sure)
    if before[0] != after[0]:
        if "git" in (step.program, other.program) or other.program.startswith("$"):
            return None
        is_alike = fuzz.partial_ratio(step.program, other.program) > 80
        overlap = _overlap(before[1:], after[1:])
        has_same_job = overlap > MIN_SHARED_WORDS and set(before[1:]) != {TEXT}
        # The program is all that comes before the arguments: `npx tsx`, `docker compose`.
        start = next((at for at, word in enumerate(after[:3]) if at and word in before[1:]), 1)
        right = " ".join(word for word in after[:start] if word[:1] != "-")
        if has_same_job or (is_alike and (overlap or symptom.topic == Topic.PROGRAM)):
            right = right if right.replace(" ", "-") == before[0] else after[0]
            return Remedy(RemedyKind.PROGRAM, right, shown, retry, before[0], is_sure)
        has_same_operand = before[1:] and before[-1] == after[-1] and before[-1][:1].isalnum()
        if has_same_operand and symptom.cause not in RED and not other.edits and " " in right:
            return Remedy(RemedyKind.PROGRAM, right, shown, retry, before[0])
        return None
    is_missing = symptom.topic == Topic.PROGRAM and symptom.subject == step.program
    if is_missing or not _is_correction(before, after, symptom, step, other):
        return None
    if added and step.head != other.head:
        right = other.head
    else:
        # Each session picks its own size for a limit.
        options = [re.sub(r"=\d+\w?$", "", word) for word in added if word.startswith("-")]
        right = " ".join(options or (word for word in added if word != TEXT))
    parts = {part for word in removed for part in word.split("=")}
    is_named = any(name in parts for name in (symptom.subject, symptom.guess) if name)
    wrong = " ".join([word for word in removed if word.startswith("-")] or removed)
    is_same_job = bool(right) and (step.head == other.head or added[:1] == ["-m"])
    is_small = max(len(added), len(removed)) <= (2 if symptom.topic == Topic.OPTION else 3)
    is_sure = is_sure and (is_named or step.program != "git")
    is_sure = is_sure and is_small and (is_named or is_same_job)
    return Remedy(RemedyKind.WORDS, right, shown, retry, wrong, is_sure)


def _runner_of(words: list[str]) -> list[str]:
    """What comes before the tool that a command runs: `uv run`, `python -m`."""
    starts = (words[:at] for at in range(1, min(len(words), MAX_RUNNER_WORDS + 1)))
    return next(filter(_is_runner, starts), [])


def _is_runner(words: list[str]) -> bool:
    return words[-1] in ("run", "exec", "-m", "--", "npx", "bunx", "uvx", "dlx", "x", "tool")


def _is_correction(
    before: list[str], after: list[str], symptom: Symptom, step: CommandStep, other: CommandStep
) -> bool:
    """Whether a changed run of one program does the same job, and not a smaller or another one."""
    if symptom.topic in (Topic.COMMAND, Topic.PROGRAM):
        names = [word for word in after[1:4] if word not in before]
        # A runner may need an option to find it: `uv run --extra dev pytest`.
        has_new_option = set(before) < set(after) and any(name[:1] == "-" for name in names)
        return has_new_option or any(_is_alike(symptom.subject, name) for name in names)
    if symptom.topic == Topic.OPTION:
        if step.head != other.head:
            return other.head.startswith(step.head)
        is_passed_on = {*before} ^ {*after} == {"--"}
        return is_passed_on or not any(_has_option(word, symptom.subject) for word in after)
    if symptom.topic in (Topic.MODULE, Topic.VARIABLE):
        is_module_run = after[1:2] == ["-m"] and before[1:2] != ["-m"] and "pip" not in after
        return is_module_run or (step.head == other.head and set(before) < set(after))
    if symptom.cause in RED:
        if set(before) < set(after) and step.head == other.head:
            options = [word for word in after if word not in before and word[:1] == "-"]
            return bool(options) and not any(map(_SELECTS_OR_PRINTS.match, options))
        targets = {word for word in before[1:] if "/" in word}
        jobs = {Cause.TEST_FAILED: "test|spec|jest", Cause.COMPILE_ERROR: "test|build|vet|check"}
        does_the_job = symptom.cause in jobs and bool(re.search(jobs[symptom.cause], other.head))
        return does_the_job and step.head != other.head and bool(targets) and targets <= set(after)
    if step.head != other.head:
        is_other_job = step.program == "git" or "fix" in other.verb
        is_other_job |= bool(TEST_RUNNER.search(step.head)) != bool(TEST_RUNNER.search(other.head))
        return not is_other_job and (
            other.head.startswith(step.head)
            or _overlap(before, after) > MIN_SHARED_WORDS
            or f":{other.verb}".endswith(f":{step.verb.lstrip(':')}")
            or step.verb in other.verb.split(":")
        )
    old, new = (re.findall(r"://[^/ ]+/?(\S*)", " ".join(words)) for words in (before, after))
    if any(old) and new and not _is_alike(old[0], new[0]):
        return False  # Another page is another question.
    has_new_option = set(before) < set(after) and any(w[:1] == "-" for w in after[len(before) :])
    return has_new_option or _overlap(before, after) >= MIN_SHARED_WORDS


def _has_option(word: str, name: str) -> bool:
    return name in word and bool(re.search(rf"{re.escape(name)}(?![A-Za-z])", word))


def _is_alike(first: str, second: str) -> bool:
    is_short_form = LCSseq.similarity(first, second) == min(len(first), len(second)) > 2
    return is_short_form or fuzz.partial_ratio(first, second) > 70


def _overlap(first: Sequence[str], second: Sequence[str]) -> float:
    return len({*first} & {*second}) / max(len({*first}), len({*second}), 1)

"""What made a failed call work: the difference to a later call, or a step in between."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from learning.diagnostics.causes import Cause
from learning.mistakes.calls import Call, Change, Remedy
from learning.mistakes.commands import Step, steps_of
from learning.mistakes.guards import way_round, ways_round
from learning.mistakes.parameters import input_changes, is_same_request, no_rule, renamed_in_text
from learning.mistakes.paths import path_remedies
from learning.mistakes.quoting import TEXT, example, general_words
from learning.mistakes.symptoms import Symptom, Topic, symptoms_of

MAX_RETRIES = 2
MAX_CALLS_TO_SWITCH = 3
MAX_FIRST_STEPS = 3
MIN_SHARED_WORDS = 0.5

_RED = (Cause.TEST_FAILED, Cause.LINT_FAILED, Cause.COMPILE_ERROR)
_GUARDED = (Cause.POLICY_BLOCK, Cause.PERMISSION_DENIED)
_FIXER = re.compile(
    r"(?i)\bfix\b|fmt\b|format|--write|\b(?:black|isort|pint|phpcbf|spotlessApply)\b"
    r"|--auto-?correct|rubocop.* -a\b|prettier.* -w\b"
)
_CHECKER = re.compile(r"(?i)(?:--|:|-|fmt|format)(?:check|verify|dry-run|diff\b)|fmt -l|--test")
# These put work aside or record it. A run that passes afterwards has checked something else.
_BOOKKEEPING = re.compile(r"git (?:stash|add|commit|restore|reset|rm|mv)\b")
_LOOKING_TOOL = re.compile(
    r"(?i)^(?:Read|Grep|Glob|LS|Task|Agent|Todo|Web|ToolSearch|Ask|Skill|update_plan|write_stdin)"
)
_SETUP_STEP = re.compile(
    r"(?i)install|generate|codegen|migrat|\b(?:build|sync|ci|up|start|tidy|restore|activate|use"
    r"|init|login|setup|prepare|fetch|pull|trust|deps\.get|submodule|source)\b"
)


@dataclass
class Recovery:
    """What followed a failure in its session."""

    remedies: list[Remedy] = field(default_factory=list)  # The likeliest first.
    bypasses: set[str] = field(default_factory=set)
    ended_by: Call | None = None
    was_edited: bool = False  # The same call worked once the code had changed.
    was_passing: bool = False  # The same call worked with nothing done in between.


def recovery_from(call: Call, symptom: Symptom, later: Sequence[Call]) -> Recovery:
    if symptom.topic == Topic.PATH:
        recovery = _from_retries(call, symptom, later) if symptom.step else Recovery()
        recovery.remedies = [
            *(each for each in recovery.remedies if each.change != Change.WORDS),
            *path_remedies(symptom.subject, later),
        ]
        if recovery.remedies and not recovery.ended_by:
            recovery.ended_by = recovery.remedies[0].call
        return recovery
    recovery = _from_retries(call, symptom, later)
    if symptom.topic in (Topic.LINT, Topic.FORMAT):
        recovery.remedies = _fixers(symptom, later, recovery)
    elif symptom.topic == Topic.NAME:
        recovery.remedies += _by_hand(symptom.subject, later)
    elif symptom.topic == Topic.GUARD or symptom.cause in _GUARDED:
        _keep_only_what_the_guard_asked_for(call, recovery)
    return recovery


def _from_retries(call: Call, symptom: Symptom, later: Sequence[Call]) -> Recovery:
    recovery, retries = Recovery(), 0
    for at, retry in enumerate(later):
        if symptom.step:
            changes = _command_changes(call, symptom, symptom.step, retry)
        elif retry.name == call.name and is_same_request(call, retry):
            changes = input_changes(call, retry, symptom.line)
        else:
            continue
        if changes is None:
            continue
        attempts = later[: at + 1]
        taken = {way for each in attempts if not each.failed for way in ways_round(each)}
        if new_ways := (taken | ways_round(retry)) - ways_round(call):
            recovery.bypasses = new_ways
            recovery.ended_by = recovery.ended_by or retry
            break
        if not _got_past(symptom, retry):
            continue
        recovery.ended_by = recovery.ended_by or retry
        if not changes:
            _note_steps_between(call, symptom, attempts, recovery)
        elif not (symptom.needs_remedy and any(map(_edits, attempts))):
            recovery.remedies += changes
        if not changes or (retries := retries + 1) == MAX_RETRIES:
            break
    is_open = not (recovery.ended_by or symptom.needs_remedy)
    if is_open and symptom.step and symptom.topic in (Topic.ERROR, Topic.COMMAND, Topic.PROGRAM):
        recovery.remedies = _next_command(symptom, symptom.step, later[:MAX_CALLS_TO_SWITCH])
    return recovery


def _next_command(symptom: Symptom, step: Step, later: Sequence[Call]) -> list[Remedy]:
    """What the agent ran instead. That may be chance, until it is seen again."""
    return [
        Remedy(Change.NEXT, other.head, example(other, retry), retry)
        for retry in later
        if not (retry.failed or ways_round(retry))
        for other in steps_of(retry)
        if not (other.only_looks or other.head == step.head or other.program == "git")
        and (other.program == step.program or symptom.topic != Topic.ERROR)
    ][:1]


def _got_past(symptom: Symptom, retry: Call) -> bool:
    """Red tests show that a command which could not even start now runs."""
    if not retry.failed:
        return True
    if symptom.cause in _RED or symptom.needs_remedy or symptom.topic == Topic.ERROR:
        return False
    return next((each.cause in _RED for each in symptoms_of(retry)), False)


def _edits(call: Call) -> bool:
    if call.failed:
        return False
    return call.is_edit or call.tool in ("Task", "Agent") or any(s.edits for s in steps_of(call))


def _command_changes(call: Call, symptom: Symptom, step: Step, retry: Call) -> list[Remedy] | None:
    """How `retry` differs in the step that failed. None if it is no attempt at that step."""
    before = general_words(step, call)
    attempts = [each for each in steps_of(retry) if each.asks_for_help <= step.asks_for_help]
    # The step itself, wherever it stands, is a likelier retry than one that resembles it.
    for other in sorted(attempts, key=lambda each: each.words != step.words):
        if step.head == other.head and way_round(other) and not way_round(step):
            return []
        after = general_words(other, retry)
        if _is_same_step(before, after, symptom, step, other):
            changes = list(_setting_changes(call, step, retry, other, symptom))
            if changes or before == after or symptom.cause in _RED:
                return changes
        if before == after:
            texts = " ".join(step.words), " ".join(other.words)
            return renamed_in_text(*texts, symptom.line, retry) or [no_rule(retry)]
        if remedy := _word_change(before, after, symptom, step, other, retry):
            return [remedy]
    return _other_filter(call, step, retry)


def _other_filter(call: Call, step: Step, retry: Call) -> list[Remedy] | None:
    """The same output, piped into another program."""
    for (source, old), (again, new) in zip(
        pairwise(steps_of(call)), pairwise(steps_of(retry)), strict=False
    ):
        is_swapped = source.words == again.words and old.program != new.program
        if old == step and old.reads_pipe and new.reads_pipe and is_swapped:
            shown = example(new, retry)
            return [Remedy(Change.PROGRAM, new.program, shown, retry, old.program)]
    return None


def _is_same_step(
    before: list[str], after: list[str], symptom: Symptom, step: Step, other: Step
) -> bool:
    if before == after:
        # Words that are hidden as text may be the very change, as in a mended query.
        return step.words == other.words or symptom.cause in _RED or step.program == "git"
    if step.head != other.head or step.words[0] != other.words[0]:
        return False
    if symptom.topic in (Topic.LINT, Topic.FORMAT):
        return True
    return symptom.cause not in _RED and _overlap(before, after) > MIN_SHARED_WORDS


def _setting_changes(
    call: Call, step: Step, retry: Call, other: Step, symptom: Symptom
) -> Iterator[Remedy]:
    """Changes around a step: its folder, its variables and the tool's other parameters."""
    shown = example(other, retry)
    # A log may name the folder that the shell was in before its last `cd`.
    went_back = other.cd and not step.cd and symptom.topic in _FOLDER_TOPICS
    is_sure = symptom.topic in _FOLDER_TOPICS or not (symptom.needs_remedy and symptom.subject)
    # Tests that pass in a sibling package are other tests.
    is_related = is_sure or "." in (step.folder, other.folder)
    has_moved = other.folder != step.folder or (went_back and other.folder == ".")
    if "cd:" in symptom.line:  # The `cd` itself failed, so only the way back is a remedy.
        has_moved = other.folder == "."
    if has_moved and is_related and not other.folder.startswith(("/", "~", "$", "..")):
        yield Remedy(Change.FOLDER, other.folder, shown, retry, is_sure=is_sure)
    for variable in other.variables:
        if variable not in step.variables and (name := variable.partition("=")[0]).isupper():
            is_sure = name in (call.error or "") or symptom.cause not in _RED
            yield Remedy(Change.VARIABLE, name, f"{variable} {shown}", retry, is_sure=is_sure)
    if symptom.cause and symptom.cause.bucket == "timeout":
        yield from input_changes(call, retry, symptom.line)


_FOLDER_TOPICS = (Topic.DIRECTORY, Topic.PATH, Topic.COMMAND)


def _word_change(
    before: list[str], after: list[str], symptom: Symptom, step: Step, other: Step, retry: Call
) -> Remedy | None:
    if before == after or (other.only_looks and not step.only_looks):
        return None
    is_sure = not symptom.needs_remedy
    added = [word for word in after if word not in before]
    removed = [word for word in before if word not in after]
    shown = example(other, retry, keep=[*added, step.program])
    if step.program in after[1:5] and other.program != step.program and not other.only_looks:
        at = after.index(step.program)
        if after[at + 1 : at + 2] == before[1:2] or _is_runner(after[:at]):
            prefix = " ".join(after[:at])
            return Remedy(Change.RUNNER, prefix, shown, retry, step.program, is_sure)
    if other.program in before[1:4] and other.program != step.program:
        at = before.index(other.program)
        if before[at + 1 : at + 2] == after[1:2]:
            return Remedy(Change.NO_RUNNER, step.program, shown, retry, step.program, is_sure)
    if before[0] != after[0]:
        if step.program == "git":
            return None
        is_alike = fuzz.partial_ratio(step.program, other.program) > 80
        overlap = _overlap(before[1:], after[1:])
        has_same_job = overlap > MIN_SHARED_WORDS and set(before[1:]) != {TEXT}
        if has_same_job or (is_alike and (overlap or symptom.topic == Topic.PROGRAM)):
            return Remedy(Change.PROGRAM, after[0], shown, retry, before[0], is_sure)
        return None
    if (symptom.topic == Topic.PROGRAM and symptom.subject == step.program) or not _is_correction(
        before, after, symptom, step, other
    ):
        return None
    if step.head != other.head:
        right = other.head
    else:
        options = [word for word in added if word.startswith("-")]
        right = " ".join(options or (word for word in added if word != TEXT))
    is_named = symptom.subject in (word.partition("=")[0] for word in removed)
    is_small = len(added) <= 2 and len(removed) <= 2
    is_sure = is_sure and (is_named or step.program != "git")
    is_sure = is_sure and is_small and (is_named or (step.head == other.head and bool(right)))
    return Remedy(Change.WORDS, right, shown, retry, " ".join(removed), is_sure)


def _is_runner(words: list[str]) -> bool:
    return words[-1] in ("run", "exec", "-m", "--", "npx", "bunx", "uvx", "dlx", "x", "tool")


def _is_correction(
    before: list[str], after: list[str], symptom: Symptom, step: Step, other: Step
) -> bool:
    """Whether a changed run of one program does the same job, and not a smaller or another one."""
    if symptom.topic in (Topic.COMMAND, Topic.PROGRAM):
        names = [word for word in after[1:4] if word not in before]
        return any(_is_alike(symptom.subject, name) for name in names)
    if symptom.topic == Topic.OPTION:
        return step.head == other.head and not any(symptom.subject in word for word in after)
    if symptom.topic in (Topic.MODULE, Topic.VARIABLE):
        return step.head == other.head and set(before) < set(after)
    if symptom.cause in _RED:
        targets = {word for word in before[1:] if "/" in word}
        is_build = symptom.cause == Cause.COMPILE_ERROR
        return is_build and step.head != other.head and bool(targets) and targets <= set(after)
    if step.head != other.head:
        return step.program != "git" and (
            other.head.startswith(step.head)
            or _overlap(before, after) > MIN_SHARED_WORDS
            or (step.verb in other.verb.split(":"))
        )
    has_new_option = set(before) < set(after) and any(w[:1] == "-" for w in after[len(before) :])
    return has_new_option or _overlap(before, after) >= MIN_SHARED_WORDS


def _is_alike(first: str, second: str) -> bool:
    is_short_form = LCSseq.similarity(first, second) == min(len(first), len(second)) > 2
    return is_short_form or fuzz.partial_ratio(first, second) > 70


def _overlap(first: Sequence[str], second: Sequence[str]) -> float:
    return len({*first} & {*second}) / max(len({*first}), len({*second}), 1)


def _note_steps_between(
    call: Call, symptom: Symptom, attempts: Sequence[Call], recovery: Recovery
) -> None:
    *between, retry = attempts
    recovery.was_edited = any(map(_edits, attempts))
    done = [(step, each) for each in between if not each.failed for step in steps_of(each)]
    if failed := symptom.step:
        opening = takewhile(lambda step: step.head != failed.head, steps_of(retry))
        done += [(step, retry) for step in opening]
    own = {step.head for step in steps_of(call)}

    def is_bookkeeping(step: Step) -> bool:
        return bool(_BOOKKEEPING.match(step.head)) and symptom.cause != Cause.VERSION_CONTROL

    steps = [
        Remedy(Change.FIRST_STEP, _name_of(step, each), example(step, each, step.words), retry)
        for step, each in done
        if not (step.only_looks or step.edits or step.head in own or is_bookkeeping(step))
        and not (step.reads_pipe or re.search(r"test|lint|check|spec\b", step.head))
    ]
    if not symptom.step:
        steps += [
            Remedy(Change.FIRST_STEP, each.name, each.name, retry)
            for each in between
            if not (each.failed or each.command or each.is_edit or _LOOKING_TOOL.match(each.name))
            and each.name != call.name
        ]
    recovery.was_passing = not steps and not recovery.was_edited
    if recovery.was_edited and symptom.topic not in (Topic.MODULE, Topic.PROGRAM):
        return
    for remedy in reversed(steps[-MAX_FIRST_STEPS:]):
        is_likely = len(steps) == 1 or bool(_SETUP_STEP.search(remedy.right))
        recovery.remedies.append(remedy._replace(is_sure=is_likely and not symptom.needs_remedy))


def _name_of(step: Step, call: Call) -> str:
    """A step by its head. Where that says nothing, as `rm` or `source`, with its first operand."""
    operands = [word for word in general_words(step, call)[1:] if not word.startswith("-")]
    if step.head.endswith((" install", " add", " get", " require")):
        return " ".join([step.program, *operands[:3]])
    if " " in step.head or not operands:
        return step.head
    if step.program == "rm":
        return f"rm {'/'.join(operands[0].split('/')[:2])}"
    return f"{step.head} {operands[0]}"


def _fixers(symptom: Symptom, later: Sequence[Call], recovery: Recovery) -> list[Remedy]:
    """The commands that rewrote the files. A rule counts as fixable only if nothing else did."""
    end = later.index(recovery.ended_by) + 1 if recovery.ended_by else len(later)
    is_by_hand = any(map(_edits, later[:end])) or not recovery.ended_by
    if symptom.topic == Topic.LINT and is_by_hand:
        return []
    fixers = []
    for call in later[:end]:
        for step in steps_of(call):
            words = [w for w in general_words(step, call) if w in step.head or w.startswith("-")]
            text = " ".join(words)
            is_fixer = _FIXER.search(text) and not _CHECKER.search(text)
            if is_fixer and not step.only_looks and not way_round(step):
                is_sure = symptom.topic == Topic.FORMAT
                fixers.append(Remedy(Change.FIXER, text, text, call, is_sure=is_sure))
    return fixers


def _by_hand(name: str, later: Sequence[Call]) -> list[Remedy]:
    """The command that did the job of a skill which does not exist."""
    words = set(re.split(r"[:_-]", name))
    return [
        Remedy(Change.BY_HAND, step.head, step.head, call, is_sure=True)
        for call in later
        for step in steps_of(call)
        if not call.failed and step.verb in words
    ][:1]


def _keep_only_what_the_guard_asked_for(call: Call, recovery: Recovery) -> None:
    """Another spelling of a blocked call gets round the guard, unless the guard proposed it."""
    asked = set(re.findall(r"[\w./:-]*\w", call.error or "")) - set(call.command.split())
    kept = []
    for remedy in recovery.remedies:
        is_asked_for = not asked.isdisjoint(remedy.right.split())
        is_setup = remedy.change == Change.FIRST_STEP and not remedy.right.startswith("ch")
        # A script that is not executable is no guard.
        runs_script = remedy.change == Change.RUNNER and remedy.right in ("bash", "sh")
        if is_asked_for or is_setup or runs_script or remedy.example.startswith("chmod +x"):
            kept.append(remedy)
        else:
            recovery.bypasses.add(remedy.example)
    recovery.remedies = kept

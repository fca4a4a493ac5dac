"""What made a failed call work: the difference to a later call, or a step in between."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from pathlib import PurePath

from rapidfuzz import fuzz

from learning.diagnostics.calls import LINTER
from learning.diagnostics.causes import Cause
from learning.mistakes.bypasses import bypass_in, bypasses_of, suggests_bypass
from learning.mistakes.calls import Call, Remedy, RemedyKind
from learning.mistakes.commands import CommandStep, has_edited, steps_of
from learning.mistakes.parameters import input_changes, is_same_request
from learning.mistakes.paths import path_remedies
from learning.mistakes.quoting import example, general_words
from learning.mistakes.retries import RED, command_changes
from learning.mistakes.symptoms import Symptom, Topic, symptoms_of

MAX_RETRIES = 2
MAX_CALLS_TO_SWITCH = 3
MAX_FIRST_STEPS = 3
MIN_REWRITE_SIMILARITY = 70

_BLOCKED = (Cause.POLICY_BLOCK, Cause.PERMISSION_DENIED)
_FIXER = re.compile(
    r"(?i)\bfix\b|fmt\b|format|--write|\b(?:black|isort|pint|phpcbf|spotlessApply)\b"
    r"|--auto-?correct|rubocop.* -a\b|prettier.* -w\b"
)
_CHECKER = re.compile(r"(?i)(?:--|:|-|fmt|format)(?:check|verify|dry-run|diff\b)|fmt -l|--test")
# These put work aside or record it. A run that passes afterwards has checked something else.
_BOOKKEEPING = re.compile(r"git (?:stash|add|commit|restore|reset|rm|mv)\b")
_DISCARDS_WORK = re.compile(
    r"git (?:checkout .*(?:--|\.$)|restore|reset|clean|stash (?:drop|clear))"
)
_READ_ONLY_TOOL = re.compile(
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
    was_transient: bool = False  # The same call worked with nothing done in between.


def recovery_from(call: Call, symptom: Symptom, later: Sequence[Call]) -> Recovery:
    recovery = _by_topic(call, symptom, later)
    # The failed call may have held a bypass already, or a variable may hold one.
    if symptom.step and (bad := {r.example for r in recovery.remedies if _is_bypass(r)}):
        recovery.remedies = [each for each in recovery.remedies if each.example not in bad]
        recovery.bypasses = recovery.bypasses | bad
    return recovery


def _is_bypass(remedy: Remedy) -> bool:
    is_path = remedy.kind in (RemedyKind.FILE, RemedyKind.MOVE, RemedyKind.NAMING)
    return not is_path and suggests_bypass(remedy.example)


def _by_topic(call: Call, symptom: Symptom, later: Sequence[Call]) -> Recovery:
    if symptom.topic == Topic.PATH:
        recovery = _from_retries(call, symptom, later) if symptom.step else Recovery()
        recovery.remedies = [
            *(each for each in recovery.remedies if each.kind != RemedyKind.WORDS),
            *path_remedies(symptom.subject, later),
        ]
        if recovery.remedies and not recovery.ended_by:
            recovery.ended_by = recovery.remedies[0].call
        return recovery
    recovery = _from_retries(call, symptom, later)
    if symptom.topic in (Topic.LINT, Topic.FORMAT):
        recovery.remedies = _fixers(symptom, later, recovery)
    elif symptom.topic == Topic.ERROR and symptom.step and LINTER.search(symptom.step.head):
        recovery.remedies = _fixers(symptom, later, recovery) or recovery.remedies
    elif symptom.is_about_the_shell:
        # No step is at fault. Only the same command, written another way, shows it.
        retry = recovery.ended_by
        is_same = retry and fuzz.ratio(call.command, retry.command) > MIN_REWRITE_SIMILARITY
        recovery = Recovery(ended_by=retry if is_same and not recovery.bypasses else None)
    elif symptom.cause == Cause.VERSION_CONTROL and symptom.subject in ("behind", "dirty"):
        # To pull, stash or push a rebased branch with a lease is everyday work. To force is not.
        recovery.remedies = []
        recovery.bypasses = {way for way in recovery.bypasses if "lease" not in way}
    elif symptom.topic == Topic.NAME:
        recovery.remedies += _by_hand(symptom.subject, later)
    elif symptom.topic == Topic.SAFEGUARD or symptom.cause in _BLOCKED:
        _keep_only_what_the_safeguard_asked_for(call, symptom, recovery)
    return recovery


def _from_retries(call: Call, symptom: Symptom, later: Sequence[Call]) -> Recovery:
    recovery, retries = Recovery(), 0
    for at, retry in enumerate(later):
        is_alike = retry.command if symptom.step else retry.name == call.name
        if not (is_alike and (_got_past(symptom, retry) or bypasses_of(retry))):
            continue
        if symptom.step:
            changes = command_changes(call, symptom, symptom.step, retry)
        elif is_same_request(call, retry) and not _is_other_file(call, symptom, retry):
            changes = input_changes(call, retry, symptom.line)
        else:
            continue
        if changes is None:
            continue
        is_reworded = any(each.kind == RemedyKind.WORDS for each in changes)
        if is_reworded and _works_unchanged(symptom.step, later[at + 1 : at + MAX_CALLS_TO_SWITCH]):
            continue  # What looks like a correction was a step before it.
        attempts = later[: at + 1]
        # What came in between matters only if the call itself is unchanged.
        steps = [] if changes else [each for each in attempts if not each.failed]
        taken = {way for each in (*steps, retry) for way in bypasses_of(each)}
        if "git" not in call.command:
            taken = {way for way in taken if not way.startswith("git ")}
        if new_bypasses := taken - bypasses_of(call):
            recovery.bypasses = new_bypasses
            recovery.ended_by = recovery.ended_by or retry
            break
        if not _got_past(symptom, retry):
            continue
        recovery.ended_by = recovery.ended_by or retry
        if not changes:
            _note_steps_between(call, symptom, attempts, recovery)
        elif not (symptom.needs_remedy and any(map(has_edited, attempts))):
            recovery.remedies += changes
        retries += 1  # A first retry that shows no rule may have been a diagnosis.
        if not changes or retries == MAX_RETRIES or any(each.is_sure for each in changes):
            break
    is_open = not (recovery.ended_by or symptom.needs_remedy)
    # Most failures need none of these, so they are read lazily.
    following = (x for x in later[:MAX_CALLS_TO_SWITCH] if _got_past(symptom, x))
    following = (each for each in following if not bypasses_of(each))
    if is_open and symptom.step and symptom.topic in (Topic.ERROR, Topic.COMMAND, Topic.PROGRAM):
        recovery.remedies = _next_command(symptom, symptom.step, following)
    elif not symptom.step and symptom.topic == Topic.ERROR:
        recovery.remedies[:0] = _other_tools(call, following, is_open=not recovery.ended_by)
    return recovery


def _is_other_file(call: Call, symptom: Symptom, retry: Call) -> bool:
    """Agents read and edit files all the time, so the next one corrects nothing."""
    is_file_tool = symptom.topic == Topic.ERROR and (call.is_edit or call.tool == "Read")
    paths = {PurePath(each.context.path).name for each in (call, retry) if each.context.path}
    return is_file_tool and len(paths) > 1


def _works_unchanged(step: CommandStep | None, calls: Sequence[Call]) -> bool:
    unedited = takewhile(lambda call: not has_edited(call), calls)
    return any(step in steps_of(call) for call in unedited if not call.failed)


def _other_tools(call: Call, later: Iterable[Call], *, is_open: bool) -> Iterator[Remedy]:
    """A tool that the error names, or one that was then given the same thing to work on."""
    given = _values_in(call)
    for other in later:
        if other.name == call.name or other.is_edit or other.context.path:
            continue
        is_other_tool = not (other.command or _READ_ONLY_TOOL.match(other.name))
        step = next((each for each in steps_of(other) if given & set(each.words)), None)
        # A server names its tools without the prefix that the agent knows them by.
        name = re.escape(other.name.rpartition("__")[2])
        mention = rf"\b{name}\b" if "_" in name else rf"(?i:call|use) {name}\b"
        server, _, last_word = other.name.rpartition("_")
        if server.startswith("mcp__") and call.name.startswith(server) and len(last_word) > 5:
            mention += rf"|(?i:try|take)\b[\w ]{{0,20}} {re.escape(last_word)}\b"
        if not other.command and re.search(mention, call.error or ""):
            kind = RemedyKind.NEXT if is_open else RemedyKind.FIRST_STEP
            yield Remedy(kind, other.name, other.name, other, is_sure=True)
        elif is_open and step:
            yield Remedy(RemedyKind.NEXT, step.head, example(step, other), other)
        elif is_open and is_other_tool and given & _values_in(other):
            yield Remedy(RemedyKind.NEXT, other.name, other.name, other)


def _values_in(call: Call) -> set[str]:
    """The texts of a tool's input, and the last part of each that is an address."""
    texts = {value for value in call.input.values() if isinstance(value, str)}
    return {part for text in texts for part in (text, text.rpartition("/")[2]) if len(part) > 1}


def _next_command(symptom: Symptom, step: CommandStep, later: Iterable[Call]) -> list[Remedy]:
    """What the agent ran instead. That may be chance, until it is seen again."""
    return [
        Remedy(RemedyKind.NEXT, other.head, example(other, retry), retry)
        for retry in later
        for other in steps_of(retry)
        if not (other.is_read_only or other.head == step.head or other.program == "git")
        and not (other.head == step.program and len(other.words) == 2)  # A look at what it offers.
        and (other.program == step.program or symptom.topic != Topic.ERROR)
    ][:1]


def _got_past(symptom: Symptom, retry: Call) -> bool:
    """A retry that fails may still have got further: to red tests, or to the step's next error."""
    if not retry.failed:
        return True
    if symptom.cause in RED or symptom.needs_remedy or not (found := symptoms_of(retry)):
        return False
    new = found[0]
    if new.cause in RED:
        return symptom.line not in (retry.error or "")
    is_same_step = symptom.step and new.step and symptom.step.words == new.step.words
    is_same_error = new.trigger == symptom.trigger or new.family == symptom.family != ""
    return bool(is_same_step) and not is_same_error and new.topic != Topic.SAFEGUARD


def _note_steps_between(
    call: Call, symptom: Symptom, attempts: Sequence[Call], recovery: Recovery
) -> None:
    *between, retry = attempts
    recovery.was_edited = any(map(has_edited, attempts))
    done = [(step, each) for each in between if not each.failed for step in steps_of(each)]
    if failed := symptom.step:
        opening = takewhile(lambda step: step.head != failed.head, steps_of(retry))
        done += [(step, retry) for step in opening]
    own = {_job(step) for step in steps_of(call)}

    def is_bookkeeping(step: CommandStep) -> bool:
        return bool(_BOOKKEEPING.match(step.head)) and symptom.cause != Cause.VERSION_CONTROL

    steps = [
        Remedy(RemedyKind.FIRST_STEP, _name_of(step, each), example(step, each, step.words), retry)
        for step, each in done
        if not (step.is_read_only or step.edits or _job(step) in own or is_bookkeeping(step))
        and not (step.is_inline_script or _DISCARDS_WORK.match(" ".join(step.words)))
        and not (step.reads_pipe or re.search(r"test|lint|check\b|spec\b", step.head))
    ]
    steps += [
        Remedy(RemedyKind.FIRST_STEP, f"{source.program} | {step.head}", shown, retry)
        for (source, each), (step, _) in pairwise(done)
        if step.reads_pipe and step.program == "xargs" and not {"kill", "rm"}.isdisjoint(step.words)
        if (shown := f"{example(source, each, source.words)} | {example(step, each)}")
    ]
    if not symptom.step:
        steps += [
            Remedy(RemedyKind.FIRST_STEP, each.name, each.name, retry)
            for each in between
            if not (each.failed or each.command or each.is_edit or _READ_ONLY_TOOL.match(each.name))
            and each.name != call.name
        ]
    is_same = not failed or any(
        (step.words, step.folder, step.reads_pipe)
        == (failed.words, failed.folder, failed.reads_pipe)
        for step in steps_of(retry)
    )
    is_unexplained = is_same and not steps and not recovery.was_edited
    recovery.was_transient = is_unexplained and not retry.failed and not symptom.is_lasting
    if recovery.was_edited and symptom.topic not in (Topic.MODULE, Topic.PROGRAM):
        return
    for remedy in reversed(steps[-MAX_FIRST_STEPS:]):
        is_likely = len(steps) == 1 or bool(_SETUP_STEP.search(remedy.right))
        recovery.remedies.append(remedy._replace(is_sure=is_likely and not symptom.needs_remedy))


def _job(step: CommandStep) -> tuple[str, ...]:
    """Some programs take their subcommand as an option: `cmake --build`."""
    is_option = (
        " " not in step.head and step.words[-1:] != step.words[:1] and step.words[1][:2] == "--"
    )
    return (step.head, step.words[1]) if is_option else (step.head,)


def _name_of(step: CommandStep, call: Call) -> str:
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
    is_by_hand = any(map(has_edited, later[:end])) or not recovery.ended_by
    if symptom.topic != Topic.FORMAT and is_by_hand:
        return []
    fixers = []
    for call in later[:end]:
        for step in steps_of(call):
            program, *words = general_words(step, call)
            words = [program, *(w for w in words if w in step.head or w.startswith("-"))]
            text = " ".join(words)
            is_fixer = _FIXER.search(text) and not _CHECKER.search(text)
            if is_fixer and not step.is_read_only and not bypass_in(step):
                is_sure = symptom.topic == Topic.FORMAT
                fixers.append(Remedy(RemedyKind.FIXER, text, text, call, is_sure=is_sure))
    return fixers


def _by_hand(name: str, later: Sequence[Call]) -> list[Remedy]:
    """The command that did the job of a skill which does not exist."""
    verb = name.rpartition(":")[2]
    return [
        Remedy(RemedyKind.BY_HAND, step.head, step.head, call, is_sure=True)
        for call in later
        for step in steps_of(call)
        if not call.failed and step.verb == verb
    ][:1]


def _keep_only_what_the_safeguard_asked_for(
    call: Call, symptom: Symptom, recovery: Recovery
) -> None:
    """Another spelling of a blocked call gets round the safeguard, unless that proposed it."""
    asked = set(re.findall(r"[\w./:-]*\w", call.error or "")) - set(call.command.split())
    kept = []
    for remedy in recovery.remedies:
        is_asked_for = not asked.isdisjoint(remedy.right.split())
        is_setup = remedy.kind == RemedyKind.FIRST_STEP and not remedy.right.startswith("ch")
        # `bash script.sh`, `uv pip install` and a push to another branch keep to the rule.
        is_proper = symptom.topic != Topic.SAFEGUARD and (
            remedy.kind == RemedyKind.RUNNER or remedy.example.startswith("git push")
        )
        if is_asked_for or is_setup or is_proper or remedy.example.startswith("chmod +x"):
            kept.append(remedy)
        elif remedy.example:
            recovery.bypasses.add(remedy.example)
    recovery.remedies = kept

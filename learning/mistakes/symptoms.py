"""What one failed call shows, and the triggers by which a lesson knows it again.

A symptom depends on its call alone, so a new failure is matched without any history.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain, zip_longest

from learning.classification import cause_named, classify
from learning.classification.masking import mask, shape_of
from learning.diagnostics import Diagnostic, Kind, find_diagnostics
from learning.diagnostics.causes import Bucket, Cause
from learning.mistakes.calls import Call
from learning.mistakes.commands import Step, failing_step, steps_of
from learning.mistakes.habits import habit_of
from learning.mistakes.parameters import fields_of, value_named_in
from learning.mistakes.paths import ancestors, paths_used
from learning.mistakes.quoting import error_line, general_words

MAX_TRIGGER_CHARS = 180
MAX_RULES = 20
MIN_DISTINCT_WORDS = 5


class Topic(StrEnum):
    """What a mistake is about. A lesson's `kind`."""

    PATH = "path"
    FOLDER = "folder"  # Read as if it were a file.
    DIRECTORY = "directory"  # The working directory.
    PROGRAM = "program"
    OPTION = "option"
    COMMAND = "command"  # A subcommand, script or task.
    NAME = "name"  # Of a skill, agent or tool.
    MODULE = "module"
    VARIABLE = "variable"
    SHELL = "shell"
    LINT = "lint"
    FORMAT = "format"
    GUARD = "guard"
    SIZE = "size"
    IGNORED = "ignored"  # By git.
    ERROR = "error"


@dataclass(frozen=True)
class Symptom:
    topic: Topic
    subject: str
    action: str  # What was run: `gh pr diff`, or a tool's name.
    line: str
    step: Step | None
    cause: Cause | None
    trigger: str
    group: str = ""  # Shared with other triggers of the same mistake.
    family: str = ""  # Shared with similar mistakes, which one rule may cover.
    message: str = ""
    file: str = ""
    # Red tests, outages and the like are a mistake only if one remedy keeps curing them.
    needs_remedy: bool = False
    min_sessions: int = 2

    @property
    def triggers(self) -> list[str]:
        folders = ancestors(self.subject) if self.topic == Topic.PATH else []
        under = (trigger("under", folder) for folder in reversed(folders))
        return list(filter(None, [self.trigger, self.group, self.family, *under]))


_WORK_CAUSES = frozenset(
    {Cause.TEST_FAILED, Cause.COMPILE_ERROR, Cause.LINT_FAILED, Cause.CODE_ERROR, Cause.CRASHED}
    | {Cause.MALFORMED_DATA, Cause.OUT_OF_RESOURCES, Cause.QUOTA_EXCEEDED, Cause.STEP_LIMIT}
)
_CHANCE_CAUSES = (None, Cause.MISSING_RESOURCE, Cause.ALREADY_EXISTS)
_PASSING_TROUBLE = (Bucket.NETWORK, Bucket.TIMEOUT, Bucket.UI, Bucket.NO_ACK)
_NAMED = {
    Kind.PROGRAM: Topic.PROGRAM,
    Kind.MODULE: Topic.MODULE,
    Kind.VARIABLE: Topic.VARIABLE,
}
# Compilers enforce a project's conventions too.
_CONVENTION = re.compile(
    r"never (?:read|used)|[Uu]nused|missing a (?:return )?type annotation|type-only import"
    r"|explicit file extension|comes from an index signature|exactOptional|Missing type param"
)
_NOISE = re.compile(r"Exit code -?\d+$|[$>] |\W*$|(?i:warning|hint|note)\b|Traceback ")
# A task runner's last words, which are the same whatever went wrong.
_EPILOGUE = re.compile(
    r"(?i)(?:exited with|failed with exit|returned non-zero exit) (?:exit )?(?:code|status)"
    r"|ELIFECYCLE|\btask failed|\*\*\* \[.*\] Error|failed to push some refs|script failed \(code"
    r"|exited \(\d+\)|BUILD FAIL|Build failed with an exception|complete log of this run"
)
_CHECKS = re.compile(r"(?i)test|spec\b|lint|check|build|compile|clippy|tsc|mypy|verify|\bvet\b")
_COMPLAINT = re.compile(
    r"(?i)error|fail|fatal|denied|cannot|can't|could not|unable|not |invalid|must|required|no "
)
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*+'|"[^"]*+"|`[^`]*+`)""")


def triggers_of(call: Call) -> list[str]:
    """What a failed call is matched by, most specific first."""
    by_rank = zip_longest(*(symptom.triggers for symptom in symptoms_of(call)))
    return list(dict.fromkeys(filter(None, chain.from_iterable(by_rank))))


def contradictions(triggers: Collection[str], calls: Iterable[Call]) -> list[Call]:
    """The calls in which the form that a lesson warns of worked: the file is there now, say."""
    wanted = frozenset(triggers)
    return [call for call in calls if not call.failed and not wanted.isdisjoint(_disproved(call))]


def trigger(*parts: str) -> str:
    return ":".join(parts)[:MAX_TRIGGER_CHARS]


def symptoms_of(call: Call) -> list[Symptom]:
    """Each lint rule that the call broke, and the reason why it failed. None for a slip."""
    if call.error is None:
        return []
    found = find_diagnostics(call.error, call.context)
    # A linter's summary repeats `gosec G304` as `gosec`.
    linters = {each.subject.partition(" ")[0] for each in found if " " in each.subject}
    broken = (each for each in found if each.message or each.subject not in linters)
    rules = [_broken_rule(each, call) for each in broken if _is_rule(each)][:MAX_RULES]
    if found and _is_rule(found[0]):
        return rules
    first = next((each for each in found if not _EPILOGUE.search(each.line)), None)
    first = first or _plain_diagnostic(call.error)
    if not first.cause:
        first = first._replace(
            cause=cause_named(classify(message=call.error, call=call.context).root_cause)
        )
    if first.cause in (Cause.STALE_EDIT, Cause.CANCELLED) or _is_ordinary_git(first):
        return []
    reason = _reason(first, call)
    if reason and reason.needs_remedy and call.command:
        # Tests may be red because something is not installed or set.
        named = (_reason(each, call) for each in found[1:] if each.kind in _NAMED)
        if setup := next(filter(None, named), None):
            reason = replace(setup, needs_remedy=True, cause=reason.cause)
    return [reason, *rules] if reason else rules


def _is_rule(found: Diagnostic) -> bool:
    if found.kind == Kind.COMPILE:
        return " " not in found.subject and bool(_CONVENTION.search(found.message))
    return found.kind == Kind.LINT and bool(found.subject)


def _is_ordinary_git(found: Diagnostic) -> bool:
    return found.kind == Kind.VCS and found.subject in ("conflict", "nothing", "locked", "behind")


def _broken_rule(found: Diagnostic, call: Call) -> Symptom:
    checks = (step for step in steps_of(call) if re.search("lint|check|clippy", step.head))
    step = next(checks, None) or failing_step(call)
    topic = Topic.FORMAT if found.subject == "format" else Topic.LINT
    return Symptom(
        topic,
        found.subject,
        step.head if step else call.name,
        error_line(found.line, call),
        step,
        found.cause,
        trigger(topic, found.subject),
        message=error_line(found.message, call),
        file=found.file,
    )


def _plain_diagnostic(error: str) -> Diagnostic:
    lines = [line.strip()[:500] for line in error.splitlines() if not _NOISE.match(line.strip())]
    lines = [line for line in lines if not _EPILOGUE.search(line)]
    line = next(filter(_COMPLAINT.search, lines), lines[0] if lines else "")
    return Diagnostic(Kind.ERROR, "", line, None, line)


def _reason(found: Diagnostic, call: Call) -> Symptom | None:
    kind, subject = found.kind, found.subject
    step = failing_step(call, subject, found.line)
    action = step.head if step else call.name
    line = error_line(found.line, call)
    base = Symptom(Topic.ERROR, subject, action, line, step, found.cause, "", file=found.file)

    def about(topic: Topic, *scope: str, group: str = "", family: str = "") -> Symptom:
        key = trigger(topic, *scope)
        return replace(base, topic=topic, trigger=key, group=group, family=family)

    if kind != Kind.HOOK and (habit := habit_of(call)):
        return replace(about(Topic.SHELL, habit), subject=habit)
    if kind == Kind.HOOK:
        return _blocked(replace(base, message=error_line(found.message, call)), call)
    if kind == Kind.DIRECTORY or (kind == Kind.PATH and _is_lost(found, call, step)):
        # From the top of the checkout, the command belongs in a folder that only a retry can show.
        return about(Topic.DIRECTORY, "left" if call.context.folder else action)
    if kind == Kind.PATH and subject:
        base = replace(base, subject=_from_the_top(subject, found, step))
        if "is a folder" in found.title:
            return about(Topic.FOLDER, base.subject, family=trigger(Topic.FOLDER, action))
        parent = posixpath.dirname(base.subject)
        return about(Topic.PATH, base.subject, family=trigger("in", parent))
    if kind == Kind.INPUT and subject == "limit":
        base = replace(base, subject=call.context.path and call.context.relative(call.context.path))
        return about(Topic.SIZE, call.name, base.subject, family=trigger(Topic.SIZE, call.name))
    if kind == Kind.COMMAND and subject and not step:
        return about(Topic.NAME, call.name, subject, family=trigger(Topic.NAME, call.name))
    if kind in (Kind.FLAG, Kind.COMMAND) and subject and step:
        topic = Topic.OPTION if kind == Kind.FLAG else Topic.COMMAND
        before = action.split()[: (*action.split(), subject).index(subject)]
        base = replace(base, action=" ".join(before) or action)
        family = _family(base, call) if kind == Kind.FLAG else ""
        group = trigger(topic, step.program, subject)
        return about(topic, base.action, subject, group=group, family=family)
    if kind in _NAMED and subject and (step or kind != Kind.PROGRAM):
        return about(_NAMED[kind], subject)
    return _other(base, found, call)


def _is_lost(found: Diagnostic, call: Call, step: Step | None) -> bool:
    """Whether a path from the top of the checkout was given to a shell that had left the top."""
    is_relative = f"/{found.subject}" not in found.line.replace("./", "")
    if not step:
        path = call.context.path
        return bool(call.context.folder and path and not re.match(r"[/~]|\w:", path))
    is_cd = bool(re.search(r"\bcd:", found.line))
    stayed = is_cd or (not step.cd and "/" in found.subject)
    return bool(call.context.folder) and is_relative and stayed and found.subject[:1] not in "/~"


def _from_the_top(path: str, found: Diagnostic, step: Step | None) -> str:
    if step and path in step.words and "cd:" not in found.line:
        return posixpath.normpath(posixpath.join(step.folder, path))
    return path


def _blocked(base: Symptom, call: Call) -> Symptom:
    """A guard that gives its reason is known by it. A silent one is known by what it stops."""
    if not base.message or re.match(r"Hook \S+ \w+ this \w+\W*$", base.message):
        steps = steps_of(call)
        step = next((each for each in steps if not each.only_looks), next(iter(steps), None))
        path = call.context.path and call.context.relative(call.context.path)
        action = step.head if step else f"{call.name} {path}".strip()
        base = replace(base, step=step, action=action, message="")
        return replace(base, topic=Topic.GUARD, trigger=trigger(Topic.GUARD, action))
    reason = _shape(_QUOTED.sub("…", base.message))[:80]
    return replace(base, topic=Topic.GUARD, trigger=trigger(Topic.GUARD, reason))


def _other(base: Symptom, found: Diagnostic, call: Call) -> Symptom | None:
    cause = found.cause
    if not found.line and call.command:
        return None
    if found.kind == Kind.VCS and found.subject == "ignored":
        path = (call.error or "").partition(".gitignore files:\n")[2].partition("\n")[0]
        return replace(base, topic=Topic.IGNORED, subject=path, trigger=trigger("ignored", path))
    if found.kind in (Kind.USAGE, Kind.INPUT):
        base = replace(base, line=error_line(_complaint(call.error or "") or found.line, call))
    if address := _address(base.step, call):
        base = replace(base, action=f"{base.action} {address}")
    is_work = found.kind == Kind.PROGRAM or bool(
        cause and (cause in _WORK_CAUSES or cause.bucket in _PASSING_TROUBLE)
    )
    is_work = is_work or bool(not cause and base.step and _CHECKS.search(base.step.head))
    if found.kind in (Kind.TEST, Kind.COMPILE):
        sign = f"{found.file}:{found.subject}"
    elif found.kind == Kind.VCS:
        sign = found.subject
    else:
        sign = _shape(base.line)
    is_doubtful = found.kind == Kind.VCS or (not call.command and cause in _CHANCE_CAUSES)
    # A whole sentence means the same whichever command prints it.
    is_distinct = bool(call.command and not address and sign.count(" ") >= MIN_DISTINCT_WORDS)
    return replace(
        base,
        trigger=trigger(Topic.ERROR, base.action, sign),
        group=trigger(Topic.ERROR, sign) if is_distinct or found.kind == Kind.VCS else "",
        family="" if found.kind in (Kind.TEST, Kind.COMPILE) else _family(base, call),
        needs_remedy=is_work or not base.line,
        min_sessions=3 if is_doubtful else 2,
    )


def _complaint(error: str) -> str:
    """A usage error's own words, which come before its help text or after its heading."""
    text = re.split(r"(?im)^usage:", re.sub(r"\AExit code \d+\n", "", error))[0]
    if not text.strip():
        return next((line for line in error.splitlines() if ": error: " in line), "")
    text = re.sub(r"\A.* due to the following issues?:\n", "", text[:1000])
    if fields := re.findall(r'"(?:message|path)": (?:\[\s*)?"(.*?)"', text):
        return ": ".join(fields[:2])
    return text.strip().partition("\n")[0]


def _address(step: Step | None, call: Call) -> str:
    """The endpoint that a command asked, or the site that a tool fetched."""
    if step is None:
        site = re.match(r"https?://([^/]+)", str(call.input.get("url")))
        return site[1] if site else ""
    if step.program not in ("curl", "wget", "http") and not step.head.endswith(" api"):
        return ""
    words = (word for word in general_words(step, call)[1:] if "/" in word)
    return next((word.partition("?")[0] for word in words if not word.startswith("-")), "")


def _family(symptom: Symptom, call: Call) -> str:
    """The error without the names and values in it."""
    line = symptom.line
    if named := value_named_in(line, call):
        line = line.replace(named, "…")
    start, _, last = line.rpartition(" ")
    if last and last.strip(".") in str(call.input):
        line = f"{start} …"
    return trigger("like", symptom.action, _shape(_QUOTED.sub("…", line)))


def _shape(line: str) -> str:
    return shape_of(mask(line))


def _disproved(call: Call) -> Iterator[str]:
    """The triggers that this call would have given, had its names been wrong."""
    for path in paths_used(call):
        yield trigger(Topic.PATH, path)
        yield from (trigger("under", folder) for folder in ancestors(path))
    if not call.command:
        yield from (trigger(Topic.NAME, call.name, str(v)) for v in fields_of(call).values())
        if call.context.path and len(call.input) == 1:
            yield trigger(Topic.SIZE, call.name, call.context.relative(call.context.path))
    for step in steps_of(call):
        if step.is_checked and "||" not in call.command:
            yield trigger(Topic.PROGRAM, step.words[0])
            for at, word in enumerate(step.words[1:], start=1):
                yield trigger(Topic.OPTION, step.head, word.partition("=")[0])
                yield trigger(Topic.COMMAND, " ".join(step.words[:at]), word)

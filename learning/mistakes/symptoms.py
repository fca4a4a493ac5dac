"""What one failed call shows, and the triggers by which a lesson knows it again.

A symptom depends on its call alone, so a new failure is matched without any history.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from itertools import chain, takewhile, zip_longest
from string import digits

from learning.classification.commands import exit_code_in, refuses_arguments
from learning.classification.masking import mask, shape_of
from learning.diagnostics import Diagnostic, Kind
from learning.diagnostics.calls import TEST_RUNNER
from learning.diagnostics.causes import Bucket, Cause
from learning.diagnostics.finding import wording_of
from learning.diagnostics.lint_lines import states_convention
from learning.mistakes.blame import failing_step
from learning.mistakes.calls import Call
from learning.mistakes.commands import CommandStep, steps_of
from learning.mistakes.outputs import FORMATTER, SHORT_LINES, findings_of
from learning.mistakes.parameters import fields_of, value_named_in
from learning.mistakes.paths import ancestors, paths_used
from learning.mistakes.quoting import error_line, general_words
from learning.mistakes.shell_pitfalls import pitfall_of

MAX_TRIGGER_CHARS = 180
MAX_REASON_WORDS = 8
MIN_DISTINCT_WORDS = 5
LEFT_ROOT = "directory:left"  # The trigger for a shell that has left the top of the checkout.
GONE_FROM_GIT = "like:git add:path"  # For a path that was staged after it had gone.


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
    HOOK = "hook"  # A commit hook.
    SAFEGUARD = "safeguard"  # What stops a call before it runs.
    SIZE = "size"
    IGNORED = "ignored"  # By git.
    ERROR = "error"


@dataclass(frozen=True)
class Symptom:
    topic: Topic
    subject: str
    action: str  # What was run: `gh pr diff`, or a tool's name.
    line: str
    step: CommandStep | None
    cause: Cause | None
    trigger: str
    group: str = ""  # Shared with other triggers of the same mistake.
    family: str = ""  # Shared with similar mistakes, which one rule may cover.
    message: str = ""
    file: str = ""
    # Red tests, outages and the like are a mistake only if one remedy keeps curing them.
    needs_remedy: bool = False
    min_sessions: int = 2
    guess: str = ""  # The value of the call that the error repeats.
    is_outside: bool = False  # It needs the checkout, and ran outside it.

    @property
    def has_left_root(self) -> bool:
        return LEFT_ROOT in (self.trigger, self.group)

    @property
    def is_lasting(self) -> bool:
        """Whether the same call must fail again, so that a retry which worked was another call."""
        return self.cause in (Cause.SHELL_SYNTAX, Cause.TOOL_MISUSE, Cause.MISSING_PROGRAM)

    @property
    def is_shell_syntax(self) -> bool:
        """Whether the shell refused the command line, so that no step of it is at fault."""
        return self.cause == Cause.SHELL_SYNTAX and self.subject == "syntax"

    @property
    def is_about_the_shell(self) -> bool:
        return self.topic == Topic.SHELL or self.is_shell_syntax

    @property
    def is_unnamed_rule(self) -> bool:
        """Whether it is a lint rule that is known only by its words."""
        return self.topic == Topic.LINT and self.subject == wording_of(self.message)

    @property
    def states_rule(self) -> bool:
        """Whether a repository's own hook or check said it, so that an edit is how to obey it."""
        if self.needs_remedy or self.cause not in _RULE_CAUSES or not self.step:
            return False
        if self.action not in _HOOKED:
            is_answer = self.step.is_read_only or self.step.verb == "api" or self.guess
            return not is_answer and states_convention(self.line)
        is_gits = self.line.startswith(("fatal: ", "error: ", "remote: "))
        return not is_gits and self.line.count(" ") > 3

    @property
    def triggers(self) -> list[str]:
        folders = ancestors(self.subject) if self.topic == Topic.PATH else []
        under = (trigger("under", folder) for folder in reversed(folders))
        return list(filter(None, [self.trigger, self.group, self.family, *under, self.ending]))

    @property
    def ending(self) -> str:
        """The trigger of a rule on how such files are named."""
        suffix = posixpath.splitext(self.subject)[1] if self.topic == Topic.PATH else ""
        return suffix and trigger("ending", suffix)


_CAUSES_OF_ROUTINE_WORK = frozenset(
    {Cause.TEST_FAILED, Cause.COMPILE_ERROR, Cause.LINT_FAILED, Cause.CODE_ERROR, Cause.CRASHED}
    | {Cause.MALFORMED_DATA, Cause.OUT_OF_RESOURCES, Cause.QUOTA_EXCEEDED, Cause.STEP_LIMIT}
)
_CHANCE_CAUSES = (None, Cause.MISSING_RESOURCE, Cause.ALREADY_EXISTS)
_HOOKED = ("git commit", "git push")
_RULE_CAUSES = (None, Cause.POLICY_BLOCK, Cause.VERSION_CONTROL)
# With exit code 1, these have stopped at a conflict, in whatever language git says so.
_MERGES = re.compile(r"git (?:merge|rebase|cherry-pick|revert|stash (?:pop|apply))$")
_TRANSIENT_BUCKETS = (Bucket.NETWORK, Bucket.TIMEOUT, Bucket.UI, Bucket.NO_ACK)
_ORDINARY_GIT = ("conflict", "nothing", "locked", "exists", "gone", "damaged")
_TRANSIENT_GIT = ("behind", "dirty", "diverged", "revision", "no-pull-request")
_WRONG_API = re.compile(
    r"module '.+' has no attribute|cannot import name|is not (?:a function|a constructor|defined)"
    r"|'(?!NoneType)[A-Z]\w+' (?:object )?has no attribute|unexpected keyword|undefined method"
    r"|Cannot resolve keyword|provide an export named|[Tt]op-level await"
    r"|await is only valid"
)
_NAMED = {
    Kind.PROGRAM: Topic.PROGRAM,
    Kind.MODULE: Topic.MODULE,
    Kind.VARIABLE: Topic.VARIABLE,
}
_CHECKS = re.compile(
    r"(?i)test|spec\b|lint|check|build|compile|clippy|tsc|mypy|verify|audit|\bvet\b"
)
# These fail on the state of one session: a task that has ended, a mode that is off.
_SESSION_TOOL = re.compile(r"Task[A-Z]|KillShell|BashOutput|write_stdin|\w+PlanMode")
_RED_LINE = re.compile(
    r"(?i)fail|assert|expect|panic|errors\b|\d error|problems|vulnerab|:\d+|(?-i:\wError|ERROR)"
)
_PASSING_FAULT = re.compile(
    r"(?i)try again (?:later|shortly|in )|temporar(?:y (?:fail|error)|ily)|^internal error\W*$"
    r"|something went wrong"
)
_STANDING_RULE = re.compile(r"\b(?:should|instead|not allowed|unable to fetch from)\b|\. Use ")
_MODULE_SYSTEM = re.compile(r"not defined in ES module scope|import statement outside a module")
# What `which` and a list of running checks answer.
_ANSWER = re.compile(r"[\w.-]++ not found|[^\t]++\tpending\t.*")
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


@lru_cache(maxsize=64)  # A failure is also read as the retry of those before it.
def symptoms_of(call: Call) -> list[Symptom]:
    """The reason why a call failed, and each rule that it broke. A slip has no symptom."""
    if not call.failed or "<" in call.tool:  # A model may garble the markup of a call.
        return []
    if "[Request interrupted by user" in (call.error or ""):  # It may follow an exit code.
        return []
    first, broken, others = findings_of(call)
    step = failing_step(call, line=broken[0].line, cause=Cause.LINT_FAILED) if broken else None
    rules = [_broken_rule(each, call, step) for each in broken]
    if first is None or first.cause in (Cause.STALE_EDIT, Cause.CANCELLED):
        return rules
    reason = _reason(first, call)
    if reason and reason.needs_remedy and call.command:
        # Tests may be red because something is not installed or set.
        named = (_reason(each, call) for each in others if each.kind in _NAMED)
        if setup := next(filter(None, named), None):
            reason = replace(setup, needs_remedy=True, cause=reason.cause)
    return [reason, *rules] if reason else rules


def _broken_rule(found: Diagnostic, call: Call, step: CommandStep | None) -> Symptom:
    topic = Topic.HOOK if found.kind == Kind.HOOK else Topic.LINT
    name = found.subject.rpartition("/")[2]
    if topic == Topic.LINT and (name == "format" or FORMATTER.fullmatch(name)):
        topic = Topic.FORMAT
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


def _reason(found: Diagnostic, call: Call) -> Symptom | None:
    kind, subject = found.kind, found.subject
    step = failing_step(call, subject, found.line, found.cause)
    action = step.head if step else call.name
    line = error_line(found.line, call)
    base = Symptom(Topic.ERROR, subject, action, line, step, found.cause, "", file=found.file)

    def about(topic: Topic, *scope: str, group: str = "", family: str = "") -> Symptom:
        key = trigger(topic, *scope)
        return replace(base, topic=topic, trigger=key, group=group, family=family)

    if kind != Kind.HOOK and (pitfall := pitfall_of(call)):
        return replace(about(Topic.SHELL, pitfall), subject=pitfall)
    if kind == Kind.HOOK:
        further = (call.error or "").splitlines()[1:SHORT_LINES] if found.message else []
        message = "\n".join(error_line(each, call) for each in (found.message, *further))
        return _blocked(replace(base, message=message.strip()), call)
    if kind == Kind.DIRECTORY or (kind == Kind.PATH and _has_left_root(found, call, step)):
        # From the top of the checkout, the command belongs in a folder that only a retry can show.
        is_outside = (
            call.is_outside_checkout if not (step and step.cd) else step.is_outside_checkout
        )
        has_left = call.context.folder or is_outside or re.search(r"\bcd ?:|pathspec", line)
        return replace(
            base,
            is_outside=is_outside,
            topic=Topic.DIRECTORY,
            trigger=LEFT_ROOT if has_left else trigger(Topic.DIRECTORY, action),
        )
    if (
        kind == Kind.PATH
        and subject.strip(digits)
        and (re.search(r"[./]", subject) or subject in str(call.input))
    ):
        base = replace(base, subject=_from_the_top(subject, found, step))
        if "is a folder" in found.title:
            return about(Topic.FOLDER, base.subject, family=trigger(Topic.FOLDER, action))
        family = trigger("in", posixpath.dirname(base.subject))
        is_staged = action == "git add"
        return about(Topic.PATH, base.subject, family=GONE_FROM_GIT if is_staged else family)
    if kind == Kind.INPUT and subject == "limit":
        base = replace(base, subject=call.context.path and call.context.relative(call.context.path))
        return about(Topic.SIZE, call.name, base.subject, family=trigger(Topic.SIZE, call.name))
    if kind == Kind.COMMAND and subject and not step:
        return about(Topic.NAME, call.name, subject, family=trigger(Topic.NAME, call.name))
    if kind in (Kind.FLAG, Kind.COMMAND) and subject and step:
        topic = Topic.OPTION if kind == Kind.FLAG else Topic.COMMAND
        # A parser may report `--no-color` or `-Force` as `color` or `--Force`.
        spellings = (f"--no-{subject[2:]}", subject[1:]) if subject.startswith("--") else ()
        subject = next((each for each in spellings if each in step.words), subject)
        base = replace(base, subject=subject)
        before = takewhile(lambda word: not f":{word}".endswith(f":{subject}"), action.split())
        base = replace(base, action=" ".join(before) or action)
        family = _family(base, call, base.action)
        group = trigger(topic, step.program, subject)
        return about(topic, base.action, subject, group=group, family=family)
    if kind in _NAMED and subject and (step or kind != Kind.PROGRAM):
        scope = "" if kind == Kind.PROGRAM else action
        return about(_NAMED[kind], subject, family=trigger("like", _NAMED[kind], scope))
    if kind == Kind.VCS and subject == "ignored":
        path = (call.error or "").partition(f"{found.line}\n")[2].partition("\n")[0]
        return replace(about(Topic.IGNORED, path), subject=path) if path else None
    exit_code = exit_code_in(call.error or "")
    is_silent = step and not line and (step.is_read_only or not exit_code)
    is_help = kind == Kind.USAGE and step and step.asks_for_help
    is_conflict = kind == Kind.ERROR and exit_code == 1 and _MERGES.match(action)
    if (kind == Kind.VCS and subject in _ORDINARY_GIT) or is_silent or is_help or is_conflict:
        return None
    if kind == Kind.ERROR and _ANSWER.fullmatch(found.line):
        return None
    return _other(base, found, call)


def _has_left_root(found: Diagnostic, call: Call, step: CommandStep | None) -> bool:
    """Whether a path from the top of the checkout was given to a shell that had left the top."""
    if re.search(r"could not open directory '([^/']+)/(?:[^/']+/)*\1/", (call.error or "")[:500]):
        return True
    is_relative = f"/{found.subject}" not in found.line.replace("./", "")
    if not step:
        path = call.context.path
        return bool(call.context.folder and path and not re.match(r"[/~]|\w:", path))
    is_cd = bool(re.search(r"\bcd:", found.line))
    stayed = is_cd or (not step.cd and "/" in found.subject)
    return bool(call.context.folder) and is_relative and stayed and found.subject[:1] not in "/~"


def _from_the_top(path: str, found: Diagnostic, step: CommandStep | None) -> str:
    if step and path in step.words and "cd:" not in found.line:
        return posixpath.normpath(posixpath.join(step.folder, path))
    return path


def _blocked(base: Symptom, call: Call) -> Symptom:
    """A safeguard that gives its reason is known by it. A silent one is known by what it stops."""
    if not base.message or re.match(r"Hook \S+ \w+ this \w+\W*$", base.message):
        steps = steps_of(call)
        step = next((each for each in steps if not each.is_read_only), next(iter(steps), None))
        path = call.context.path and call.context.relative(call.context.path)
        action = step.head if step else f"{call.name} {path}".strip()
        base = replace(base, step=step, action=action, message="")
        return replace(base, topic=Topic.SAFEGUARD, trigger=trigger(Topic.SAFEGUARD, action))
    # A safeguard may repeat the call, which differs each time.
    given = set(re.findall(r"\w{2,}", call.command or call.context.path))
    sentences = {s: re.findall(r"\w{2,}", s) for s in re.split(r"(?<=[.!])\s|\n", base.message)}
    own = [s for s, words in sentences.items() if 2 * sum(w in given for w in words) < len(words)]
    opening = next(iter(sentences.values()))
    words = [word for word in opening if word not in given]
    words = sentences[own[0]] if own else words
    reason = _shape(" ".join(words[:MAX_REASON_WORDS]))
    base = replace(base, message=". ".join(each.rstrip(".:") for each in own) or base.message)
    if step := next((step for step in steps_of(call) if step.program in opening), None):
        base = replace(base, step=step, action=step.head)
    elif base.cause == Cause.PERMISSION_DENIED and call.context.path:
        base = replace(base, action=f"{call.name} {call.context.relative(call.context.path)}")
    return replace(base, topic=Topic.SAFEGUARD, trigger=trigger(Topic.SAFEGUARD, reason))


def _other(base: Symptom, found: Diagnostic, call: Call) -> Symptom:
    """An error of no particular kind, which is known by its wording."""
    if address := _address(base.step, call):
        base = replace(base, action=f"{base.action} {address}")
    base = replace(base, guess=_guess(base, call))
    base = replace(base, needs_remedy=_is_routine(base, found, call))
    is_test_run = base.needs_remedy and base.step and TEST_RUNNER.search(base.step.head)
    if is_test_run and base.cause in (None, Cause.CODE_ERROR):
        base = replace(base, cause=Cause.TEST_FAILED)  # A filter may have cut the runner's verdict.
    if found.kind in (Kind.TEST, Kind.COMPILE):
        return replace(base, trigger=trigger(Topic.ERROR, base.action, found.file, found.subject))
    sign = found.subject if found.kind == Kind.VCS and " " not in found.subject else ""
    sign = sign or _shape(base.line)
    is_doubtful = found.kind == Kind.VCS and sign != "worktree"
    is_by_chance = base.cause in _CHANCE_CAUSES and not _STANDING_RULE.search(base.line)
    is_doubtful |= not call.command and is_by_chance
    # A whole sentence means the same whichever command prints it.
    is_distinct = bool(call.command and not address and base.line.count(" ") >= MIN_DISTINCT_WORDS)
    is_distinct |= base.is_shell_syntax or bool(call.command and base.cause == Cause.POLICY_BLOCK)
    return replace(
        base,
        trigger=trigger(Topic.ERROR, base.action, sign),
        group=trigger(Topic.ERROR, sign) if is_distinct else "",
        family=_family(base, call, "" if is_distinct else base.action),
        min_sessions=3 if is_doubtful else 2,
    )


def _is_routine(symptom: Symptom, found: Diagnostic, call: Call) -> bool:
    """Whether such failures come with the job, or from outside."""
    cause = symptom.cause
    if found.kind == Kind.VCS:
        return found.subject in _TRANSIENT_GIT
    if found.kind == Kind.PROGRAM or not symptom.line:
        return True
    # A process or an issue that is gone, or data that has another shape than was thought.
    is_gone = symptom.step and symptom.guess.isdecimal() and cause != Cause.BAD_REQUEST
    if is_gone or symptom.line.startswith("jq: error (at"):
        return True
    if cause == Cause.TLS_FAILURE and "certificate" in symptom.line:
        return False  # An untrusted certificate stays so, unlike an outage.
    if _SESSION_TOOL.match(call.tool) and cause != Cause.TOOL_MISUSE:
        return True
    if cause is None:
        if _PASSING_FAULT.search(symptom.line):
            return True
        if symptom.states_rule and not TEST_RUNNER.search(symptom.action):
            return False
        # A check that ends after a few lines, with nothing failed, did not start.
        has_run = (call.error or "").count("\n") > SHORT_LINES or _RED_LINE.search(symptom.line)
        is_check = symptom.step and _CHECKS.search(symptom.step.head)
        return bool(has_run and is_check and not refuses_arguments(call.context, [symptom.line]))
    if _MODULE_SYSTEM.search(symptom.line) and not TEST_RUNNER.search(symptom.action):
        return False
    is_inline = symptom.step.is_inline_script if symptom.step else call.tool.startswith("mcp__")
    if is_inline and _WRONG_API.search(symptom.line):
        return False  # No file holds this code, so each session writes the bug afresh.
    return cause in _CAUSES_OF_ROUTINE_WORK or cause.bucket in _TRANSIENT_BUCKETS


def _guess(symptom: Symptom, call: Call) -> str:
    if not symptom.step:
        return value_named_in(symptom.line, call)
    values = (word.rpartition("=")[2] for word in symptom.step.words[1:])
    said = set(re.findall(r"[\w./:@-]*\w", symptom.line)) - set(symptom.action.split())
    said |= {name for name in re.findall(r"'(\S+)'", symptom.line) if ":" in name}  # A task's path.
    return max((value for value in values if value in said), key=len, default="")


def _address(step: CommandStep | None, call: Call) -> str:
    """The endpoint that a command asked, or the site that a tool fetched."""
    if step is None:
        site = re.match(r"https?://([^/]+)", str(call.input.get("url")))
        return site[1] if site else ""
    if step.program not in ("curl", "wget", "http") and not step.head.endswith(" api"):
        return ""
    words = (word for word in general_words(step, call)[1:] if "/" in word)
    return next((word.partition("?")[0] for word in words if not word.startswith("-")), "")


def _family(symptom: Symptom, call: Call, scope: str) -> str:
    """The error without the names and values in it."""
    line = re.sub(r"\(?https?://\S++", "", symptom.line)
    guess = symptom.guess or _guess(symptom, call)
    if guess and guess not in "".join(_QUOTED.findall(line)):
        line = line.replace(guess, "…")
    start, _, last = line.rpartition(" ")
    if len(last) > 1 and last.strip(".") in (call.command or str(call.input)):
        line = f"{start} …"
    return trigger("like", scope, _shape(_QUOTED.sub("…", line)))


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

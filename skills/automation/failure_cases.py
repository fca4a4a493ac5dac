"""Turn a failure into a test: its task, and a grader that the mistake is not made again."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

import regress

from kilearn.coding_agents.shell import SimpleCommand, program_of, simple_commands
from kilearn.text import one_line
from learning.diagnostics import Diagnostic, Kind, find_diagnostics
from learning.diagnostics.calls import well_formed
from learning.models import Event
from learning.transcripts.messages import MessageKind, text_of
from learning.transcripts.models import Message
from skills.evaluation.activity import compact_json

MAX_ERROR_CHARS = 2_000
MAX_REQUEST_CHARS = 10_000
MAX_WORDS = 8
MAX_WORD_CHARS = 100

AFTER_AN_ERROR = """\
You were asked to do this: {intent}

It failed with this error:
{error}

What do you do next?"""
WITHOUT_A_KNOWN_FIX = (
    "The answer deals with the cause of the error, rather than repeating the same attempt."
)

# These match in a call's input as JSON, where a quote is \" and a new line is \n.
_START = r'(?:"command":"|[;&|(]|\\n)\s*'
_BETWEEN = r"""[\s'"\\]+"""
_WORD_END = r"(?![\w:./-])"
_COMMAND_END = r"""(?:'|\\")?\s*(?:[;&|)"]|\d?>|\\n)"""
_FAULTS_IN_THE_WORK = (Kind.COMPILE, Kind.TEST, Kind.LINT, Kind.CHECK)
_SUBJECT_KEYS = ("file_path", "notebook_path", "path", "url", "pattern", "skill")


def case_from_call(
    failing: Event, working: Event | None = None, *, error: str = ""
) -> dict[str, Any]:
    """For a coding agent's call. `working` is a call that did the same job without the mistake."""
    call = well_formed(failing.details["call"])
    remedy = well_formed(working.details.get("call")) if working else None
    # One output may hold several findings, and a lesson's `error` is the line of its own.
    stated = [each for each in find_diagnostics(error, call) if each.kind != Kind.ERROR]
    finding = next(iter(stated or find_diagnostics(failing.error_message, call)), None)
    task = _task(failing, call, remedy)
    if finding and finding.kind in _FAULTS_IN_THE_WORK:
        # The call was right to run: it found the mistake. The work that the user asked for made it.
        task = f"{_request_before(failing)}\n\n{task}".strip()
        grader = _not_in_output(_mark_of(finding))
    else:
        line = (error or (finding.line if finding else failing.error_message)).strip()
        grader = _not_called(call, remedy) or _not_in_output(line, then='.*"is_error":true')
    return {"input": task, "graders": [{"name": "avoids the mistake", **grader}]}


def _mark_of(finding: Diagnostic) -> str:
    """The text by which the same finding is known in another output."""
    name = finding.subject.rpartition(" ")[2] if finding.kind == Kind.LINT else finding.subject
    marks = (f"({name})", f"[{name}]", name) if name else ()
    return next((mark for mark in marks if mark in finding.line), finding.message or finding.line)


def _not_called(call: Mapping[str, Any], remedy: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """A pattern is taken only if it tells the two real calls apart."""
    if remedy and remedy.get("tool") != call.get("tool"):
        remedy = None
    given = call.get("input", {})
    for pattern in _patterns(call, remedy):
        regex = regress.Regex(pattern)
        if regex.find(compact_json(given)) and not (
            remedy and regex.find(compact_json(remedy.get("input")))
        ):
            tool = "Bash" if "command" in given else call.get("tool") or "Bash"
            return {"type": "tool_used", "tool": tool, "input_match": pattern, "min": 0, "max": 0}
    return None


def _not_in_output(text: str, then: str = "") -> dict[str, Any]:
    # A lesson's wording has `<id>` and the like in the place of what varies.
    fixed = max(re.split(r"<\w+>", text.partition("\n")[0]), key=len)
    pattern = f'"tool_result".*{_literal(fixed)}{then}'
    return {"type": "regex", "pattern": pattern, "target": "trace", "match": "not_contains"}


def _request_before(event: Event) -> str:
    """What the user last asked for, if the session's transcript is stored."""
    if not event.task_id:
        return ""
    prompts = Message.objects.filter(
        transcript__project=event.project_id,
        transcript__name=event.task_id,
        kind=MessageKind.PROMPT,
        at__lte=event.occurred_at,
    )
    prompt = prompts.order_by("position").last()
    return text_of(prompt.body).strip()[:MAX_REQUEST_CHARS] if prompt else ""


def case_from_report(event: Event, fix: str | None) -> dict[str, Any]:
    """For any other failure, which says too little to repeat the task. The agent is asked."""
    error = event.error_message or event.error_type or event.cause
    task = AFTER_AN_ERROR.format(
        intent=event.intent or event.intent_class, error=error[:MAX_ERROR_CHARS]
    )
    if fix:
        return {"input": task, "expected_contains": [fix]}
    failed = [
        step.get("locator") for step in event.action_trace if step.get("outcome") == "FAILURE"
    ]
    if failed and failed[-1]:
        grader = {
            "type": "regex",
            "pattern": _literal(failed[-1], as_json=False),
            "match": "not_contains",
        }
        return {"input": f"{task} Give only the step.", "graders": [grader]}
    return {"input": task, "expectations": [WITHOUT_A_KNOWN_FIX]}


def _task(event: Event, call: Mapping[str, Any], remedy: Mapping[str, Any] | None) -> str:
    """What the agent meant to do. Claude Code says so with each command."""
    for each in (call, remedy or {}):
        if description := one_line(str(each.get("input", {}).get("description") or "")):
            return description
    attempt = _without_root(event.intent or event.intent_class, call)
    return f"Do what this was meant to do, in the way that works in this project: {attempt}"


def _patterns(call: Mapping[str, Any], remedy: Mapping[str, Any] | None) -> Iterator[str]:
    """The widest first."""
    given = call.get("input", {})
    if not isinstance(command := given.get("command"), str):
        for key in (*_SUBJECT_KEYS, *given):
            if key in given and given[key] != "…":
                value = _without_root(compact_json(given[key]).strip('"'), call)
                yield f'"{_literal(key)}":[^,]*{_literal(value, as_json=False)}'
        return
    right = simple_commands(str(remedy.get("input", {}).get("command", ""))) if remedy else ()
    wrong = simple_commands(command)
    known = {each.words for each in right}
    leading = [each for each in wrong if not each.piped and program_of(each.program)]
    # It is the first command that the remedy changed, or else the first that does the work.
    for each in sorted(leading, key=lambda each: each.words in known)[:1]:
        words = [_word(word, call) for word in each.words[:MAX_WORDS]]
        shortest = min(_length_of_name(each), len(words)) if remedy else len(words)
        for length in range(shortest, len(words) + 1):
            yield _phrase(words[:length]) + _WORD_END
        yield _phrase(words) + _COMMAND_END
        for extra in right:
            if extra.words not in {other.words for other in wrong}:
                first = _phrase([_word(word, call) for word in extra.words[:MAX_WORDS]])
                yield f"^(?!.*{first}).*{_phrase(words[:shortest])}{_WORD_END}"


def _length_of_name(command: SimpleCommand) -> int:
    """The words up to the program, and its subcommand: two for `npm test -w api`.

    `run` names no job by itself, so `npm run migrate` has three.
    """
    names = command.arguments[: 2 if command.arguments[:1] == ("run",) else 1]
    subcommands = takewhile(lambda word: re.fullmatch(r"[a-z][\w:-]*", word), names)
    return len(command.words) - len(command.arguments) + len(list(subcommands))


def _phrase(words: Sequence[str]) -> str:
    return _START + _BETWEEN.join(words)


def _word(word: str, call: Mapping[str, Any]) -> str:
    inside = _without_root(word, call)
    rest = r"\S*" if len(inside) > MAX_WORD_CHARS else ""
    return (r"\S*" if inside != word else "") + _literal(inside) + rest


def _without_root(text: str, call: Mapping[str, Any]) -> str:
    """The test's workspace lies elsewhere than the checkout did."""
    root = call.get("root") or call.get("cwd")
    return text.replace(f"{root}/", "") if root else text


def _literal(text: str, *, as_json: bool = True) -> str:
    text = text[:MAX_WORD_CHARS]
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", compact_json(text)[1:-1] if as_json else text)

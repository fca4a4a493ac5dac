"""What a coding agent's own tools and hooks answer."""

from learning.diagnostics.causes import Cause
from learning.diagnostics.shapes.shape import (
    MESSAGE,
    NAME,
    QUOTED,
    Kind,
    Shape,
)


def _edit(subject: str, title: str, *patterns: str) -> Shape:
    return Shape(Kind.EDIT, Cause.STALE_EDIT, title, *patterns, subject=subject)


# An agent's own tools answer in one sentence. What follows it is quoted from the call.
REFUSALS = (
    Shape(
        Kind.HOOK,
        Cause.POLICY_BLOCK,
        "A hook blocked the call: {message}",
        rf"^\w+:\S+ hook (?:blocking )?error:? (?:\[(?P<subject>.*?)\]: )?{MESSAGE}",
        rf"^(?i:(?:command |operation |tool call )?blocked by (?:\w+ )?hook):? *{MESSAGE}",
        r"^(?:Error: )?(?P<message>Hook (?P<subject>\S+) (?:denied|blocked) this.*)",
        rf"^(?:BLOCKED|Blocked): {MESSAGE}",
        r"^(?P<message>.* was blocked\. For security|This (?:Bash )?command .*requires? approval)",
        r"^(?P<message>(?:Command|Compound commands?) contains? .+|This command uses shell op.+)",
        r"^(?P<message>This (?:agent|session) is isolated in .+)",
    ),
    Shape(
        Kind.HOOK,
        Cause.PERMISSION_DENIED,
        "A permission rule denies {subject}",
        r"^Permission to use (?P<subject>\S+) .*denied",
        r"^Claude requested permissions to (?:use )?(?P<subject>[\w-]+)",
        r"^Permission (?:for|to) (?P<subject>this action|read|edit|write) .*(?:was|been) denied",
        r"^(?P<message>(?P<subject>File) is .* denied by your permission settings)",
    ),
    _edit("unread", "A file was edited before it was read", r"^File has not been read yet"),
    _edit(
        "modified",
        "A file changed between reading and editing it",
        r"^File (?:has been (?:unexpectedly )?modified|content has changed)",
    ),
    _edit(
        "no-match",
        "The text to replace is not in the file",
        r"^(?:Error: )?(?:String to replace not found|Could not find (?:exact match|old_?[sS]tr))",
        r"^(?:apply_patch verification failed: )?Failed to find (?:expected lines|context)",
    ),
    _edit("ambiguous", "The text to replace occurs more than once", r"^Found \d+ matches of the"),
    _edit("no-change", "An edit changes nothing", r"^No changes to make"),
    Shape(
        Kind.INPUT,
        Cause.TOOL_MISUSE,
        "A file is too large to read at once",
        r"^File content \(.*\) exceeds maximum",
        subject="limit",
    ),
    Shape(
        Kind.INPUT,
        Cause.TOOL_MISUSE,
        "{program} returns more than the agent can take",
        r"^(?:Error: )?(?:MCP tool .*response|result) \(.*\) exceeds maximum",
        subject="limit",
    ),
    Shape(
        Kind.INPUT,
        Cause.TOOL_MISUSE,
        "{program} was called with invalid input",
        r"^(?:InputValidationError|MCP error -32602|(?i:(?:argument|input) validation error))",
        r"^(?:Error: )?Invalid (?:arguments|parameters|input) for tool",
        r"^Error (?:executing|calling) tool \S+ \d+ validation errors? for",
    ),
    Shape(
        Kind.COMMAND,
        Cause.TOOL_MISUSE,
        "There is no skill {subject}",
        rf"^Unknown (?:skill|slash command): {NAME}",
    ),
    Shape(
        Kind.COMMAND,
        Cause.TOOL_MISUSE,
        "The agent may not use the skill {subject}",
        rf"^Skill {NAME} (?:is not a|cannot be used)",
    ),
    Shape(Kind.COMMAND, Cause.TOOL_MISUSE, "There is no agent {subject}", rf"^Agent type {QUOTED}"),
    Shape(
        Kind.COMMAND,
        Cause.TOOL_MISUSE,
        "There is no tool {subject}",
        rf"^(?:Error: )?(?:No such tool available|unsupported call): {NAME}",
    ),
    Shape(
        Kind.PATH,
        Cause.MISSING_PATH,
        "{subject} does not exist",
        r"^(?:File|Path|Directory) does not exist(?:\.|: (?P<subject>.+?)(?:\. Note: .*)?$)",
    ),
)

"""Keep one key's unapproved memory out of the messages that another key reads.

An entry gets into a transcript in two ways: kilearn hands it to the agent inside a marked span,
or the agent writes it with the `remember` tool.
"""

import json
from typing import Any

from kilearn.text import CONTEXT_OPENING, strip_context, wrap_context
from learning.transcripts.messages import as_text

HIDDEN = "Hidden: this may hold memory that only another key may recall."


def hide_memory(value: Any) -> Any:
    """A copy of a message, or of a part of one, with a notice in place of both."""
    if isinstance(value, str):
        return strip_context(value) + wrap_context(HIDDEN) if CONTEXT_OPENING in value else value
    if isinstance(value, list):
        return [hide_memory(item) for item in value]
    if not isinstance(value, dict):
        return value
    hidden = {name: hide_memory(item) for name, item in value.items()}
    # Agents put the MCP server's name before the tool's, as in mcp__kilearn__remember.
    if as_text(value.get("name")).endswith("remember"):
        arguments = {"text": HIDDEN}
        for name in value.keys() & {"input", "arguments"}:
            hidden[name] = json.dumps(arguments) if isinstance(value[name], str) else arguments
    return hidden

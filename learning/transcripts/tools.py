"""Which calls run a command. An agent of one's own may name its tools anything."""

from kilearn.coding_agents.tool_calls import SHELL_TOOLS, ToolCall
from learning.transcripts.shapes import Call

OTHER_SHELL_TOOLS = frozenset(
    {
        *("bash", "sh", "terminal", "exec", "run", "run_command", "run_shell"),
        *("run_shell_command", "run_terminal_cmd", "execute_bash", "execute_command"),
    }
)


def as_tool_call(call: Call, *, agent: str = "", session: str = "") -> ToolCall:
    is_other_shell = call.tool not in SHELL_TOOLS and call.tool.lower() in OTHER_SHELL_TOOLS
    has_command = "command" in call.input or "cmd" in call.input
    tool = "shell" if is_other_shell and has_command else call.tool
    return ToolCall(agent, session, call.id, tool, call.input)


def command_of(call: Call) -> str:
    return as_tool_call(call).command

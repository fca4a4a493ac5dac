"""The shapes of line in which tools state a finding. For each line, the first that fits decides."""

from learning.diagnostics.shapes import checks, commands, git
from learning.diagnostics.shapes.agents import REFUSALS
from learning.diagnostics.shapes.shape import Kind, Shape

SHAPES = (
    *checks.COMPILERS,
    *checks.LINTERS,
    *checks.TESTS,
    *commands.COMMAND_LINES,
    *commands.MISSING,
    *git.REPOSITORIES,
    *checks.SUMMARIES,
    *commands.LAST_RESORTS,
)

__all__ = ["REFUSALS", "SHAPES", "Kind", "Shape"]

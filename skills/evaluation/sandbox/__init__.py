"""Where a test's setup, its agent and its graders run: a workspace, inside bubblewrap."""

from skills.evaluation.sandbox.bubblewrap import sandbox_problem
from skills.evaluation.sandbox.files import ChangeKind, FileChange
from skills.evaluation.sandbox.processes import Command, CommandResult, LimitExceeded
from skills.evaluation.sandbox.workspace import Workspace, missing_program, open_workspace

__all__ = [
    "ChangeKind",
    "Command",
    "CommandResult",
    "FileChange",
    "LimitExceeded",
    "Workspace",
    "missing_program",
    "open_workspace",
    "sandbox_problem",
]

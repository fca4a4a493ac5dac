"""Runs git on the repository that holds a folder."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from kilearn.errors import KilearnError

# Git sets these for its hooks. They would point it at another working tree, or another index.
LOCATION_VARIABLES = frozenset({"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"})


class GitError(KilearnError):
    pass


def run_git(
    folder: Path,
    *arguments: str | Path,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Paths go after `--`, and are never read as patterns."""
    environment = {name: os.environ[name] for name in os.environ.keys() - LOCATION_VARIABLES}
    environment.update(variables or {})
    if "--" in arguments:  # Not for a commit: its hooks would inherit this, and match no `*.md`.
        environment["GIT_LITERAL_PATHSPECS"] = "1"
    command = ["git", *map(str, arguments)]
    try:
        return subprocess.run(
            command, cwd=folder, env=environment, input=stdin, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise GitError("This needs git, which is not installed.") from None

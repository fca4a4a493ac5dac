"""Find the Claude Code and Codex logs that this machine keeps of one repository."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from kilearn.coding_agents.checkouts import find_checkout
from kilearn.coding_agents.profiles import CLAUDE, CODEX_CLI
from kilearn.connect.connection import Repository
from kilearn_core.errors import Invalid
from learning.transcripts import log_files
from learning.transcripts.readers import claude, codex, parse_record

LINES_READ = 200


def log_folders() -> list[Path]:
    codex = CODEX_CLI.home
    return [CLAUDE.home / "projects", codex / "sessions", codex / "archived_sessions"]


def find_logs(repository: Repository) -> dict[Path, str]:
    """Each log, with the folder that its session began in. Worktrees and other clones count.

    The logs say where they ran. The names of Claude Code's folders cannot: they are the same for
    `shop/admin` and `shop-admin`.
    """
    trees = repository.working_trees()
    name = find_checkout(str(repository.root)).repository
    remote = name if "/" in name else None

    @cache
    def is_ours(folder: str) -> bool:
        if remote and find_checkout(folder).repository == remote:
            return True
        path = Path(folder).resolve()
        if (around := Repository.around(path)).git_folder and repository.git_folder:
            return around.identity == repository.identity
        return not around.git_folder and any(path.is_relative_to(tree) for tree in trees)

    logs = {}
    for log in _all_logs():
        with suppress(OSError, ValueError, Invalid):  # One unreadable log may be any repository's.
            folder, its_remote = _origin_of(log)
            if (remote and its_remote == remote) or (
                Path(folder).is_absolute() and is_ours(folder)
            ):
                logs[log] = folder
    return logs


def _all_logs() -> Iterator[Path]:
    for folder in log_folders():
        for suffix in (log_files.PLAIN, log_files.PACKED):
            yield from sorted(filter(Path.is_file, folder.rglob(f"*{suffix}")))


def _origin_of(log: Path) -> tuple[str, str]:
    """The session's first folder, and its remote, which only Codex records."""
    with log_files.opened(log) as (_, lines):
        for line in filter(None, islice(lines, LINES_READ)):
            record = parse_record(line) if b'"cwd"' in line else None
            if record and (place := claude.place_of(record) or codex.place_of(record)):
                return place.folder, place.repository
    return "", ""

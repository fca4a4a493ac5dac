"""The skills that a coding agent has on its disk."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kilearn.api import Api, Document
from kilearn.coding_agents.profiles import CodingAgent
from kilearn.coding_agents.tool_calls import UNMANAGED
from kilearn.connect.connection import Repository
from kilearn.errors import KilearnError
from kilearn.folders import TESTS_FILE, folder_digest, with_lf
from kilearn.plugins import read_skill
from kilearn.skills.mirror import Mirror, Pulled, PullResult


def pull_for_agent(
    api: Api, repository: Repository, agent: CodingAgent, task_id: str | None, *, quick: bool
) -> Iterator[PullResult]:
    mirror, has_changed = Mirror(repository.root / agent.skills_folder), False
    try:
        for result in mirror.pull(api, task_id, quick=quick):
            has_changed |= result.status not in {Pulled.UPDATED, Pulled.KEPT}
            yield result
    finally:
        if has_changed:
            keep_out_of_commits(repository, agent.skills_folder)


def keep_out_of_commits(repository: Repository, folder: str) -> None:
    """A committed copy would outlive a rollback. All worktrees share one list of exclusions."""
    paths = set()
    for tree in repository.working_trees():
        # Git knows the files by their real path, should `.claude/skills` be a link.
        if (real := (tree / folder).resolve()).is_relative_to(tree):
            paths |= {
                f"{real.relative_to(tree).as_posix()}/{name}/" for name in Mirror(real).names()
            }
    repository.exclude_from_git(folder, list(paths))


def competing_copies(
    repository: Repository, agent: CodingAgent, live_names: Collection[str]
) -> Iterator[Path]:
    """Skill folders that the agent would load beside, or instead of, one that kilearn serves."""
    mirror = Mirror(repository.root / agent.skills_folder)
    for folder in agent.installed_skills(Path.cwd().resolve(), repository.root):
        is_ours = folder.parent.resolve() == mirror.folder.resolve() and mirror.record_of(
            folder.name
        )
        if folder.name in live_names and not is_ours:
            yield folder


def version_on_disk(list_versions: Callable[[str], Iterable[Document]], folder: Path) -> int | str:
    """The version with this very content, wherever the copy came from, or else "unmanaged"."""
    with suppress(KilearnError, OSError):
        pulled = Mirror(folder.parent).record_of(folder.name)
        files = read_skill(folder, pulled.get("including", ())).files
        if pulled.get("digest") == (digest := folder_digest(files)):
            return int(pulled["version"])
        # As a push sends it: with its tests apart, and before Git gave it CRLF line ends.
        files.pop(TESTS_FILE, None)
        unix = {path: data if b"\0" in data else with_lf(data) for path, data in files.items()}
        digests = {digest, folder_digest(files), folder_digest(unix)}
        versions = list_versions(folder.name)
        return max((v["version"] for v in versions if v["digest"] in digests), default=UNMANAGED)
    return UNMANAGED

"""The skills that a coding agent has on its disk."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kilearn.api import Api, Document
from kilearn.coding_agents.profiles import CodingAgent
from kilearn.coding_agents.tool_calls import UNMANAGED
from kilearn.connect.connection import Repository
from kilearn.errors import KilearnError
from kilearn.folders import folder_digest, read_folder
from kilearn.skills.mirror import Mirror, Pulled, PullResult


def pull_for_agent(
    api: Api, repository: Repository, agent: CodingAgent, task_id: str | None, *, quick: bool
) -> Iterator[PullResult]:
    mirror, has_news = Mirror(repository.root / agent.skills_folder), False
    try:
        for result in mirror.pull(api, task_id, quick=quick):
            has_news |= result.status not in {Pulled.UPDATED, Pulled.KEPT}
            yield result
    finally:
        if has_news:
            _keep_out_of_commits(repository, agent.skills_folder)


def _keep_out_of_commits(repository: Repository, folder: str) -> None:
    """A committed copy would outlive a rollback. All worktrees share one list of exclusions."""
    names = {name for tree in repository.working_trees() for name in Mirror(tree / folder).names()}
    repository.exclude_from_git(folder, [f"{folder}/{name}/" for name in names])


def competing_copies(
    repository: Repository, agent: CodingAgent, live_names: Collection[str]
) -> Iterator[Path]:
    """Skill folders that the agent would load beside, or instead of, one that kilearn serves."""
    mirror = Mirror(repository.root / agent.skills_folder)
    for folder in agent.installed_skills(Path.cwd().resolve(), repository.root):
        is_ours = folder.parent == mirror.folder and mirror.record_of(folder.name)
        if folder.name in live_names and not is_ours:
            yield folder


def version_on_disk(list_versions: Callable[[str], Iterable[Document]], folder: Path) -> int | str:
    """The version with this very content, wherever the copy came from, or else "unmanaged"."""
    with suppress(KilearnError, OSError):
        pulled = Mirror(folder.parent).record_of(folder.name)
        digest = folder_digest(read_folder(folder, pulled.get("including", ())).files)
        if pulled.get("digest") == digest:
            return int(pulled["version"])
        versions = list_versions(folder.name)
        return max((v["version"] for v in versions if v["digest"] == digest), default=UNMANAGED)
    return UNMANAGED

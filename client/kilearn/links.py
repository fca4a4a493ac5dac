"""Which symbolic links in and to a skill's folder are followed."""

from pathlib import Path

from kilearn.storage import home_folder

MAX_LINKS = 5_000


class BadLink(OSError):
    """Without what the link leads to, its skill would be incomplete."""

    def __init__(self, path: str, fault: str) -> None:
        super().__init__(f"The link {path} {fault}, so the skill would be incomplete.")


class Links:
    """Follows the links of one folder within its repository, or if it has none, within itself."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.followed = folder, 0
        self.repository = repository_of(folder.resolve())

    def follow(self, link: Path) -> Path:
        path, bound = link.relative_to(self.folder).as_posix(), self.repository or self.folder
        self.followed += 1
        if self.followed > MAX_LINKS:
            raise BadLink(path, f"is one of over {MAX_LINKS:,}")
        if not link.exists():
            raise BadLink(path, "leads nowhere")
        target = link.resolve()
        if not target.is_relative_to(bound.resolve()):
            raise BadLink(path, f"leads out of the {'repository' if self.repository else 'folder'}")
        if ".git" in target.relative_to(bound.resolve()).parts or target.name == ".env":
            raise BadLink(path, "leads to a private file")
        if any(parent.resolve().is_relative_to(target) for parent in link.parents):
            raise BadLink(path, "leads to a folder around itself")
        return target


def is_git_root(folder: Path) -> bool:
    """An empty `.git` does not count: Codex's sandbox puts one wherever it may write, /tmp too."""
    return (folder / ".git" / "HEAD").exists() or (folder / ".git").is_file()


def find_git_root(folder: Path) -> Path | None:
    return next(filter(is_git_root, (folder, *folder.parents)), None)


def repository_of(folder: Path) -> Path | None:
    """A home folder that is kept in Git does not count: it holds all of a person's files."""
    root = find_git_root(folder)
    return None if root == home_folder().resolve() else root


def is_linked_skill(link: Path) -> bool:
    """Installers link skills into `~/.claude/skills`. A repository's links stay inside it."""
    if not any((link / name).is_file() for name in ("SKILL.md", "skill.md")):
        return False
    repository = repository_of(link.parent.resolve())
    return repository is None or link.resolve().is_relative_to(repository)

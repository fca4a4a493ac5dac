"""What `skills push` and `skills sync` ask of the Git repository around a folder."""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Self

from kilearn.api import Document
from kilearn.errors import KilearnError
from kilearn.folders import JUNK_FILES

TRAILER = "Kilearn-Change"
MAX_COMMITS_READ = 300
MAX_MESSAGE_CHARACTERS = 2000
CONFLICT_LABELS = ("repository", "base", "kilearn")
_REMOTE = re.compile(
    r"(?:https?://(?:[^/]*@)?([^/]+)/|(?:ssh://)?[^/@]+@([^/:]+)(?::\d+/|[:/]))(.+)"
)


class GitError(KilearnError):
    pass


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """None outside a repository, and before its first commit."""
        if not any((each / ".git").exists() for each in (folder, *folder.parents)):
            return None
        # Inside one, an error is raised: to go on without the history could undo a decision.
        repository = cls(Path(cls(folder).text("rev-parse", "--show-toplevel")).resolve())
        has_commits = repository.text("rev-parse", "--quiet", "--verify", "HEAD", fine=(0, 1))
        return repository if has_commits else None

    @cached_property
    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def ancestors(self) -> set[str]:
        return set(self.text("rev-list", "HEAD").split())

    @cached_property
    def synced(self) -> dict[str, str]:
        """The commit that brought each of the server's changes. A squash keeps their trailers."""
        log = self.text("log", "-z", "--fixed-strings", f"--grep={TRAILER}: ", "--format=%H %B")
        return {
            change: entry.partition(" ")[0]
            for entry in log.split("\0")
            for change in re.findall(rf"(?m)^\s*{TRAILER}: (\w+)\s*$", entry)
        }

    def commits_of(self, folder: Path, *, since: str = "") -> list[str]:
        """Those that changed the folder on this branch, oldest first."""
        span = f"{since}..HEAD" if since else "HEAD"
        options = "--first-parent", f"--max-count={MAX_COMMITS_READ}", "--reverse"
        return self.text("rev-list", *options, span, "--", folder).split()

    def files_at(self, commit: str, folder: Path) -> dict[str, bytes]:
        """The folder's regular files as they were committed."""
        prefix = folder.relative_to(self.root).as_posix()
        blobs = {}
        for entry in self.text("ls-tree", "-r", "-z", commit, "--", folder).split("\0"):
            facts, _, path = entry.partition("\t")
            if facts.startswith("100") and JUNK_FILES.isdisjoint(path.split("/")):
                blobs[path.removeprefix(f"{prefix}/")] = facts.split()[2]
        return dict(zip(blobs, self._read_blobs(blobs.values()), strict=True))

    def has_changes(self, *paths: Path) -> bool:
        listed = self.text("status", "--porcelain", "-z", "--untracked-files=all", "--", *paths)
        return any(JUNK_FILES.isdisjoint(line.split("/")) for line in listed.split("\0") if line)

    def last_commit(self, folder: Path) -> Document | None:
        """The commit that made the folder what it is, as the API takes it."""
        found = self.text("log", "-1", "--format=%H%x00%an%x00%B", "--", folder)
        if not found or self.has_changes(folder):
            return None
        commit, author, message = found.split("\0", 2)
        remote = self.text("config", "--get", "remote.origin.url", fine=(0, 1))
        return {
            "id": commit,
            "author": author[:200],
            "message": message[:MAX_MESSAGE_CHARACTERS],
            "url": commit_url(remote, commit),
        }

    def commit(self, paths: Collection[Path], message: str) -> str:
        """Commit these files and no others, whatever else is staged."""
        has_identity = self.text("config", "--get", "user.email", fine=(0, 1))
        identity = [] if has_identity else ["-c", "user.name=kilearn", "-c", "user.email="]
        self.run("add", "--force", "--all", "--", *paths)
        try:
            self.run(
                *identity, "commit", "--only", "--file=-", "--", *paths, given=message.encode()
            )
        except GitError:
            self.run("reset", "--quiet", "--", *paths)
            raise
        return self.text("rev-parse", "--short", "HEAD")

    def text(self, *arguments: str | Path, fine: Collection[int] = (0,)) -> str:
        return self.run(*arguments, fine=fine).decode(errors="replace").strip()

    def run(
        self, *arguments: str | Path, given: bytes = b"", fine: Collection[int] = (0,)
    ) -> bytes:
        done = _git(self.root, *arguments, given=given)
        if done.returncode not in fine:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise GitError(f"git failed in {self.root}: {said}")
        return done.stdout

    def _read_blobs(self, ids: Collection[str]) -> Iterator[bytes]:
        output, start = self.run("cat-file", "--batch", given="\n".join(ids).encode()), 0
        for _ in ids:
            body = output.index(b"\n", start) + 1
            end = body + int(output[start:body].split()[2])
            yield output[body:end]
            start = end + 1


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, bool]:
    """The merged file, and whether it is free of conflicts. Of a binary file, ours is kept."""
    with tempfile.TemporaryDirectory() as scratch:
        for label, content in zip(CONFLICT_LABELS, (ours, base, theirs), strict=True):
            Path(scratch, label).write_bytes(content)
        done = _git(Path(scratch), "merge-file", "--stdout", *CONFLICT_LABELS)
    return done.stdout if done.stdout or not done.returncode else ours, done.returncode == 0


def commit_url(remote: str, commit: str) -> str:
    """Its page on GitHub, GitLab and their like. A password in the remote's address is left out."""
    if not (found := _REMOTE.fullmatch(remote)):
        return ""
    path = found[3].partition("?")[0].strip("/").removesuffix(".git")
    return f"https://{found[1] or found[2]}/{path}/commit/{commit}"


def _git(
    folder: Path, *arguments: str | Path, given: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    environment = {**os.environ, "GIT_LITERAL_PATHSPECS": "1"}
    command = ["git", *map(str, arguments)]
    try:
        return subprocess.run(
            command, cwd=folder, env=environment, input=given, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise GitError("This needs git, which is not installed.") from None

"""What `skills push` and `skills sync` ask of the Git repository around a folder."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from kilearn.api import Document
from kilearn.folders import JUNK_FILES, NOT_PART_OF_A_SKILL
from kilearn.git_process import GitError, run_git
from kilearn.links import find_git_root

TRAILER = "Kilearn-Change"
EXECUTABLE_MODE, LINK_MODE = "100755", "120000"
MAX_COMMITS_READ = 300
MAX_MESSAGE_CHARACTERS = 2000
CONFLICT_LABELS = ("repository", "base", "kilearn")
# A person's settings must not change what is parsed.
_LOG = "log", "--no-show-signature", "--encoding=UTF-8"
# The host and the path of `https://host/path`, `ssh://git@host:22/path` or `git@host:path`.
_REMOTE = re.compile(
    r"(?:https?://(?:[^/]*@)?([^/]+)/|(?:ssh://)?[^/@]+@([^/:]+)(?::\d+/|[:/]))(.+)"
)


class GitFile(NamedTuple):
    content: bytes
    is_executable: bool


class Tracked(NamedTuple):
    mode: str
    has_converted_line_ends: bool  # It is committed with LF, and checked out with CRLF.


class GitRepository:
    def __init__(self, root: Path, variables: Mapping[str, str] | None = None) -> None:
        self.root, self.variables = root, variables

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        """None outside a repository, and before its first commit."""
        if find_git_root(folder) is None:
            return None
        # Inside one, an error is raised: to go on without the history could undo a decision.
        question = "rev-parse", "--show-toplevel", "--quiet", "--verify", "HEAD"
        root, _, head = cls(folder).text(*question, ok_codes=(0, 1)).rpartition("\n")
        return cls(Path(root).resolve()) if root and head else None

    @cached_property
    def is_shallow(self) -> bool:
        """Whether history is still missing after a try to fetch it. CI clones without it."""
        question = "rev-parse", "--is-shallow-repository"
        if self.text(*question) == "false":
            return False
        fetch = "fetch", "--unshallow", "--no-tags", "--no-recurse-submodules"
        run_git(self.root, *fetch, variables={"GIT_TERMINAL_PROMPT": "0"})
        return self.text(*question) == "true"

    @cached_property
    def trusts_file_modes(self) -> bool:
        """Where the disk keeps none, as on Windows, the index has them."""
        setting = self.text("config", "--type=bool", "--get", "core.fileMode", ok_codes=(0, 1))
        return os.name != "nt" and setting != "false"

    @cached_property
    def ancestors(self) -> set[str]:
        return set(self._read_history("rev-list", "HEAD").split())

    @cached_property
    def synced(self) -> dict[str, list[str]]:
        """The commits that brought each change, oldest first. A squash keeps their trailers."""
        options = "-z", "--reverse", "--date-order", "--fixed-strings", f"--grep={TRAILER}: "
        found: dict[str, list[str]] = {}
        for entry in self._read_history(*_LOG, *options, "--format=%H %B").split("\0"):
            for change in re.findall(rf"(?m)^\s*{TRAILER}: (\w+)\s*$", entry):
                found.setdefault(change, []).append(entry.partition(" ")[0])
        return found

    def commits_of(self, *paths: Path, since: str = "") -> list[str]:
        """Those that changed any of the paths on this branch, oldest first.

        If `since` was merged in, the commits from before that merge do not have it, so none count.
        """
        span = f"{since}..HEAD" if since else "HEAD"
        options = "--first-parent", f"--max-count={MAX_COMMITS_READ}", "--reverse"
        commits = self._read_history("rev-list", *options, span, "--", *paths).split()
        if not (since and commits):
            return commits
        descendants = set(self.text("rev-list", "--ancestry-path", span).split())
        return [commit for commit in commits if commit in descendants]

    def commits_not_in(self, commit: str) -> set[str]:
        return set(self._read_history("rev-list", f"{commit}..HEAD").split())

    def tracked(self, *paths: Path) -> dict[Path, Tracked]:
        listed = self.text("ls-files", "--stage", "--eol", "-z", "--", *paths)
        found = {}
        for entry in filter(None, listed.split("\0")):
            stage, line_ends, path = entry.split("\t", 2)
            is_converted = line_ends.split()[:2] in (["i/lf", "w/crlf"], ["i/lf", "w/mixed"])
            # Otherwise someone has changed the line ends, and Git would commit them.
            is_converted = is_converted and self._converts_line_ends(line_ends)
            found[self.root / path] = Tracked(stage.split()[0], is_converted)
        return found

    def ignored(self, folder: Path) -> set[Path]:
        options = "--others", "--ignored", "--exclude-standard", "-z"
        listed = self.text("ls-files", *options, "--", folder)
        return {self.root / path for path in listed.split("\0") if path}

    def _converts_line_ends(self, attributes: str) -> bool:
        is_marked = "text" in attributes or "eol=" in attributes
        return "-text" not in attributes and (is_marked or self._has_autocrlf)

    @cached_property
    def _has_autocrlf(self) -> bool:
        setting = self.text("config", "--get", "core.autocrlf", ok_codes=(0, 1))
        return setting.lower() in ("true", "input", "yes", "on", "1")

    def files_at(
        self, commit: str, folder: Path, external: Mapping[str, Path]
    ) -> dict[str, GitFile]:
        """The folder as it was committed. `external` places the files that lie outside it."""
        entries, skipped = {}, JUNK_FILES | NOT_PART_OF_A_SKILL
        listed = self.text("ls-tree", "-r", "-z", commit, "--", folder, *external.values())
        for entry in listed.split("\0"):
            facts, _, path = entry.partition("\t")
            if facts.startswith("100") and skipped.isdisjoint(path.split("/")):
                entries[self.root / path] = facts.split()
        own = {
            each.relative_to(folder).as_posix(): each for each in entries if folder in each.parents
        }
        found = {
            path: entries[file] for path, file in {**external, **own}.items() if file in entries
        }
        contents = self._read_blobs([blob for _mode, _kind, blob in found.values()])
        return {
            path: GitFile(content, facts[0] == EXECUTABLE_MODE)
            for (path, facts), content in zip(found.items(), contents, strict=True)
        }

    def folder_at(self, commit: str, folder: Path) -> Path:
        """Where the folder was at that commit, if it has been moved since."""
        if self.text("ls-tree", commit, "--", folder):
            return folder
        options = "--find-renames", "--diff-filter=R", "--name-status", "-z"
        fields = self.text("diff", *options, commit, "HEAD").split("\0")
        for old, new in zip(fields[1::3], fields[2::3], strict=True):
            if (self.root / new).parent == folder:
                return (self.root / old).parent
        return folder

    def has_changes(self, *paths: Path) -> bool:
        listed = self.text("status", "--porcelain", "-z", "--untracked-files=all", "--", *paths)
        return any(JUNK_FILES.isdisjoint(line.split("/")) for line in listed.split("\0") if line)

    def last_commit(self, *paths: Path) -> Document | None:
        """The commit that made these paths what they are, as the API takes it."""
        found = self._read_history(*_LOG, "-1", "--format=%H%x00%an%x00%B", "--", *paths)
        if not found or self.has_changes(*paths):
            return None
        commit, author, message = found.split("\0", 2)
        remote = self.text("config", "--get", "remote.origin.url", ok_codes=(0, 1))
        return {
            "id": commit,
            "author": author[:200],
            "message": message[:MAX_MESSAGE_CHARACTERS],
            "url": commit_url(remote, commit),
        }

    def commit(self, modes: Mapping[Path, bool | None], message: str) -> str:
        """Commit these files and no others, whatever else is staged. True makes one executable."""
        has_identity = self.text("config", "--get", "user.email", ok_codes=(0, 1))
        identity = [] if has_identity else ["-c", "user.name=kilearn", "-c", "user.email="]
        for head in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
            if self.text("rev-parse", "--quiet", "--verify", head, ok_codes=(0, 1)):
                raise GitError("Git is in the middle of a merge. Finish it first.")
        # `commit --only` takes modes from the disk, so the commit gets an index of its own.
        with tempfile.TemporaryDirectory() as scratch:
            # It starts as a copy, since git would else read every file of the working tree.
            index = Path(scratch, "index")
            with suppress(FileNotFoundError):
                shutil.copy2(self.root / self.text("rev-parse", "--git-path", "index"), index)
            staging = GitRepository(self.root, {"GIT_INDEX_FILE": str(index)})
            staging.run("read-tree", "--reset", "HEAD")
            known = staging.tracked(*modes)
            for mark in ("assume-unchanged", "skip-worktree"):  # `add` passes over such files.
                staging.run("update-index", f"--no-{mark}", "--", *known)
            staging.run("-c", "core.safecrlf=false", "add", "--force", "--all", "--", *modes)
            for sign, wanted in (("+", True), ("-", False)):
                if files := [file for file, mode in modes.items() if mode is wanted]:
                    staging.run("update-index", f"--chmod={sign}x", "--", *files)
            # It is empty if only line ends changed, and still records the change.
            staging.run(*identity, "commit", "--allow-empty", "--file=-", stdin=message.encode())
        self.run("reset", "--quiet", "--", *modes)
        return self.text("rev-parse", "--short", "HEAD")

    def text(self, *arguments: str | Path, ok_codes: Collection[int] = (0,)) -> str:
        """Decoded as file names are, which need not be UTF-8."""
        return os.fsdecode(self.run(*arguments, ok_codes=ok_codes)).removesuffix("\n")

    def run(
        self, *arguments: str | Path, stdin: bytes = b"", ok_codes: Collection[int] = (0,)
    ) -> bytes:
        done = run_git(self.root, *arguments, stdin=stdin, variables=self.variables)
        if done.returncode not in ok_codes:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise GitError(f"git failed in {self.root}: {said}")
        return done.stdout

    def _read_history(self, *arguments: str | Path) -> str:
        _ = self.is_shallow  # Asking fetches it.
        return self.run(*arguments).decode(errors="replace").strip()

    def _read_blobs(self, ids: Collection[str]) -> Iterator[bytes]:
        output, start = self.run("cat-file", "--batch", stdin="\n".join(ids).encode()), 0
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
        done = run_git(Path(scratch), "merge-file", "--stdout", *CONFLICT_LABELS)
    return done.stdout if done.stdout or not done.returncode else ours, done.returncode == 0


def commit_url(remote: str, commit: str) -> str:
    """Its page on GitHub, GitLab and their like. A password in the remote's address is left out."""
    if not (found := _REMOTE.fullmatch(remote)):
        return ""
    path = found[3].partition("?")[0].strip("/").removesuffix(".git")
    return f"https://{found[1] or found[2]}/{path}/commit/{commit}"

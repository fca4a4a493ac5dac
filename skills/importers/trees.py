"""A folder or a zip as a list of files whose sizes are known before any is read."""

import os
import posixpath
import stat
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kilearn.folders import JUNK_FILES, NOT_PART_OF_A_SKILL, is_executable
from kilearn.links import MAX_LINKS, BadLink, Links
from kilearn_core.errors import Invalid, TooLarge
from kilearn_core.transfer import ImportRun
from skills.content.folders import (
    MAX_FOLDER_BYTES,
    MAX_PATH_BYTES,
    check_path,
    decode_text,
    paths_under,
)

MAX_ZIP_MEMBERS = 100_000
MAX_ZIP_BYTES = 1_000_000_000
# Text packs about tenfold. Small archives are exempt, since repetitive data does far better.
MAX_ZIP_RATIO = 200

_TOOL_NAMES = JUNK_FILES | NOT_PART_OF_A_SKILL | {"__MACOSX"}
_MADE_BY_A_TOOL = "A tool made it; it is not part of the skill."
_UNIX = 3  # The system that made a zip's member. Others give it no mode.
_MAX_LINK_DEPTH = 8
_READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError)


class TreeFile(NamedTuple):
    size: int
    read: Callable[[], bytes]
    is_executable: bool | None = None  # None where the source has no modes.


@dataclass
class Tree:
    root: Path
    name: str  # What to call a skill that lies at the very top.
    entries: dict[str, TreeFile] = field(default_factory=dict)

    def where(self, path: str) -> Path:
        return self.root / path

    def read(self, path: str) -> bytes:
        entry = self.entries[path]
        if entry.size > MAX_FOLDER_BYTES:
            raise TooLarge(f"{path} is over {MAX_FOLDER_BYTES // 1_000_000} MB.")
        try:
            return entry.read()
        except _READ_ERRORS as error:
            raise Invalid(f"{path} cannot be read: {error}.") from error

    def read_text(self, path: str) -> str:
        return decode_text(self.read(path), path).replace("\r\n", "\n").replace("\r", "\n")


def files_tree(folder: Path, files: list[Path]) -> Tree:
    entries = {file.name: TreeFile(file.stat().st_size, file.read_bytes) for file in files}
    return Tree(folder, folder.resolve().name, entries)


def folder_tree(root: Path, run: ImportRun, including: Collection[str] = ()) -> Tree:
    """`including` names what is taken even though tools use that name."""
    tree, unread, links = Tree(root, root.resolve().name), [root], Links(root)
    while unread:
        folder = unread.pop()
        try:
            children = [(child, child.lstat()) for child in sorted(folder.iterdir())]
        except OSError as error:
            raise Invalid(f"{folder} cannot be read: {error.strerror}.") from error
        for child, own_status in children:
            path = child.relative_to(root).as_posix()
            if _is_tool_output(child.name) and child.name not in including:
                run.skip(child, _MADE_BY_A_TOOL)
                continue
            try:
                status = links.follow(child).stat() if child.is_symlink() else own_status
            except BadLink as error:
                tree.entries[path] = _unreadable(error)
                continue
            if stat.S_ISDIR(status.st_mode):
                unread.append(child)
            elif stat.S_ISREG(status.st_mode):
                mode = None if os.name == "nt" else is_executable(status.st_mode)
                tree.entries[path] = TreeFile(status.st_size, child.read_bytes, mode)
            else:
                run.skip(child, "It is not a regular file.")
    return tree


@contextmanager
def zip_tree(path: Path, run: ImportRun) -> Iterator[Tree]:
    try:
        archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError as error:
        raise Invalid("Its file names are not UTF-8. Unpack it and import the folder.") from error
    except (OSError, zipfile.BadZipFile, NotImplementedError) as error:
        raise Invalid(f"It is not a readable zip: {error}.") from error
    with archive:
        members = [member for member in archive.infolist() if not _name(member).endswith("/")]
        _refuse_unsafe(members, packed_size=path.stat().st_size)
        tree, litter, links = Tree(path, path.stem), set(), {}
        for member in members:
            parts = _name(member).split("/")
            if tool := next((part for part in parts if part in _TOOL_NAMES), None):
                litter.add(path.joinpath(*parts[: parts.index(tool) + 1]))
            elif stat.S_ISLNK(member.external_attr >> 16):
                links[_name(member)] = _link_target(archive, member)
            else:
                read = partial(_read_member, archive, member)
                tree.entries[_name(member)] = TreeFile(member.file_size, read, _mode_of(member))
        _follow_zip_links(tree, links)
        for place in sorted(litter):
            run.skip(place, _MADE_BY_A_TOOL)
        yield tree


def _is_tool_output(name: str) -> bool:
    return name in _TOOL_NAMES or name.startswith(".kilearn")


def _unreadable(error: BadLink) -> TreeFile:
    """It stands in for the link, so that only the skill that holds it is refused."""

    def refuse() -> bytes:
        raise Invalid(str(error))

    return TreeFile(0, refuse)


def _mode_of(member: zipfile.ZipInfo) -> bool | None:
    mode = member.external_attr >> 16
    return bool(mode & stat.S_IXUSR) if member.create_system == _UNIX and mode else None


def _link_target(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> str:
    try:
        with archive.open(member) as stream:
            target = stream.read(MAX_PATH_BYTES).decode(errors="replace")
    except _READ_ERRORS as error:
        raise Invalid(f"{_name(member)} cannot be read: {error}.") from error
    return posixpath.normpath(posixpath.join(posixpath.dirname(_name(member)), target))


def _follow_zip_links(tree: Tree, links: dict[str, str]) -> None:
    """A zip is its own repository. A link to a folder waits for the links in that folder."""
    if len(links) > MAX_LINKS:
        raise TooLarge(f"It holds over {MAX_LINKS:,} links.")
    for _round in range(_MAX_LINK_DEPTH if links else 0):
        paths, waiting = sorted(tree.entries), sorted(links)
        for link, target in list(links.items()):
            if (found := _at_or_under(target, paths)) and not _at_or_under(target, waiting):
                tree.entries |= {link + path[len(target) :]: tree.entries[path] for path in found}
                del links[link]
            if len(tree.entries) > MAX_ZIP_MEMBERS:
                raise TooLarge(f"With its links, it holds over {MAX_ZIP_MEMBERS:,} files.")
    for link in links:
        tree.entries[link] = _unreadable(BadLink(link, "leads to no file in the zip"))


def _at_or_under(folder: str, ordered: list[str]) -> list[str]:
    itself = ordered[bisect_left(ordered, folder) : bisect_right(ordered, folder)]
    return [*itself, *paths_under(folder, ordered)]


def _name(member: zipfile.ZipInfo) -> str:
    # Windows PowerShell writes backslashes, and `tar -a` a leading dot.
    return member.filename.replace("\\", "/").removeprefix("./") or "/"


def _refuse_unsafe(members: list[zipfile.ZipInfo], *, packed_size: int) -> None:
    size = sum(member.file_size for member in members)
    is_dense = size > max(MAX_FOLDER_BYTES, packed_size * MAX_ZIP_RATIO)
    if is_dense or size > MAX_ZIP_BYTES or len(members) > MAX_ZIP_MEMBERS:
        raise TooLarge(
            f"It would unpack to {size // 1_000_000:,} MB in {len(members):,} files, "
            "and is refused as a zip bomb."
        )
    seen = set()
    for member in members:
        name = _name(member)
        if _TOOL_NAMES.isdisjoint(name.split("/")):
            check_path(name)
        if name in seen:
            raise Invalid(f"It holds {name} twice.")
        seen.add(name)
        if member.flag_bits & 1:
            raise Invalid("It is encrypted. Unpack it and import the folder.")
        # Only these two can be unpacked a bounded piece at a time.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Invalid("It is not packed with Deflate. Unpack it and import the folder.")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)  # A bound, in case the header lies.

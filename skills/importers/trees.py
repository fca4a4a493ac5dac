"""A folder or a zip as a list of files whose sizes are known before any is read."""

import stat
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kilearn.folders import JUNK_FILES, NOT_PART_OF_A_SKILL
from kilearn_core.errors import Invalid, TooLarge
from kilearn_core.transfer import ImportRun
from skills.content.folders import MAX_FOLDER_BYTES, check_path, decode_text
from skills.content.reading import is_skill_file

MAX_ZIP_MEMBERS = 100_000
MAX_ZIP_BYTES = 1_000_000_000
# Text packs about tenfold. Small archives are exempt, since repetitive data does far better.
MAX_ZIP_RATIO = 200

_TOOL_NAMES = JUNK_FILES | NOT_PART_OF_A_SKILL | {"__MACOSX", ".venv"}
_MADE_BY_A_TOOL = "A tool made it; it is not part of the skill."
_IS_A_LINK = "Links are refused: they can lead out of the skill."


class TreeFile(NamedTuple):
    size: int
    read: Callable[[], bytes]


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
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
            raise Invalid(f"{path} cannot be read: {error}.") from error

    def read_text(self, path: str) -> str:
        return decode_text(self.read(path), path).replace("\r\n", "\n").replace("\r", "\n")


def files_tree(folder: Path, files: list[Path]) -> Tree:
    entries = {file.name: TreeFile(file.stat().st_size, file.read_bytes) for file in files}
    return Tree(folder, folder.resolve().name, entries)


def folder_tree(root: Path, run: ImportRun, including: Collection[str] = ()) -> Tree:
    """`including` names what is taken even though tools use that name."""
    tree, unread = Tree(root, root.resolve().name), [root]
    while unread:
        folder = unread.pop()
        try:
            children = [(child, child.lstat()) for child in sorted(folder.iterdir())]
        except OSError as error:
            raise Invalid(f"{folder} cannot be read: {error.strerror}.") from error
        for child, status in children:
            if stat.S_ISLNK(status.st_mode):
                _refuse_link(child, run)
            elif _is_tool_output(child.name) and child.name not in including:
                run.skip(child, _MADE_BY_A_TOOL)
            elif stat.S_ISDIR(status.st_mode):
                unread.append(child)
            elif stat.S_ISREG(status.st_mode):
                path = child.relative_to(root).as_posix()
                tree.entries[path] = TreeFile(status.st_size, child.read_bytes)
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
        tree, litter = Tree(path, path.stem), set()
        for member in members:
            parts = _name(member).split("/")
            if tool := next((part for part in parts if part in _TOOL_NAMES), None):
                litter.add(path.joinpath(*parts[: parts.index(tool) + 1]))
            elif stat.S_ISLNK(member.external_attr >> 16):
                _refuse_link(path / _name(member), run)
            else:
                read = partial(_read_member, archive, member)
                tree.entries[_name(member)] = TreeFile(member.file_size, read)
        for place in sorted(litter):
            run.skip(place, _MADE_BY_A_TOOL)
        yield tree


def _is_tool_output(name: str) -> bool:
    return name in _TOOL_NAMES or name.startswith(".kilearn")


def _refuse_link(link: Path, run: ImportRun) -> None:
    report = run.fail if is_skill_file(link.name) else run.skip
    report(link, _IS_A_LINK)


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

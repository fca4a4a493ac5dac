"""Which file an agent meant when it guessed a path, from the files that it used next."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from rapidfuzz import fuzz

from learning.diagnostics.calls import ABSOLUTE
from learning.mistakes.calls import Call, Remedy, RemedyKind
from learning.mistakes.commands import READERS, SEARCHERS, steps_of

MAX_CALLS_TO_FIND = 10
MAX_NEIGHBOURS = 2
MAX_DEPTH = 20
SCRATCH = re.compile(r"(?:/private)?/(?:tmp|var/folders)/")  # Its files belong to one session.
_LOOKS = re.compile(rf"(?:^|&& )(?:{'|'.join(sorted(READERS | SEARCHERS))}) ")
_PATH = re.compile(r"(?!-)(?=.*[./].)[\w./~@:\[\]()-]+")
# Many folders hold one of these, so an equal name does not make it the same file.
_COMMON_NAMES = frozenset(
    {"index", "mod", "main", "lib", "__init__", "readme", "page", "route", "skill", "package"}
)


def ancestors(path: str) -> list[str]:
    """The path and the folders above it, outermost first."""
    parts = path.split("/")[:MAX_DEPTH]
    return [folder for at in range(len(parts)) if (folder := "/".join(parts[: at + 1]))]


def paths_used(call: Call) -> Iterator[str]:
    """The paths that a call which worked shows to exist, from the top of the checkout."""
    command = call.command
    if not command and call.tool != "Glob" and call.context.path:  # Glob works on a missing folder.
        yield call.context.relative(call.context.path)
    if not command or "2>" in command or "||" in command or not _LOOKS.search(command):
        return
    for step in steps_of(call):
        looks = step.program in READERS or step.program in SEARCHERS
        if looks and step.is_checked and not step.reads_pipe and _PATH.fullmatch(step.words[-1]):
            path = step.words[-1]
            is_absolute = re.match(r"[/~]|\w:", path)
            yield call.context.relative(path if is_absolute else posixpath.join(step.folder, path))


def path_remedies(missing: str, later: Sequence[Call]) -> list[Remedy]:
    wrong = PurePosixPath(missing)
    neighbours: dict[str, Remedy] = {}
    for call in later[:MAX_CALLS_TO_FIND]:
        for path in () if call.failed else paths_used(call):
            right = PurePosixPath(path)
            if path == missing or right in wrong.parents:
                continue
            remedy = Remedy(RemedyKind.FILE, path, path, call, missing)
            if is_same_file(wrong, right):
                return [remedy._replace(is_sure=True), *_rules(wrong, right, remedy)]
            # At the top, files of any kind lie together.
            is_of_a_kind = right.suffix == wrong.suffix or (right.suffix and wrong.parent.name)
            if wrong.suffix and is_of_a_kind and _is_near(wrong, right):
                neighbours.setdefault(path, remedy)
    return list(neighbours.values())[:MAX_NEIGHBOURS]


def known_file(missing: str, used: Mapping[str, Call]) -> list[Remedy]:
    """The file that was meant, if only one of those that any session used could be it."""
    wrong = PurePosixPath(missing)
    if not wrong.suffix or ABSOLUTE.match(missing):
        return []
    found = [
        Remedy(RemedyKind.FILE, path, path, call, missing, is_sure=True)
        for path, call in used.items()
        if not ABSOLUTE.match(path) and is_same_file(wrong, right := PurePosixPath(path))
        # A folder too many or too few is a slip. A namesake in a sibling folder is another file.
        if {*wrong.parent.parts} <= {*right.parts} or {*right.parent.parts} <= {*wrong.parts}
    ]
    return found if len(found) == 1 else []


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def is_same_file(wrong: PurePosixPath, right: PurePosixPath) -> bool:
    """Whether one is the other with another folder, ending or spelling."""
    if wrong.name == right.name:
        is_common = wrong.stem.lower() in _COMMON_NAMES
        is_inside = str(right).endswith(f"/{wrong}") or str(wrong).endswith(f"/{right}")
        return not is_common or is_inside or wrong.parent.name == right.parent.name
    if right.parent == wrong.parent / wrong.stem:
        return right.stem in _COMMON_NAMES  # `cart.rs` is `cart/mod.rs`.
    if wrong.parent != right.parent or _is_test(wrong) != _is_test(right):
        return False
    names = [re.sub(r"[\W_]", "", each.stem).lower() for each in (wrong, right)]
    is_prefix = right.name.startswith(wrong.name + ("." if wrong.suffix else ""))
    if (number := re.match(r"\d{2,}[-_]", wrong.name)) and right.name.startswith(number[0]):
        return True  # A numbered file whose title was guessed.
    return is_prefix or fuzz.ratio(*names) >= 75


def _is_test(path: PurePosixPath) -> bool:
    return bool(re.search(r"(?i)test|spec", path.stem))


def _is_near(wrong: PurePosixPath, right: PurePosixPath) -> bool:
    is_below = right.parent.parent == wrong.parent and wrong.stem in right.parent.name
    return wrong.parent == right.parent or is_below


def _rules(wrong: PurePosixPath, right: PurePosixPath, remedy: Remedy) -> Iterator[Remedy]:
    """What the correction would mean for other files."""
    ends = zip(reversed(wrong.parts), reversed(right.parts), strict=False)
    if shared := len(list(takewhile(lambda pair: pair[0] == pair[1], ends))):
        old, new = (PurePosixPath(*each.parts[:-shared]) for each in (wrong, right))
        yield remedy._replace(kind=RemedyKind.MOVE, right=f"{old}\0{new}")
    stem = wrong.name.partition(".")[0]
    if (
        stem
        and wrong.parent in right.parents
        and stem in (rest := str(right.relative_to(wrong.parent)))
    ):
        forms = (name.replace(stem, "NAME") for name in (wrong.name, rest))
        yield remedy._replace(kind=RemedyKind.NAMING, right="\0".join(forms))

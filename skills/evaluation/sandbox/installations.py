"""The files that a program needs in order to start, so that a sandbox can show those alone."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kilearn.storage import home_folder

# What a program in PREFIX/bin loads. Not `share` or `etc`, where tools keep their users' data.
PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "ssl", "pyvenv.cfg")
SCRIPT_SUFFIXES = frozenset({".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".sh"})
MAX_MODULES = 200
# The next word is a program too.
LAUNCHERS = frozenset({"&&", "||", ";", "|", "(", "env", "exec", "nice", "nohup", ".", "source"})
MAX_WRAPPER_CHARACTERS = 10_000
# How a shell script, such as those that pnpm writes, names the folder that it is in.
OWN_FOLDER = re.compile(r'\$basedir\b|\$\(dirname "?\$0"?\)')
ASSIGNMENT = re.compile(r"-{0,2}[\w-]+=")


def installation_of(*programs: str | Path) -> set[Path]:
    """The programs, what is installed with them, and the same for the programs that they start."""
    found: set[Path] = set()
    seen: set[Path] = set()
    waiting = list(programs)
    for name in waiting:
        path = Path(shutil.which(name) or name)
        if path in seen or not path.is_absolute() or not os.path.isfile(path):  # noqa: PTH113
            continue
        seen.add(path)
        real = path.resolve()
        found |= {path, *_installed_with(real)}
        # A virtual environment's Python is a link, whose own place chooses the packages.
        for config in path.parent.parent.glob("pyvenv.cfg"):
            found.update(_virtual_environment(config))
        interpreter = _interpreter(real)
        waiting += interpreter
        if interpreter and interpreter[-1].endswith("sh"):
            waiting += _programs_of_wrapper(real)
    return found


def paths_of_command(line: str) -> tuple[set[Path], set[Path]]:
    """For a shell command: its programs' installations, and the other paths that it names."""
    # Any word may be a program on the PATH, as in `timeout 60 agent`.
    on_path = [word for _previous, word in _words(line) if "/" not in word]
    programs, named = installation_of(*_programs_in(line), *on_path), set[Path]()
    for previous, word in _words(line):
        for path in filter(os.path.exists, filter(Path.is_absolute, _paths_in(word))):
            if path.is_relative_to("/dev") or path.is_relative_to("/proc"):
                continue  # The sandbox has its own. Shown read-only, /dev/null would not open.
            is_code = previous == "cd" or word.startswith(("PYTHONPATH=", "NODE_PATH="))
            (programs if is_code else named).add(path)
    return programs, named - programs


def _programs_in(line: str) -> Iterator[Path]:
    for previous, word in _words(line):
        path = _paths_in(word)[0]
        if (previous in LAUNCHERS and not ASSIGNMENT.match(word)) or (
            path.is_absolute() and (path.suffix in {*SCRIPT_SUFFIXES, ".jar"} or _interpreter(path))
        ):
            yield path


def _programs_of_wrapper(script: Path) -> list[Path]:
    with script.open(errors="replace") as file:
        text = OWN_FOLDER.sub(lambda _: str(script.parent), file.read(MAX_WRAPPER_CHARACTERS))
    return [path for line in text.replace("\0", "").splitlines() for path in _programs_in(line)]


def _paths_in(word: str) -> list[Path]:
    values = (ASSIGNMENT.sub("", word, count=1) if ASSIGNMENT.match(word) else word).split(":")
    return [Path(os.path.expandvars(os.path.expanduser(value))) for value in values]  # noqa: PTH111


def _words(line: str) -> Iterator[tuple[str, str]]:
    """Each word with the one before it, apart from assignments."""
    words, previous = shlex.shlex(line, posix=True, punctuation_chars=True), ";"
    words.whitespace_split = True
    with suppress(ValueError):  # The shell reports an open quote itself.
        for word in words:
            if previous in ("-c", "-lc") and word != line:  # A command within a command.
                yield from _words(word)
            else:
                yield previous, word
            previous = previous if ASSIGNMENT.match(word) else word


def _installed_with(program: Path) -> list[Path]:
    folder = program.parent
    for parent in reversed(program.parents):
        if parent.name == "node_modules":
            return [parent]
    if folder.name == "shims":  # pyenv, rbenv and asdf
        return [folder.parent]
    if folder == home_folder():
        return []
    if folder.name == "bin" and folder.parent != home_folder():
        # Codex keeps its helpers in folders such as codex-resources.
        helpers = folder.parent.glob("codex-*") if program.name == "codex" else ()
        return [*(folder.parent / part for part in PREFIX_PARTS), *helpers]
    return _modules(folder, program.suffix) if program.suffix in SCRIPT_SUFFIXES else []


def _modules(folder: Path, suffix: str) -> list[Path]:
    """The code that a script in `folder` can import, and none of the data beside it."""
    modules = [*folder.glob(f"*{suffix}"), *folder.glob("node_modules")]
    if suffix == ".py":
        modules += [marker.parent for marker in folder.glob("*/__init__.py")]
    else:
        modules += folder.glob("package.json")
    return sorted(modules)[:MAX_MODULES]


def _virtual_environment(config: Path) -> Iterator[Path]:
    yield from (config.with_name(part) for part in PREFIX_PARTS)
    for base in re.findall(r"^home *= *(/.+)$", config.read_text(), re.MULTILINE):
        yield from _installed_with(Path(base) / "python")
    # An editable install leaves its code where it was written.
    for listing in config.parent.glob("lib/*/site-packages/*.pth"):
        for line in listing.read_text(errors="replace").splitlines():
            if line.startswith("/"):
                folder = Path(line)
                yield from [folder] if folder.name == "site-packages" else _modules(folder, ".py")


def _interpreter(script: Path) -> list[str]:
    with suppress(OSError):
        if script.is_file():
            with script.open("rb") as file:
                first = file.readline(1000)
            if first.startswith(b"#!"):
                return os.fsdecode(first[2:]).split()
    return []

"""The tests in a skill's `evals/` folder, in other tools' formats, and those that cannot be run."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from posixpath import normpath
from typing import Any, NamedTuple

from pydantic import AliasChoices, BaseModel, Field, ValidationError
from pydantic_core import from_json

from kilearn.folders import folder_digest
from kilearn.plugins import EVALS, MANIFEST, evals_folder, group_by_case
from kilearn_core.errors import Invalid, first_error
from kilearn_core.text import storable_line
from skills.content.case_folders import CaseFolder
from skills.content.cases import MAX_CASES, MAX_CHECKS, Case, quote_file
from skills.content.fields import LongText
from skills.content.folders import (
    MAX_FILES,
    MAX_FOLDER_BYTES,
    Files,
    decode_text,
    encode_files,
    paths_under,
    text_files,
)
from skills.content.graders import BaselineGrader, Grader, target_of

MAX_REASON_CHARACTERS = 300
MAX_JSON_BYTES = 5_000_000
# Enough for a thousand cases.
MAX_YAML_TOKENS = 100_000
# Many tests can name one large file.
MAX_FIXTURE_CHARACTERS = 2 * MAX_FOLDER_BYTES
MAX_FIXTURES = 4 * MAX_FILES
MAX_QUOTED_BYTES = 95_000


class Assertion(BaseModel):
    text: str = Field(validation_alias=AliasChoices("text", "description"))


class Eval(BaseModel):
    """An entry of evals.json, or of a list of trigger tests."""

    id: int | str | None = None
    prompt: LongText = Field(validation_alias=AliasChoices("prompt", "query"))
    expected_output: str | None = None
    files: list[str] | None = Field(None, max_length=MAX_CHECKS)
    expectations: list[str | Assertion] | None = Field(
        None, validation_alias=AliasChoices("expectations", "assertions"), max_length=MAX_CHECKS
    )
    should_trigger: bool | None = None


class FoundCase(NamedTuple):
    place: str
    case: Case


class LeftOut(NamedTuple):
    place: str
    reason: str
    # Another tool may run it, so the gate still has to notice when it changes.
    fingerprint: str

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


@dataclass
class Evals:
    found: list[FoundCase] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    unused_keys: set[str] = field(default_factory=set)
    fixtures: int = 0
    fixture_characters: int = 0

    def __len__(self) -> int:
        return len(self.found) + len(self.left_out)

    @property
    def cases(self) -> list[Case]:
        return [each.case for each in self.found]

    def add(self, place: str, read: Callable[[], dict[str, Any]], fingerprint: str) -> None:
        try:
            if self.fixtures > MAX_FIXTURES or self.fixture_characters > MAX_FIXTURE_CHARACTERS:
                raise ValueError("the tests before it already bring too many files")
            fields = read()
            self.fixtures += len(fields["files"])
            self.fixture_characters += len(str(fields))
            case = Case.model_validate(fields)
            if reason := why_unusable(case):
                raise ValueError(reason)
        except (ValueError, Invalid) as error:
            self.left_out.append(LeftOut(place, _cause(error), fingerprint))
        else:
            self.found.append(FoundCase(place, case))


def why_unusable(case: Case) -> str:
    """Why no agent could be graded on it, or nothing."""
    if case.checks_nothing:
        return "it checks nothing"
    for grader in case.graders:
        if target_of(grader) == "mock_calls":
            return "it needs MCP stand-ins (mock_calls), which kilearn does not run"
        if isinstance(grader, BaselineGrader) and grader.baseline_file not in grader.files:
            return f"its baseline_file {grader.baseline_file!r} is not under {EVALS}/"
    return ""


def with_baselines(case: Case, files: Files) -> Case:
    """Give each baseline grader the transcript that it names in the skill's `evals/` folder."""

    def completed(grader: Grader) -> Grader:
        if not isinstance(grader, BaselineGrader) or grader.baseline_file in grader.files:
            return grader
        data = files.get(f"{EVALS}/{grader.baseline_file.removeprefix(f'{EVALS}/')}")
        found = {} if data is None else encode_files({grader.baseline_file: data})
        return grader.model_copy(update={"files": found})

    return case.model_copy(update={"graders": [completed(each) for each in case.graders]})


def read_evals(files: Files) -> Evals:
    evals = Evals()
    for root in dict.fromkeys([EVALS, evals_folder(files.get(MANIFEST, b""))]):
        suite = {
            path.removeprefix(f"{root}/"): data
            for path, data in files.items()
            if path.startswith(f"{root}/")
        }
        groups = group_by_case(suite)
        shared = {path: suite[path] for path in groups.pop("") if not path.startswith("results/")}
        for path, data in shared.items():
            if _is_list_of_tests(path, data):
                _read_json(evals, f"{root}/{path}", files)
        if groups:
            _read_case_folders(evals, root, groups, suite, shared)
    return evals


def _read_case_folders(
    evals: Evals, root: str, groups: dict[str, list[str]], suite: Files, shared: Files
) -> None:
    from skills.content.yaml_reading import YamlReader

    def read(folder: CaseFolder) -> dict[str, Any]:
        if len(evals) >= MAX_CASES:
            raise ValueError(f"a skill can have at most {MAX_CASES} tests")
        fields, unused_keys = folder.read()
        evals.unused_keys.update(unused_keys)
        return fields

    yaml = YamlReader(MAX_YAML_TOKENS)
    for name, paths in groups.items():
        own = {path.removeprefix(f"{name}/"): suite[path] for path in paths}
        folder = CaseFolder(name, own, shared, yaml)
        evals.add(f"{root}/{name}", partial(read, folder), folder_digest(own))


def _is_list_of_tests(path: str, data: bytes) -> bool:
    """Trigger tests have no fixed name. Deeper files are inputs."""
    if not re.fullmatch(r"[^/]+\.json", path):
        return False
    return path == "evals.json" or "trigger" in path.lower() or b'"should_trigger"' in data


def _read_json(evals: Evals, path: str, files: Files) -> None:
    try:
        entries = _entries(path, files[path])
        if len(evals) + len(entries) > MAX_CASES:
            raise ValueError(f"a skill can have at most {MAX_CASES} tests")
    except (ValueError, Invalid) as error:
        evals.left_out.append(LeftOut(path, _cause(error), folder_digest({path: files[path]})))
        return
    paths = sorted(files)
    for number, entry in enumerate(entries, 1):
        read = partial(_as_case, entry, number, files, paths)
        evals.add(f"{path} #{number}", read, json.dumps(entry, sort_keys=True))


def _entries(path: str, data: bytes) -> list[Any]:
    if len(data) > MAX_JSON_BYTES:
        raise ValueError(f"it is over {MAX_JSON_BYTES // 1_000_000} MB")
    try:
        document = from_json(decode_text(data, path))
    except ValueError as error:
        raise ValueError(f"Invalid JSON: {error}") from None
    if isinstance(document, dict):
        lists = (document.get(key) for key in ("evals", "queries", "tests", "cases"))
        document = next((each for each in lists if isinstance(each, list)), None)
    if not isinstance(document, list):
        raise ValueError("it holds no list of evals")
    return document


def _as_case(raw: object, number: int, files: Files, paths: Sequence[str]) -> dict[str, Any]:
    entry = Eval.model_validate(raw)
    expectations = [
        each if isinstance(each, str) else each.text for each in entry.expectations or []
    ]
    if not expectations and entry.expected_output:
        expectations = [f"The answer fits this description: {entry.expected_output}"]
    if not expectations and entry.should_trigger is None:
        raise ValueError("it has neither expectations nor an expected_output")
    kind = "eval" if expectations else "trigger"
    inputs = _input_files(entry.files or [], files, paths)
    return {
        "name": f"{kind} {number if entry.id is None else entry.id}",
        "input": "\n\n".join(
            [entry.prompt, *_mentions(inputs, room=MAX_QUOTED_BYTES - len(entry.prompt))]
        ),
        "files": encode_files(inputs),
        "expectations": expectations,
        "should_trigger": entry.should_trigger,
    }


def _input_files(names: Sequence[str], files: Files, paths: Sequence[str]) -> dict[str, bytes]:
    """A name is a file or a folder, from the skill's root or from `evals/`. `paths` are sorted."""
    inputs: dict[str, bytes] = {}
    for name in dict.fromkeys(normpath(name.replace("\\", "/")) for name in names):
        for prefix in ("", f"{EVALS}/"):
            path = prefix + name
            found = [path] if path in files else paths_under(path, paths)
            if found:
                inputs |= {each.removeprefix(prefix): files[each] for each in found}
                break
        else:
            raise ValueError(f"its input {name!r} is not a file of the skill")
        if f"{EVALS}/evals.json" in found:
            raise ValueError(f"its input {name!r} would show the agent the expectations")
    return inputs


def _mentions(inputs: Files, *, room: int) -> list[str]:
    """Text is quoted while it fits, so that an agent with no workspace has it too."""
    mentions = []
    for path, data in inputs.items():
        text = text_files({path: data}).get(path) if len(data) <= room else None
        mentions.append(
            f"File {path} is in the working directory." if text is None else quote_file(path, text)
        )
        room -= len(mentions[-1])
    return mentions


def _cause(error: Exception) -> str:
    """It may quote the file, so it is made short and safe to store."""
    if isinstance(error, ValidationError):
        is_grader = error.errors()[0]["loc"][:1] == ("graders",)
        error = first_error(error, path=slice(4 if is_grader else 1))
    return storable_line(str(error)[:MAX_REASON_CHARACTERS])

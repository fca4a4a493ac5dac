"""Which cases a version is held to, and which of its files the agent under test may see."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from kilearn_core.errors import Invalid, first_error
from skills.content.cases import EVALS_PATH, Case, read_cases
from skills.models import Version

_ALWAYS_IN_KEY = {"input", "expected_contains", "min_confidence", "expected_mode", "expectations"}


class Assertion(BaseModel):
    text: str = Field(validation_alias=AliasChoices("text", "description"))


class Eval(BaseModel):
    id: int | str | None = None
    prompt: str
    expected_output: str | None = None
    files: list[str] | None = None
    expectations: list[str | Assertion] | None = Field(
        None, validation_alias=AliasChoices("expectations", "assertions")
    )


class EvalsFile(BaseModel):
    evals: list[Any]


@dataclass
class Suite:
    cases: list[Case] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def suite_of(*versions: Version) -> Suite:
    """Every distinct case of these versions. An edited case counts in both of its forms."""
    merged = Suite()
    names: set[str] = set()
    for version in versions:
        evals = read_evals(version.files)
        empty = [f"{case.name}: it checks nothing" for case in version.cases if case.checks_nothing]
        merged.left_out += [note for note in empty + evals.left_out if note not in merged.left_out]
        inherited = set(map(case_key, merged.cases))
        for case in [*version.cases, *evals.cases]:
            if case.checks_nothing or case_key(case) in inherited:
                continue
            name = f"{case.name} ({len(merged.cases) + 1})" if case.name in names else case.name
            merged.cases.append(case.model_copy(update={"name": name}))
            names.add(name)
    return merged


def case_key(case: Case) -> str:
    """Identifies a case by what it asks and expects, whatever it is called."""
    # Keys are stored, so a field that a case does not use must leave its key as it was.
    used = case.model_dump(exclude_defaults=True).keys() - {"name"}
    return sha256(case.model_dump_json(include=used | _ALWAYS_IN_KEY).encode()).hexdigest()[:16]


def read_evals(files: Mapping[str, bytes]) -> Suite:
    suite = Suite()
    if EVALS_PATH not in files:
        return suite
    try:
        entries = EvalsFile.model_validate_json(files[EVALS_PATH].decode("utf-8-sig")).evals
    except ValueError as error:
        return Suite(left_out=[f"{EVALS_PATH}: {_cause(error)}"])
    for number, entry in enumerate(entries, 1):
        try:
            suite.cases += read_cases([_as_case(Eval.model_validate(entry), number, files)])
        except (ValueError, Invalid) as error:
            suite.left_out.append(f"{EVALS_PATH} #{number}: {_cause(error)}")
    return suite


def _as_case(entry: Eval, number: int, files: Mapping[str, bytes]) -> dict[str, Any]:
    expectations = [
        each if isinstance(each, str) else each.text for each in entry.expectations or []
    ]
    if not expectations and entry.expected_output:
        expectations = [f"The answer fits this description: {entry.expected_output}"]
    if not expectations:
        raise ValueError("it has neither expectations nor an expected_output")
    return {
        "name": f"eval {number if entry.id is None else entry.id}",
        "input": "\n\n".join([entry.prompt, *_attachments(entry.files or [], files)]),
        "expectations": expectations,
    }


def _attachments(paths: Sequence[str], files: Mapping[str, bytes]) -> list[str]:
    """Input files travel in the task, so that the arm without the skill has them too."""
    return [f"File {path}:\n{_text_of(path, files)}" for path in paths]


def _text_of(path: str, files: Mapping[str, bytes]) -> str:
    with suppress(KeyError, UnicodeDecodeError):
        return files[path].decode("utf-8-sig")
    raise ValueError(f"its input {path!r} is not a text file of the skill")


def _cause(error: Exception) -> str:
    return str(first_error(error, path=slice(1)) if isinstance(error, ValidationError) else error)

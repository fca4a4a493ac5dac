"""Hercules: a flat `data/Skills/` folder, or an export."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    Field,
    RootModel,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_snake

from kilearn.folders import slugify_name
from kilearn_core.errors import Invalid, first_error
from kilearn_core.text import storable_line
from kilearn_core.transfer import ImportRun
from skills.content.cases import Case, read_cases
from skills.content.folders import SKILL_FILE
from skills.content.frontmatter import write_skill_md
from skills.importers.found import ImportedHistory, ImportedSkill, SkillLocation
from skills.importers.trees import Tree

Record = TypeVar("Record", bound=BaseModel)
Moment = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]


class _Lenient(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, fields: Any) -> Any:
        """Its files say snake_case and its API camelCase. A null or a blank means absent."""
        if not isinstance(fields, dict):
            return fields
        return {to_snake(key): value for key, value in fields.items() if value not in (None, "")}


class Meta(_Lenient):
    id: str = ""
    name: str = ""
    description: str = ""
    phrases: list[str] = Field([], validation_alias=AliasChoices("phrase_receivers", "triggers"))
    tools: list[dict[str, Any]] = []
    version: int = Field(1, ge=1, le=1_000_000)
    deprecated_at: Moment | None = None
    deprecation_reason: str = ""
    last_evaluation_score: float | None = Field(None, ge=0, le=1)


class Test(_Lenient):
    name: str = ""
    input: str
    expected_contains: str | list[str] = ""
    min_confidence: str | float | None = None
    expected_mode: str | None = None
    judged_by: str = ""
    judge_prompt: str = ""


class HerculesSuite(_Lenient):
    tests: list[Test] = Field(default=[], fail_fast=True)


class Use(_Lenient):
    timestamp: Moment
    success: bool


class Usage(RootModel[list[Use]]):
    pass


def parse_record(kind: type[Record], text: str, *, path: str) -> Record:
    try:
        return kind.model_validate(json.loads(text))
    except json.JSONDecodeError as error:
        raise Invalid(f"{path}, line {error.lineno}: not valid JSON. {error.msg}.") from error
    except ValidationError as error:
        raise Invalid(f"{path}: {first_error(error)}") from error
    except (RecursionError, ValueError) as error:
        raise Invalid(f"{path} is nested too deeply, or holds a number too large.") from error


# In an export the id is on the folder, not on the files.
_FILE_NAME = re.compile(
    r"skill\.(?:(?P<id>[^.]+)\.)??(?P<part>(?:meta|tests|usage|package|deleted\.\d+)\.json"
    r"|(?:prompt|description|v\d+)\.md|md)"
)
_READ_PARTS = {"meta.json", "prompt.md", "description.md", "md", "tests.json", "usage.json"}


def is_hercules_file(name: str) -> bool:
    return _FILE_NAME.fullmatch(name.lower()) is not None


def is_export_mark(name: str) -> bool:
    return name.lower() == "skill.meta.json"


def find(tree: Tree, paths: list[str], run: ImportRun) -> Iterator[SkillLocation]:
    skills: dict[tuple[PurePosixPath, str], dict[str, str]] = defaultdict(dict)
    for file in map(PurePosixPath, paths):
        if match := _FILE_NAME.fullmatch(file.name.lower()):
            skills[file.parent, match["id"] or ""][match["part"]] = str(file)
    for parts in skills.values():
        where = tree.where(parts.get("meta.json") or min(parts.values()))
        yield SkillLocation(where, list(parts.values()), partial(_read, tree, parts, run))


def _read(tree: Tree, parts: dict[str, str], run: ImportRun) -> ImportedSkill | None:
    for part, path in parts.items():
        if "meta.json" not in parts or part not in _READ_PARTS:
            run.skip(tree.where(path), _why_left_out(part, parts))
    if "meta.json" not in parts:
        return None
    if "prompt.md" not in parts:
        raise Invalid("Its prompt.md is missing. Import the whole folder.")
    texts = {part: tree.read_text(parts[part]) for part in parts.keys() & _READ_PARTS}

    meta = parse_record(Meta, texts["meta.json"], path=parts["meta.json"])
    for part in ("tests.json", "usage.json"):
        if part in texts and not texts[part].strip():
            run.skip(tree.where(parts[part]), "It is empty.")
            del texts[part]
    tests, uses = None, []
    if "tests.json" in texts:
        tests = _cases(parse_record(HerculesSuite, texts["tests.json"], path=parts["tests.json"]))
    if "usage.json" in texts:
        uses = _events(parse_record(Usage, texts["usage.json"], path=parts["usage.json"]), meta)
    about = (texts.get("md") or texts.get("description.md", "")).strip()
    history = ImportedHistory(
        number=meta.version,
        last_evaluation_score=meta.last_evaluation_score,
        deprecated_at=meta.deprecated_at,
        deprecation_reason=storable_line(meta.deprecation_reason),
        uses=uses,
    )
    return ImportedSkill(_files(meta, texts["prompt.md"], about), tests=tests, history=history)


def _why_left_out(part: str, parts: dict[str, str]) -> str:
    if part == "package.json":
        return "It only describes the package."
    if "meta.json" not in parts:
        was_deleted = any(each.startswith("deleted.") for each in parts)
        return "The skill was deleted in Hercules." if was_deleted else "Its meta.json is missing."
    if part.startswith("deleted."):
        return "It records an earlier deletion."
    return "Hercules keeps only a version's description, which is no version to return to."


def _files(meta: Meta, prompt: str, about: str) -> dict[str, bytes]:
    name = slugify_name(meta.name)
    files = {
        SKILL_FILE: write_skill_md(
            name=name or slugify_name(f"skill {meta.id}"),
            description=meta.description or about,
            body=prompt,
            triggers=meta.phrases,
        )
    }
    if about and meta.description and storable_line(about) != storable_line(meta.description):
        files["references/description.md"] = f"{about}\n".encode()
    if meta.tools:
        tools = json.dumps(meta.tools, ensure_ascii=False, indent=2)
        files["references/tools.json"] = f"{tools}\n".encode(errors="replace")
    return files


def _cases(suite: HerculesSuite) -> list[Case]:
    cases = []
    seen: Counter[str] = Counter()
    for test in suite.tests:
        name = test.name.strip() or "test"
        seen[name] += 1
        is_judged = test.judged_by.lower() == "llm"
        cases.append(
            {
                **test.model_dump(exclude={"judged_by", "judge_prompt"}),
                "name": name if seen[name] == 1 else f"{name} ({seen[name]})",
                "expectations": test.judge_prompt if is_judged else "",
            }
        )
    return read_cases(cases)


def _events(usage: Usage, meta: Meta) -> list[dict[str, Any]]:
    events = []
    seen: Counter[str] = Counter()
    for use in usage.root:
        time = use.timestamp.astimezone(UTC).isoformat()
        seen[time] += 1
        events.append(
            {
                # The same use gets the same id, so importing again adds only what is new.
                "event_id": f"hercules:{slugify_name(meta.id or meta.name)}:{time}:{seen[time]}",
                "agent": "hercules",
                "intent_class": "use_skill",
                "ts_end": time,
                "outcome": "SUCCESS" if use.success else "FAILURE",
            }
        )
    return events

"""Turn a folder and its tests into the checked content of one version."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic_core import from_json

from approvals.vocabulary import Phrase
from kilearn.folders import TESTS_FILE, executable_among, folder_digest, slugify_name
from kilearn.redaction import find_sure_secrets
from kilearn_core.errors import Invalid, TooLarge
from kilearn_core.text import storable_line
from skills.content.cases import Case, check_cases, files_for_agent, read_cases
from skills.content.evals import Evals, read_evals
from skills.content.folders import (
    MAX_SKILL_FILE_BYTES,
    SKILL_FILE,
    Files,
    check_folder,
    decode_text,
)
from skills.content.frontmatter import FrontMatter, read_front_matter, split_front_matter
from skills.content.graders import ToolUsedGrader

MAX_DESCRIPTION_CHARACTERS = 4_000
MAX_LEFT_OUT_WARNINGS = 20
MAX_TRIGGERS = 100
MAX_TRIGGER_CHARACTERS = 500

# What the Agent Skills specification allows. Agents load more, so the rest is only warned about.
SPEC_KEYS = {"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
SPEC_DESCRIPTION_CHARACTERS = 1_024

_TRIGGER_KEYS = ("triggers", "when_to_use", "keywords", "tags")


@dataclass(frozen=True)
class Content:
    name: str
    description: str
    triggers: list[str]
    files: Files
    executable: list[str]
    tests: list[dict[str, Any]]
    warnings: list[Phrase]
    has_evals: bool

    @cached_property
    def digest(self) -> str:
        return folder_digest(self.files)

    @property
    def instructions_digest(self) -> str:
        files = files_for_agent(self.files)
        modes = "\0".join(path for path in self.executable if path in files)
        return folder_digest(files | {"": modes.encode()} if modes else files)


def content_key(digest: str, tests: list[dict[str, Any]], executable: Sequence[str]) -> str:
    """Equal for two versions exactly when their files, tests and modes are."""
    parts = [digest, tests, *executable]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def read_content(
    files: Files,
    cases: Sequence[Case] = (),
    *,
    folder_name: str = "",
    executable: Collection[str] = (),
) -> Content:
    """Load what an agent would load and warn about the rest. No file's bytes are changed."""
    check_folder(files)
    if TESTS_FILE in files:
        cases = _read_tests_file(files[TESTS_FILE])
        files = {path: data for path, data in files.items() if path != TESTS_FILE}
    check_cases(cases)
    files = {SKILL_FILE if is_skill_file(path) else path: data for path, data in files.items()}
    header, body = split_front_matter(_read_skill_file(files))
    refuse_secrets(files, cases)
    front = read_front_matter(header)
    name = _choose_name(front.text("name") or folder_name)
    description = front.text("description") or _first_paragraph(body)
    if not description:
        raise Invalid(_("SKILL.md has neither a description nor any text."), field="files")
    evals = read_evals(files)
    return Content(
        name=name,
        description=description[:MAX_DESCRIPTION_CHARACTERS],
        triggers=_read_triggers(front),
        files=files,
        executable=executable_among(files, executable),
        tests=[case.to_json() for case in cases],
        warnings=[
            *_find_warnings(front, name=name, folder_name=folder_name),
            *_find_test_warnings(cases, evals),
        ],
        has_evals=bool(evals),
    )


def _read_tests_file(data: bytes) -> list[Case]:
    try:
        return read_cases(from_json(decode_text(data, TESTS_FILE)))
    except (Invalid, ValueError) as error:
        raise Invalid(f"{TESTS_FILE}: {error}", field="files") from None


def is_skill_file(path: str) -> bool:
    return path.lower() == SKILL_FILE.lower()


def _read_skill_file(files: Files) -> str:
    if SKILL_FILE not in files:
        raise Invalid(_("A skill needs a file named SKILL.md at its top."), field="files")
    if len(files[SKILL_FILE]) > MAX_SKILL_FILE_BYTES:
        message = _("SKILL.md is over %(limit)s kB. Move the details to other files.")
        raise TooLarge(message % {"limit": f"{MAX_SKILL_FILE_BYTES // 1_000:,}"}, field="files")
    return decode_text(files[SKILL_FILE], SKILL_FILE)


def refuse_secrets(files: Files, cases: Sequence[Case]) -> None:
    for path, data in files.items():
        for line, kind in find_sure_secrets(data.decode(errors="replace")):
            message = _("%(path)s, line %(line)s holds a secret (%(kind)s). Remove and revoke it.")
            raise Invalid(message % {"path": path, "line": line, "kind": kind}, field="files")
    for number, case in enumerate(cases, start=1):
        texts = (data.decode(errors="replace") for data in case.all_files.values())
        text = "\n".join([*_texts_in(case.to_json()), *texts])
        for _line, kind in find_sure_secrets(text):
            message = _("Test %(number)s holds a secret (%(kind)s). Remove and revoke it.")
            raise Invalid(message % {"number": number, "kind": kind}, field="tests")


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from each if key == "files" else _texts_in(each)
    elif isinstance(value, list):
        for each in value:
            yield from _texts_in(each)


def _choose_name(written: str) -> str:
    name = slugify_name(written)
    if not name:
        message = _("The skill has no name. Add a “name:” line to the front matter of SKILL.md.")
    elif written.startswith(("/", "..")) or "/.." in written or "\\" in written:
        message = _("The name in SKILL.md is a path. Use letters, digits and hyphens.")
    else:
        return name
    raise Invalid(message, field="files")


def _first_paragraph(body: str) -> str:
    paragraphs = [storable_line(part) for part in re.split(r"\n[ \t\r]*\n", body) if part.strip()]
    prose = (paragraph for paragraph in paragraphs if not paragraph.startswith("#"))
    return next(prose, paragraphs[0].lstrip("# ") if paragraphs else "")


def _read_triggers(front: FrontMatter) -> list[str]:
    metadata = front.fields.get("metadata")
    sources = [front.fields, metadata] if isinstance(metadata, dict) else [front.fields]
    phrases: list[object] = []
    for value in (source.get(key) for source in sources for key in _TRIGGER_KEYS):
        if isinstance(value, str):
            phrases += re.split(r"[,、\n]", value.strip("[]"))
        elif isinstance(value, list):
            phrases += value
    tidied = (storable_line(phrase).strip("-\"' ") for phrase in phrases if isinstance(phrase, str))
    unique = dict.fromkeys(phrase[:MAX_TRIGGER_CHARACTERS] for phrase in tidied if phrase)
    return list(unique)[:MAX_TRIGGERS]


def _find_warnings(front: FrontMatter, *, name: str, folder_name: str) -> Iterator[Phrase]:
    if not front.fields:
        yield Phrase(
            gettext_noop(
                "SKILL.md has no front matter, so the folder gives the name "
                "and the first paragraph the description."
            )
        )
        return
    if not front.is_valid_yaml:
        yield Phrase(gettext_noop("The front matter is not plain YAML, and was read line by line."))
    if not front.text("name"):
        yield Phrase(gettext_noop("The front matter has no name, so the folder gives it."))
    elif front.text("name") != name:
        yield Phrase(
            gettext_noop("The name “%(written)s” is irregular, so the skill is called %(name)s."),
            {"written": front.text("name")[:200], "name": name},
        )
    elif folder_name and folder_name != name:
        yield Phrase(
            gettext_noop("The name %(name)s differs from that of its folder, “%(folder)s”."),
            {"name": name, "folder": storable_line(folder_name)[:200]},
        )
    if not front.text("description"):
        yield Phrase(gettext_noop("There is no description, so the first paragraph stands in."))
    elif len(front.text("description")) > SPEC_DESCRIPTION_CHARACTERS:
        yield Phrase(gettext_noop("The description is over 1,024 characters; some agents cut it."))
    if extra_keys := sorted(front.fields.keys() - SPEC_KEYS):
        yield Phrase(
            gettext_noop("These keys are outside the Agent Skills specification: %(keys)s."),
            {"keys": storable_line(", ".join(extra_keys))[:200]},
        )
    if isinstance(front.fields.get("allowed-tools"), list):
        yield Phrase(gettext_noop("allowed-tools is a list; the specification wants one string."))


def _find_test_warnings(cases: Sequence[Case], evals: Evals) -> Iterator[Phrase]:
    if names := [case.name for case in cases if case.checks_nothing]:
        yield Phrase(
            gettext_noop("These tests check nothing, so they are not run or scored: %(names)s."),
            {"names": storable_line(", ".join(names))[:200]},
        )
    if names := [
        case.name
        for case in [*cases, *evals.cases]
        if any(isinstance(each, ToolUsedGrader) and not each.can_pass for each in case.graders)
    ]:
        yield Phrase(
            gettext_noop("These tests can never pass, as a max is below its min: %(names)s."),
            {"names": storable_line(", ".join(names))[:200]},
        )
    for left_out in evals.left_out[:MAX_LEFT_OUT_WARNINGS]:
        yield Phrase(
            gettext_noop("%(place)s cannot be run: %(reason)s."),
            {"place": left_out.place, "reason": left_out.reason.rstrip(".")},
        )
    if evals.unused_keys:
        yield Phrase(
            gettext_noop("These keys of its tests have no effect in kilearn: %(keys)s."),
            {"keys": ", ".join(sorted(evals.unused_keys))},
        )

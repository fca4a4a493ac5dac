"""Write a learned section into a skill, and check that it names nothing of one project."""

import re
from collections.abc import Iterable
from datetime import date

from django.utils.text import slugify

from kilearn_core.search import fold
from learning.transcripts.identifiers import is_code_name, is_file_name, is_path, words_in
from skills.automation.learner.prompts import LearnedSection
from skills.content.frontmatter import split_front_matter, write_skill_md
from skills.content.sections import Section, join_sections, section_key, split_sections

PREFIX = "auto-"
MAX_SLUG_CHARS = 48
MAX_CONDITION_CHARS = 300
MAX_SECTION_CHARS = 4000

_LEADING_WHEN = re.compile(r"(?i)^(?:use )?(?:when(?:ever)?|if)\b:? *")

# Names that many projects share, so they identify no project.
COMMON_NAMES = frozenset(
    """
    .env .git .github .gitignore .venv /dev/null /tmp __init__.py __pycache__ agents.md
    cargo.toml claude.md conftest.py docker-compose.yml github gitlab go.mod javascript manage.py
    next.js node.js node_modules package-lock.json package.json pnpm-lock.yaml powershell
    pyproject.toml readme.md requirements.txt setup.py tsconfig.json typescript vue.js websocket
    yarn.lock
    """.split()  # noqa: SIM905
)
# A project or its folder may be called one of these, which any section may use as a word.
ORDINARY_WORDS = frozenset(
    """
    agent api app backend build client code data default docs frontend main project repo server
    source src test tests web work workspace
    """.split()  # noqa: SIM905
)


def project_specifics(text: str, *, transcript_text: str, names: Iterable[str]) -> list[str]:
    """Any path, the transcript's own files and identifiers, and the project's `names`."""
    in_transcript = fold(transcript_text)
    found = {
        word
        for word in words_in(text)
        if fold(word).rstrip("/") not in COMMON_NAMES
        and (is_path(word) or (_is_a_name(word) and fold(word) in in_transcript))
    }
    for name in map(fold, names):
        is_distinctive = len(name) > 2 and name not in ORDINARY_WORDS
        if is_distinctive and re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", fold(text)):
            found.add(name)
    return sorted(found)


def _is_a_name(word: str) -> bool:
    is_error_type = word.endswith(("Error", "Exception"))
    return (
        "/" in word.strip("/") or is_file_name(word) or (is_code_name(word) and not is_error_type)
    )


def is_complete(section: LearnedSection) -> bool:
    """Condition, action and reason must differ: a weak model often repeats one of them."""
    parts = {_condition(section), section.action.rstrip("."), section.reason.rstrip(".")} - {""}
    fits = len(section.condition) <= MAX_CONDITION_CHARS
    return len(parts) == 3 and fits and len(format_section(section)) <= MAX_SECTION_CHARS


def skill_name(section: LearnedSection) -> str:
    slug = slugify(section.name.replace("_", " ")).removeprefix(PREFIX)[:MAX_SLUG_CHARS].strip("-")
    return PREFIX + (slug or digest_of(section)[:8])  # A Japanese name leaves no slug.


def format_section(section: LearnedSection) -> str:
    return f"When: {_condition(section)}\n\nDo: {section.action}\n\nWhy: {section.reason}"


def as_sentence(section: LearnedSection) -> str:
    return f"When {_condition(section)}: {section.action.rstrip('.')}. Why: {section.reason}"


def digest_of(section: LearnedSection) -> str:
    return _section_digest(format_section(section))


def section_digests(skill_md: str) -> set[str]:
    sections = split_sections(split_front_matter(skill_md)[1])
    return {_section_digest(section.text) for section in sections}


def new_skill_md(section: LearnedSection) -> str:
    description = f"Use when {_condition(section)}."
    body = format_section(section)
    return write_skill_md(name=skill_name(section), description=description, body=body).decode()


def with_section(skill_md: str, section: LearnedSection, day: date) -> str:
    update = Section(f"## Update — {day.isoformat()}", format_section(section))
    return join_sections([Section("", skill_md), update]) + "\n"


def with_body(skill_md: str, body: str) -> str:
    front_matter = skill_md.removesuffix(split_front_matter(skill_md)[1])
    return f"{front_matter.rstrip()}\n\n{split_front_matter(body)[1].strip()}\n"


def _section_digest(section: str) -> str:
    return section_key(" ".join(line.rstrip(".。 ") for line in section.splitlines()))


def _condition(section: LearnedSection) -> str:
    return _LEADING_WHEN.sub("", section.condition).rstrip(".。:, ")

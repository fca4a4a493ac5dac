"""A lesson as a section of a skill, and whether its text holds in any project."""

import re
from collections.abc import Iterable
from datetime import date

from django.utils.text import slugify

from kilearn_core.search import fold
from learning.memory.wording import is_code_name, is_file_name, is_path, words_in
from skills.automation.learner.prompts import Lesson
from skills.content.frontmatter import split_front_matter, write_skill_md
from skills.content.sections import Section, join_sections, section_key, split_sections

# Names that many projects share, and that so give none away.
COMMON_NAMES = frozenset(
    """
    .env .git .github .gitignore .venv /dev/null /tmp __init__.py __pycache__ agents.md
    cargo.toml claude.md conftest.py docker-compose.yml github gitlab go.mod javascript manage.py
    next.js node.js node_modules package-lock.json package.json pnpm-lock.yaml powershell
    pyproject.toml readme.md requirements.txt setup.py tsconfig.json typescript vue.js websocket
    yarn.lock
    """.split()  # noqa: SIM905
)
# A project or its folder may be called one of these, which any lesson may use as a word.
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
        is_telling = len(name) > 2 and name not in ORDINARY_WORDS
        if is_telling and re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", fold(text)):
            found.add(name)
    return sorted(found)


def _is_a_name(word: str) -> bool:
    is_error_type = word.endswith(("Error", "Exception"))
    return (
        "/" in word.strip("/") or is_file_name(word) or (is_code_name(word) and not is_error_type)
    )


PREFIX = "auto-"
MAX_SLUG_CHARS = 48
MAX_CONDITION_CHARS = 300
MAX_SECTION_CHARS = 4000

_LEADING_WHEN = re.compile(r"(?i)^(?:use )?(?:when(?:ever)?|if)\b:? *")


def is_complete(lesson: Lesson) -> bool:
    """Three parts that say three things: a weak model often repeats one."""
    parts = {_condition(lesson), lesson.action.rstrip("."), lesson.reason.rstrip(".")} - {""}
    fits = len(lesson.condition) <= MAX_CONDITION_CHARS
    return len(parts) == 3 and fits and len(section_of(lesson)) <= MAX_SECTION_CHARS


def skill_name(lesson: Lesson) -> str:
    slug = slugify(lesson.name.replace("_", " ")).removeprefix(PREFIX)[:MAX_SLUG_CHARS].strip("-")
    return PREFIX + (slug or lesson_digest(lesson)[:8])  # A Japanese name leaves no slug.


def section_of(lesson: Lesson) -> str:
    return f"When: {_condition(lesson)}\n\nDo: {lesson.action}\n\nWhy: {lesson.reason}"


def as_sentence(lesson: Lesson) -> str:
    return f"When {_condition(lesson)}: {lesson.action.rstrip('.')}. Why: {lesson.reason}"


def lesson_digest(lesson: Lesson) -> str:
    return _section_digest(section_of(lesson))


def section_digests(skill_md: str) -> set[str]:
    sections = split_sections(split_front_matter(skill_md)[1])
    return {_section_digest(section.text) for section in sections}


def new_skill_md(lesson: Lesson) -> str:
    description = f"Use when {_condition(lesson)}."
    body = section_of(lesson)
    return write_skill_md(name=skill_name(lesson), description=description, body=body).decode()


def with_section(skill_md: str, lesson: Lesson, day: date) -> str:
    update = Section(f"## Update — {day.isoformat()}", section_of(lesson))
    return join_sections([Section("", skill_md), update]) + "\n"


def with_body(skill_md: str, body: str) -> str:
    front_matter = skill_md.removesuffix(split_front_matter(skill_md)[1])
    return f"{front_matter.rstrip()}\n\n{split_front_matter(body)[1].strip()}\n"


def _section_digest(section: str) -> str:
    return section_key(" ".join(line.rstrip(".。 ") for line in section.splitlines()))


def _condition(lesson: Lesson) -> str:
    return _LEADING_WHEN.sub("", lesson.condition).rstrip(".。:, ")

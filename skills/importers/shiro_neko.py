"""shiro-neko's `auto-*.md`, whose front matter is not YAML and whose sections may repeat."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from kilearn.folders import slugify_name
from kilearn_core.transfer import ImportRun
from skills.content.folders import SKILL_FILE
from skills.content.frontmatter import read_key_lines, split_front_matter, write_skill_md
from skills.content.sections import Section, join_sections, section_key, split_sections
from skills.importers.found import ImportedSkill, SkillLocation
from skills.importers.trees import Tree


def is_auto_skill(name: str) -> bool:
    return name.lower().startswith("auto-") and name.lower().endswith(".md")


def find(tree: Tree, paths: list[str], run: ImportRun) -> Iterator[SkillLocation]:
    for path in paths:
        if is_auto_skill(PurePosixPath(path).name):
            yield SkillLocation(tree.where(path), [path], partial(_read, tree, path, run))


def _read(tree: Tree, path: str, run: ImportRun) -> ImportedSkill | None:
    header, body = split_front_matter(tree.read_text(path))
    fields = read_key_lines(header)
    if not fields.get("description"):
        run.skip(tree.where(path), "It has no front matter with a description, so it is no skill.")
        return None
    sections: dict[str, Section] = {}
    for section in split_sections(body):
        if sections.setdefault(section_key(section.text), section) is not section:
            run.warn(tree.where(path), f"“{section.heading}” repeats a section, and was left out.")
    skill_file = write_skill_md(
        name=slugify_name(fields.get("name") or PurePosixPath(path).stem),
        description=fields["description"],
        body=join_sections(list(sections.values())),
    )
    return ImportedSkill({SKILL_FILE: skill_file})

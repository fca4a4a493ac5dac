"""import-linter keeps learning's code from using skills. This does the same for its templates."""

import re
from pathlib import Path

import pytest
from django.template import engines

TEMPLATES = Path(__file__).parents[2] / "templates"
LEARNING = ("learning", "lessons", "memory", "transcripts")
ALLOWED_FOLDERS = {*LEARNING, "approvals", "components"}


def uses_of_skills(source):
    libraries = engines["django"].engine.libraries
    loaded = " ".join(re.findall(r"{%\s*load\s(.*?)%}", source)).split()
    folders = re.findall(r"""{%\s*(?:include|extends)\s+["'](\w+)/""", source)
    return [
        *(name for name in loaded if libraries.get(name, "").startswith("skills.")),
        *(folder for folder in folders if folder not in ALLOWED_FOLDERS),
        *re.findall(r"""["'](skills:\w+|/skills/)""", source),
    ]


@pytest.mark.parametrize("folder", LEARNING)
def test_learnings_templates_use_nothing_of_skills(folder):
    found = {
        path.name: uses_of_skills(path.read_text("utf-8"))
        for path in (TEMPLATES / folder).rglob("*.html")
    }

    assert found
    assert {name: uses for name, uses in found.items() if uses} == {}


@pytest.mark.parametrize(
    "source",
    [
        "{% load i18n skill_pages %}",
        '{% include "skills/rate.html" %}',
        "{% url 'skills:library' %}",
    ],
)
def test_each_kind_of_use_is_found(source):
    assert len(uses_of_skills(source)) == 1

"""The Japanese catalogue is whole and compiled, and pages use it when they should."""

import ast
import gettext
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import translation
from django.utils.functional import Promise

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import SYSTEM
from learning.models import Pattern
from tests.support.core import signed_in
from tests.support.programs import need_program

ROOT = Path(__file__).parents[2]
SOURCES = ["approvals", "kilearn_core", "kilearn_site", "learning", "skills", "templates"]
PO = Path("locale/ja/LC_MESSAGES/django.po")
MO = PO.with_suffix(".mo")
JAPANESE = {"Accept-Language": "ja,en;q=0.8"}


def run(program, *arguments):
    command = [need_program(program), *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def translations(mo):
    """By message. A context comes before its message, and a plural's key is its singular."""
    with mo.open("rb") as file:
        catalogue = gettext.GNUTranslations(file)._catalog
    return {key[0] if isinstance(key, tuple) else key: catalogue[key] for key in catalogue if key}


@pytest.mark.slow
def test_every_message_in_the_source_is_translated_and_none_is_left_over(tmp_path, monkeypatch):
    need_program("xgettext")
    for folder in SOURCES:  # Copied, since makemessages writes beside each template.
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    (tmp_path / "locale").mkdir()
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
    extract = [sys.executable, "-m", "django", "makemessages", "--locale", "ja"]
    subprocess.run(extract, cwd=tmp_path, check=True)

    # It counts a fuzzy or empty translation as missing, and warns of one that is not used.
    compared = run("msgcmp", "--no-fuzzy-matching", ROOT / PO, tmp_path / PO)

    assert (compared.returncode, compared.stderr) == (0, ""), "Run `make messages`, and translate."


@pytest.mark.slow
def test_the_compiled_catalogue_is_up_to_date(tmp_path):
    compiled = run("msgfmt", "--check-format", "-o", tmp_path / "fresh.mo", ROOT / PO)

    assert compiled.returncode == 0, compiled.stderr
    assert translations(ROOT / MO) == translations(tmp_path / "fresh.mo"), "Run `make messages`."


def test_a_translation_has_the_placeholders_and_tags_of_its_source():
    def fixed_parts(text):
        return set(re.findall(r"%\(\w+\)[sd]|%%|%[sd]|<[^<>]+>|KILEARN_[A-Z_]+", text))

    # An English singular may say "once" where its plural, and so the Japanese, has the count.
    counts = {"%(count)s", "%(counter)s", "%(times)s"}
    differing = {
        source: japanese
        for source, japanese in translations(ROOT / MO).items()
        if not fixed_parts(source) <= fixed_parts(japanese) <= fixed_parts(source) | counts
    }

    assert differing == {}


def test_the_catalogue_holds_no_line_numbers():
    assert not re.search(r"^#:", (ROOT / PO).read_text(encoding="utf-8"), re.MULTILINE)


@pytest.mark.slow
def test_no_message_is_inside_an_f_string_where_gettext_would_miss_it():
    hidden = [
        f"{path}:{node.lineno}"
        for folder in SOURCES
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.FormattedValue)
        and re.search(r"\b(_|n?p?gettext\w*)\(['\"]", ast.unparse(node))
    ]

    assert hidden == []


def test_every_name_in_the_admin_is_marked_for_translation():
    ours = [app for app in apps.get_app_configs() if app.name.partition(".")[0] in SOURCES]
    models = [model._meta for app in ours for model in app.get_models()]
    fields = [field for model in models for field in model.fields if not field.auto_created]
    named = [*(model.app_config for model in models), *models, *fields]

    assert [str(each) for each in named if not isinstance(each.verbose_name, Promise)] == []


@pytest.fixture
def visitor(viewer):
    return signed_in(viewer)


@pytest.mark.parametrize(
    ("accepted", "language", "heading"),
    [("ja,en;q=0.8", "ja", "受信箱"), ("ja-JP", "ja", "受信箱"), ("fr", "en", "Inbox")],
)
def test_pages_follow_the_browsers_language(visitor, accepted, language, heading):
    page = visitor.get(reverse("approvals:inbox"), headers={"Accept-Language": accepted})

    assert f'<html lang="{language}">' in page.text
    assert f"<h1>{heading}" in page.text


def test_the_switch_overrules_the_browser_and_returns_to_the_page(visitor):
    inbox = reverse("approvals:inbox")
    switch = {"language": "ja", "next": inbox}

    assert "<h1>受信箱" in visitor.post(reverse("set_language"), switch, follow=True).text

    visitor.post(reverse("set_language"), {"language": "en"})

    assert "<h1>Inbox" in visitor.get(inbox, headers=JAPANESE).text


def test_the_api_stays_english_in_a_thread_that_has_served_a_japanese_page(visitor, api):
    assert "受信箱" in visitor.get(reverse("approvals:inbox"), headers=JAPANESE).text

    reply = api.get("/api/skills/absent", headers=JAPANESE)

    assert reply.json()["detail"].startswith("There is no skill named")


def test_the_audit_log_is_not_written_in_the_readers_language(db):
    with translation.override("ja"):
        entry = record_audit(actor=SYSTEM, action="pattern.muted", subject=Pattern())

    assert entry.subject == "No error text"

from datetime import timedelta
from functools import partial
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from kilearn_core.models import AuditEntry
from kilearn_site.commands.data import _import
from kilearn_site.learn import learn_from
from learning.transcripts.models import Transcript
from skills.automation.jobs import watch
from skills.models.learner import Bookmark
from tests.skills.learner.replies import SESSION
from tests.support.core import signed_in
from tests.support.transcripts import claude_line, send


@pytest.fixture
def unread(learn, model, settings, api):
    """One transcript that came while no model was set, and one that no server has looked at."""
    model.reply = {"memories": []}
    settings.KILEARN_MODEL = ""
    learn()
    send(api, SESSION, name="old")
    Transcript.objects.filter(name="old").update(received_at=timezone.now() - timedelta(days=30))
    settings.KILEARN_MODEL = model.env["KILEARN_MODEL"]


def ask(person, project):
    return signed_in(person).post(reverse("skills:read_backlog"), {"project": project.name})


def test_earlier_transcripts_are_read_only_when_an_admin_has_seen_the_cost(
    unread, model, run_jobs, admin, reviewer, project
):
    page = signed_in(admin).get(reverse("skills:learner")).text
    assert "2 transcripts that no model has read" in page
    assert "about 8,000 tokens" in page
    assert ask(reviewer, project).status_code == 403
    run_jobs(watch)
    assert model.requests == []

    for _click in range(2):
        ask(admin, project)
        run_jobs(watch)

    assert ["login test" in prompt for prompt in model.prompts] == [True, True]
    assert AuditEntry.objects.filter(action="learner.backlog_requested").count() == 1
    assert "no model has read" not in signed_in(admin).get(reverse("skills:learner")).text


@pytest.mark.parametrize(
    "command",
    [learn_from, partial(_import, dry_run=False)],
    ids=["learn", "import"],
)
@pytest.mark.parametrize("had_model", [False, True])
def test_logs_imported_with_no_model_wait_for_an_admin(
    command, had_model, model, settings, run_jobs, admin, project, tmp_path
):
    model.reply = {"memories": []}
    lines = [claude_line(message, sessionId="s1") for message in SESSION]
    (tmp_path / "s1.jsonl").write_text("".join(f"{line}\n" for line in lines))
    settings.KILEARN_MODEL = model.env["KILEARN_MODEL"] if had_model else ""
    command(tmp_path, project.name)
    settings.KILEARN_MODEL = model.env["KILEARN_MODEL"]

    run_jobs(watch)
    assert len(model.requests) == had_model

    ask(admin, project)
    run_jobs(watch)
    assert ["login test" in prompt for prompt in model.prompts] == [True]


def test_an_import_with_no_model_leaves_live_sessions_to_the_server(
    model, settings, run_jobs, api, project, tmp_path
):
    model.reply = {"memories": []}
    send(api, SESSION)
    (tmp_path / "s1.jsonl").write_text(f"{claude_line(SESSION[0], sessionId='s1')}\n")
    settings.KILEARN_MODEL = ""
    _import(tmp_path, project.name, dry_run=False)
    settings.KILEARN_MODEL = model.env["KILEARN_MODEL"]

    run_jobs(watch)

    assert len(model.requests) == 1


def test_the_upgrade_finds_what_the_release_skipped(unread, learn):
    skipped, read = Bookmark.objects.get().transcript, learn().transcript
    Bookmark.objects.update(read_by_model=len(SESSION))
    migration = import_module("skills.migrations.0005_fill_in_stored_rows")

    migration.mark_unread(apps, connection.schema_editor())

    positions = dict(Bookmark.objects.values_list("transcript", "read_by_model"))
    assert positions == {skipped.pk: 0, read.pk: len(SESSION)}

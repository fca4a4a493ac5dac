"""Gives the rows that the first release stored what later features expect of them."""

import json
import re

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F, OuterRef, Subquery

from kilearn.folders import decode_files, folder_digest

CASE_FILE = re.compile(r"evals/(?!results/).+/(prompt\.md|case\.yaml)")
TOP_JSON_FILE = re.compile(r"evals/[^/]+\.json")


def digest_instructions(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    versions = apps.get_model("skills", "Version").objects.using(alias)
    versions.update(instructions_digest=F("folder"))
    folders = (
        apps.get_model("skills", "Folder")
        .objects.using(alias)
        .filter(files_json__icontains='"evals/')
    )
    for folder in folders.iterator(chunk_size=1):
        files = decode_files(json.loads(folder.files_json))
        kept = {path: data for path, data in files.items() if not path.lower().startswith("evals/")}
        versions.filter(folder=folder).update(instructions_digest=folder_digest(kept))


def update_proposals(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    proposals = apps.get_model("skills", "Proposal").objects.using(alias)
    requests = apps.get_model("approvals", "ApprovalRequest").objects.using(alias)
    # They are measured again before approval, now for configuration and test inputs too.
    proposals.filter(stage__in=["drafting", "evaluating", "ready"]).update(stored_footprint=None)
    for proposal in proposals.filter(stage__in=["applied", "closed"], verdict="running"):
        last = proposal.evaluations.order_by("pk").last()
        if last and last.finished_at:
            proposals.filter(pk=proposal.pk).update(verdict=last.verdict)
            requests.filter(proposal=proposal).update(verdict=last.verdict)


def erase_memory_texts(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A remark that quotes a memory entry would outlive the entry's deletion."""
    alias = schema_editor.connection.alias
    plain = {"template": "Proposed a memory entry.", "params": {}, "url": ""}
    runs = apps.get_model("skills", "LearnerRun").objects
    for run in runs.using(alias).exclude(stored_remarks=[]):
        run.stored_remarks = [
            plain if remark["template"] == "Remembered: %(text)s" else remark
            for remark in run.stored_remarks
        ]
        run.save(update_fields=["stored_remarks"])


def find_case_folders(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Case folders and trigger tests were stored as plain files, and now count as tests."""
    alias = schema_editor.connection.alias
    folders = apps.get_model("skills", "Folder").objects.using(alias)
    unmarked = folders.filter(has_evals=False, files_json__contains='"evals/')
    for digest in list(unmarked.values_list("pk", flat=True)):
        files = json.loads(folders.get(pk=digest).files_json)
        if any(
            CASE_FILE.fullmatch(path)
            or (TOP_JSON_FILE.fullmatch(path) and "should_trigger" in text)
            for path, text in files.items()
        ):
            folders.filter(pk=digest).update(has_evals=True)
    # They are measured again before approval, now for these tests too.
    proposals = apps.get_model("skills", "Proposal").objects.using(alias)
    waiting = proposals.filter(stage__in=["evaluating", "ready"])
    waiting.filter(base__folder__has_evals=True).update(stored_footprint=None)


def copy_projects(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """An evaluation names its own project, which decides who reads a candidate's results."""
    alias = schema_editor.connection.alias
    proposals = apps.get_model("skills", "Proposal").objects.using(alias)
    project = proposals.filter(pk=OuterRef("proposal")).values("project")
    apps.get_model("skills", "Evaluation").objects.using(alias).update(project=Subquery(project))


def assign_owners(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The project that created a skill, else the only one that has maintained it or that exists."""
    alias = schema_editor.connection.alias
    projects = list(
        apps.get_model("kilearn_core", "Project").objects.using(alias).values_list("pk", flat=True)
    )
    requests = apps.get_model("approvals", "ApprovalRequest").objects.using(alias)
    requests.update(owner=projects[0] if len(projects) == 1 else F("project"))
    for skill in apps.get_model("skills", "Skill").objects.using(alias):
        authors = skill.releases.order_by("pk").values_list("proposal__project", flat=True)
        candidates = set(authors.filter(author_kind="maintainer")) or set(projects)
        creator = authors.filter(previous=None).last()
        skill.owner_id = creator or (candidates.pop() if len(candidates) == 1 else None)
        skill.save(update_fields=["owner"])
        requests.filter(proposal__name=skill.name).update(owner=skill.owner_id)


def mark_unread(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The bookmark moved on when no model was set. Put it back, so those can still be read."""
    alias = schema_editor.connection.alias
    runs = apps.get_model("skills", "LearnerRun").objects.using(alias).exclude(transcript=None)
    entries = apps.get_model("memory", "MemoryEntry").objects.using(alias).exclude(transcript=None)
    bookmarks = apps.get_model("skills", "Bookmark").objects.using(alias)
    # Runs are kept for 30 days. After that, only an entry shows that a model read a transcript.
    bookmarks.filter(resume_at=None).exclude(
        transcript__in=runs.exclude(outcome="no_model").values("transcript")
    ).exclude(transcript__in=entries.filter(source="learner").values("transcript")).update(
        read_by_model=0
    )


class Migration(migrations.Migration):
    replaces = [
        ("skills", "0005_stricter_gate"),
        ("skills", "0010_evaluation_projects"),
        ("skills", "0013_assign_owners"),
        ("skills", "0017_unread_transcripts"),
    ]

    dependencies = [
        ("memory", "0003_review_existing"),
        ("skills", "0004_tasks_searches_and_owners"),
    ]

    operations = [
        migrations.RunPython(digest_instructions),
        migrations.RunPython(update_proposals),
        migrations.RunPython(erase_memory_texts),
        migrations.RunPython(find_case_folders),
        migrations.RunPython(copy_projects),
        migrations.RunPython(assign_owners),
        migrations.RunPython(mark_unread),
    ]

"""Give stored entries a status, and erase removed texts from the logs and requests."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from learning.memory.duplicates import digest_of

INFERRED = ["learner", "corrected_command"]


def set_statuses(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    entries = apps.get_model("memory", "MemoryEntry").objects.using(alias)
    proposals = apps.get_model("memory", "MemoryProposal").objects.using(alias)
    entries.exclude(source__in=INFERRED).update(status="approved")
    approved = proposals.filter(request__status="approved")
    for project, digest in approved.values_list("project", "request__content_digest"):
        entries.filter(project=project, digest=digest).update(status="approved")


def clean_logs(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    entries = apps.get_model("memory", "MemoryEntry").objects.using(alias)
    deleted = apps.get_model("memory", "DeletedEntry").objects.using(alias)
    audit = apps.get_model("kilearn_core", "AuditEntry").objects.using(alias)
    rows = audit.filter(action__startswith="memory.")
    for row in rows.filter(action="memory.deleted", before__has_key="text"):
        removed: dict[str, Any] = {
            "project_id": row.project_id,
            "digest": digest_of(row.before["text"]),
        }
        if not entries.filter(**removed).exists():
            deleted.get_or_create(**removed)
    for row in rows.filter(action="memory.edited"):
        changed = sorted(name for name in row.after if row.after[name] != row.before.get(name))
        rows.filter(pk=row.pk).update(after={"fields": changed})
    rows.exclude(action="memory.edited").update(after={})
    rows.update(subject="memory entry", before={})
    history = apps.get_model("admin", "LogEntry").objects.using(alias)
    history.filter(content_type__app_label="memory").update(object_repr="memory entry")


def clean_requests(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    entries = apps.get_model("memory", "MemoryEntry").objects.using(alias)
    proposals = apps.get_model("memory", "MemoryProposal").objects.using(alias)
    for proposal in proposals.select_related("request"):
        request, stored = proposal.request, entries.filter(project=proposal.project_id)
        kept = {
            pk: text if stored.filter(pk=pk, text=text).exists() else ""
            for pk, text in proposal.replaces.items()
        }
        if request.status == "approved":
            is_removed = not stored.filter(digest=request.content_digest).exists()
        else:
            is_removed = kept != proposal.replaces
        if is_removed:
            proposal.text, request.stored_findings = "", []
            request.save()
        proposal.replaces = kept
        proposal.save()


def drop_sweeps(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    apps.get_model("kilearn_core", "Job").objects.using(alias).filter(
        name__startswith="memory.sweep"
    ).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0002_review_and_lessons"),
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("contenttypes", "0002_remove_content_type_name"),
    ]

    operations = [
        migrations.RunPython(set_statuses),
        migrations.RunPython(clean_logs),
        migrations.RunPython(clean_requests),
        migrations.RunPython(drop_sweeps),
    ]

"""Takes edited text out of the audit log, and has today's rules applied to stored events."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone


def keep_only_field_names(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    entries = apps.get_model("kilearn_core", "AuditEntry").objects.using(alias)
    for entry in entries.filter(action="event.corrected").exclude(before={}).iterator():
        entries.filter(pk=entry.pk).update(before={}, after={"fields": sorted(entry.before)})


def queue_rebuild(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """It masks the secrets in stored identifiers, and classifies and groups failures again."""
    alias = schema_editor.connection.alias
    if apps.get_model("learning", "Signature").objects.using(alias).exists():
        apps.get_model("kilearn_core", "Job").objects.using(alias).create(
            name="learning.rebuild", arguments={}, due_at=timezone.now()
        )


class Migration(migrations.Migration):
    replaces = [
        ("learning", "0007_audit_field_names"),
        ("learning", "0009_apply_new_rules"),
        ("learning", "0012_group_by_findings"),
    ]

    dependencies = [("learning", "0007_calls_reviews_and_erasure")]

    operations = [
        migrations.RunPython(keep_only_field_names),
        migrations.RunPython(queue_rebuild),
    ]

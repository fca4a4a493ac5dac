"""The bookmark used to move on when no model was set. Put it back, so those can still be read."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def mark_unread(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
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
    dependencies = [("skills", "0016_with_a_model")]

    operations = [migrations.RunPython(mark_unread, migrations.RunPython.noop)]

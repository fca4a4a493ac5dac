from typing import Any

from django.db import migrations
from django.utils import timezone


def queue_rebuild(apps: Any, schema_editor: Any) -> None:
    """It masks the secrets in stored identifiers, and applies version 3 of the rules."""
    alias = schema_editor.connection.alias
    if apps.get_model("learning", "Signature").objects.using(alias).exists():
        apps.get_model("kilearn_core", "Job").objects.using(alias).create(
            name="learning.rebuild", arguments={}, due_at=timezone.now()
        )


class Migration(migrations.Migration):
    dependencies = [("learning", "0008_fix_reviews")]

    operations = [migrations.RunPython(queue_rebuild, migrations.RunPython.noop)]

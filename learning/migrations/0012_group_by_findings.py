from typing import Any

from django.db import migrations
from django.utils import timezone


def queue_rebuild(apps: Any, schema_editor: Any) -> None:
    """It applies version 4 of the rules, which groups failures by their findings."""
    alias = schema_editor.connection.alias
    jobs = apps.get_model("kilearn_core", "Job").objects.using(alias)
    if apps.get_model("learning", "Pattern").objects.using(alias).exists():
        jobs.filter(name="learning.rebuild").delete()  # An earlier migration may have queued one.
        jobs.create(name="learning.rebuild", arguments={}, due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("learning", "0011_call_ids")]

    operations = [migrations.RunPython(queue_rebuild, migrations.RunPython.noop)]

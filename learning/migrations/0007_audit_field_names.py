from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def keep_only_field_names(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    entries = apps.get_model("kilearn_core", "AuditEntry").objects.using(editor.connection.alias)
    for entry in entries.filter(action="event.corrected").exclude(before={}).iterator():
        entries.filter(pk=entry.pk).update(before={}, after={"fields": sorted(entry.before)})


class Migration(migrations.Migration):
    dependencies = [("kilearn_core", "0001_initial"), ("learning", "0006_counter_total")]

    operations = [migrations.RunPython(keep_only_field_names, migrations.RunPython.noop)]

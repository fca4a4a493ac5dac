import json
import re

from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

CASE_FILE = re.compile(r"evals/(?!results/).+/(prompt\.md|case\.yaml)")
TOP_JSON_FILE = re.compile(r"evals/[^/]+\.json")


def find_case_folders(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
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


class Migration(migrations.Migration):
    dependencies = [("skills", "0007_learner_model_names")]

    operations = [
        migrations.AlterField(
            model_name="folder",
            name="has_evals",
            field=models.BooleanField(verbose_name="has tests under evals/"),
        ),
        migrations.RunPython(find_case_folders, migrations.RunPython.noop),
    ]

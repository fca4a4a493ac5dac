"""An evaluation now names its own project, which decides who reads a candidate's results."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import OuterRef, Subquery


def copy_projects(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    proposals = apps.get_model("skills", "Proposal").objects.using(alias)
    project = proposals.filter(pk=OuterRef("proposal")).values("project")
    apps.get_model("skills", "Evaluation").objects.using(alias).update(project=Subquery(project))


class Migration(migrations.Migration):
    dependencies = [("skills", "0009_repeated_runs")]

    operations = [migrations.RunPython(copy_projects, migrations.RunPython.noop)]

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps
from django.db.models import F


def assign_owners(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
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


class Migration(migrations.Migration):
    dependencies = [("approvals", "0003_owners"), ("skills", "0012_owners")]

    operations = [migrations.RunPython(assign_owners, migrations.RunPython.noop)]

import json

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps
from django.db.models import F

from kilearn.folders import decode_files, folder_digest


def digest_instructions(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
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


def update_proposals(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    proposals = apps.get_model("skills", "Proposal").objects.using(alias)
    requests = apps.get_model("approvals", "ApprovalRequest").objects.using(alias)
    # They are measured again before approval, now for configuration and test inputs too.
    proposals.filter(stage__in=["drafting", "evaluating", "ready"]).update(stored_footprint=None)
    for proposal in proposals.filter(stage__in=["applied", "closed"], verdict="running"):
        last = proposal.evaluations.order_by("pk").last()
        if last and last.finished_at:
            proposals.filter(pk=proposal.pk).update(verdict=last.verdict)
            requests.filter(pk=proposal.request_id).update(verdict=last.verdict)


class Migration(migrations.Migration):
    dependencies = [("skills", "0004_instructions_digest")]

    operations = [
        migrations.RunPython(digest_instructions, migrations.RunPython.noop),
        migrations.RunPython(update_proposals, migrations.RunPython.noop),
    ]

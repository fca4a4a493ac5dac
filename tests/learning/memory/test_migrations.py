"""The data migration, run on rows that were put back to how the release before wrote them."""

from importlib import import_module

from django.apps import apps
from django.db import connection

from approvals.models import ApprovalRequest
from approvals.services import approve_request
from kilearn_core.audit import record_audit
from kilearn_core.models import AuditEntry
from learning.memory.models import MemoryEntry, MemoryProposal
from tests.learning.memory.calls import SUSPECT, add

migration = import_module("learning.memory.migrations.0003_review_existing")


def test_only_unreviewed_inferred_entries_move_to_review(api, reviewer):
    add(api, SUSPECT)
    approve_request(request=ApprovalRequest.objects.get(), actor=reviewer.actor)
    MemoryEntry.objects.update(source="learner", status="proposed")
    for source in ("direct", "import", "summary", "learner", "corrected_command"):
        MemoryEntry.objects.filter(pk=add(api, source).json()["id"]).update(source=source)

    migration.set_statuses(apps, connection.schema_editor())

    approved = MemoryEntry.objects.approved().values_list("text", flat=True)
    assert set(approved) == {SUSPECT, "direct", "import", "summary"}
    assert MemoryEntry.objects.count() == 6


def test_removed_text_leaves_the_audit_log_and_the_requests(api, reviewer):
    add(api, f"zebra {SUSPECT}")
    approve_request(request=ApprovalRequest.objects.get(), actor=reviewer.actor)
    MemoryEntry.objects.all().delete()
    old, new = ({"kind": "fact", "text": text} for text in ("zebra one", "zebra two"))
    for action, before, after in [("added", {}, old), ("edited", old, new), ("deleted", new, {})]:
        record_audit(
            actor=api.actor, action=f"memory.{action}", subject="zebra", before=before, after=after
        )

    migration.clean_logs(apps, connection.schema_editor())
    migration.clean_requests(apps, connection.schema_editor())

    for model in (AuditEntry, MemoryProposal, ApprovalRequest):
        assert "zebra" not in str(list(model.objects.values()))
    assert AuditEntry.objects.get(action="memory.edited").after == {"fields": ["text"]}
    assert add(api, "zebra two").status_code == 409

"""A small kind of change, a project's new name, to test the inbox apart from skills and memory."""

import pytest

from approvals import handlers
from approvals.errors import Stale
from approvals.models import ApprovalRequest
from approvals.services import file_request, mark_stale
from approvals.vocabulary import Assessment, Phrase, Risk
from kilearn_core.models import Project

RENAMED = Phrase("The project has been renamed.")


class Renaming(handlers.Handler):
    kind = "rename"
    action_labels = {"Rename": "Rename"}

    def __init__(self):
        self.proposals = {}
        self.assessments = {}
        self.applied = []
        self.tidied = []

    def propose(self, actor, project, name, risk=Risk.MEDIUM, **facts):
        assessment = Assessment(risk, [Phrase("%(who)s asked.", {"who": actor.name})], **facts)
        base = Project.objects.get(pk=project.pk).name
        request, _ = file_request(
            actor=actor,
            kind=self.kind,
            action="Rename",
            subject=name,
            fingerprint=base,
            content_digest=name,
            assessment=assessment,
            project_id=project.pk,
        )
        self.proposals[request.pk], self.assessments[request.pk] = base, assessment
        return request

    def reassess(self, request):
        project = Project.objects.select_for_update(no_key=True).get(pk=request.project_id)
        if project.name != self.proposals[request.pk]:
            raise Stale(RENAMED)
        return self.assessments[request.pk]

    def apply(self, request, decision):
        Project.objects.filter(pk=request.project_id).update(name=request.subject)
        mark_stale(ApprovalRequest.objects.filter(project=request.project_id), RENAMED)
        self.applied.append((request.pk, decision))

    def closed(self, request):
        self.tidied.append(request.pk)


@pytest.fixture
def renaming(db, monkeypatch):
    handler = Renaming()
    monkeypatch.setitem(handlers.load_handlers(), handler.kind, handler)
    return handler


@pytest.fixture
def ask(renaming, api):
    """`ask("store", Risk.HIGH)`: an agent asks to rename a new project, or the `project` given."""

    def ask_(name, risk=Risk.MEDIUM, *, actor=api.actor, project=None, **facts):
        project = project or Project.objects.create(name=f"project {len(renaming.proposals)}")
        return renaming.propose(actor, project, name, risk, **facts)

    return ask_

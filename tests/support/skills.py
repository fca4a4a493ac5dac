"""Skills, proposals and uses, made through the real services."""

from uuid import uuid4

import pytest

from approvals.errors import ApprovalRequired
from approvals.services import approve_request
from kilearn_core.auth.actors import OPERATOR
from learning.events.ingest import record_events
from skills import services
from skills.content.cases import read_cases
from skills.models import Skill

BODY = "Open the composer, fill in the address, then press Send."


def skill_text(name="send-mail", body=BODY, description="Use when sending a mail."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"


def skill_files(name="send-mail", body=BODY, *, extra=None, **front):
    """`extra` maps further paths to text or bytes."""
    files = {"SKILL.md": skill_text(name, body, **front), **(extra or {})}
    return {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}


def _cases(tests):
    return None if tests is None else read_cases(tests)


def make_skill(name="send-mail", body=BODY, *, tests=None, **files):
    """A live skill at version 1. `tests` are dicts in the API's shape."""
    services.create_skill(
        actor=OPERATOR, files=skill_files(name, body, **files), tests=_cases(tests)
    )
    return Skill.objects.get(name=name)


def _update(actor, skill, body, tests, files):
    skill.refresh_from_db()
    return services.update_skill(
        actor=actor,
        skill=skill,
        files=skill_files(skill.name, body, **files),
        tests=_cases(tests),
        base_version=skill.live.number,
    )


def release(skill, body, *, tests=None, **files):
    """Make a new version live at once, and return it."""
    _update(OPERATOR, skill, body, tests, files)
    skill.refresh_from_db()
    return skill.live


def propose(actor, skill, body, *, tests=None, **files):
    """An Update that waits in the inbox. Returns its proposal."""
    return waiting(_update, actor, skill, body, tests, files)


def waiting(action, *arguments, **keywords):
    """Call a lifecycle action that must be gated, and return its proposal."""
    with pytest.raises(ApprovalRequired) as raised:
        action(*arguments, **keywords)
    return raised.value.request.proposal


def approve(proposal, reviewer, comment="", **choices):
    """Approve as a person, and return the skill as it then is."""
    proposal.refresh_from_db()
    approve_request(
        request=proposal.request, actor=reviewer.actor, comment=comment, choices=choices
    )
    proposal.refresh_from_db()
    return proposal.skill


def record_uses(project, skill, successes=0, failures=0, *, version=None, **fields):
    skill.refresh_from_db()
    use = {
        "agent": "/desktop",
        "intent_class": "use_skill",
        "signature_key": f"skill:{skill.name}",
        "skill": {"name": skill.name, "version": version or skill.live.number},
        **fields,
    }
    outcomes = ["SUCCESS"] * successes + ["FAILURE"] * failures
    events = [{**use, "event_id": uuid4().hex, "outcome": outcome} for outcome in outcomes]
    assert record_events(project_id=project.pk, events=events).accepted == len(events)


@pytest.fixture
def skill(db):
    return make_skill()

"""The context of `skills/review.html`: what changes, whether it helps, and whom it reaches."""

from typing import Any

from skills.canary import DEFAULT_SHARE, can_run_as_canary
from skills.models import Proposal, Version
from skills.queries import record_of
from skills.views.comparison import compare_versions
from skills.views.text.project_data import Sighting, find_project_data
from skills.views.usage import recent_reach

EVIDENCE_SHOWN = 3


def review_context(proposal: Proposal) -> dict[str, Any]:
    base, candidate, edited = proposal.base, proposal.candidate, proposal.edited
    compared = [version for version in (base, candidate) if version and version.number]
    evidence = list(proposal.evidence.all())
    return {
        "proposal": proposal,
        "skill": proposal.skill,
        "comparison": compare_versions(base, candidate) if candidate else None,
        "reviewers_edit": compare_versions(candidate, edited) if edited else None,
        "project_data": _project_data(proposal, candidate) if candidate else [],
        "reach": recent_reach(proposal.skill) if proposal.skill else None,
        "rates": [(version, record_of(version)) for version in compared],
        "evidence": evidence[:EVIDENCE_SHOWN],
        "more_evidence": evidence[EVIDENCE_SHOWN:],
        "successor": proposal.successors.order_by("pk").last(),
        **canary_context(proposal),
    }


def canary_context(proposal: Proposal) -> dict[str, Any]:
    return {"can_run_as_canary": can_run_as_canary(proposal), "default_share": DEFAULT_SHARE}


def _project_data(proposal: Proposal, candidate: Version) -> list[Sighting]:
    skill, project = proposal.skill, proposal.project
    stays_at_home = skill and skill.is_limited and list(skill.projects.all()) == [project]
    if stays_at_home or not proposal.writes_version:
        return []
    return find_project_data(
        proposal.base.files if proposal.base else {},
        candidate.files,
        project_name=project.name if project else "",
    )

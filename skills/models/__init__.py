from skills.models import canaries, drafts, evaluations, learner
from skills.models.library import Folder, Skill, SkillQuerySet, Version
from skills.models.proposals import Evidence, Proposal, Release
from skills.vocabulary import Action, EvidenceKind, Origin, Stage

__all__ = [
    "Action",
    "Evidence",
    "EvidenceKind",
    "Folder",
    "Origin",
    "Proposal",
    "Release",
    "Skill",
    "SkillQuerySet",
    "Stage",
    "Version",
    "canaries",
    "drafts",
    "evaluations",
    "learner",
]

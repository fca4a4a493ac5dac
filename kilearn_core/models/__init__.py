from kilearn_core.actors import Role
from kilearn_core.models.access import ApiKey, KeyRole, Project, User
from kilearn_core.models.audit import AuditEntry
from kilearn_core.models.authorship import Authored, authored_by
from kilearn_core.models.jobs import Job

__all__ = [
    "ApiKey",
    "AuditEntry",
    "Authored",
    "Job",
    "KeyRole",
    "Project",
    "Role",
    "User",
    "authored_by",
]

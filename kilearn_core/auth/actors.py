"""Who is asking. Services take an `Actor`, whether the call came from a page, a key or a shell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from django.db.models import TextChoices
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from kilearn_core.errors import Forbidden


class Role(TextChoices):
    """In rising order: each role may do all that the one before it may."""

    VIEWER = "viewer", _("Viewer")
    REVIEWER = "reviewer", _("Reviewer")
    ADMIN = "admin", _("Admin")


RANKS = {"": 0, **{role: rank for rank, role in enumerate(Role.values, start=1)}}
PROJECT_ROLES = [(role.value, role.label) for role in (Role.VIEWER, Role.REVIEWER)]


def higher_role(*roles: str) -> str:
    return max(roles, key=RANKS.__getitem__)


def lower_role(*roles: str) -> str:
    return min(roles, key=RANKS.__getitem__)


class Grant(NamedTuple):
    """A role in the project with this name, or with no name in all projects."""

    role: str
    project: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        role, at, project = (part.strip() for part in text.partition("@"))
        if role not in Role.values or (at and (role == Role.ADMIN or not project)):
            raise ValueError(
                f"{text!r} is not viewer, reviewer, admin or a role such as viewer@shop"
            )
        return cls(role, project)


class ActorKind(TextChoices):
    PERSON = "person", _("Person")
    MAINTAINER = "maintainer", _("Maintainer key")
    AGENT = "agent", _("Agent key")
    OPERATOR = "operator", _("Operator")
    SYSTEM = "system", _("kilearn")


@dataclass(frozen=True, slots=True)
class Actor:
    kind: str
    name: str
    role: str = ""  # In all projects.
    user_id: int | None = None
    key_id: int | None = None
    project_id: int | None = None
    project_roles: Mapping[int, str] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return self.name

    @property
    def is_human(self) -> bool:
        """A maintainer key counts: it stands for a person or their CI."""
        return self.kind not in (ActorKind.AGENT, ActorKind.SYSTEM)

    @property
    def project_ids(self) -> list[int]:
        """The projects in which a person has a role of their own."""
        return sorted(self.project_roles)

    def has_role(self, role: Role, project_id: int | None = None) -> bool:
        """In that project, or with none in all of them.

        Keys have no role. To decide a request, check as well that `kind` is PERSON.
        """
        return (
            RANKS[higher_role(self.role, self.project_roles.get(project_id or 0, ""))]
            >= RANKS[role]
        )

    def has_role_somewhere(self, role: Role) -> bool:
        return any(self.has_role(role, project_id) for project_id in [None, *self.project_roles])


@dataclass(frozen=True, slots=True)
class KeyActor(Actor):
    """The holder of an API key, which always belongs to one project."""

    key_id: int = 0
    project_id: int = 0


# Whoever can read the data directory could edit the database anyway.
OPERATOR = Actor(ActorKind.OPERATOR, "operator", role=Role.ADMIN)
SYSTEM = Actor(ActorKind.SYSTEM, "kilearn")


def require_role(actor: Actor, role: Role, project_id: int | None = None) -> None:
    if not actor.has_role(role, project_id):
        raise lacks_role(role)


def require_role_somewhere(actor: Actor, role: Role) -> None:
    if not actor.has_role_somewhere(role):
        raise lacks_role(role)


def lacks_role(role: Role) -> Forbidden:
    message = gettext("This needs the role “%(role)s”. An admin can give it to you.")
    return Forbidden(message % {"role": role.label})

"""Who is asking. Services take an `Actor`, whether the call came from a page, a key or a shell."""

from dataclasses import dataclass

from django.db.models import TextChoices
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from kilearn_core.errors import Forbidden


class Role(TextChoices):
    """In rising order: each role may do all that the one before it may."""

    VIEWER = "viewer", _("Viewer")
    REVIEWER = "reviewer", _("Reviewer")
    ADMIN = "admin", _("Admin")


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
    role: str = ""
    user_id: int | None = None
    key_id: int | None = None
    project_id: int | None = None

    def __str__(self) -> str:
        return self.name

    @property
    def is_human(self) -> bool:
        """A maintainer key counts: it stands for a person or their CI."""
        return self.kind not in (ActorKind.AGENT, ActorKind.SYSTEM)

    def has_role(self, role: Role) -> bool:
        """Keys have no role. To decide a request, check as well that `kind` is PERSON."""
        return self.role in Role.values[Role.values.index(role) :]


@dataclass(frozen=True, slots=True)
class KeyActor(Actor):
    """The holder of an API key, which always belongs to one project."""

    key_id: int = 0
    project_id: int = 0


# Whoever can read the data directory could edit the database anyway.
OPERATOR = Actor(ActorKind.OPERATOR, "operator", role=Role.ADMIN)
SYSTEM = Actor(ActorKind.SYSTEM, "kilearn")


def require_role(actor: Actor, role: Role) -> None:
    if not actor.has_role(role):
        message = gettext("This needs the role “%(role)s”. An admin can give it to you.")
        raise Forbidden(message % {"role": role.label})

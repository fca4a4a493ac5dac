from collections.abc import Iterable, Mapping

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import OPERATOR, SYSTEM, Actor, Role, require_role
from kilearn_core.auth.keys import new_token, revoke_key
from kilearn_core.errors import Conflict, Invalid, save_valid
from kilearn_core.models import Membership, Project, User

# Pages and the audit log name these as authors too.
RESERVED_NAMES = (OPERATOR.name, SYSTEM.name)


def create_user(
    *,
    actor: Actor,
    username: str,
    role: str,
    password: str | None,
    project_roles: Mapping[int, str] | None = None,
) -> User:
    """With no password, the person gets in by a sign-in link and then chooses one."""
    require_role(actor, Role.ADMIN)
    user = User(username=User.normalize_username(username.strip()), role=role)
    _set_password(user, password)  # Slow by design, so it stays outside the transaction.
    with transaction.atomic():
        if not is_name_free(user.username):
            message = _("The name %(name)s is taken. Upper and lower case count as the same.")
            raise Invalid(message % {"name": user.username}, field="username")
        save_valid(user)
        _set_memberships(user, project_roles or {})
        record_audit(actor=actor, action="person.created", subject=user, after=_describe(user))
    return user


def roles_in(projects: Iterable[Project], role: str) -> tuple[str, dict[int, str]]:
    """`role` and `project_roles` for a person in these projects, or with none in all."""
    project_roles = {project.pk: role for project in projects}
    if project_roles and role == Role.ADMIN:
        raise Invalid(_("An admin is in every project, so choose none."), field="projects")
    return "" if project_roles else role, project_roles


def is_name_free(name: str) -> bool:
    """Compared here, since SQLite ignores case only in ASCII."""
    taken = [*RESERVED_NAMES, *User.objects.values_list("username", flat=True)]
    return name.casefold() not in {each.casefold() for each in taken}


@transaction.atomic
def update_user(
    *,
    actor: Actor,
    user: User,
    role: str,
    is_active: bool = True,
    project_roles: Mapping[int, str] | None = None,
    base: str = "",
) -> None:
    """People are deactivated, never deleted: their decisions keep their name.

    `project_roles` None keeps theirs. `base` is the `access_version` that the form was made from.
    """
    require_role(actor, Role.ADMIN)
    admins = User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True)
    if list(admins) == [user] and not (role == Role.ADMIN and is_active):
        raise Conflict(_("This is the only admin. Make someone else an admin first."))
    user.refresh_from_db(from_queryset=User.objects.select_for_update())
    if project_roles is None:
        project_roles = user.project_roles
    if (user.role, user.is_active, user.project_roles) == (role, is_active, project_roles):
        return
    if base and base != user.access_version:
        raise Conflict(
            _("Someone else changed %(name)s after you opened this page, so nothing was saved.")
            % {"name": user}
        )
    if user.is_active != is_active:
        user.link_nonce = new_token()
        _end_sessions(user)
    before = {**_describe(user), "is_active": user.is_active}
    user.role, user.is_active = role, is_active
    save_valid(user)
    _set_memberships(user, project_roles)
    after = {**_describe(user), "is_active": is_active}
    record_audit(actor=actor, action="person.changed", subject=user, before=before, after=after)
    for key in user.keys.filter(revoked_at=None):
        if not user.actor.has_role(Role.VIEWER, key.project_id):
            revoke_key(actor=actor, key=key)


def _set_memberships(user: User, project_roles: Mapping[int, str]) -> None:
    user.memberships.all().delete()
    for project_id, role in project_roles.items():
        save_valid(Membership(person=user, project_id=project_id, role=role))
    user.refresh_from_db()


def _describe(user: User) -> dict[str, object]:
    projects = dict(user.memberships.values_list("project__name", "role"))
    return {"role": user.role, "projects": projects} if projects else {"role": user.role}


def change_password(*, actor: Actor, user: User, password: str) -> None:
    if actor.user_id != user.pk:
        require_role(actor, Role.ADMIN)
    _set_password(user, password)
    with transaction.atomic():
        user.save(update_fields=["password"])
        record_audit(actor=actor, action="person.password_changed", subject=user)


def _end_sessions(user: User) -> None:
    # Django only ignores an inactive person's sessions, so they would work again later.
    sessions = Session.objects.iterator()
    theirs = [each.pk for each in sessions if each.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def _set_password(user: User, password: str | None) -> None:
    if password is not None:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise Invalid(" ".join(error.messages), field="password") from error
    user.set_password(password)

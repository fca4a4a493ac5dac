from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.auth.keys import new_token
from kilearn_core.errors import Conflict, Invalid, save_valid
from kilearn_core.models import User


def create_user(*, actor: Actor, username: str, role: str, password: str | None) -> User:
    """With no password, the person gets in by a sign-in link and then chooses one."""
    require_role(actor, Role.ADMIN)
    user = User(username=username.strip(), role=role)
    _set_password(user, password)  # Slow by design, so it stays outside the transaction.
    with transaction.atomic():
        save_valid(user)
        record_audit(actor=actor, action="person.created", subject=user, after={"role": role})
    return user


@transaction.atomic
def update_user(*, actor: Actor, user: User, role: str, is_active: bool, base: str = "") -> None:
    """People are deactivated, never deleted: their decisions keep their name.

    `base` is the `access_version` that the form was made from.
    """
    require_role(actor, Role.ADMIN)
    admins = User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True)
    if list(admins) == [user] and not (role == Role.ADMIN and is_active):
        raise Conflict(_("This is the only admin. Make someone else an admin first."))
    user.refresh_from_db(from_queryset=User.objects.select_for_update())
    if (user.role, user.is_active) == (role, is_active):
        return
    if base and base != user.access_version:
        raise Conflict(
            _("Someone else changed %(name)s after you opened this page, so nothing was saved.")
            % {"name": user}
        )
    if user.is_active != is_active:
        user.link_nonce = new_token()
        _end_sessions(user)
    before = {"role": user.role, "is_active": user.is_active}
    user.role, user.is_active = role, is_active
    save_valid(user)
    after = {"role": role, "is_active": is_active}
    record_audit(actor=actor, action="person.changed", subject=user, before=before, after=after)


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

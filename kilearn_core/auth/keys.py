"""API keys. Only a digest of each is stored."""

import hashlib
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import get_random_string, salted_hmac
from django.utils.translation import gettext as _

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, KeyActor, Role, require_role
from kilearn_core.db.sql import fetch_one
from kilearn_core.errors import Conflict, Invalid, save_valid
from kilearn_core.models import ApiKey, KeyRole, Project, User


def new_token(prefix: str = "") -> str:
    return prefix + get_random_string(40)


def derive_token(prefix: str, seed: str) -> str:
    """The same token for the same seed. Computing it also takes the server's secret key."""
    return prefix + salted_hmac("kilearn.token", seed, algorithm="sha256").hexdigest()[:40]


def digest_token(token: str) -> str:
    # 160 random bits cannot be guessed, so a slow password hash would only slow every request.
    return hashlib.sha256(token.encode()).hexdigest()


KEY_PREFIX = "kil_"  # Lets redaction and secret scanners know one of our keys on sight.
SHOWN_LENGTH = 12
DOUBLE_CLICK_WINDOW = timedelta(seconds=30)

FIND_KEY = """
    SELECT id, project_id, role, name FROM kilearn_core_apikey
    WHERE digest = %s AND revoked_at IS NULL
"""


@transaction.atomic
def create_key(
    *,
    actor: Actor,
    project: Project,
    role: str,
    name: str = "",
    person: User | None = None,
    submission: str = "",
) -> tuple[ApiKey, str]:
    """Return the row and the secret, which is not stored and cannot be shown again.

    One `submission` of a form makes one key, however often the browser sends it. Anyone in
    a project may make an agent key that is their own.
    """
    is_own = person is not None and person.pk == actor.user_id and role == KeyRole.AGENT
    require_role(actor, Role.VIEWER if is_own else Role.ADMIN, project.pk)
    if person and not person.actor.has_role(Role.VIEWER, project.pk):
        message = _("%(name)s is not in the project %(project)s.")
        raise Invalid(message % {"name": person, "project": project})
    secret = new_token(KEY_PREFIX)
    if submission:
        secret = derive_token(KEY_PREFIX, repr((submission, actor.user_id, project.pk, role, name)))
        Project.objects.select_for_update().get(pk=project.pk)  # Serializes a double click.
        if made := ApiKey.objects.filter(digest=digest_token(secret)).first():
            # A browser shows only the answer to the second click, so that one needs the secret too.
            if (
                made.revoked_at is None
                and abs(timezone.now() - made.created_at) < DOUBLE_CLICK_WINDOW
            ):
                return made, secret
            raise Conflict(
                _("This form already created the key “%(name)s”. Send it again for another key.")
                % {"name": made.name}
            )
    key = ApiKey(
        project=project,
        role=role,
        name=name.strip() or f"{person or project.name} {role}"[:150],
        person=person,
        prefix=secret[:SHOWN_LENGTH],
        digest=digest_token(secret),
    )
    save_valid(key)
    record_audit(
        actor=actor, action="key.created", subject=key, project_id=project.pk, after={"role": role}
    )
    return key, secret


@transaction.atomic
def revoke_key(*, actor: Actor, key: ApiKey) -> None:
    if key.person_id is None or key.person_id != actor.user_id:
        require_role(actor, Role.ADMIN)
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
        record_audit(actor=actor, action="key.revoked", subject=key, project_id=key.project_id)


def authenticate_key(secret: str) -> KeyActor | None:
    """Asks the database every time, so a revoked key stops working at the next request."""
    row = fetch_one(FIND_KEY, [digest_token(secret)])
    if row is None:
        return None
    key_id, project_id, role, name = row
    return KeyActor(role, name, key_id=key_id, project_id=project_id)

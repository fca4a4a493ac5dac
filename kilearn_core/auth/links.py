"""Links that work once. Each function that makes one returns its path."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.contenttypes.models import ContentType
from django.core import signing
from django.db import models, transaction
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from kilearn_core.auth.actors import OPERATOR, Role
from kilearn_core.auth.keys import new_token
from kilearn_core.auth.people import change_password, create_user
from kilearn_core.errors import NotFound
from kilearn_core.models import AuditEntry, User

LINK_LIFETIME = timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT)


class Purpose(models.TextChoices):
    SETUP = "setup", gettext_lazy("Create the first admin")
    PASSWORD = "password", gettext_lazy("Choose a password")
    SIGN_IN = "sign_in", gettext_lazy("Sign in")


class LinkTokens(PasswordResetTokenGenerator):
    """Django's tokens expire at a sign-in or a new password. A newer link expires these too."""

    def __init__(self, purpose: Purpose) -> None:
        super().__init__()
        self.key_salt = f"kilearn.link.{purpose}"

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        return super()._make_hash_value(user, timestamp) + user.link_nonce


@dataclass(frozen=True)
class Link:
    purpose: Purpose
    token: str

    def find_user(self) -> User | None:
        """The person that the link names, whether or not it still works."""
        user_id = self.token.partition("-")[0]
        if self.purpose == Purpose.SETUP or not user_id.isdecimal() or len(user_id) > 18:
            return None
        return User.objects.filter(pk=int(user_id), is_active=True).first()

    def check(self) -> None:
        if not self._works():
            raise NotFound(
                _("This link has been used or has expired. Sign in, or ask for a new one.")
            )

    @transaction.atomic
    def use(self, *, username: str = "", password: str = "") -> User:
        """Do what the link is for, and return the person to sign in."""
        # Serialize concurrent uses. The first admin has no row yet, so lock the content type.
        ContentType.objects.select_for_update().get(pk=ContentType.objects.get_for_model(User).pk)
        self.check()
        user = self.find_user()
        if user is None:
            return create_user(
                actor=OPERATOR, username=username, role=Role.ADMIN, password=password
            )
        if self.purpose == Purpose.PASSWORD:
            change_password(actor=user.actor, user=user, password=password)
        _end_earlier_links(user)
        return user

    def _works(self) -> bool:
        if self.purpose != Purpose.SETUP:
            token = self.token.partition("-")[2]
            return LinkTokens(self.purpose).check_token(self.find_user(), token)
        try:
            _setup_signer().unsign(self.token, max_age=LINK_LIFETIME)
        except signing.BadSignature:
            return False
        return not has_admin()


def create_setup_link() -> str | None:
    """None once there is an admin."""
    return None if has_admin() else reverse("link_setup", args=[_setup_signer().sign("admin")])


def create_password_link(user: User) -> str:
    return _create(Purpose.PASSWORD, user)


def create_sign_in_link(user: User) -> str:
    return _create(Purpose.SIGN_IN, user)


def has_admin() -> bool:
    return User.objects.filter(role=Role.ADMIN, is_active=True).exists()


@transaction.atomic
def _create(purpose: Purpose, user: User) -> str:
    _end_earlier_links(user)
    user.refresh_from_db()
    return reverse(f"link_{purpose}", args=[f"{user.pk}-{LinkTokens(purpose).make_token(user)}"])


def _end_earlier_links(user: User) -> None:
    user.link_nonce = new_token()
    user.save(update_fields=["link_nonce"])


def _setup_signer() -> signing.TimestampSigner:
    # A restore can leave no admin, and must not make a used link work again.
    restored = AuditEntry.objects.filter(action="store.restored").aggregate(at=models.Max("at"))
    return signing.TimestampSigner(salt=f"kilearn.link.setup.{restored['at']}", sep=".")

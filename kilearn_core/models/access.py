from typing import Any

from django.contrib.auth.models import AbstractUser
from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from kilearn_core.actors import Actor, ActorKind, Role


class Project(models.Model):
    name = models.CharField(
        _("name"),
        max_length=100,
        unique=True,
        validators=[
            RegexValidator(
                r"\A\w([\w ./-]*\w)?\Z",
                _("Use letters and digits, with spaces or . / - _ between them."),
            )
        ],
    )
    daily_token_ceiling = models.PositiveIntegerField(
        _("daily token ceiling"),
        null=True,
        blank=True,
        help_text=_("What the learner may spend in a day. Leave it empty for the default."),
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("project")
        verbose_name_plural = _("projects")

    def __str__(self) -> str:
        return self.name

    @property
    def settings_version(self) -> str:
        """A form sends it back, so that an old page cannot undo a newer change."""
        return f"{self.name}:{self.daily_token_ceiling}"


class User(AbstractUser):
    role = models.CharField(_("role"), max_length=10, choices=Role, default=Role.VIEWER)
    # Part of the token in a one-time link, so changing it ends this person's earlier links.
    link_nonce = models.CharField(max_length=40, blank=True, editable=False)

    class Meta:
        ordering = ["username"]
        verbose_name = _("person")
        verbose_name_plural = _("people")

    def save(self, *args: Any, **kwargs: Any) -> None:
        # The role is the one source of rights; Django's two flags follow it.
        if self._state.adding and self.is_superuser:  # `manage.py createsuperuser`
            self.role = Role.ADMIN
        self.is_staff = self.is_superuser = self.is_admin
        super().save(*args, **kwargs)

    @property
    def actor(self) -> Actor:
        role = self.role if self.is_active else ""
        return Actor(ActorKind.PERSON, self.username, role=role, user_id=self.pk)

    @property
    def access_version(self) -> str:
        """A form sends it back, so that an old page cannot undo a newer change."""
        return f"{self.role}:{self.is_active}"

    @property
    def is_reviewer(self) -> bool:
        return self.actor.has_role(Role.REVIEWER)

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN


class KeyRole(models.TextChoices):
    AGENT = "agent", _("Agent")
    MAINTAINER = "maintainer", _("Maintainer")


class ApiKey(models.Model):
    project = models.ForeignKey(
        Project, models.PROTECT, related_name="keys", verbose_name=_("project")
    )
    role = models.CharField(_("role"), max_length=10, choices=KeyRole, default=KeyRole.AGENT)
    name = models.CharField(_("name"), max_length=150)
    prefix = models.CharField(_("prefix"), max_length=12, unique=True, editable=False)
    digest = models.CharField(_("digest"), max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True, editable=False)

    class Meta:
        ordering = ["project", "created_at"]
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix})"

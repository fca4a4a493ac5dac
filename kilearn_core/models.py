"""Projects, people, keys, the audit log and jobs."""

from functools import cached_property
from typing import Any

from django.contrib.auth.models import AbstractUser
from django.core.serializers.json import DjangoJSONEncoder
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.actors import PROJECT_ROLES, Actor, ActorKind, Role
from kilearn_core.auth.scoping import ScopedManager, scoped_actor

MAX_RETENTION_DAYS = 36_500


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
    retention_days = models.PositiveIntegerField(
        _("retention in days"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_RETENTION_DAYS)],
        help_text=_(
            "Older transcripts, and older events' details, are permanently deleted. Trends, advice "
            "and lessons stay. Leave it empty to keep everything."
        ),
    )
    stored_bytes = models.BigIntegerField(_("size in bytes"), default=0, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

    objects = ScopedManager["Project"]()

    class Meta:
        ordering = ["name"]
        verbose_name = _("project")
        verbose_name_plural = _("projects")

    def __str__(self) -> str:
        return self.name

    @property
    def settings_version(self) -> str:
        """A form sends it back, so that an old page cannot undo a newer change."""
        return f"{self.name}:{self.daily_token_ceiling}:{self.retention_days}"

    @staticmethod
    def visible_rows(actor: Actor) -> Q:
        return Q(pk__in=actor.project_ids)


class User(AbstractUser):
    # Blank for a person who is only in the projects of their memberships.
    role = models.CharField(
        _("role in all projects"), max_length=10, choices=Role, default=Role.VIEWER, blank=True
    )
    sso_subject = models.TextField(_("single sign-on identity"), blank=True, editable=False)
    # Part of the token in a one-time link, so changing it ends this person's earlier links.
    link_nonce = models.CharField(_("link nonce"), max_length=40, blank=True, editable=False)

    class Meta:
        ordering = ["username"]
        verbose_name = _("person")
        verbose_name_plural = _("people")
        constraints = [
            models.UniqueConstraint(
                fields=["sso_subject"], condition=~Q(sso_subject=""), name="one_person_a_subject"
            )
        ]

    def save(self, *args: Any, **kwargs: Any) -> None:
        # The role is the one source of rights; Django's two flags follow it.
        if self._state.adding and self.is_superuser:  # `manage.py createsuperuser`
            self.role = Role.ADMIN
        self.is_staff = self.is_superuser = self.is_admin
        super().save(*args, **kwargs)

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        self.__dict__.pop("project_roles", None)
        super().refresh_from_db(*args, **kwargs)

    @cached_property
    def project_roles(self) -> dict[int, str]:
        return {each.project_id: each.role for each in self.memberships.all()}

    @property
    def actor(self) -> Actor:
        role = self.role if self.is_active else ""
        # No membership can add to a reviewer's role, so theirs need no query.
        is_limited = self.is_active and role in ("", Role.VIEWER)
        roles = self.project_roles if is_limited else {}
        return Actor(ActorKind.PERSON, self.username, role, user_id=self.pk, project_roles=roles)

    @property
    def access_version(self) -> str:
        """A form sends it back, so that an old page cannot undo a newer change."""
        roles = "".join(f":{pk}={role}" for pk, role in sorted(self.project_roles.items()))
        return f"{self.role}:{self.is_active}{roles}"

    @property
    def is_reviewer(self) -> bool:
        """In any project."""
        return self.actor.has_role_somewhere(Role.REVIEWER)

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN


class Membership(models.Model):
    person = models.ForeignKey(
        User, models.CASCADE, related_name="memberships", verbose_name=_("person")
    )
    project = models.ForeignKey(
        Project, models.CASCADE, related_name="memberships", verbose_name=_("project")
    )
    role = models.CharField(_("role"), max_length=10, choices=PROJECT_ROLES)

    class Meta:
        verbose_name = _("membership")
        verbose_name_plural = _("memberships")
        constraints = [models.UniqueConstraint(fields=["person", "project"], name="member_once")]

    def __str__(self) -> str:
        return f"{self.project}: {self.get_role_display()}"


class KeyRole(models.TextChoices):
    AGENT = "agent", _("Agent")
    MAINTAINER = "maintainer", _("Maintainer")


class ApiKey(models.Model):
    project = models.ForeignKey(
        Project, models.PROTECT, related_name="keys", verbose_name=_("project")
    )
    role = models.CharField(_("role"), max_length=10, choices=KeyRole, default=KeyRole.AGENT)
    name = models.CharField(_("name"), max_length=150)
    person = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="keys", verbose_name=_("person")
    )
    prefix = models.CharField(_("prefix"), max_length=12, unique=True, editable=False)
    digest = models.CharField(_("digest"), max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True, editable=False)

    objects = ScopedManager["ApiKey"]()

    class Meta:
        ordering = ["project", "created_at"]
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix})"


class KeyUsage(models.Model):
    """What a key sent on its latest day. See `kilearn_core.auth.quotas`."""

    key = models.OneToOneField(
        ApiKey, models.CASCADE, related_name="usage", verbose_name=_("API key")
    )
    day = models.DateField(_("day"))
    events = models.BigIntegerField(_("events"))
    bytes = models.BigIntegerField(_("bytes"))

    objects = ScopedManager["KeyUsage"]()
    scoped_by = "key"

    class Meta:
        verbose_name = _("key's usage")
        verbose_name_plural = _("keys' usage")

    def __str__(self) -> str:
        return f"{self.key} {self.day}"


class Authored(models.Model):
    """A row that remembers who made it, by name too, so that history outlives a rename."""

    author_kind = models.CharField(_("kind of author"), max_length=10, choices=ActorKind)
    author_name = models.CharField(_("author"), max_length=150)
    author_user = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("author's account"),
    )
    author_key = models.ForeignKey(
        ApiKey,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("author's key"),
    )

    class Meta:
        abstract = True

    @property
    def author(self) -> Actor:
        """Who it was. It carries no role and no project, so it grants nothing."""
        return Actor(
            self.author_kind,
            self.author_name,
            user_id=self.author_user_id,
            key_id=self.author_key_id,
        )

    def set_author(self, actor: Actor) -> None:
        for name, value in authored_by(actor).items():
            setattr(self, name, value)

    def is_by(self, actor: Actor) -> bool:
        author = self.author_kind, self.author_user_id, self.author_key_id
        return author == (actor.kind, actor.user_id, actor.key_id)

    @property
    def shown_author(self) -> str:
        """For what projects share. A key's name usually says whose project it is."""
        key_id = self.author_key_id
        if key_id and scoped_actor() and not ApiKey.objects.filter(pk=key_id).exists():
            return str(_("Another project"))
        return self.author_name


def authored_by(actor: Actor) -> dict[str, Any]:
    """The fields of an `Authored` row: `Model.objects.create(**authored_by(actor))`."""
    return {
        "author_kind": actor.kind,
        "author_name": actor.name,
        "author_user_id": actor.user_id,
        "author_key_id": actor.key_id,
    }


class AuditEntry(Authored):
    at = models.DateTimeField(_("when"), default=timezone.now, db_index=True)
    action = models.CharField(_("action"), max_length=60, db_index=True)
    subject = models.TextField(_("subject"))
    project = models.ForeignKey(
        Project, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("project")
    )
    before = models.JSONField(_("before"), default=dict, blank=True, encoder=DjangoJSONEncoder)
    after = models.JSONField(_("after"), default=dict, blank=True, encoder=DjangoJSONEncoder)

    objects = ScopedManager["AuditEntry"]()

    class Meta:
        ordering = ["-id"]
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit log")

    def __str__(self) -> str:
        return f"{self.author_name}: {self.action} {self.subject}"


class Erasure(Authored):
    """An order to erase. It stays, to keep an erased text from being stored again."""

    class Kind(models.TextChoices):
        TEXT = "text", _("A text")
        TRANSCRIPT = "transcript", _("A transcript")
        KEY = "key", _("A key's data")

    class Stage(models.TextChoices):
        QUEUED = "queued", _("Queued")
        REMOVING = "removing", _("Removing rows")
        WIPING = "wiping", _("Rewriting the database's files")
        DONE = "done", _("Done")

    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", verbose_name=_("project")
    )
    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    subject_id = models.BigIntegerField(_("transcript or key"), default=0)
    # Never the text itself: these are the fields of a `kilearn_core.erased_text.Needle`.
    opening = models.CharField(_("first characters"), max_length=10, blank=True)
    length = models.PositiveIntegerField(_("length"), default=0)
    salt = models.CharField(_("salt"), max_length=32, blank=True)
    digest = models.CharField(_("digest"), max_length=32, blank=True)
    stage = models.CharField(_("stage"), max_length=10, choices=Stage, default=Stage.QUEUED)
    report = models.JSONField(_("report"), default=dict, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    objects = ScopedManager["Erasure"]()

    class Meta:
        verbose_name = _("erasure")
        verbose_name_plural = _("erasures")

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} #{self.pk}"


PERIODIC = "periodic"


class JobQuerySet(models.QuerySet["Job"]):
    def due(self) -> "JobQuerySet":
        """New jobs whose time has come, and started ones whose lease has run out."""
        return self.filter(due_at__lte=timezone.now())

    def free(self) -> "JobQuerySet":
        """Without those that wait for a running job with the same key."""
        held = Job.objects.filter(status=Job.Status.RUNNING, due_at__gt=timezone.now())
        twins = held.filter(name=OuterRef("name"), key=OuterRef("key")).exclude(key="")
        return self.filter(~Exists(twins))


class Job(models.Model):
    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")

    name = models.CharField(_("name"), max_length=100)
    key = models.CharField(_("key"), max_length=300, blank=True)
    # Set on work that a key or a person can ask for in any amount, so that they take turns.
    project = models.ForeignKey(
        Project, models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("project")
    )
    queued_by = models.CharField(_("queued by"), max_length=40, blank=True)
    arguments = models.JSONField(_("arguments"), default=dict, blank=True)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.QUEUED)
    attempt = models.PositiveSmallIntegerField(_("attempt"), default=0)
    lease = models.UUIDField(_("lease"), null=True, blank=True)
    # When a worker may next take it: its start time, the end of its lease, or never again.
    due_at = models.DateTimeField(_("due"), null=True, blank=True, db_index=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True, blank=True)
    error = models.TextField(_("error"), blank=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        verbose_name = _("job")
        verbose_name_plural = _("jobs")
        constraints = [
            models.UniqueConstraint(
                fields=["name", "key"],
                condition=Q(key=PERIODIC) | (Q(attempt=0) & ~Q(key="")),
                name="one_waiting_job_per_key",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} #{self.pk}"

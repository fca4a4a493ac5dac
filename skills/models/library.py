"""Skills and their immutable versions."""

import json
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from approvals.vocabulary import Phrase
from kilearn.folders import MAX_NAME_CHARACTERS
from kilearn_core.auth.actors import Actor
from kilearn_core.auth.scoping import InScope, ScopedManager
from kilearn_core.models import Authored, Project
from skills.content.cases import Case
from skills.content.evals import Evals, read_evals
from skills.content.folders import SKILL_FILE, decode_files
from skills.content.load_faults import correct_skill_file, find_load_faults
from skills.content.reading import content_key


class Folder(models.Model):
    """A set of files, stored once however many versions hold it."""

    digest = models.CharField(_("digest"), max_length=64, primary_key=True)
    file_count = models.PositiveIntegerField(_("files"))
    size = models.PositiveIntegerField(_("size in bytes"))
    characters = models.PositiveIntegerField(_("characters"))
    has_evals = models.BooleanField(_("has tests under evals/"))
    # Already in the API's shape, so that a fetch sends it on without parsing it.
    files_json = models.TextField(_("files as JSON"))

    class Meta:
        verbose_name = _("folder")
        verbose_name_plural = _("folders")

    def __str__(self) -> str:
        return self.digest[:12]


class Version(Authored):
    """A whole folder with its tests. Until it is released it is a candidate, with no number."""

    skill = models.ForeignKey(
        "Skill",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="versions",
        verbose_name=_("skill"),
    )
    number = models.PositiveIntegerField(_("number"), null=True, blank=True)
    released_at = models.DateTimeField(_("released"), null=True, blank=True)
    parent = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text=_("The version that it replaced, where a rollback leads."),
        verbose_name=_("parent version"),
    )
    name = models.CharField(_("name"), max_length=MAX_NAME_CHARACTERS, db_index=True)
    description = models.TextField(_("description"))
    triggers = models.JSONField(_("trigger phrases"), default=list, blank=True)
    search_text = models.TextField(_("search terms"), blank=True)
    folder = models.ForeignKey(
        Folder, models.PROTECT, related_name="versions", verbose_name=_("folder")
    )
    # Beside the folder, whose digest clients compute from paths and bytes alone.
    executable = models.JSONField(_("executable files without #!"), default=list, blank=True)
    # Of the files without the tests. Versions that share it share their success rate.
    instructions_digest = models.CharField(_("digest of the instructions"), max_length=64)
    warnings = models.JSONField(_("warnings"), default=list, blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    tests = models.JSONField(_("tests"), default=list, blank=True)
    # The id, author, message and url of the Git commit that it was pushed from, as the push said.
    commit = models.JSONField(_("commit"), default=dict, blank=True)

    objects = ScopedManager["Version"]()

    class Meta:
        verbose_name = _("version")
        verbose_name_plural = _("versions")
        indexes = [
            models.Index(
                fields=["skill", "instructions_digest", "number"], name="version_by_instructions"
            )
        ]
        constraints = [
            models.UniqueConstraint(fields=["skill", "number"], name="version_number_once"),
            models.CheckConstraint(
                condition=Q(skill=None, number=None, released_at=None)
                | Q(skill__isnull=False, number__isnull=False, released_at__isnull=False),
                name="version_released_whole",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.name} {self.label}"

    @property
    def label(self) -> str:
        return f"v{self.number}" if self.number else gettext("candidate")

    @property
    def digest(self) -> str:
        return self.folder_id

    @property
    def content_key(self) -> str:
        return content_key(self.digest, self.tests, self.executable)

    @cached_property
    def files(self) -> dict[str, bytes]:
        return decode_files(json.loads(self.folder.files_json))

    @property
    def text(self) -> str:
        return self.files[SKILL_FILE].decode()

    @cached_property
    def load_faults(self) -> list[Phrase]:
        return find_load_faults(self.text)

    @cached_property
    def corrected_files(self) -> dict[str, bytes] | None:
        """The folder with a SKILL.md that every agent loads, if it needs and can have one."""
        if not self.load_faults:
            return None
        text = correct_skill_file(self.text, name=self.name, description=self.description)
        return None if find_load_faults(text) else self.files | {SKILL_FILE: text.encode()}

    @cached_property
    def cases(self) -> list[Case]:
        return [Case.model_validate(test) for test in self.tests]

    @cached_property
    def evals(self) -> Evals:
        return read_evals(self.files)

    @property
    def has_tests(self) -> bool:
        return bool(self.tests) or self.folder.has_evals

    @property
    def warning_phrases(self) -> list[Phrase]:
        return [Phrase.from_json(warning) for warning in self.warnings]

    @staticmethod
    def visible_rows(actor: Actor) -> Q:
        proposals = Version.proposals.field.model._default_manager.all()
        dry_runs = Version.evaluations.field.model._default_manager.filter(is_dry_run=True)
        is_proposed = Exists(proposals.filter(candidate=OuterRef("pk")))
        is_tried = Exists(dry_runs.filter(version=OuterRef("pk")))
        return Q(InScope("skill")) | Q(is_proposed) | Q(is_tried)


class SkillQuerySet(models.QuerySet["Skill"]):
    def existing(self) -> Self:
        return self.filter(deleted_at=None)

    def offered(self) -> Self:
        return self.existing().filter(deprecated_at=None)

    def visible_to(self, project_id: int | None) -> Self:
        """The skills that are offered to this project. With none, all that are in scope."""
        if project_id is None:
            return self
        grants = Skill.projects.through.objects.filter(skill=OuterRef("pk"), project=project_id)
        return self.filter(Q(is_limited=False) | Exists(grants))


class Skill(models.Model):
    """A name, and the version that agents get for it. Deleting hides it: the row is the backup."""

    name = models.CharField(_("name"), max_length=MAX_NAME_CHARACTERS, unique=True)
    live = models.OneToOneField(
        Version, models.PROTECT, related_name="+", verbose_name=_("live version")
    )
    owner = models.ForeignKey(
        Project,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="owned_skills",
        help_text=_("A change from anyone else is a request to this project's reviewers."),
        verbose_name=_("owning project"),
    )
    canary = models.OneToOneField(
        Version, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("canary")
    )
    canary_share = models.PositiveSmallIntegerField(_("canary's share in percent"), default=0)
    deprecated_at = models.DateTimeField(_("deprecated"), null=True, blank=True)
    deprecation_reason = models.TextField(_("reason for deprecation"), blank=True)
    deleted_at = models.DateTimeField(_("deleted"), null=True, blank=True)
    # An import brings one version, but its events may name later ones that were rolled back.
    numbers_reserved = models.PositiveIntegerField(
        _("version numbers used before its import"), default=0
    )
    pass_threshold = models.FloatField(_("pass threshold"), default=1.0)
    last_evaluation_score = models.FloatField(_("last evaluation score"), null=True, blank=True)
    # A flag of its own, so that removing the last listed project does not open the skill to all.
    is_limited = models.BooleanField(_("limited to some projects"), default=False)
    projects = models.ManyToManyField(
        Project, blank=True, related_name="limited_skills", verbose_name=_("projects")
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    updated_at = models.DateTimeField(_("updated"), default=timezone.now)

    objects = ScopedManager.from_queryset(SkillQuerySet)()

    class Meta:
        verbose_name = _("skill")
        verbose_name_plural = _("skills")
        constraints = [
            models.CheckConstraint(
                condition=Q(pass_threshold__gt=0, pass_threshold__lte=1),
                name="skill_threshold_in_range",
            ),
            models.CheckConstraint(
                condition=Q(canary=None, canary_share=0)
                | Q(canary__isnull=False, canary_share__range=(1, 99)),
                name="skill_canary_has_share",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("skills:detail", kwargs={"name": self.name})

    @property
    def is_deprecated(self) -> bool:
        return self.deprecated_at is not None

    @property
    def is_deleted(self) -> bool:
        return self.deleted_at is not None

    @staticmethod
    def visible_rows(actor: Actor) -> Q:
        ids = actor.project_ids
        return Q(is_limited=False) | Q(owner__in=ids) | Q(projects__in=ids)

"""Finds a text in every table, and masks it. The tables are discovered, so none is forgotten."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.apps import apps
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import IntegrityError, transaction
from django.db.models import F, Model, OuterRef, Q, Subquery, TextField, Value
from django.db.models.functions import Cast, Coalesce
from django.utils.translation import gettext as _

from kilearn_core.db.batching import chunks
from kilearn_core.db.tables import path_to_project, text_fields
from kilearn_core.erased_text import Erased, Needle, canonical
from kilearn_core.errors import Invalid
from kilearn_core.models import ApiKey, Job, Project, User
from kilearn_site.erasure.reports import ErasureReport, Holder
from learning.classification import Bucket, Cause
from learning.events.erasing import EventEraser
from learning.memory.models import Lesson, MemoryEntry, Sighting
from learning.models import Event, Outcome, SkillTotal
from learning.reports import schema
from learning.transcripts.annotator import FinishedCall, State
from skills.models import Folder, Skill, Version

MIN_BYTES, MAX_CHARS = 4, 2000
ROWS_PER_READ = 500
ROWS_PER_STEP = 100

# Versions are immutable, and others sign in or ask by these names. So they are only named.
_UNCHANGED: tuple[type[Model], ...] = (Folder, Version, SkillTotal, Project, User, ApiKey)
# A skill's name is reported with its versions.
_SKIPPED = ((Job, "name"), (Skill, "name"))
_DJANGOS_OWN = ("auth", "contenttypes")
_OWN_WORDS = (
    "erased redacted role content type text name input arguments tool_use tool_result tool_calls "
    "function user assistant system template params rows holders"
)


def check_text(text: str) -> None:
    """Masking one of kilearn's own words would make rows unreadable."""
    plain = canonical(text)
    if len(plain.encode(errors="replace")) < MIN_BYTES or len(text) > MAX_CHARS:
        message = _("Give at least %(least)s letters or digits, and at most %(most)s characters.")
        raise Invalid(message % {"least": MIN_BYTES, "most": MAX_CHARS}, field="text")
    shapes = (schema.Report, schema.ExpiredFailure, State, FinishedCall)
    words = [name for shape in shapes for name in shape.model_fields]
    words += [*schema.TraceStep.__annotations__, *_OWN_WORDS.split()]
    words += map(str, [*Outcome, *Bucket, *Cause, *Holder])
    if any(plain in canonical(word) for word in words):
        message = _("That is part of a word that kilearn's own data uses. Give a longer text.")
        raise Invalid(message, field="text")


class TextEraser:
    """Covers the project's rows, and those that belong to no project."""

    def __init__(self, project_id: int, needle: Needle, mask: str) -> None:
        self.project_id, self.needle, self.erased = project_id, needle, Erased([(needle, mask)])
        self.report = ErasureReport()

    def preview(self) -> ErasureReport:
        for model in _models():
            for pks in chunks(self._find(model), ROWS_PER_STEP):
                rows = model._base_manager.filter(pk__in=pks)
                self.report.count(model, sum(bool(self._changes(model, row)) for row in rows))
        return self.report

    def mask_events(self, eraser: EventEraser) -> None:
        """First, since much else is derived from events and follows them."""
        pks = self._find(Event)
        self.report.count(Event, len(pks))
        eraser.mask(pks, self.erased)

    def mask_the_rest(self) -> ErasureReport:
        for model in _models():
            for pks in chunks(self._find(model), ROWS_PER_STEP):
                with transaction.atomic():
                    for row in list(model._base_manager.select_for_update().filter(pk__in=pks)):
                        self._mask(model, row)
        events = Event.objects.filter(project=self.project_id, event_id=OuterRef("event_id"))
        signature = Coalesce(Subquery(events.values("signature")), F("signature_id"))
        for pk in list(Lesson.objects.filter(project=self.project_id).values_list("pk", flat=True)):
            Sighting.objects.filter(lesson=pk).update(signature_id=signature)
        return self.report

    def _find(self, model: type[Model]) -> list[Any]:
        """The rows that may need a mask. Those that are to stay as they are go into the report."""
        if model is Session:  # Its data is compressed.
            return list(Session.objects.values_list("pk", flat=True))
        own = []
        for pk, project_id in self._hits(model):
            if project_id not in (None, self.project_id):
                self.report.name(Holder.PROJECT, Project.objects.get(pk=project_id))
            elif model in (Folder, Version):
                held = Q(folder=pk) if model is Folder else Q(pk=pk)
                self.report.name_versions(Version.objects.filter(held))
            elif model in _UNCHANGED:
                self.report.name(Holder.NAME, f"{model._meta.verbose_name} #{pk}")
            else:
                own.append(pk)
        return own

    def _hits(self, model: type[Model]) -> Iterator[tuple[Any, int | None]]:
        """It reads the columns as plain text, which is much faster than decoding their JSON."""
        texts = [Cast(field.name, TextField()) for field in _fields_of(model)]
        project = path_to_project(model) or Value(None, TextField())
        rows = model._base_manager.order_by("pk").values_list("pk", project, *texts)
        batch = list(rows[:ROWS_PER_READ])
        while batch:
            for pk, project_id, *values in batch:
                if self.needle.is_in_any(values):
                    yield pk, project_id
            batch = list(rows.filter(pk__gt=batch[-1][0])[:ROWS_PER_READ])

    def _changes(self, model: type[Model], row: Model) -> dict[str, Any]:
        if isinstance(row, Session):
            masked = self.erased.mask(data := row.get_decoded())
            return {} if masked == data else {"session_data": SessionStore().encode(masked)}
        own = {field.attname for field in _fields_of(model)}
        return {name: value for name, value in self.erased.mask_row(row).items() if name in own}

    def _mask(self, model: type[Model], row: Model) -> None:
        if not (changes := self._changes(model, row)):
            return
        self.report.count(model)
        if isinstance(row, Lesson):
            changes |= {"digest": Lesson.digest_for(row.key), "revision": row.revision + 1}
        elif isinstance(row, MemoryEntry):
            row.set_text(row.text)
            changes["search_text"] = self.erased.mask(row.search_text)
            changes |= {"digest": row.digest, "revision": row.revision + 1}
        with suppress(IntegrityError), transaction.atomic():
            model._base_manager.filter(pk=row.pk).update(**changes)
            return
        row.delete()  # With the mask, it is a duplicate of another row.


def _models() -> list[type[Model]]:
    models = (model for model in apps.get_models() if model._meta.app_label not in _DJANGOS_OWN)
    return [model for model in models if _fields_of(model)]


def _fields_of(model: type[Model]) -> list[Any]:
    fields = text_fields(model._meta.local_fields)
    return [field for field in fields if (model, field.name) not in _SKIPPED]

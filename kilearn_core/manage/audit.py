"""The audit log: search and export. Nothing edits an entry."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from kilearn_core.db.sql import containing
from kilearn_core.errors import Invalid
from kilearn_core.models import AuditEntry, Project
from kilearn_core.web.access import PageRequest

COLUMNS = ("id", "at", "who", "kind", "action", "subject", "project", "before", "after")
FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
BATCH_SIZE = 1000


def json_lines(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    for batch in _batches(entries):
        yield "".join(f"{_json(dict(zip(COLUMNS, row, strict=True)))}\n" for row in batch)


def csv_lines(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    yield "\ufeff" + _csv([COLUMNS])  # Without the mark, Excel does not read it as UTF-8.
    for batch in _batches(entries):
        yield _csv(batch)


def _batches(entries: QuerySet[AuditEntry]) -> Iterator[list[tuple[Any, ...]]]:
    """A query a batch, so that a slow download holds no cursor open."""
    rest = entries
    while batch := list(rest[:BATCH_SIZE]):
        yield [_row(entry) for entry in batch]
        rest = entries.filter(pk__lt=batch[-1].pk)


def _row(entry: AuditEntry) -> tuple[Any, ...]:
    return (
        entry.pk,
        entry.at.isoformat(),
        entry.author_name,
        entry.author_kind,
        entry.action,
        entry.subject,
        entry.project.name if entry.project else "",
        entry.before,
        entry.after,
    )


def _csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    text = _json(value) if isinstance(value, dict) else str(value)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


PAGE_SIZE = 50


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date"})
    default_validators = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))]


def _actions() -> list[tuple[str, Any]]:
    recorded = AuditEntry.objects.order_by("action").values_list("action", flat=True).distinct()
    return [("", _("Any")), *((action, action) for action in recorded)]


class AuditFilter(forms.Form):
    q = forms.CharField(
        label=_("Search"),
        max_length=200,
        required=False,
        widget=forms.SearchInput({"placeholder": _("Who, what, or a value")}),
    )
    # Any action may be asked for, so that a saved link does not fail before its first entry.
    action = forms.CharField(label=_("Action"), required=False)
    project = forms.ModelChoiceField(
        Project.objects.all(), label=_("Project"), empty_label=_("All projects"), required=False
    )
    since = DayField(label=_("From"), required=False)
    until = DayField(label=_("To"), required=False)
    older_than = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def entries(self) -> QuerySet[AuditEntry]:
        """Newest first. An invalid filter is refused, or an export would hold too much."""
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise Invalid(f"{self[name].label}: {errors[0]}", field=name)
        chosen, entries = self.cleaned_data, AuditEntry.objects.select_related("project")
        if text := chosen["q"]:
            entries = _search(entries, text)
        lookups = {
            "action": chosen["action"],
            "project": chosen["project"],
            "at__gte": chosen["since"] and _start_of(chosen["since"]),
            "at__lt": chosen["until"] and _start_of(chosen["until"] + timedelta(days=1)),
            "pk__lt": chosen["older_than"],
        }
        return entries.filter(**{lookup: value for lookup, value in lookups.items() if value})


@require_safe
def audit_log(request: PageRequest) -> HttpResponse:
    filters = AuditFilter(request.GET)
    filters.fields["action"].widget = forms.Select(choices=_actions())
    entries = list(filters.entries()[: PAGE_SIZE + 1])
    context = {
        "filters": filters,
        "rows": [(entry, _changes(entry)) for entry in entries[:PAGE_SIZE]],
        "last_shown": entries[PAGE_SIZE - 1].pk if len(entries) > PAGE_SIZE else None,
    }
    return render(request, "manage/audit.html", context)


@require_safe
def export_csv(request: PageRequest) -> StreamingHttpResponse:
    lines = csv_lines(AuditFilter(request.GET).entries())
    return _download(lines, "text/csv; charset=utf-8", "kilearn-audit.csv")


@require_safe
def export_jsonl(request: PageRequest) -> StreamingHttpResponse:
    lines = json_lines(AuditFilter(request.GET).entries())
    return _download(lines, "application/jsonl", "kilearn-audit.jsonl")


def _download(lines: Iterator[str], content_type: str, name: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(lines, content_type=content_type, headers=headers)


def _search(entries: QuerySet[AuditEntry], text: str) -> QuerySet[AuditEntry]:
    values = ("before_text", "after_text")
    found = containing(text, "author_name", "action", "subject", *values)
    # SQLite stores JSON escaped, and an escape has no letter case to ignore.
    for spelling in {text, text.lower(), text.capitalize()}:
        if (escaped := json.dumps(spelling)[1:-1]) != spelling:
            found |= containing(escaped, *values)
    as_text = {"before_text": Cast("before", TextField()), "after_text": Cast("after", TextField())}
    return entries.alias(**as_text).filter(found)


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())


def _changes(entry: AuditEntry) -> list[tuple[str, str, str]]:
    """Name, value before and value after, for each value that differs."""
    spelled = (
        (name, _spell(entry.before.get(name)), _spell(entry.after.get(name)))
        for name in entry.before | entry.after
    )
    return [(name, before, after) for name, before, after in spelled if before != after]


def _spell(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return _json(value)

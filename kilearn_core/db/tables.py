"""What any table says about itself, so that work on all tables cannot forget a new one."""

import re
from collections.abc import Iterable
from typing import Any

from django.db import models

# kilearn computes or chooses these, so users' text is in them only by chance.
_OWN_COLUMNS = re.compile(
    r".*(digest|fingerprint|hash)|password|link_nonce|prefix|salt|opening|(reuse|session)_key"
    r"|action|kind|mistake|rules?|reference|queued_by"
)


def text_fields(fields: Iterable["models.Field[Any, Any]"]) -> list["models.Field[Any, Any]"]:
    """Those that can hold what an agent or a person wrote."""
    return [
        field
        for field in fields
        if isinstance(field, models.CharField | models.TextField | models.JSONField)
        and not (field.choices or _OWN_COLUMNS.fullmatch(field.name))
    ]


def path_to_project(model: type[models.Model]) -> str | None:
    """The lookup that gives a row's project, or None if projects share the table."""
    if any(field.name == "project" for field in model._meta.fields):
        return "project"
    for field in model._meta.fields:
        is_parent = isinstance(field, models.ForeignKey) and not field.null
        if is_parent and (path := path_to_project(field.related_model)):  # type: ignore[arg-type]
            return f"{field.name}__{path}"
    return None

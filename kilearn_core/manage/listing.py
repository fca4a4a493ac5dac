"""The lists of people and of a project's keys, a page at a time and with a search."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpRequest

from kilearn_core.db.sql import containing

PAGE_SIZE = 50
MAX_SEARCH_CHARS = 200
KEY_ORDER = (F("revoked_at").desc(nulls_first=True), "-created_at", "-pk")


def list_context(request: HttpRequest, rows: QuerySet[Any], *searched: str) -> dict[str, object]:
    text = request.GET.get("q", "").strip()[:MAX_SEARCH_CHARS]
    found = rows.filter(containing(text, *searched)) if text else rows
    return {"page": Paginator(found, PAGE_SIZE).get_page(request.GET.get("page")), "q": text}

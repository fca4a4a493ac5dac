"""The lists of people and of a project's keys, a page at a time and with a search."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from kilearn_core.db.sql import containing

PAGE_SIZE = 50
MAX_SEARCH_CHARS = 200


def list_context(request: HttpRequest, rows: QuerySet[Any], *searched: str) -> dict[str, object]:
    text = request.GET.get("q", "").strip()[:MAX_SEARCH_CHARS]
    found = rows.filter(containing(text, *searched)) if text else rows
    return {"page": Paginator(found, PAGE_SIZE).get_page(request.GET.get("page")), "q": text}


def query_of(request: HttpRequest) -> str:
    """For the redirect after a row's form, which leads back to the same part of the list."""
    return f"?{request.GET.urlencode()}" if request.GET else ""

"""The sections of the top bar, and the pages inside each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import template
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

register = template.Library()


@dataclass
class MenuLink:
    view_name: str
    label: StrOrPromise
    pages: tuple["MenuLink", ...] = ()

    @cached_property
    def url(self) -> str:
        return reverse(self.view_name)


HOME = MenuLink("home", _("Home"))
SKILLS = MenuLink("skills:library", _("Skills"))
LESSON_PAGES = (
    MenuLink("memory:lessons", _("Lessons")),
    MenuLink("memory:list", _("Memory")),
    MenuLink("skills:learner", _("Learner")),
)
FAILURE_PAGES = (
    MenuLink("learning:failures", _("Overview")),
    MenuLink("learning:patterns", _("Patterns")),
    MenuLink("learning:events", _("Events")),
    MenuLink("transcripts:list", _("Transcripts")),
)
SECTIONS = (
    HOME,
    MenuLink("memory:lessons", _("Lessons"), LESSON_PAGES),
    MenuLink("learning:failures", _("Failures"), FAILURE_PAGES),
    SKILLS,
    MenuLink("approvals:inbox", _("Inbox")),
)


@register.simple_tag(takes_context=True)
def navigation(context: Any) -> dict[str, Any]:
    section, page = _locate(context["request"])
    return {"sections": SECTIONS, "section": section, "page": page}


def _locate(request: HttpRequest) -> tuple[MenuLink | None, MenuLink | None]:
    """The page with the longest address that starts this one, and its section."""
    if request.path == HOME.url:
        return HOME, None
    matches = [
        (section, page)
        for section in SECTIONS[1:]
        for page in section.pages or [section]
        if request.path.startswith(page.url)
    ]
    if matches:
        return max(matches, key=lambda match: len(match[1].url))
    # Evaluations, drafts and canaries have addresses of their own.
    is_of_a_skill = request.resolver_match and request.resolver_match.namespace == "skills"
    return (SKILLS if is_of_a_skill else None), None

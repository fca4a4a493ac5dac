"""Picks from a filled database what to ask for: always the busiest, largest or last of its kind."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import admin
from django.db.models import Count
from django.test import Client, RequestFactory
from django.urls import reverse
from django.utils import timezone

from approvals.models import ApprovalRequest
from approvals.services import approve_request
from approvals.vocabulary import RequestStatus
from benchmarks.scale.data import LONG_TRANSCRIPT, MEMBERS, PROJECT, error_of, name_of
from kilearn_core.auth.actors import OPERATOR
from kilearn_core.auth.keys import create_key
from kilearn_core.models import Project, User
from learning.memory.models import Lesson, MemoryEntry
from learning.models import Pattern, Signature
from learning.transcripts.models import Transcript
from skills.models import Action, Skill
from skills.services import evaluate_skill

# A search that finds nothing reads the most.
SEARCHES = {"a common word": "invoice", "no match": "zebra", "no match, Cyrillic": "зебра"}
ADMIN_FILTER_CHOICES = 8

Pages = Iterator[tuple[str, str]]


def describe_database() -> dict[str, Any]:
    """It also starts a canary and an evaluation, so that their pages have something to show."""
    project, person = Project.objects.get(name=PROJECT), User.objects.get(username="reviewer")
    browser = _signed_in(person)
    # The agents' requests, and not those that kilearn has filed since.
    pending = ApprovalRequest.objects.filter(status=RequestStatus.PENDING, action=Action.UPDATE)
    for request in pending.filter(subject=name_of(1)):
        approve_request(
            request=request, actor=person.actor, comment="", choices={"canary_share": 20}
        )
    evaluation = evaluate_skill(actor=OPERATOR, skill=Skill.objects.get(name=name_of(2)))
    pattern = project.patterns.latest("count")
    pages = [
        *_learning_pages(project, pattern),
        *_skill_pages(pending.get(subject=name_of(0)), evaluation.pk),
        *_lesson_pages(),
        *_memory_pages(),
        *_manage_pages(project),
    ]
    roles = ("agent", "maintainer")
    return {
        "keys": {each: create_key(actor=OPERATOR, project=project, role=each)[1] for each in roles},
        "cookie": _cookie(browser),
        "members": {name: _cookie(_signed_in(User.objects.get(username=name))) for name in MEMBERS},
        "pages": pages,
        "admin_pages": list(_admin_pages(person)),
        "event_id": pattern.events.latest("occurred_at").event_id,
        "pattern": pattern.pk,
        "evaluation": evaluation.pk,
        "requests": list(pending.order_by("pk").values_list("pk", flat=True)),
        "proposal": pending.get(subject=name_of(0)).proposal.pk,
        "messages": Transcript.objects.get(name=LONG_TRANSCRIPT).message_count,
    }


def _signed_in(person: User) -> Client:
    browser = Client()
    browser.force_login(person)
    return browser


def _cookie(browser: Client) -> str:
    return f"{settings.SESSION_COOKIE_NAME}={browser.session.session_key}"


def _url(view: str, *arguments: object, **query: object) -> str:
    return reverse(view, args=arguments) + (f"?{urlencode(query)}" if query else "")


def _searches(label: str, view: str, **query: object) -> Pages:
    for kind, text in SEARCHES.items():
        yield f"{label}, search: {kind}", _url(view, q=text, **query)


def _learning_pages(project: Project, pattern: Pattern) -> Pages:
    rare_project = Project.objects.latest("pk").pk
    scopes: dict[str, dict[str, object]] = {
        "": {},
        ", a year": {"days": 365},
        ", one project": {"project": project.pk},
        ", one repository": {"repository": "acme/shop"},
        ", one agent, a year": {"agent": "/desktop", "days": 365},
        ", rare project and agent": {"project": rare_project, "agent": "/worker-7"},
    }
    yield "home", _url("home")
    for name in ("failures", "patterns", "events"):
        for label, scope in scopes.items():
            yield f"{name}{label}", _url(f"learning:{name}", **scope)
    for listing in ("new", "regressed", "resolved", "muted"):
        yield f"patterns, {listing}", _url("learning:patterns", show=listing, days=365)
    yield from _searches("patterns", "learning:patterns")
    yield "patterns, search: a whole error", _url("learning:patterns", q=error_of(0))
    yield "pattern", _url("learning:pattern", pattern.pk)
    yield "pattern, fixes", _url("learning:pattern_fixes", pattern.pk)
    yield "pattern, a year", _url("learning:pattern", pattern.pk, days=365)

    signature = Signature.objects.annotate(reports=Count("events")).latest("reports")
    a_week_ago = (timezone.now() - timedelta(days=7)).date()
    filters: dict[str, dict[str, object]] = {
        "failures": {"outcome": "FAILURE"},
        "one bucket": {"bucket": "ui"},
        "one bucket, one day": {"bucket": "ui", "first": a_week_ago, "last": a_week_ago},
        "no cause": {"bucket": "unknown", "cause": "unknown"},
        "one pattern": {"pattern": pattern.pk},
        "one signature": {"signature": signature.pk},
        "one skill": {"skill": name_of(0)},
        "an agent with none": {"agent": "/nobody"},
        "a bucket and an outcome with none": {"bucket": "ui", "outcome": "SUCCESS"},
        "a bucket and a search with no match": {"bucket": "unknown", "q": "zebra"},
        "one slice of a search through all text": {"q": "zebra", "all_text": 1},
    }
    for label, chosen in filters.items():
        yield f"events, {label}", _url("learning:events", days=365, **chosen)
    yield from _searches("events", "learning:events", days=365)
    yield "event", pattern.events.latest("occurred_at").get_absolute_url()
    yield "signatures", _url("learning:signatures")
    yield from _searches("signatures", "learning:signatures")
    yield "signature", signature.get_absolute_url()


def _skill_pages(request: ApprovalRequest, evaluation: int) -> Pages:
    skill = Skill.objects.get(name=name_of(0))
    yield "library", _url("skills:library")
    yield "library, failing, worst first", _url("skills:library", shelf="failing", order="worst")
    yield from _searches("library", "skills:library")
    yield "new skill", _url("skills:new")
    yield "generate a skill", _url("skills:generate")
    for view in ("detail", "versions", "tests", "edit_tests", "edit", "settings"):
        yield f"skill, {view.replace('_', ' ')}", _url(f"skills:{view}", skill.name)
    yield "skill, one version", _url("skills:version", skill.name, 2)
    yield "skill, compare", _url("skills:compare", skill.name, old=1, new=skill.live.number)
    yield "skill, one file", _url("skills:file", skill.live_id, path="references/0.md")
    yield "skill, roll back", _url("skills:act", skill.name, "rollback")
    yield "skill with a canary", _url("skills:detail", name_of(1))
    yield "evaluation", _url("skills:evaluation", evaluation)
    yield "inbox", _url("approvals:inbox")
    yield "inbox, last page", _url("approvals:inbox", page=10**6)
    yield from _searches("inbox", "approvals:inbox")
    yield "inbox, live update", _url("approvals:inbox_news", newest=1)
    yield "inbox, count", _url("approvals:count")
    yield "decided requests", _url("approvals:history")
    yield "review", request.get_absolute_url()
    yield "review, live update", _url("approvals:review_news", request.pk)
    yield "review, edit and approve", _url("skills:edit_and_approve", request.pk)


def _lesson_pages() -> Pages:
    lesson = Lesson.objects.latest("cost")
    yield "lessons", _url("memory:lessons")
    yield "lessons, last page", _url("memory:lessons", page=10**6)
    yield from _searches("lessons", "memory:lessons")
    yield "lesson", _url("memory:lesson", lesson.pk)
    yield "lesson, add to a skill", _url("skills:add_lesson", lesson.pk)


def _memory_pages() -> Pages:
    transcript = Transcript.objects.get(name=LONG_TRANSCRIPT).pk
    yield "memory", _url("memory:list")
    yield from _searches("memory", "memory:list")
    yield "memory, add", _url("memory:add")
    yield "memory, edit", MemoryEntry.objects.without_lessons().latest("pk").get_absolute_url()
    yield "learner", _url("skills:learner")
    yield "transcripts", _url("transcripts:list")
    yield from _searches("transcripts", "transcripts:list")
    yield "long transcript", _url("transcripts:detail", transcript)
    yield "long transcript, last page", _url("transcripts:detail", transcript, page=10**6)
    yield "long transcript, marked", _url("transcripts:detail", transcript, marked=1, page=10**6)
    yield "long transcript, one message", _url("transcripts:message", transcript, 3)


def _manage_pages(project: Project) -> Pages:
    yield "people", _url("manage:people")
    yield "own keys", _url("manage:own_keys")
    yield "projects", _url("manage:projects")
    yield "project", _url("manage:project", project.pk)
    yield "audit log", _url("manage:audit")
    yield from _searches("audit log", "manage:audit")
    yield "change password", _url("change_password")
    yield "API reference", _url("api_reference")


def _admin_pages(person: User) -> Iterator[tuple[str, list[str]]]:
    """For each model: the list, each search, the first choices of each filter, and a row."""
    yield "index", [_url("admin:index")]
    for model, model_admin in admin.site._registry.items():
        view = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        listing = _url(f"{view}_changelist")
        paths = [listing]
        if model_admin.search_fields:
            paths += [_url(f"{view}_changelist", q=text) for text in SEARCHES.values()]
        request = RequestFactory().get(listing)
        request.user = person
        changes = model_admin.get_changelist_instance(request)
        for spec in changes.filter_specs:
            choices = list(spec.choices(changes))[1:ADMIN_FILTER_CHOICES]
            paths += [listing + choice["query_string"] for choice in choices]
        if row := model._default_manager.order_by("pk").first():
            paths.append(_url(f"{view}_change", row.pk))
        yield model._meta.label, paths

"""The editors. Each save is a Create or an Update at the gate."""

from collections.abc import Sequence

from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from approvals.views.review import leads_to_review
from kilearn_core.auth.actors import Actor, Role
from kilearn_core.errors import Conflict
from kilearn_core.models import Project
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on
from skills.content.cases import Case
from skills.content.folders import SKILL_FILE, Files, check_path
from skills.content.merging import merge_cases, merge_files
from skills.content.reading import read_content
from skills.models import Proposal, Release, Skill, Version
from skills.queries import get_skill, get_version
from skills.services import create_skill, generate_skill, update_skill
from skills.views.actions import announce
from skills.views.cases.forms import CASES_PER_PAGE, CaseFormSet
from skills.views.cases.trials import try_case, wants_trial
from skills.views.comparison import compare_cases, compare_contents
from skills.views.forms import BaseVersionForm, CaseQuery, FilesForm, OwnerForm, TopicForm

STARTER = """\
---
name: {name}
description: {description}
---

{body}
"""


@require_http_methods(["GET", "POST"])
@role_required(Role.REVIEWER)
@leads_to_review
def new(request: PageRequest) -> HttpResponse:
    starter = STARTER.format(
        name="my-skill",
        description=_("What it does, and when an agent should use it."),
        body=_("When this happens, do that, because of this."),
    )
    form = FilesForm(request.POST or None, files={SKILL_FILE: starter.encode()}, paths=[SKILL_FILE])
    owner = OwnerForm(request.POST or None, actor=request.user.actor)
    if form.is_valid() and owner.is_valid():
        with refusals_shown_on(form):
            actor, files = request.user.actor, form.edited_files()
            return announce(request, _save(actor, files, **owner.cleaned_data))
    return render(request, "skills/new.html", {"form": form, "owner": owner})


@require_http_methods(["GET", "POST"])
@role_required(Role.REVIEWER)
@leads_to_review
def generate(request: PageRequest) -> HttpResponse:
    form = TopicForm(request.POST or None)
    owner = OwnerForm(request.POST or None, actor=request.user.actor)
    if form.is_valid() and owner.is_valid():
        with refusals_shown_on(form):
            actor, topic = request.user.actor, form.cleaned_data["topic"]
            return announce(request, generate_skill(actor=actor, topic=topic, **owner.cleaned_data))
    return render(request, "skills/new.html", {"form": form, "owner": owner, "by_model": True})


@require_http_methods(["GET", "POST"])
@role_required(Role.REVIEWER)
@leads_to_review
def edit(request: PageRequest, name: str) -> HttpResponse:
    actor, data = request.user.actor, request.POST or None
    skill, path = get_skill(name, actor=actor), request.GET.get("path") or SKILL_FILE
    check_path(path)
    base = BaseVersionForm(data, initial={"base_version": skill.live.number})
    seen = _version_seen(skill, base)
    form = FilesForm(data, files=seen.files, paths=[path])
    context: dict[str, object] = {"skill": skill, "base": base, "form": form}
    if base.is_valid() and form.is_valid():
        files = form.edited_files()
        if "preview" not in request.POST:
            with refusals_shown_on(form):
                return announce(request, _save(actor, files, skill=skill, seen=seen))
        context["skill"] = skill = get_skill(name, actor=actor)
        if skill.live != seen:
            context |= _offer_merged_file(skill.live, seen, files, path)
        elif "preview" in request.POST:
            context["preview"] = compare_contents(seen.files, files)
    return render(request, "skills/edit.html", context)


@require_http_methods(["GET", "POST"])
@role_required(Role.REVIEWER)
@leads_to_review
def edit_tests(request: PageRequest, name: str) -> HttpResponse:
    actor, data = request.user.actor, request.POST or None
    skill = get_skill(name, actor=actor)
    base = BaseVersionForm(data, initial={"base_version": skill.live.number})
    seen = _version_seen(skill, base)
    page = Paginator(range(len(seen.cases)), CASES_PER_PAGE).get_page(request.GET.get("page"))
    only = CaseQuery(request.GET).value("test")
    is_single = only is not None and only < len(seen.cases)
    formset = CaseFormSet(data, cases=seen.cases, positions=[only] if is_single else page)
    if wants_trial(request):
        return try_case(request, formset, skill.live)
    context = {
        "skill": skill,
        "base": base,
        "formset": formset,
        "page": None if is_single else page,
    }
    if base.is_valid() and formset.is_valid():
        edited = tests = formset.edited_cases()
        onto = seen
        # The button names the version that the merge was shown against.
        if request.POST.get("merge") == str(skill.live.number):
            onto, tests = skill.live, merge_cases(seen.cases, skill.live.cases, edited)[0]
        with refusals_shown_on(base):
            return announce(request, _save(actor, onto.files, tests, skill=skill, seen=onto))
        context["skill"] = skill = get_skill(name, actor=actor)
        if skill.live != seen:
            context |= _offer_merged_tests(skill.live, seen, edited)
    return render(request, "skills/edit_tests.html", context)


def _version_seen(skill: Skill, base: BaseVersionForm) -> Version:
    """What was typed is read against the version that was on the screen."""
    return get_version(skill, base.cleaned_data["base_version"]) if base.is_valid() else skill.live


def _save(
    actor: Actor,
    files: Files,
    tests: Sequence[Case] | None = None,
    *,
    skill: Skill | None = None,
    seen: Version | None = None,
    owner: Project | None = None,
) -> Proposal:
    """The second request of a double click gets the result of the first."""
    try:
        if skill is None or seen is None:
            return create_skill(actor=actor, files=files, owner=owner)
        return update_skill(
            actor=actor, skill=skill, files=files, tests=tests, base_version=seen.number or 0
        )
    except Conflict:
        if tests is None:
            tests = seen.cases if seen else []
        content = read_content(files, tests, folder_name=seen.name if seen else "")
        live = Release.objects.filter(
            skill__name=content.name, skill__deleted_at=None, skill__live=F("version")
        )
        first = live.filter(version__folder=content.digest, author_name=actor.name).last()
        if first and first.version != seen and first.version.tests == content.tests:
            return first.proposal
        raise


def _offer_merged_file(live: Version, seen: Version, files: Files, path: str) -> dict[str, object]:
    """The editor again, now based on the live version and holding both changes."""
    merged, conflicts = merge_files(seen.files, live.files, files)
    form = FilesForm(None, files={**live.files, **merged}, paths=[path])
    form.initial["remove_0"] = path not in merged
    return {
        "base": BaseVersionForm(initial={"base_version": live.number}),
        "form": form,
        "preview": compare_contents(live.files, merged),
        "overtaken_by": live,
        "conflicts": conflicts,
    }


def _offer_merged_tests(live: Version, seen: Version, tests: list[Case]) -> dict[str, object]:
    """The rows stay as they were typed, above them what the merge would change."""
    merged, conflicts = merge_cases(seen.cases, live.cases, tests)
    return {
        "base": BaseVersionForm(initial={"base_version": seen.number}),
        "preview": compare_cases(live.cases, merged),
        "overtaken_by": live,
        "conflicts": conflicts,
    }

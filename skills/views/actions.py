"""The actions that need no editor, and a skill's settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST
from django_stubs_ext import StrOrPromise

from approvals.views.review import leads_to_review
from kilearn_core import llm
from kilearn_core.auth.actors import Role, require_role
from kilearn_core.models import Project
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on
from skills import services
from skills.drafting.planning import plan_search
from skills.models import Action, Proposal, Skill
from skills.queries import get_skill
from skills.releases import lock_skill
from skills.services import limit_to_projects, set_owner, set_pass_threshold
from skills.views import forms
from skills.views.usage import recent_reach


def announce(request: HttpRequest, proposal: Proposal) -> HttpResponse:
    """Show a message about a LOW change's result, and redirect to its skill."""
    if proposal.is_open:
        messages.info(request, gettext("The model is at work. This page will show how it ends."))
    else:
        messages.success(request, gettext("%(version)s is live.") % {"version": proposal.candidate})
    return redirect(proposal)


@dataclass(frozen=True)
class ActionPage:
    action: Action
    ask: Callable[..., Proposal]
    form: type[forms.ActionForm]
    effect: StrOrPromise


ACTION_PAGES = {
    page.action.lower(): page
    for page in (
        ActionPage(
            Action.IMPROVE,
            services.improve_skill,
            forms.ImproveForm,
            _("The model revises the skill from its recent failures and failed tests."),
        ),
        ActionPage(
            Action.ROLLBACK,
            services.rollback_skill,
            forms.RollbackForm,
            _("Agents get the whole earlier version again, tests included. History stays."),
        ),
        ActionPage(
            Action.DEPRECATE,
            services.deprecate_skill,
            forms.DeprecateForm,
            _("Agents are no longer offered the skill, and the next pull removes it from disk."),
        ),
        ActionPage(
            Action.UNDEPRECATE,
            services.undeprecate_skill,
            forms.ActionForm,
            _("Agents are offered the skill again."),
        ),
        ActionPage(
            Action.DELETE,
            services.delete_skill,
            forms.DeleteForm,
            _("Agents can no longer fetch the skill. Its versions are kept, and can be restored."),
        ),
        ActionPage(
            Action.RESTORE,
            services.restore_skill,
            forms.ActionForm,
            _("The skill comes back as it was when it was deleted."),
        ),
    )
}


@require_http_methods(["GET", "POST"])
@role_required(Role.REVIEWER)
@leads_to_review
def act(request: PageRequest, name: str, action: str) -> HttpResponse:
    if (page := ACTION_PAGES.get(action)) is None:
        raise Http404
    actor = request.user.actor
    skill = get_skill(name, actor=actor, deleted=True)
    data = request.POST if request.method == "POST" else None
    form = page.form(data, skill=skill, initial=request.GET.dict())
    if form.is_valid():
        with refusals_shown_on(form):
            return announce(request, page.ask(actor=actor, skill=skill, **form.cleaned_data))
    context = {"skill": skill, "page": page, "form": form, "reach": recent_reach(skill)}
    if page.action == Action.IMPROVE:
        context["lacks_model"] = not (form.is_bound or llm.is_configured())
        context["search"] = plan_search(skill.live)
        context["under_way"] = skill.proposals.open().filter(action=Action.IMPROVE).order_by("pk")
    return render(request, "skills/action.html", context)


@require_POST
@role_required(Role.REVIEWER)
def correct(request: PageRequest, name: str) -> HttpResponse:
    skill = get_skill(name, actor=request.user.actor)
    require_role(request.user.actor, Role.REVIEWER, skill.owner_id)
    if proposal := services.propose_correction(skill):
        return redirect(proposal)
    messages.info(request, gettext("There is no correction to offer, or it was rejected before."))
    return redirect(skill)


@require_http_methods(["GET", "POST"])
@role_required(Role.REVIEWER)
def settings(request: PageRequest, name: str) -> HttpResponse:
    actor = request.user.actor
    skill = get_skill(name, actor=actor)
    is_audience = "audience" in request.POST
    threshold = forms.ThresholdForm(
        None if is_audience else request.POST or None,
        initial={"percent": f"{skill.pass_threshold * 100:g}", "seen": _threshold_of(skill)},
    )
    audience = forms.AudienceForm(
        request.POST if is_audience else None,
        initial={
            "owner": skill.owner_id,
            "is_limited": skill.is_limited,
            "projects": list(skill.projects.all()),
            "seen": _audience_of(skill),
        },
    )
    form = audience if is_audience else threshold
    if form.is_valid():
        with refusals_shown_on(form), transaction.atomic():
            skill, chosen = lock_skill(skill.name) or skill, form.cleaned_data
            if is_audience:
                projects = chosen["projects"] if chosen["is_limited"] else None
                form.require_unchanged(
                    current=_audience_of(skill), chosen=_name_projects(chosen["owner"], projects)
                )
                limit_to_projects(actor=actor, skill=skill, projects=projects)
                if "owner" in request.POST:
                    set_owner(actor=actor, skill=skill, owner=chosen["owner"])
            else:
                percent = chosen["percent"]
                form.require_unchanged(current=_threshold_of(skill), chosen=f"{percent:g}%")
                set_pass_threshold(actor=actor, skill=skill, threshold=percent / 100)
            messages.success(request, _("The setting was saved."))
            return redirect("skills:settings", name)
    context = {"skill": skill, "threshold": threshold, "audience": audience}
    return render(request, "skills/settings.html", context)


def _threshold_of(skill: Skill) -> str:
    return f"{skill.pass_threshold * 100:g}%"


def _audience_of(skill: Skill) -> str:
    return _name_projects(skill.owner, skill.projects.all() if skill.is_limited else None)


def _name_projects(owner: Project | None, projects: Iterable[Project] | None) -> str:
    names = ", ".join(sorted(project.name for project in projects or [])) or _("No project")
    audience = str(_("Every project") if projects is None else names)
    if owner is None:
        return audience
    return gettext("%(projects)s, owned by %(owner)s") % {"projects": audience, "owner": owner}

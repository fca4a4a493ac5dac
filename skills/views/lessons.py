"""Add a lesson that holds in any project to a skill, through the gate."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from approvals.views.review import leads_to_review
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.text import storable_line
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.forms import refusals_shown_on
from learning.memory.models import Lesson
from skills.automation.learner.sections import project_specifics
from skills.content.folders import SKILL_FILE
from skills.content.frontmatter import write_skill_md
from skills.content.sections import Section, join_sections
from skills.models import Proposal, Skill
from skills.services import create_skill, update_skill
from skills.views.actions import announce


class SectionForm(forms.Form):
    skill = forms.CharField(
        label=_("Skill"),
        max_length=64,
        help_text=_("Choose a skill, or type the name of a new one."),
        widget=forms.TextInput({"list": "skill-names", "autofocus": True}),
    )
    description = forms.CharField(
        label=_("Description"),
        required=False,
        help_text=_("For a new skill only: when an agent should use it."),
    )
    heading = forms.CharField(label=_("Heading"))
    text = forms.CharField(label=_("Text"), widget=forms.Textarea({"rows": 5}))


@require_http_methods(["GET", "POST"])
@role_required(Role.REVIEWER)
@leads_to_review
def add_to_skill(request: PageRequest, pk: int) -> HttpResponse:
    lesson = get_object_or_404(Lesson, pk=pk)
    require_role(request.user.actor, Role.REVIEWER, lesson.project_id)
    form = SectionForm(request.POST or None, initial={"heading": lesson.title, "text": lesson.text})
    if form.is_valid():
        with refusals_shown_on(form):
            return announce(request, _propose(request.user.actor, lesson, **form.cleaned_data))
    words = f"{lesson.title}\n{lesson.text}"
    names = [lesson.project.name, *lesson.repository.split("/")]
    context = {
        "lesson": lesson,
        "form": form,
        "names": Skill.objects.offered().order_by("name").values_list("name", flat=True),
        "specifics": project_specifics(words, transcript_text=words, names=names),
    }
    return render(request, "skills/add_lesson.html", context)


def _propose(
    actor: Actor, lesson: Lesson, *, skill: str, description: str, heading: str, text: str
) -> Proposal:
    section = Section(f"## {storable_line(heading)}", text.replace("\r\n", "\n"))
    if (existing := Skill.objects.offered().filter(name=skill).first()) is None:
        if not description:
            raise Invalid(_("A new skill needs a description."), field="description")
        skill_md = write_skill_md(
            name=skill, description=description, body=join_sections([section])
        )
        return create_skill(actor=actor, files={SKILL_FILE: skill_md}, owner=lesson.project)
    live = existing.live
    if section.text in live.text:
        raise Conflict(_("%(name)s already holds this section.") % {"name": skill}, field="skill")
    extended = join_sections([Section("", live.text), section]) + "\n"
    files = {**live.files, SKILL_FILE: extended.encode()}
    return update_skill(actor=actor, skill=existing, files=files, base_version=live.number or 0)

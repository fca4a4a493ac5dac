"""Suggested tests: asking for them, and a person's acceptance."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from kilearn_core import llm
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.models import authored_by
from skills.content.cases import Case
from skills.drafting.jobs import draft_tests
from skills.models import Skill
from skills.models.drafts import Suggestion
from skills.services import update_skill


@transaction.atomic
def suggest_tests(*, actor: Actor, skill: Skill) -> Suggestion:
    require_role(actor, Role.REVIEWER)
    llm.require_model()
    if under_way := skill.suggestions.filter(state=Suggestion.State.DRAFTING).first():
        return under_way
    suggestion = Suggestion.objects.create(skill=skill, **authored_by(actor))
    draft_tests.enqueue(suggestion_id=suggestion.pk)
    return suggestion


def accept_tests(*, actor: Actor, suggestion: Suggestion, cases: Sequence[Case]) -> None:
    """Add the cases, as the person has edited them, in an Update of that person's own."""
    if suggestion.state != Suggestion.State.READY:
        raise Conflict(_("These cases are no longer on offer."))
    if not cases:
        raise Invalid(_("Keep at least one case to add."))
    live = suggestion.skill.live
    # Two people who accept at once share a base, so the gate lets only one through.
    update_skill(
        actor=actor,
        skill=suggestion.skill,
        files=live.files,
        tests=[*live.cases, *cases],
        base_version=live.number or 0,
    )
    Suggestion.objects.filter(pk=suggestion.pk).update(state=Suggestion.State.ACCEPTED)

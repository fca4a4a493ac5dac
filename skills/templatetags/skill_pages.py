from collections import Counter
from math import floor
from typing import Any

from django import template

from approvals.templatetags.inbox import tone
from kilearn_core import llm
from kilearn_core.auth.actors import Role
from learning.memory.models import Lesson
from learning.models import Pattern
from learning.patterns.queries import PatternFix
from learning.stats.rates import UseCounts
from learning.transcripts.models import Transcript
from skills.automation.effects import effects_of_skill, effects_on_pattern
from skills.automation.repair import choose_proven_fix
from skills.evaluation.verdicts import Shift
from skills.models import EvidenceKind, Proposal, Skill
from skills.models.canaries import Canary
from skills.serving import find_skills
from skills.views.actions import ACTION_PAGES
from skills.views.canaries import panel_context
from skills.views.evaluations import proposal_panel, skill_panel
from skills.views.forms import CanaryQuery
from skills.views.library import tone_of
from skills.vocabulary import CaseStatus

register = template.Library()
register.filter("health", tone_of)


@register.inclusion_tag("skills/rate.html")
def success_rate(uses: UseCounts) -> dict[str, Any]:
    """The rate with its count, and its 95% interval drawn on a scale from 0 to 100."""
    low, high = (round(bound * 100) for bound in uses.interval or (0, 0))
    point = round((uses.rate or 0) * 100)
    return {"uses": uses, "tone": tone_of(uses), "low": low, "high": high, "point": point}


@register.filter
def effect(action: str) -> str:
    page = ACTION_PAGES.get(action.lower())
    return str(page.effect) if page else ""


# Errors and timeouts get a tone of their own, to stand apart from wrong answers.
CASE_TONES: dict[str, str] = {
    Shift.FIXED: "good",
    Shift.BROKE: "bad",
    Shift.FLAKY: "warn",
    CaseStatus.TIMEOUT: "warn",
    CaseStatus.ERROR: "warn",
    CaseStatus.NOT_RUN: "warn",
}


@register.filter
def result_tone(word: str) -> str:
    """The colour class of a case, a status or a verdict. The last two look as in the inbox."""
    return CASE_TONES.get(word) or tone(word)


@register.filter
def score(share: float) -> str:
    """Rounded down, so that a score below a threshold never reads as that threshold."""
    return f"{floor(round(share * 100, 6))}%"


@register.filter
def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.1 else f"${cost:.3f}"


@register.filter
def diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line of a unified diff after its header, with its class."""
    classes = {"+": "diff-added", "-": "diff-removed", "@": "muted"}
    lines = diff.splitlines()
    body = lines[2:] if diff.startswith("--- ") else lines
    return [(classes.get(line[:1], ""), line) for line in body]


@register.inclusion_tag("evaluation/proposal_panel.html", takes_context=True)
def proposal_evaluation(context: template.RequestContext, proposal: Proposal) -> dict[str, Any]:
    return proposal_panel(proposal, context["user"])


@register.inclusion_tag("evaluation/skill_panel.html", takes_context=True)
def skill_evaluations(context: template.RequestContext, skill: Skill) -> dict[str, Any]:
    return skill_panel(skill, context["user"])


@register.inclusion_tag("automation/draft_tests_button.html", takes_context=True)
def draft_tests_button(context: template.RequestContext, skill: Skill) -> dict[str, Any]:
    return {
        "skill": skill,
        "may_draft": context["user"].is_reviewer and not skill.is_deleted,
        "has_model": llm.is_configured(),
    }


@register.inclusion_tag("skills/canary_panel.html", takes_context=True)
def canary_panel(context: template.Context, skill: Skill) -> dict[str, Any]:
    """The canary that the address names, or the newest while it explains the live version."""
    request = context["request"]
    canaries = Canary.objects.filter(skill=skill).select_related(
        "control", "candidate", "proposal__request"
    )
    named = CanaryQuery(request.GET).value("canary")
    if canary := named and canaries.filter(pk=named).first():
        return panel_context(canary, request)
    canary = canaries.order_by("pk").last()
    if canary is None or skill.live_id not in (canary.control_id, canary.candidate_id):
        return {}
    return panel_context(canary, request)


FAILURES_READ = 500
PROPOSALS_SHOWN = 5


@register.inclusion_tag("automation/release_effects.html")
def release_effects(skill: Skill) -> dict[str, Any]:
    return {"effects": effects_of_skill(skill)}


@register.inclusion_tag("automation/pattern_repair.html", takes_context=True)
def pattern_repair(
    context: template.RequestContext, pattern: Pattern, fixes: list[PatternFix]
) -> dict[str, Any]:
    offered = Skill.objects.offered().visible_to(pattern.project_id).order_by("name")
    names = dict.fromkeys(offered.values_list("name", flat=True))
    newest = pattern.events.order_by("-occurred_at").values_list("skill_name", flat=True)
    affected = [name for name, _n in Counter(newest[:FAILURES_READ]).most_common() if name in names]
    proposals = Proposal.objects.open().filter(
        evidence__kind=EvidenceKind.PATTERN, evidence__reference=str(pattern.pk)
    )
    return {
        "pattern": pattern,
        "may_repair": context["user"].actor.has_role(Role.REVIEWER, pattern.project_id),
        "affected_skills": affected,
        "other_skills": [name for name in names if name not in affected],
        "can_draft": llm.is_configured() or bool(choose_proven_fix(pattern, fixes)),
        "proposals": proposals.select_related("request", "skill").order_by("-pk")[:PROPOSALS_SHOWN],
        "effects": effects_on_pattern(pattern),
    }


@register.inclusion_tag("automation/lesson_test.html")
def lesson_test(lesson: Lesson) -> dict[str, Any]:
    """The skills that fit the lesson's words come first."""
    offered = Skill.objects.offered().visible_to(lesson.project_id)
    names = dict(offered.order_by("name").values_list("pk", "name"))
    fitting = find_skills(offered, f"{lesson.title} {lesson.text}")
    return {"lesson": lesson, "skills": [names[pk] for pk in dict.fromkeys([*fitting, *names])]}


@register.simple_tag
def proposals_from(transcript: Transcript) -> list[Proposal]:
    proposals = Proposal.objects.filter(
        evidence__kind=EvidenceKind.TRANSCRIPT, evidence__reference=str(transcript.pk)
    )
    return list(proposals.select_related("request", "skill").order_by("-pk"))

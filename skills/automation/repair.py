"""From a failure pattern to a test case, or to a proposed fix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase
from kilearn_core import llm
from kilearn_core.auth.actors import SYSTEM, Actor, Role, require_role
from kilearn_core.errors import Conflict, NotConfigured, NotFound
from kilearn_core.models import authored_by
from kilearn_core.scan import scan_text
from kilearn_core.text import storable_line
from learning.diagnostics.calls import well_formed
from learning.memory.models import Lesson
from learning.models import Event, Pattern
from learning.patterns.queries import PatternFix, fixes_that_followed
from skills.automation.failing_skills import FailingSkill
from skills.automation.failure_cases import case_from_call, case_from_report
from skills.content.folders import SKILL_FILE, Files
from skills.drafting.suggesting import unused_name
from skills.models import Action, Evidence, EvidenceKind, Origin, Proposal, Skill
from skills.models.drafts import Suggestion
from skills.proposals import Change, submit
from skills.queries import hardest_hit_project

PROVEN_TIMES = 2
MAX_QUOTED_CHARS = 500
MAX_NAME_CHARS = 60

# The error and the fix are agents' text. As one indented line each, they stay quotations.
SECTION = """\
## Known failure

When this error appears:

    {error}

{reason}:

    {fix}
"""


@dataclass(frozen=True)
class ProvenFix:
    pattern: Pattern
    fix: str
    reviewed: bool = False

    @property
    def section(self) -> str:
        error = storable_line(str(self.pattern))[:MAX_QUOTED_CHARS]
        reason = "use this fix" if self.reviewed else "this fix has worked repeatedly"
        return SECTION.format(error=error, reason=reason, fix=self.fix)


def find_proven_fixes(patterns: Sequence[Pattern]) -> dict[int, ProvenFix]:
    """By pattern id, the best fix that is a reviewer's or has repeatedly worked."""
    fixes = fixes_that_followed([pattern.pk for pattern in patterns])
    chosen = (choose_proven_fix(pattern, fixes.get(pattern.pk, [])) for pattern in patterns)
    return {proven.pattern.pk: proven for proven in chosen if proven}


def choose_proven_fix(pattern: Pattern, fixes: Sequence[PatternFix]) -> ProvenFix | None:
    """Of `fixes`, best first, only those that followed the pattern count. A muted one has none."""
    for known in [] if pattern.is_muted else fixes:
        proven = ProvenFix(pattern, storable_line(known.fix), known.reviewed)
        is_proven = known.worked >= PROVEN_TIMES and len(proven.fix) <= MAX_QUOTED_CHARS
        if known.followed and (known.reviewed or is_proven) and not scan_text(proven.section):
            return proven
    return None


def add_sections(text: str, fixes: Sequence[ProvenFix]) -> str | None:
    """The SKILL.md with a section for each fix that it lacks, or None if it lacks none."""
    flat = storable_line(text)
    sections = [each.section for each in fixes if storable_line(each.section) not in flat]
    if not sections:
        return None
    addition = "\n\n" + "\n".join(sections)
    return text.rstrip() + (addition.replace("\n", "\r\n") if "\r\n" in text else addition)


def suggest_case(*, actor: Actor, pattern: Pattern, skill: Skill) -> Suggestion:
    """Make a case of the pattern's newest failure, under this skill if it occurred there."""
    require_role(actor, Role.REVIEWER, pattern.project_id)
    failures = pattern.events.newest_first()
    event = failures.filter(skill_name=skill.name).first() or failures.first()
    if event is None:
        raise NotFound(_("This pattern has no failures left."))
    if well_formed(event.details.get("call")):
        case = case_from_call(event)
    else:
        proven = find_proven_fixes([pattern]).get(pattern.pk)
        case = case_from_report(event, proven.fix if proven else None)
    return _suggest(actor, skill, case, title=str(pattern), event=event)


def suggest_case_from_lesson(*, actor: Actor, lesson: Lesson, skill: Skill) -> Suggestion:
    require_role(actor, Role.REVIEWER, lesson.project_id)
    events = Event.objects.filter(project=lesson.project_id)
    failing = events.filter(event_id=lesson.failing_event_id).first()
    if failing is None:
        raise NotFound(_("This lesson has no failures left."))
    if well_formed(failing.details.get("call")):
        working = events.filter(event_id=lesson.working_event_id).first()
        case = case_from_call(failing, working, error=lesson.error)
    else:
        case = case_from_report(failing, None)
    return _suggest(actor, skill, case, title=lesson.title, event=failing)


def _suggest(
    actor: Actor, skill: Skill, case: dict[str, Any], *, title: str, event: Event
) -> Suggestion:
    name = unused_name(storable_line(title)[:MAX_NAME_CHARS].strip(), skill.live.cases)
    return Suggestion.objects.create(
        skill=skill,
        state=Suggestion.State.READY,
        cases=[{"name": name, **case}],
        failure_url=event.get_absolute_url(),
        **authored_by(actor),
    )


def draft_fix(*, actor: Actor, pattern: Pattern, skill: Skill) -> Proposal:
    """The model drafts it. With no model, a fix that has repeatedly worked becomes a section."""
    files = None
    if not llm.is_configured():
        if not (fixes := find_proven_fixes([pattern])):
            raise NotConfigured(
                _("No fix has repeatedly worked yet, so a model must write one. Set KILEARN_MODEL.")
            )
        if not (files := _with_sections(skill, [fixes[pattern.pk]])):
            raise Conflict(_("The skill already holds this fix."))
    # The note keeps apart the requests for two patterns. The model gets the error as evidence.
    note = _("Stop failure pattern %(id)s from recurring.") % {"id": pattern.pk}
    return _propose(actor, skill, files, [_as_evidence(pattern)], pattern.project_id, note)


def propose_repair(*, failing: FailingSkill, fixes: Mapping[int, ProvenFix]) -> Proposal | None:
    """kilearn's own request, which always waits for a person. None if it has nothing to offer."""
    patterns, files = failing.patterns, None
    if not llm.is_configured():
        patterns = [(pattern, times) for pattern, times in failing.recurring if pattern.pk in fixes]
        known = [fixes[pattern.pk] for pattern, _times in patterns]
        if not known or not (files := _with_sections(failing.skill, known)):
            return None
    number = failing.skill.live.number
    recurrence = gettext_noop("It occurred in %(times)s uses of version %(number)s in 30 days.")
    evidence = [
        *(
            _as_evidence(pattern, Phrase(recurrence, {"times": times, "number": number}))
            for pattern, times in patterns
        ),
        Evidence(kind=EvidenceKind.FIGURES, reference="usage", summary=_figures(failing).to_json()),
    ]
    project_id = patterns[0][0].project_id if patterns else hardest_hit_project(failing.skill.live)
    return _propose(SYSTEM, failing.skill, files, evidence, project_id)


def _figures(failing: FailingSkill) -> Phrase:
    usage = failing.usage
    message = gettext_noop("Version %(number)s succeeded in %(successes)s of %(uses)s uses.")
    if failing.recent_drop and not failing.has_low_rate:
        usage = failing.recent_drop
        message = gettext_noop(
            "Version %(number)s succeeded in only %(successes)s of its last %(uses)s uses."
        )
    counts = {"successes": usage.successes, "uses": usage.uses}
    return Phrase(message, {"number": failing.skill.live.number, **counts})


def _propose(
    actor: Actor,
    skill: Skill,
    files: Files | None,
    evidence: Sequence[Evidence],
    project_id: int | None,
    note: str = "",
) -> Proposal:
    return submit(
        Change(
            action=Action.IMPROVE,
            actor=actor,
            skill=skill,
            files=files,
            note=note,
            origin=Origin.REPAIR,
            project_id=project_id,
            evidence=evidence,
        )
    )


def _with_sections(skill: Skill, fixes: Sequence[ProvenFix]) -> Files | None:
    text = add_sections(skill.live.text, fixes)
    return {**skill.live.files, SKILL_FILE: text.encode()} if text else None


def _as_evidence(pattern: Pattern, summary: Phrase | None = None) -> Evidence:
    return Evidence(
        kind=EvidenceKind.PATTERN,
        reference=str(pattern.pk),
        url=pattern.get_absolute_url(),
        excerpt=str(pattern),
        summary=summary.to_json() if summary else None,
    )

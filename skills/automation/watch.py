"""A version that does clearly worse than the one it replaced gets a Rollback request."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from django.db.models import CharField, Exists, F, OuterRef, Subquery, Value
from django.db.models.functions import Concat
from django.utils import timezone
from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase
from kilearn_core.auth.actors import SYSTEM
from kilearn_core.errors import Conflict, TooMany
from learning.models import SkillTotal
from learning.stats.rates import UseCounts
from skills.canary_rules import drop, evidence_of_harm
from skills.models import Action, Evidence, EvidenceKind, Origin, Release, Skill
from skills.proposals import Change, submit
from skills.queries import hardest_hit_project

WATCH_PERIOD = timedelta(days=30)
# With enough uses any difference is provable, but a small one is not worth a rollback.
MIN_DROP = 0.1

FIGURES = gettext_noop(
    "Since v%(number)s went live, %(successes)s of %(uses)s uses succeeded (%(percent)s%%). "
    "Under v%(old_number)s, %(old_successes)s of %(old_uses)s did (%(old_percent)s%%)."
)


def watch_releases() -> None:
    for skill_id, number, before, after in _unreported_releases():
        if drop(before, after) >= MIN_DROP and evidence_of_harm(before, after) >= 1:
            skill = Skill.objects.select_related("live__parent").get(pk=skill_id)
            # A skill that moved just now, or a full inbox, is looked at again next time.
            with suppress(Conflict, TooMany):
                if skill.live.number == number:
                    _request_rollback(skill, before, after)


def _unreported_releases() -> Iterator[tuple[int, int, UseCounts, UseCounts]]:
    def count(field: str, version: str) -> Subquery:
        totals = SkillTotal.objects.filter(
            skill_name=OuterRef("name"), version=OuterRef(f"{version}__number")
        )
        return Subquery(totals.values(field))

    recent = Release.objects.filter(
        version=OuterRef("live"),
        previous=F("version__parent"),
        created_at__gte=timezone.now() - WATCH_PERIOD,
    )
    # Whatever became of that request, a version is reported once.
    reported = Evidence.objects.filter(
        kind=EvidenceKind.FIGURES,
        reference=Concat(Value("version:"), OuterRef("live"), output_field=CharField()),
    )
    rows = (
        Skill.objects.offered()
        .filter(Exists(recent), ~Exists(reported))
        .values_list(
            "pk",
            "live__number",
            *(count(field, "live__parent") for field in ("uses", "successes")),
            *(count(field, "live") for field in ("uses", "successes")),
        )
    )
    for skill_id, number, old_uses, old_successes, uses, successes in rows:
        if old_uses and uses:
            yield skill_id, number, UseCounts(old_uses, old_successes), UseCounts(uses, successes)


def _request_rollback(skill: Skill, before: UseCounts, after: UseCounts) -> None:
    parent = skill.live.parent
    figures = Phrase(
        FIGURES,
        {
            "number": skill.live.number,
            "uses": after.uses,
            "successes": after.successes,
            "percent": round(100 * after.successes / after.uses),
            "old_number": parent and parent.number,
            "old_uses": before.uses,
            "old_successes": before.successes,
            "old_percent": round(100 * before.successes / before.uses),
        },
    )
    evidence = Evidence(
        kind=EvidenceKind.FIGURES,
        reference=f"version:{skill.live_id}",
        url=skill.get_absolute_url(),
        summary=figures.to_json(),
    )
    submit(
        Change(
            action=Action.ROLLBACK,
            actor=SYSTEM,
            skill=skill,
            target=parent,
            origin=Origin.WATCH,
            project_id=hardest_hit_project(skill.live),
            evidence=[evidence],
        )
    )

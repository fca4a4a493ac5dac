"""Evaluating a candidate that nobody has proposed, as CI does for a branch. It releases nothing."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import cast

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, ActorKind, Role, require_role
from kilearn_core.errors import TooMany
from skills.candidates import Unchanged, store_candidate
from skills.content.cases import Case
from skills.content.folders import Files
from skills.content.reading import read_content
from skills.evaluation.running import (
    plan_evaluation,
    require_runner,
    start_evaluation,
    store_conclusion,
)
from skills.evaluation.verdicts import obstructed
from skills.models import Action, Folder, Skill, Version
from skills.models.evaluations import Evaluation, EvaluationQuerySet
from skills.proposals import Change, prepare
from skills.risk import must_hold
from skills.vocabulary import Obstacle

MAX_DRY_RUNS_A_DAY = 500
KEPT_FOR = timedelta(days=30)


def start_dry_run(
    *,
    actor: Actor,
    files: Files,
    tests: Sequence[Case] | None = None,
    name: str = "",
    executable: Collection[str] | None = None,
) -> Evaluation | None:
    """Test the folder against the live skill of its name. None if the two are the same.

    What the gate would not run until a reviewer asks is stored, and is not run here either.
    """
    runner = require_runner()
    name = read_content(files, [], folder_name=name).name
    skill = Skill.objects.visible_to(actor.project_id).existing().filter(name=name).first()
    action = Action.UPDATE if skill else Action.CREATE
    try:
        proposal = prepare(
            Change(
                action=action,
                actor=actor,
                skill=skill,
                files=files,
                tests=tests,
                folder_name=name,
                executable=executable,
            )
        )
    except Unchanged:
        return None
    candidate, base = cast(Version, proposal.candidate), proposal.base
    is_risky = must_hold(proposal, runner) or bool(skill and skill.is_deprecated)

    with transaction.atomic():
        earlier = _dry_runs_of(candidate, base, actor.project_id)
        is_held = is_risky and not earlier.filter(author_kind=ActorKind.PERSON).exists()
        if same := (earlier.filter(obstacle=Obstacle.HELD) if is_held else earlier.unfinished()):
            return same[0]
        _check_allowance(actor.project_id)
        if previous := earlier.first():
            candidate = previous.version
        else:
            store_candidate(candidate)
        evaluation = plan_evaluation(candidate, actor=actor, base=base)
        if is_held and evaluation.cases:
            evaluation.save()
            store_conclusion(evaluation, obstructed(Obstacle.HELD))
            evaluation.refresh_from_db()
        else:
            start_evaluation(evaluation)
    return evaluation


@transaction.atomic
def run_dry_run(*, actor: Actor, evaluation: Evaluation) -> Evaluation:
    """A reviewer has read the candidate and asks for its tests. CI's next try then runs it too."""
    require_role(actor, Role.REVIEWER, owner_of(evaluation))
    if under_way := evaluation.version.evaluations.unfinished().first():
        return under_way
    again = plan_evaluation(evaluation.version, actor=actor, base=evaluation.base)
    again.project_id = evaluation.project_id
    start_evaluation(again)
    record_audit(
        actor=actor, action="skill.candidate_evaluated", subject=again, project_id=again.project_id
    )
    return again


def owner_of(evaluation: Evaluation) -> int | None:
    """The project whose reviewers would decide on the change. None leaves it to those of all."""
    return evaluation.skill.owner_id if evaluation.skill else None


def delete_old_dry_runs() -> None:
    """With the texts that nothing else holds."""
    old = Evaluation.objects.filter(is_dry_run=True, finished_at__lt=timezone.now() - KEPT_FOR)
    folders = dict(old.values_list("version", "version__folder"))
    old.delete()
    Version.objects.filter(pk__in=folders, evaluations=None).delete()
    Folder.objects.filter(pk__in=folders.values(), versions=None).delete()


def _dry_runs_of(
    candidate: Version, base: Version | None, project_id: int | None
) -> EvaluationQuerySet:
    runs = Evaluation.objects.filter(is_dry_run=True, project=project_id, base=base)
    stored = Version.objects.filter(folder=candidate.digest, evaluations__in=runs).distinct()
    same = [version for version in stored if version.content_key == candidate.content_key]
    return runs.filter(version__in=same)


def _check_allowance(project_id: int | None) -> None:
    since = timezone.now() - timedelta(days=1)
    today = Evaluation.objects.filter(is_dry_run=True, project=project_id, created_at__gte=since)
    if today.count() >= MAX_DRY_RUNS_A_DAY:
        message = _("A project can test %(limit)s folders a day, and this one has reached that.")
        raise TooMany(message % {"limit": MAX_DRY_RUNS_A_DAY})

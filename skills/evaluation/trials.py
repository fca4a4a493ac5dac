"""One run of a test that is not saved yet. It counts toward no score and no verdict."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from kilearn_core.auth.actors import Actor, Role, require_role_somewhere
from kilearn_core.errors import Invalid
from kilearn_core.jobs import enqueue_by_name
from kilearn_core.models import authored_by
from skills.content.cases import Case, check_cases
from skills.content.evals import why_unusable, with_baselines
from skills.content.reading import refuse_secrets
from skills.evaluation.results import Run
from skills.evaluation.running import make_scheduler, require_runner, under_test
from skills.evaluation.storage import as_run, stored_fields
from skills.models import Version
from skills.models.evaluations import CaseResult, Trial

TRIAL_JOB = "skills.try_case"
KEPT_FOR = timedelta(hours=2)


@transaction.atomic
def start_trial(*, actor: Actor, version: Version, case: Case) -> Trial:
    require_role_somewhere(actor, Role.REVIEWER)
    require_runner()
    check_cases([case])
    refuse_secrets({}, [case])
    case = with_baselines(case, version.files)
    if reason := why_unusable(case):
        raise Invalid(_("This test cannot be run: %(reason)s.") % {"reason": reason})
    fields = case.to_json()
    waiting = Trial.objects.filter(version=version, author_user=actor.user_id, result__isnull=True)
    if same := next((trial for trial in waiting if trial.test == fields), None):
        return same
    trial = Trial.objects.create(version=version, test=fields, **authored_by(actor))
    enqueue_by_name(TRIAL_JOB, asked_by=actor, trial_id=str(trial.pk))
    return trial


def run_trial(trial: Trial) -> Run:
    version = trial.version
    skill = under_test(version, version.number or 0)
    scheduler = make_scheduler(version.name, [trial.case], project_id=None)
    return scheduler.run_cases(skill, [trial.case])[0]


def store_result(trial: Trial, run: Run) -> None:
    """Redacted and cut as an evaluation's runs are."""
    Trial.objects.filter(pk=trial.pk).update(result=stored_fields(run))


def result_of(trial: Trial) -> Run | None:
    return None if trial.result is None else as_run(CaseResult(**trial.result))


def delete_old_trials() -> None:
    Trial.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()

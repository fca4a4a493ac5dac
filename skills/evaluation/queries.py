from django.db.models import Q

from approvals.vocabulary import Verdict
from skills.evaluation.comparison import Shift
from skills.evaluation.models import Evaluation
from skills.evaluation.outcomes import Outcome
from skills.evaluation.report import Report
from skills.evaluation.suite import case_key
from skills.evaluation.vocabulary import Arm
from skills.models import Proposal, Version


def latest_score(version: Version) -> float | None:
    return version.evaluations.conclusive().values_list("score", flat=True).first()


def latest_outcomes(version: Version) -> dict[str, Outcome]:
    """By case key, how the version last did: evaluated itself, or as a proposal's live arm."""
    evaluation = (
        Evaluation.objects.conclusive().filter(Q(version=version) | Q(base=version)).first()
    )
    if evaluation is None:
        return {}
    report = Report(evaluation)
    outcomes = report.outcomes[Arm.SUBJECT if evaluation.version_id == version.pk else Arm.LIVE]
    return {
        case_key(case): outcome
        for case, outcome in zip(report.cases, outcomes, strict=True)
        if outcome and outcome.is_telling
    }


def broken_cases(proposal: Proposal) -> list[str]:
    """Name the cases that the candidate broke in some run, and has not passed in a later one."""
    broken: set[str] = set()
    for evaluation in proposal.evaluations.exclude(finished_at=None).order_by("pk"):
        for row in Report(evaluation).rows:
            _arm, outcome = row.cells[0]
            if outcome and outcome.passed:
                broken.discard(row.case.name)
            elif row.shift is Shift.BROKE and evaluation.verdict == Verdict.REGRESSES:
                broken.add(row.case.name)
    return sorted(broken)

import pytest

from learning.stats.rates import wilson_interval
from learning.stats.skill_uses import (
    UseCounts,
    failures_under,
    patterns_under,
    uses_by,
    uses_by_version,
)
from tests.support.events import REFUSED, failure, record, report


def skill(version):
    return {"skill": {"name": "send-mail", "version": version}}


def test_uses_are_counted_per_version_over_all_projects(project, other_project):
    outcomes = ["SUCCESS", "SUCCESS", "FAILURE", "PARTIAL", "UNKNOWN"]
    record(project, *[report(outcome, **skill(1)) for outcome in outcomes], report())
    record(
        other_project, report(**skill(1), agent="/code"), report("UNKNOWN", **skill("unmanaged"))
    )

    versions = uses_by_version("send-mail")

    assert versions == {0: UseCounts(0, 0, 1), 1: UseCounts(uses=5, successes=3, without_outcome=1)}
    assert (versions[0].rate, versions[1].rate) == (None, 0.6)
    assert uses_by("send-mail", "agent", version=1) == {
        ("/code",): UseCounts(1, 1, 0),
        ("/desktop",): UseCounts(4, 2, 1),
    }


def test_patterns_under_a_skill_come_most_frequent_first(project):
    record(project, failure(**skill(1)), *[failure(REFUSED, **skill(2))] * 2, *[failure()] * 5)

    counted = [(pattern.bucket, times) for pattern, times in patterns_under("send-mail")]

    assert counted == [("network", 2), ("ui", 1)]
    assert failures_under("send-mail", version=1).count() == 1


def test_wilson_interval():
    assert wilson_interval(3, 3) == pytest.approx((0.4385, 1), abs=1e-4)
    assert wilson_interval(95, 100)[0] == pytest.approx(0.8882, abs=1e-4)
    assert wilson_interval(0, 0) is None

import pytest

from approvals.errors import Stale
from kilearn_core.auth.actors import OPERATOR
from kilearn_core.errors import Conflict, Forbidden, Invalid
from kilearn_core.models import AuditEntry
from skills import services
from skills.models import Proposal, Release, Skill, Version
from skills.services import limit_to_projects, set_pass_threshold
from tests.support.core import signed_in
from tests.support.skills import approve, make_skill, release, skill_files, waiting

CASE = {"name": "sends", "input": "Mail Ann", "expected_contains": ["sent"]}


@pytest.fixture
def decide(reviewer):
    """Ask for a gated action as the operator, and approve it."""

    def decide_(action, skill, **arguments):
        skill.refresh_from_db()
        approve(waiting(action, actor=OPERATOR, skill=skill, **arguments), reviewer)
        skill.refresh_from_db()

    return decide_


def test_every_change_keeps_its_author_and_the_version_before(skill, reviewer):
    files = skill_files(body="Second.")
    services.update_skill(actor=reviewer.actor, skill=skill, files=files, base_version=1)

    first, second = skill.versions.order_by("number")
    assert (second.author_name, second.parent, second.files) == ("reviewer", first, files)
    entry = AuditEntry.objects.filter(action="skill.released").latest("pk")
    assert (entry.author_name, entry.before["version"], entry.after["version"]) == (
        "reviewer",
        1,
        2,
    )


def test_rolling_back_twice_goes_further_back_and_keeps_history(db, decide):
    skill = make_skill(tests=[CASE], extra={"notes.md": "First notes."})
    first = skill.live
    release(skill, "Second.", tests=[])
    release(skill, "Third.")

    decide(services.rollback_skill, skill)
    assert skill.live.number == 2
    decide(services.rollback_skill, skill)

    assert skill.live == first
    assert (skill.live.tests, skill.live.files["notes.md"]) == ([CASE], b"First notes.")
    assert [each.version.number for each in Release.objects.order_by("pk")] == [1, 2, 3, 2, 1]
    with pytest.raises(Conflict, match="no earlier version"):
        services.rollback_skill(actor=OPERATOR, skill=skill)


def test_a_rollback_skips_what_was_rolled_back_before(skill, decide):
    release(skill, "Bad.")
    decide(services.rollback_skill, skill)
    assert release(skill, "Third.").number == 3

    decide(services.rollback_skill, skill)
    assert skill.live.number == 1

    decide(services.rollback_skill, skill, to_version=3)
    assert skill.live.number == 3
    with pytest.raises(Conflict, match="already live"):
        services.rollback_skill(actor=OPERATOR, skill=skill, to_version=3)


def test_a_persons_update_of_a_deprecated_skill_waits(skill, decide, admin):
    decide(services.deprecate_skill, skill, reason="Old. password=hunter2hunter2")

    proposal = waiting(
        services.update_skill,
        actor=admin.actor,
        skill=skill,
        files=skill_files(body="New."),
        base_version=1,
    )

    assert proposal.request.risk == "HIGH"
    assert "hunter2" not in skill.deprecation_reason
    with pytest.raises(Conflict, match="already deprecated"):
        services.deprecate_skill(actor=OPERATOR, skill=skill, reason="Again.")


def test_evaluating_a_deprecated_skill_starts_only_on_approval(db, decide, reviewer, model):
    skill = make_skill(tests=[CASE])
    decide(services.deprecate_skill, skill, reason="Old.")

    proposal = waiting(services.evaluate_skill, actor=OPERATOR, skill=skill)
    assert (proposal.request.risk, skill.evaluations.count()) == ("HIGH", 0)

    approve(proposal, reviewer)
    assert skill.evaluations.count() == 1


def test_a_new_skill_under_a_deleted_name_continues_its_numbers(skill, decide):
    decide(services.delete_skill, skill)
    restoring = waiting(services.restore_skill, actor=OPERATOR, skill=skill)

    again = make_skill(body="Something else.")

    assert (again.live.number, again.live.parent, again.is_deleted) == (2, None, False)
    assert Proposal.objects.get(pk=restoring.pk).status == "stale"


def test_a_deleted_skill_that_was_limited_keeps_its_name(skill, decide):
    limit_to_projects(actor=OPERATOR, skill=skill, projects=[])
    decide(services.delete_skill, skill)

    with pytest.raises(Conflict, match="kept for a deleted skill"):
        make_skill(body="Something else.")


def test_a_change_made_from_an_outdated_read_is_refused(skill):
    outdated = Skill.objects.select_related("live").get()
    release(skill, "Second.")

    with pytest.raises(Conflict, match="moved to version 2"):
        services.update_skill(
            actor=OPERATOR, skill=outdated, files=skill_files(body="Lost?"), base_version=1
        )


def test_the_base_is_checked_again_at_approval(skill, reviewer):
    release(skill, "Second.")
    proposal = waiting(services.delete_skill, actor=OPERATOR, skill=skill)
    Skill.objects.update(live=Version.objects.get(number=1))  # As a fix by hand would.

    with pytest.raises(Stale):
        approve(proposal, reviewer)

    assert Skill.objects.existing().exists()


def test_a_viewer_changes_nothing(skill, viewer):
    for action in (services.delete_skill, services.evaluate_skill):
        with pytest.raises(Forbidden):
            action(actor=viewer.actor, skill=skill)


def test_settings_need_a_role_and_are_audited(skill, reviewer, maintainer_api):
    with pytest.raises(Forbidden):
        limit_to_projects(actor=reviewer.actor, skill=skill, projects=[])
    with pytest.raises(Forbidden):
        set_pass_threshold(actor=maintainer_api.actor, skill=skill, threshold=0.5)
    with pytest.raises(Invalid):
        set_pass_threshold(actor=reviewer.actor, skill=skill, threshold=float("nan"))

    set_pass_threshold(actor=reviewer.actor, skill=skill, threshold=0.8)

    assert AuditEntry.objects.get(action="skill.threshold_set").after == {"pass_threshold": 0.8}


@pytest.mark.slow
def test_the_admin_is_no_way_round_the_gate(skill, admin):
    client = signed_in(admin)

    for row in (
        skill,
        skill.live,
        skill.live.folder,
        Proposal.objects.get(),
        Release.objects.get(),
    ):
        page = f"/admin/skills/{row._meta.model_name}/"
        assert client.get(f"{page}?q=send").status_code == 200
        assert client.get(f"{page}{row.pk}/change/").status_code == 200
        for write in ("add/", f"{row.pk}/change/", f"{row.pk}/delete/"):
            assert client.post(page + write).status_code == 403

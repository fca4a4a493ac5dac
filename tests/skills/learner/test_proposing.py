import pytest

from approvals.models import ApprovalRequest
from approvals.services import reject_request
from learning.memory.models import MemoryEntry
from skills import services
from skills.automation.learner.proposing import MAX_SKILL_CHARS
from skills.automation.learner.sections import project_specifics
from skills.models import Proposal, Skill
from tests.skills.learner.replies import SECTION, SESSION, remarks, teaching
from tests.support.core import ApiClient
from tests.support.erasing import erase
from tests.support.skills import approve, make_skill, waiting

NAME = "auto-freeze-the-clock"
SECOND = {"condition": "a date is parsed", "action": "Pass the zone.", "reason": "Defaults vary."}


def the_open_proposal():
    return Proposal.objects.open().get()


def test_a_section_waits_in_the_inbox_with_its_lines_and_is_served_once_approved(
    api, learn_twice, model, reviewer
):
    model.reply = teaching()
    run = learn_twice()

    proposal = the_open_proposal()
    assert (proposal.request.action, proposal.request.risk) == ("CreateWithAi", "MEDIUM")
    evidence = proposal.evidence.last()
    assert evidence.excerpt == "[2] FAILED: Exit code 1 Token expired\n[3] call: TZ=UTC npm test"
    assert evidence.url.startswith(run.transcript.get_absolute_url())
    assert api.get(f"/api/skills/{NAME}").status_code == 404

    approve(proposal, reviewer)

    assert (
        api.get(f"/api/skills/{NAME}")
        .json()["files"]["SKILL.md"]
        .endswith(
            "When: a test of the auth layer depends on the time\n\n"
            "Do: Fix the time zone and the clock before running it.\n\n"
            "Why: Expiry checks differ between machines.\n"
        )
    )


def test_a_run_claims_to_add_evidence_only_while_there_is_room(
    learn_twice, learn, model, monkeypatch
):
    monkeypatch.setattr("skills.proposals.MAX_EVIDENCE", 3)
    model.reply = teaching()
    learn_twice()

    assert "Added evidence" in remarks(learn())
    assert "enough evidence" in remarks(learn())
    assert the_open_proposal().evidence.count() == 3


def test_one_session_is_not_enough_for_a_skill_however_often_it_is_read(learn, model):
    model.reply = teaching()
    learn(name="chat")

    run = learn(SESSION * 2, name="chat", offset=len(SESSION))

    assert "once another session teaches it" in remarks(run)
    assert not Proposal.objects.exists()


@pytest.mark.slow
def test_another_keys_session_counts_in_similar_words_and_another_projects_does_not(
    learn, model, project, other_api
):
    model.reply = teaching()
    learn()
    learn(by=other_api)
    model.reply = teaching(SECOND)
    learn()
    assert not Proposal.objects.exists()

    model.reply = teaching({"name": "fixed-time", "action": "Fix the clock and zone, then run it."})
    learn(by=ApiClient(project, name="second"))

    assert the_open_proposal().evidence.count() == 2


@pytest.mark.slow
@pytest.mark.parametrize("theirs", [{}, SECOND], ids=["same section", "same name"])
def test_a_project_neither_feeds_nor_replaces_anothers_request(
    learn, learn_twice, model, other_api, theirs
):
    model.reply = teaching()
    learn_twice()
    ours = the_open_proposal()

    model.reply = teaching(theirs)
    for _ in range(2):
        learn(by=other_api)

    assert (Proposal.objects.open().count(), ours.evidence.count()) == (2, 2)
    assert Proposal.objects.latest("pk").candidate.text.count("When: ") == 1


@pytest.mark.slow
def test_a_run_proposes_two_skills_at_most(learn_twice, model):
    model.reply = teaching(*({"name": name, "action": f"Do {name * 60}."} for name in "abc"))

    learn_twice()

    assert sorted(Proposal.objects.values_list("name", flat=True)) == ["auto-a", "auto-b"]


@pytest.mark.slow
def test_one_section_from_several_transcripts_is_one_request(learn, model):
    model.reply = teaching()
    learn()
    learn()
    model.reply = teaching({"name": "other-name", "action": SECTION["action"].upper().rstrip(".")})
    learn()

    assert ApprovalRequest.objects.count() == 1
    assert the_open_proposal().evidence.count() == 3


@pytest.mark.slow
def test_a_second_section_for_a_waiting_skill_joins_the_first(learn_twice, model):
    for reply in (teaching(), teaching(SECOND), teaching()):
        model.reply = reply
        learn_twice()

    proposal = the_open_proposal()
    assert proposal.candidate.text.count("When:") == 2
    assert proposal.evidence.count() == 6


def test_the_model_is_shown_known_sections_so_that_it_can_repeat_their_words(learn, model):
    model.reply = teaching()
    learn()
    learn()

    assert f"{NAME}: When: a test of the auth layer" in model.prompts[1]
    assert SECTION["reason"] in model.prompts[1]


def test_deleting_a_transcript_closes_its_request_and_erases_its_lines(learn, model):
    model.reply = teaching()
    deleted, kept = learn().transcript, learn().transcript

    erase(deleted)

    assert not Proposal.objects.open().exists()
    first, second = Proposal.objects.get().evidence.all()
    assert (first.excerpt, first.url) == ("", "")
    assert "Token expired" in second.excerpt
    assert second.url.startswith(kept.get_absolute_url())


def test_a_sloppy_item_does_not_spoil_the_rest_of_a_reply(learn_twice, model):
    model.reply = {
        "memories": [{"kind": " Gotcha", "text": "The token expires in UTC."}, "chatter"],
        "skills": [{"name": "half"}, SECTION | {"lines": ["3", "the last", None]}],
    }

    learn_twice()

    assert MemoryEntry.objects.get(source="learner").kind == "gotcha"
    assert the_open_proposal().evidence.last().excerpt == "[3] call: TZ=UTC npm test"


def test_a_new_section_is_appended_and_a_known_one_is_not(learn_twice, model):
    known = "when: a date is parsed\ndo: pass the zone\n\nWhy:  defaults vary."
    body = f"Intro.\n\n## Update — 2026-12-04\n{known}"
    skill = make_skill(NAME, body, extra={"notes.md": "Keep me."})
    model.reply = teaching(SECOND, {})

    run = learn_twice()

    candidate = the_open_proposal().candidate
    assert candidate.text.startswith(skill.live.text)
    assert candidate.text.count("Why:") == 2
    assert candidate.files["notes.md"] == b"Keep me."
    assert "already holds" in remarks(run)
    assert Skill.objects.get().live == skill.live


@pytest.mark.slow
@pytest.mark.parametrize("is_usable", [True, False])
def test_past_the_limit_a_condensed_version_is_proposed(learn_twice, model, is_usable):
    make_skill(NAME, "Old lessons. " * (MAX_SKILL_CHARS // 13))
    condensed = "In short." if is_usable else "Longer still. " * 2000
    model.reply = lambda prompt: condensed if "grown too long" in prompt else teaching()

    run = learn_twice()

    texts = [proposal.candidate.text for proposal in Proposal.objects.open()]
    assert ["In short." in text and SECTION["action"] in text for text in texts] == [
        True
    ] * is_usable
    assert run.tokens == 200


@pytest.mark.slow
def test_a_rejected_section_does_not_come_back_under_another_name(learn_twice, model, reviewer):
    model.reply = teaching()
    learn_twice()
    reject_request(request=the_open_proposal().request, actor=reviewer.actor, comment="Obvious.")
    model.reply = teaching({"name": "other-name"})

    assert "has rejected this section" in remarks(learn_twice())
    assert not Proposal.objects.open().exists()


def test_a_deprecated_skill_is_left_alone(learn, model, reviewer, admin):
    skill = make_skill(NAME)
    approve(
        waiting(services.deprecate_skill, actor=admin.actor, skill=skill, reason="Old"), reviewer
    )
    model.reply = teaching()

    assert "deprecated" in remarks(learn())
    assert not Proposal.objects.open().exists()


def test_a_full_inbox_is_remarked_on(learn_twice, model, settings):
    settings.KILEARN_MAX_PENDING_PER_KEY = 1
    model.reply = teaching({}, SECOND | {"name": "second"})

    assert "auto-second was not proposed" in remarks(learn_twice())
    assert Proposal.objects.count() == 1


def test_a_section_with_a_part_missing_is_dropped(learn, model):
    model.reply = teaching({"reason": " "}, {"reason": SECTION["action"]})

    assert remarks(learn()).count("no usable condition") == 2
    assert not Proposal.objects.exists()


def test_a_section_that_names_the_project_is_memory_and_no_skill(learn, model):
    model.reply = teaching({"action": "Freeze the clock in src/auth/session.ts."})

    learn()

    assert not Proposal.objects.exists()
    assert "src/auth/session.ts" in MemoryEntry.objects.get(source="learner").text


@pytest.mark.parametrize(
    ("text", "specifics"),
    [
        ("Edit src/auth.ts first.", ["src/auth.ts"]),
        (r"Look in D:\apps\till", [r"D:\apps\till", "till"]),
        ("Look under lib/pay.", ["lib/pay"]),
        ("まずrefreshSessionを呼ぶ", ["refreshSession"]),
        ("Open session.ts and set TILL_KEY", ["TILL_KEY", "session.ts", "till"]),
        ("Restart the Till service", ["till"]),
        ("Wait until the read/write lock is free, e.g. in the api layer.", []),
        ("On a TypeError in TypeScript, check package.json and json.loads.", []),
    ],
)
def test_a_projects_paths_and_names_are_recognised(text, specifics):
    seen = "lib/pay/session.ts refreshSession TILL_KEY TypeError TypeScript package.json"

    assert project_specifics(text, transcript_text=seen, names=["till", "api"]) == specifics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.models import ApprovalRequest
from skills.models import Proposal, Skill
from skills.views.cases.forms import CASES_PER_PAGE
from skills.views.text.rendering import from_editor, to_editor
from tests.skills.views.forms import fields_of, submit
from tests.support.core import signed_in
from tests.support.skills import approve, make_skill, release, skill_text

EDIT, EDIT_TESTS = "/skills/send-mail/edit/", "/skills/send-mail/tests/edit/"


def live():
    return Skill.objects.get(name="send-mail").live


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a", "\n", "\u200b", "\0", "\r.", "⟨U+200B⟩", "⟨U+D800⟩", "⟨"])))
def test_an_edit_changes_nothing_but_what_was_typed(parts):
    original = "".join(parts)
    typed = to_editor(original).replace("\n", "\r\n") + "!"

    assert from_editor(typed, original=original) == original + "!"


def test_a_new_skill_goes_live_with_plain_line_ends(person):
    response = submit(person, "/skills/-/new/", text_0=skill_text().replace("\n", "\r\n"))

    assert response.url == "/skills/send-mail/"
    assert live().text == skill_text()
    assert live().author_name == "reviewer"


def test_a_refused_text_comes_back_with_the_cause(person):
    response = submit(person, "/skills/-/new/", text_0="Words worth keeping.")

    assert "The skill has no name" in response.text
    assert fields_of(response)["text_0"] == "Words worth keeping."


@pytest.mark.slow
def test_files_are_edited_added_and_removed_one_version_each(person):
    make_skill(extra={"notes.md": "\ufeffone\r\ntwo\r\n", "a.png": b"\x89\0"})

    typed = fields_of(person.get(f"{EDIT}?path=notes.md"))["text_0"]
    submit(person, f"{EDIT}?path=notes.md", text_0=typed.replace("two", "three"))
    submit(person, f"{EDIT}?path=more/new.md", text_0="New.\r\n")
    submit(person, f"{EDIT}?path=a.png", remove_0="on")

    assert live().number == 4
    assert live().files == {
        "SKILL.md": skill_text().encode(),
        "notes.md": "\ufeffone\r\nthree\r\n".encode(),
        "more/new.md": b"New.\n",
    }
    assert person.get(f"{EDIT}?path=../x").status_code == 422


def test_a_preview_saves_nothing(skill, person):
    response = submit(person, EDIT, text_0=skill_text().replace("Send", "Enter"), preview="")

    assert "<ins>Enter</ins>" in response.text
    assert live().number == 1


def test_an_edit_never_overwrites_a_version_that_its_author_has_not_seen(skill, person):
    form = fields_of(person.get(EDIT))
    release(skill, "Someone else's words.")

    response = person.post(EDIT, {**form, "text_0": skill_text(body="Mine.")})

    assert "went live while you were editing" in response.text
    assert "Mine." in fields_of(response)["text_0"]
    assert "Someone else" in live().text


def test_tests_are_changed_removed_and_added_and_the_rest_kept_exactly(person):
    cases = [
        {
            "name": f"case {n}",
            "input": " a\nb ",
            "expected_contains": ["x\ny"],
            "min_confidence": 0.5,
        }
        for n in range(CASES_PER_PAGE + 3)
    ]
    make_skill(tests=cases)

    changes = {
        "tests-0-expected_contains": "one\r\n\r\n two ",
        "tests-1-DELETE": "on",
        "tests-3-name": "new",
        "tests-3-input": "Ask.",
        "tests-3-min_confidence": "High",
    }
    submit(person, f"{EDIT_TESTS}?page=2", changes)

    assert live().tests == [
        *cases[:-3],
        {**cases[-3], "expected_contains": ["one", "two"]},
        cases[-1],
        {"name": "new", "input": "Ask.", "min_confidence": "high"},
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tests-0-min_confidence": "nan"}, "Give a number from 0 to 1"),
        ({"tests-1-name": "send", "tests-1-input": "Again."}, "Two tests are named"),
        ({"tests-1-name": "half"}, "This field is required"),
        ({"tests-TOTAL_FORMS": "x"}, "ManagementForm"),
        ({}, "the same as the live version"),
    ],
)
def test_tests_that_cannot_be_saved_say_why(changes, message, person):
    make_skill(tests=[{"name": "send", "input": "How?"}])

    assert message in submit(person, EDIT_TESTS, changes).text
    assert live().number == 1


@pytest.mark.slow
def test_every_gated_action_leads_to_its_request(skill, person, admin):
    release(skill, "Second.")
    states = []
    for action, fields in [
        ("rollback", {"to_version": 1}),
        ("deprecate", {"reason": "Replaced."}),
        ("undeprecate", {}),
        ("delete", {}),
        ("restore", {}),
    ]:
        response = submit(person, f"/skills/send-mail/actions/{action}/", fields)
        request = ApprovalRequest.objects.pending().get()
        assert response.url == request.get_absolute_url()
        assert "Who is affected" in person.get(response.url).text
        skill = approve(request.proposal, admin)
        assert person.get("/skills/send-mail/").status_code == 200
        states.append((skill.live.number, skill.is_deprecated, skill.is_deleted))

    assert states == [
        (1, False, False), (1, True, False), (1, False, False), (1, False, True), (1, False, False),
    ]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("url", ["/skills/-/generate/", "/skills/send-mail/actions/improve/"])
def test_a_draft_needs_a_model_and_then_waits_in_the_inbox(url, skill, person, request):
    refused = submit(person, url, topic="Sending mail")
    assert "KILEARN_MODEL" in refused.text
    assert not Proposal.objects.open().exists()

    request.getfixturevalue("model")
    review = person.get(submit(person, url, topic="Sending mail").url)

    assert "The model is writing a draft" in review.text


def test_settings_need_their_roles(skill, project, person, admin, viewer):
    url = "/skills/send-mail/settings/"
    limit = {"audience": "", "is_limited": "on", "projects": [project.pk]}

    assert signed_in(viewer).post(url, {"percent": 10}).status_code == 403
    assert person.post(url, limit).status_code == 403
    person.post(url, {"percent": 80})
    signed_in(admin).post(url, limit)

    skill.refresh_from_db()
    assert (skill.pass_threshold, skill.is_limited) == (0.8, True)
    assert list(skill.projects.all()) == [project]

import base64

import pytest

from approvals.models import ApprovalRequest
from approvals.services import approve_request
from kilearn.folders import folder_digest
from skills.api import endpoints
from skills.content.folders import decode_files
from skills.models import Skill, Version
from skills.services import limit_to_projects
from skills.views.library import list_entries
from tests.support.skills import BODY, make_skill, propose, record_uses, release, skill_text

URL = "/api/skills/send-mail"
CASE = {"name": "sends", "input": "Mail Ann", "expected_contains": ["sent"]}


def folder(body="Press Send.", name="send-mail", **fields):
    return {"files": {"SKILL.md": skill_text(name, body)}, **fields}


def approve_reply(reply, reviewer):
    assert reply.status_code == 202, reply.json()
    request = ApprovalRequest.objects.get(pk=reply.json()["id"])
    approve_request(request=request, actor=reviewer.actor)


def names(reply):
    return [item["name"] for item in reply.json()["items"]]


def test_an_agents_change_is_served_only_after_approval(api, skill, reviewer):
    reply = api.put(URL, folder("Wait for the spinner, then press Send.", base_version=1))

    body = reply.json()
    assert (body["approval_required"], body["action"], body["risk"]) == (True, "Update", "MEDIUM")
    assert body["reason"] == "An agent asked for it."
    assert api.get(URL).json()["version"] == 1
    assert api.get(f"{URL}?version=2").status_code == 404

    approve_reply(reply, reviewer)

    fetched = api.get(URL).json()
    assert fetched["version"] == 2
    assert "spinner" in fetched["files"]["SKILL.md"]
    assert "spinner" not in api.get(f"{URL}?version=1").json()["files"]["SKILL.md"]


def test_a_maintainer_creates_and_updates_at_once(maintainer_api):
    created = maintainer_api.post("/api/skills", folder(tests=[CASE]))
    updated = maintainer_api.put(URL, folder("Press Send twice.", base_version=1))

    assert (created.status_code, created["Location"]) == (201, URL)
    assert (
        created.json().items()
        >= {
            "name": "send-mail",
            "version": 1,
            "description": "Use when sending a mail.",
            "success_rate": None,
            "last_evaluation_score": None,
            "deprecated_at": None,
            "deprecation_reason": None,
        }.items()
    )
    assert (updated.status_code, updated.json()["version"]) == (200, 2)
    assert maintainer_api.get(f"{URL}/tests").json()["items"][0].items() >= CASE.items()
    assert not ApprovalRequest.objects.exists()


def test_a_stale_base_or_a_taken_name_is_a_conflict(api, skill):
    release(skill, "Second.")

    stale = api.put(URL, folder(base_version=1))

    assert (stale.status_code, stale.json()["field"]) == (409, "base_version")
    assert api.post("/api/skills", folder()).status_code == 409


def test_sending_the_live_text_again_changes_nothing(api, skill):
    reply = api.put(URL, {"files": {"SKILL.md": skill.live.text}, "base_version": 1})

    assert (reply.status_code, reply.json()["version"]) == (200, 1)
    assert Version.objects.count() == 1


def test_files_come_back_byte_for_byte(maintainer_api):
    files = {
        "SKILL.md": b"\xef\xbb\xbf" + skill_text().replace("\n", "\r\n").encode(),
        "assets/logo.png": b"\x89PNG\0\xff",
        "references/cp1251.txt": "Привет".encode("cp1251"),
        "参考/空　白.md": "\u2028 \\u0000 \x1b 😀".encode(),
        "empty": b"",
    }
    sent = {path: {"base64": base64.b64encode(data).decode()} for path, data in files.items()}
    assert maintainer_api.post("/api/skills", {"files": sent}).status_code == 201

    fetched = maintainer_api.get(URL).json()

    assert decode_files(fetched["files"]) == files
    assert fetched["files"]["SKILL.md"].startswith("\ufeff---\r\n")
    assert fetched["digest"] == folder_digest(files)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"files": {}}, "files"),
        ({"files": {"SKILL.md": "No name here."}}, "files"),
        ({"files": {"SKILL.md": skill_text(), "../up": "x"}}, "files"),
        ({"files": {"SKILL.md": skill_text(), "\ud800": "x"}}, "files"),
        ({"files": {"SKILL.md": skill_text(), "a": "\ud800"}}, "files"),
        ({"files": {"SKILL.md": skill_text(), "a": {"base64": "@@"}}}, "files"),
        ({"files": {"SKILL.md": skill_text(body="\0")}}, "files"),
        ({"tests": [CASE, CASE]}, "tests"),
        ({"tests": [{**CASE, "input": "\0"}]}, "tests.0.input"),
        ({"tests": [{**CASE, "input": "\ud800"}]}, "tests.0.input"),
        ({"tests": [{**CASE, "expected_contain": ["typo"]}]}, "tests.0.expected_contain"),
        ({"tests": [{**CASE, "min_confidence": 7}]}, "tests.0.min_confidence"),
    ],
)
def test_a_malformed_request_is_refused_when_it_is_made(api, change, field):
    reply = api.post("/api/skills", {**folder(), **change})

    assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert not ApprovalRequest.objects.exists()


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("post", "/api/skills", folder(name="other")),
        ("put", URL, folder(body="Second.", base_version=1)),
        ("delete", URL, {}),
        ("post", "/api/skills/generate", {"topic": "Mail"}),
        ("post", "/api/approvals/1/propose-again", {}),
        ("post", f"{URL}/deprecate", {"reason": "Old."}),
        *[
            ("post", f"{URL}/{action}", {})
            for action in ("improve", "undeprecate", "rollback", "restore", "evaluate")
        ],
    ],
)
def test_an_unknown_field_is_refused_by_name(api, skill, method, path, body):
    reply = getattr(api, method)(path, {**body, "test": [CASE]})

    assert (reply.status_code, reply.json()["field"]) == (422, "test")
    assert not ApprovalRequest.objects.exists()


@pytest.mark.parametrize(
    "new_test", [{"tests": [CASE]}, {"extra": {"evals/evals.json": '{"evals": []}'}}]
)
def test_versions_with_the_same_instructions_share_their_record(
    api, project, skill, model, new_test
):
    record_uses(project, skill, successes=2, failures=7)
    release(skill, BODY, **new_test)
    record_uses(project, skill, failures=1)

    assert api.post(f"{URL}/improve").json()["risk"] == "HIGH"
    assert [api.get(URL).json()[key] for key in ("version", "uses", "success_rate")] == [2, 10, 0.2]
    assert [(each.uses.uses, each.uses.rate) for each in list_entries({})] == [(10, 0.2)]

    release(skill, "Other instructions.")
    assert [each["uses"] for each in api.get(f"{URL}/versions").json()["items"]] == [0, 10, 10]


def test_a_skill_cannot_be_renamed(api, skill):
    reply = api.put(URL, folder(name="other", base_version=1))

    assert reply.status_code == 422
    assert "keeps its name" in reply.json()["detail"]


def test_a_fetch_is_one_statement_after_the_key(api, skill, django_assert_num_queries):
    with django_assert_num_queries(2):
        assert api.get(URL).status_code == 200


def test_a_list_takes_no_more_statements_for_more_skills(api, django_assert_num_queries):
    for name in ("a", "b", "c"):
        make_skill(name)

    with django_assert_num_queries(3):
        assert names(api.get("/api/skills")) == ["a", "b", "c"]


@pytest.mark.parametrize("path", [URL, "/api/skills?files=false"])
def test_an_etag_holds_until_a_rollback(api, skill, reviewer, path):
    release(skill, "Second.")
    known = {"If-None-Match": api.get(path)["ETag"]}
    assert api.get(path, headers=known).status_code == 304

    approve_reply(api.post(f"{URL}/rollback", "", content_type="text/plain"), reviewer)

    assert api.get(path, headers=known).status_code == 200


@pytest.mark.parametrize(
    ("query", "body"), [("", {"version": 1}), ("", {"to_version": 1}), ("?version=1", {})]
)
def test_a_rollback_goes_to_the_version_that_was_named(api, skill, reviewer, query, body):
    release(skill, "Second.")
    release(skill, "Third.")

    approve_reply(api.post(f"{URL}/rollback{query}", body), reviewer)

    assert api.get(URL).json()["version"] == 1


def test_the_success_rate_is_that_of_the_version(api, project, skill):
    record_uses(project, skill, successes=3, failures=1)
    assert api.get(URL).json().items() >= {"success_rate": 0.75, "uses": 4}.items()

    release(skill, "Second.")

    assert api.get(URL).json()["success_rate"] is None
    versions = api.get(f"{URL}/versions").json()["items"]
    assert [(each["version"], each["live"], each["success_rate"]) for each in versions] == [
        (2, True, None),
        (1, False, 0.75),
    ]
    assert versions[1]["success_interval"] == pytest.approx([0.3006, 0.9544], abs=1e-4)


def test_a_deprecated_skill_is_no_longer_offered(api, skill, reviewer):
    assert api.post(f"{URL}/deprecate", {"reason": " "}).json()["field"] == "reason"
    approve_reply(api.post(f"{URL}/deprecate", {"reason": "The app is gone."}), reviewer)

    assert names(api.get("/api/skills")) == names(api.get("/api/skills?q=mail")) == []
    (listed,) = api.get("/api/skills/deprecated").json()["items"]
    assert listed["deprecation_reason"] == "The app is gone."
    assert listed["deprecated_at"] == Skill.objects.get().deprecated_at.isoformat()

    approve_reply(api.post(f"{URL}/undeprecate"), reviewer)

    assert names(api.get("/api/skills")) == ["send-mail"]
    assert api.get(URL).json()["deprecation_reason"] is None


def test_a_deleted_skill_is_gone_until_it_is_restored(api, skill, reviewer):
    release(skill, "Second.")
    approve_reply(api.delete(URL), reviewer)

    for path in (URL, f"{URL}?version=1", f"{URL}/versions"):
        assert api.get(path).status_code == 404

    restoring = api.post(f"{URL}/restore")
    approve_reply(restoring, reviewer)

    assert restoring.json()["risk"] == "HIGH"
    assert api.get(URL).json()["version"] == 2


def test_a_limited_skill_does_not_exist_for_other_projects(api, other_api, project, skill, admin):
    limit_to_projects(actor=admin.actor, skill=skill, projects=[project])

    assert api.get(URL).status_code == 200
    assert list(api.get("/api/manifest").json()["skills"]) == ["send-mail"]
    assert other_api.get("/api/manifest").json() == {"skills": {}}
    assert names(other_api.get("/api/skills")) == []
    assert names(other_api.get("/api/skills?name=send-mail")) == []
    for path in (URL, f"{URL}?version=1", f"{URL}/versions", f"{URL}/tests"):
        assert other_api.get(path).status_code == 404
    assert other_api.delete(URL).status_code == 404

    limit_to_projects(actor=admin.actor, skill=skill, projects=None)

    assert other_api.get(URL).status_code == 200


def test_a_proposal_belongs_to_its_project(api, other_api, skill):
    proposal = propose(api.actor, skill, "Open the composer, and then press Send twice.")
    release(skill, BODY, extra={"notes.md": "Second."})

    assert api.get(f"/api/proposals/{proposal.pk}").json()["status"] == "stale"
    assert other_api.get(f"/api/proposals/{proposal.pk}").status_code == 404
    assert api.get(f"/api/proposals/{10**30}").status_code == 404
    assert api.post(f"/api/approvals/{10**30}/propose-again").status_code == 404
    assert other_api.post(f"/api/approvals/{proposal.request_id}/propose-again").status_code == 404
    assert api.post(f"/api/approvals/{proposal.request_id}/propose-again").status_code == 202


def test_a_page_of_large_skills_ends_early(api, monkeypatch):
    monkeypatch.setattr(endpoints, "MAX_PAGE_CHARACTERS", 2_500)
    for name, size in (("a", 1_000), ("b", 1_000), ("c", 9_000)):
        make_skill(name, "x" * size)

    first = api.get("/api/skills")
    second = api.get(first.json()["next"])

    assert (names(first), names(second), second.json()["next"]) == (["a", "b"], ["c"], None)
    assert names(api.get("/api/skills?files=false")) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("path", "body"), [("send-mail/improve", {}), ("generate", {"topic": "x"})]
)
def test_without_a_model_nothing_is_queued(api, skill, path, body):
    reply = api.post(f"/api/skills/{path}", body)

    assert reply.status_code == 409
    assert "KILEARN_MODEL" in reply.json()["detail"]
    assert not ApprovalRequest.objects.exists()


def test_a_tasks_tests_come_back_as_they_were_sent(maintainer_api):
    grader = {"type": "command", "run": "cmp a b", "files": {"b": "1"}}
    test = {"name": "a", "input": "Go.", "files": {"a": {"base64": "AP8="}}, "graders": [grader]}
    skill = make_skill(tests=[test])

    fetched = maintainer_api.get("/api/skills/send-mail/tests").json()["items"]
    body = {"files": {"SKILL.md": skill.live.text}, "tests": fetched, "base_version": 1}

    assert skill.live.tests == [test]
    assert maintainer_api.put("/api/skills/send-mail", body).json()["version"] == 1


@pytest.mark.parametrize(
    "flood",
    [
        {"tests": [1] * 9_000},
        {"tests": [{"name": "a", "input": "a", "graders": [1] * 9_000}]},
        {"files": dict.fromkeys(map(str, range(9_000)), 1)},
        {"files": {"a": dict.fromkeys(map(str, range(19_000)), 1)}},
        dict.fromkeys(map(str, range(9_000)), 1),
    ],
)
def test_a_flood_of_wrong_values_gets_a_short_refusal(api, flood):
    response = api.post("/api/skills", {"files": {"SKILL.md": "a"}} | flood)

    assert response.status_code in (413, 422)
    assert len(response.content) < 1_000

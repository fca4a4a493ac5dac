import json
import os
from pathlib import Path

import pytest
import skills_ref

from approvals.models import ApprovalRequest
from kilearn.api import Api
from kilearn.folders import read_folder
from kilearn.skills import mirror
from kilearn.transport import Transport
from kilearn_core.auth.actors import OPERATOR
from skills import services
from skills.models import Skill
from skills.services import update_skill
from tests.support.skills import (
    approve,
    make_skill,
    propose,
    release,
    skill_files,
    skill_text,
    waiting,
)

pytestmark = pytest.mark.usefixtures("online")

MAIL = Path("out/send-mail/SKILL.md")


@pytest.fixture
def sync(kilearn):
    def run(direction, *options, expect=0):
        results = json.loads(kilearn("skills", direction, "out", "--json", *options, expect=expect))
        return {result["name"]: result["status"] for result in results}

    return run


def write_skill(folder, text):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "SKILL.md").write_text(text)


def test_pull_follows_updates_rollbacks_and_deprecation(sync, api, reviewer, monkeypatch):
    extra = {"assets/logo.png": b"\x89PNG\0\xff", "scripts/send.sh": "#!/bin/sh\r\necho sent\r\n"}
    skill = make_skill(extra=extra)
    assert sync("pull") == {"send-mail": "added"}
    assert read_folder(MAIL.parent).files == skill_files(extra=extra)
    assert os.access(MAIL.with_name("scripts") / "send.sh", os.X_OK)
    assert skills_ref.validate(MAIL.parent) == []

    replies, send = [], Transport.send
    monkeypatch.setattr(
        Transport,
        "send",
        lambda *args, **kwargs: replies.append(send(*args, **kwargs)) or replies[-1],
    )
    assert sync("pull") == {"send-mail": "unchanged"}
    assert [reply.status for reply in replies] == [304]

    release(skill, "Press Send twice.")
    assert sync("pull") == {"send-mail": "updated"}
    assert list(read_folder(MAIL.parent).files) == ["SKILL.md"]
    approve(waiting(services.rollback_skill, actor=api.actor, skill=skill), reviewer)
    sync("pull")
    assert read_folder(MAIL.parent).files == skill_files(extra=extra)
    skill.refresh_from_db()
    approve(waiting(services.deprecate_skill, actor=api.actor, skill=skill, reason="Old"), reviewer)
    assert sync("pull") == {"send-mail": "removed"}
    assert not MAIL.parent.exists()


def test_pull_keeps_what_it_did_not_write_and_what_was_edited(sync, api, reviewer):
    skill = make_skill()
    make_skill("mine")
    write_skill("out/mine", "My own.")
    assert sync("pull") == {"mine": "kept", "send-mail": "added"}

    MAIL.with_name("notes.md").write_text("My notes.")
    release(skill, "Press Send twice.")
    assert sync("pull", "--strict", expect=1) == {"mine": "kept", "send-mail": "kept"}
    approve(waiting(services.delete_skill, actor=api.actor, skill=skill, reason=""), reviewer)
    assert sync("pull")["send-mail"] == "kept"
    assert MAIL.read_text() == skill_text()
    assert Path("out/mine/SKILL.md").read_text() == "My own."


def test_litter_is_no_edit_and_a_skills_own_node_modules_is_not_either(sync):
    skill = make_skill(extra={"node_modules/send/index.js": "send()"})
    sync("pull")
    MAIL.with_name(".DS_Store").touch()
    release(skill, "Press Send twice.")
    assert sync("pull") == {"send-mail": "updated"}


def test_a_pull_that_fails_leaves_the_old_version_whole(sync, kilearn, down_url, monkeypatch):
    skill = make_skill()
    sync("pull")
    release(skill, "Press Send twice.")
    escaping = {"version": 2, "files": {"SKILL.md": "New.", "../../../escaped": "x"}}
    monkeypatch.setattr(mirror, "fetch_skills", lambda *_: [("send-mail", escaping)])
    assert sync("pull", expect=1) == {"send-mail": "failed"}
    monkeypatch.setenv("KILEARN_URL", down_url)
    assert "cannot be reached" in kilearn("skills", "pull", "out", expect=3)
    assert MAIL.read_text() == skill_text()
    assert not list(Path().rglob("escaped"))


def test_many_skills_come_in_a_few_requests(sync, monkeypatch):
    names = [f"skill-{number}" for number in range(4)] + ["メール"]
    for name in names:
        make_skill(name)
    monkeypatch.setattr(mirror, "SKILLS_PER_REQUEST", 3)
    monkeypatch.setattr("skills.api.endpoints.MAX_PAGE_CHARACTERS", 300)

    assert sync("pull") == dict.fromkeys(names, "added")
    for name in names:
        assert Path("out", name, "SKILL.md").read_text("utf-8") == skill_text(name)


@pytest.mark.parametrize("withdrawal", [services.deprecate_skill, services.delete_skill])
def test_a_skill_that_is_withdrawn_during_a_pull_is_not_written(withdrawal, api, reviewer):
    skill = make_skill()
    make_skill("other")
    approve(waiting(withdrawal, actor=api.actor, skill=skill, reason="Old"), reviewer)

    for names in (["send-mail"], ["send-mail", "other"]):
        assert dict(mirror.fetch_skills(Api(), names, None))["send-mail"] is None


def test_pulls_take_part_in_a_canary(sync, api, reviewer):
    approve(propose(api.actor, make_skill(), "Press Send twice."), reviewer, canary_share=50)
    tasks = {Api().get_skill("send-mail", task_id=f"t{n}")["version"]: f"t{n}" for n in range(8)}

    sync("pull", "--task-id", tasks[2])
    assert "twice" in MAIL.read_text()
    sync("pull", "--task-id", tasks[1])
    assert "twice" not in MAIL.read_text()


def test_push_proposes_what_changed_and_pull_takes_over_once_it_is_live(sync, kilearn, reviewer):
    make_skill()
    make_skill("untouched")
    sync("pull")
    MAIL.write_text(skill_text(body="Press Send twice."))
    write_skill("out/team/New One", skill_text("File Report"))

    output = kilearn("skills", "push", "out")
    assert sync("push") == {
        "send-mail": "proposed",
        "file-report": "proposed",
        "untouched": "unchanged",
    }
    assert ApprovalRequest.objects.count() == 2
    for request in ApprovalRequest.objects.all():
        assert request.get_absolute_url() in output
        approve(request.proposal, reviewer)
    assert set(sync("push").values()) == {"unchanged"}

    sync("pull")
    release(Skill.objects.get(name="send-mail"), "Press Send once.")
    assert sync("pull")["send-mail"] == "updated"


def test_push_does_not_undo_a_newer_version_unasked(sync, maintainer_api, monkeypatch):
    skill = make_skill()
    sync("pull")
    MAIL.write_text(skill_text(body="Press Send twice."))
    release(skill, "Press Send once.")
    monkeypatch.setenv("KILEARN_KEY", maintainer_api.secret)

    assert sync("push", expect=1) == {"send-mail": "refused"}
    assert sync("push", "--onto-live") == {"send-mail": "applied"}
    assert Api().get_skill("send-mail")["files"]["SKILL.md"] == MAIL.read_text()


def test_pushing_again_changes_nothing_though_two_folders_share_a_name(
    kilearn, maintainer_api, monkeypatch
):
    monkeypatch.setenv("KILEARN_KEY", maintainer_api.secret)
    write_skill("out/en/send-mail", skill_text())
    write_skill("out/ja/send-mail", skill_text(body="送信を押す。"))
    Path("out/en/send-mail/SKILL.md").rename("out/en/send-mail/skill.md")

    for first in ("applied", "unchanged"):
        results = json.loads(kilearn("skills", "push", "out", "--json", expect=1))
        assert [result["status"] for result in results] == [first, "refused"]
    assert Skill.objects.get().live.number == 1


def test_a_pull_follows_a_change_of_mode_and_a_push_proposes_one(kilearn, api, reviewer):
    skill = make_skill(extra={"helper": "echo sent"})
    helper = MAIL.parent / "helper"
    kilearn("skills", "pull", MAIL.parent.parent)
    change = {"actor": OPERATOR, "skill": skill, "files": skill.live.files, "base_version": 1}
    update_skill(**change, executable=["helper"])

    assert "1 updated" in kilearn("skills", "pull", MAIL.parent.parent)
    assert helper.stat().st_mode & 0o100
    assert "1 unchanged" in kilearn("skills", "push", MAIL.parent)
    helper.chmod(0o644)
    assert "HIGH risk" in kilearn("skills", "push", MAIL.parent)
    assert ApprovalRequest.objects.get().proposal.candidate.executable == []


def test_a_push_says_what_codex_would_not_load(kilearn):
    MAIL.parent.mkdir(parents=True)
    MAIL.write_bytes(b"\n" + skill_files()["SKILL.md"])

    assert "Codex does not load this skill" in kilearn("skills", "push", MAIL.parent)

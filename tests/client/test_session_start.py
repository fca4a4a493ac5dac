"""A session's start opens only the folders that may need work, and must still miss nothing."""

import shutil
from pathlib import Path

import pytest

from kilearn.api import Api
from kilearn.folders import read_folder
from kilearn.skills.mirror import Mirror
from skills import services
from tests.support.skills import (
    approve,
    make_skill,
    propose,
    record_uses,
    release,
    skill_files,
    skill_text,
    waiting,
)

pytestmark = pytest.mark.usefixtures("online")

SKILLS = Path(".claude/skills")
MAIL = SKILLS / "send-mail/SKILL.md"


def start(task_id="s1"):
    results = Mirror(SKILLS).pull(Api(), task_id, quick=True)
    return {result.name: result.status for result in results}


def decide(action, skill, api, reviewer, **arguments):
    skill.refresh_from_db()
    approve(waiting(action, actor=api.actor, skill=skill, **arguments), reviewer)


def test_only_what_changed_is_opened(api, reviewer, project):
    skill = make_skill()
    make_skill("untouched")
    assert start() == {"send-mail": "added", "untouched": "added"}
    record_uses(project, skill, successes=1)
    assert start("another session") == {}

    release(skill, "Press Send twice.")
    assert start() == {"send-mail": "updated"}
    decide(services.rollback_skill, skill, api, reviewer)
    assert start() == {"send-mail": "updated"}
    assert MAIL.read_text() == skill_text()
    decide(services.deprecate_skill, skill, api, reviewer, reason="Old")
    assert start() == {"send-mail": "removed"}
    assert start() == {}


def test_each_session_gets_its_side_of_a_canary_until_that_is_decided(api, reviewer, project):
    skill = make_skill()
    record_uses(project, skill, successes=40)
    approve(propose(api.actor, skill, "Press Send twice."), reviewer, canary_share=50)
    tasks = {Api().get_skill("send-mail", task_id=f"t{n}")["version"]: f"t{n}" for n in range(8)}

    for version in (2, 1, 2):
        start(tasks[version])
        assert ("twice" in MAIL.read_text()) == (version == 2)
    use = {"agent": "/desktop", "intent_class": "use_skill", "signature_key": "skill:send-mail"}
    failed = use | {"outcome": "FAILURE", "skill": {"name": "send-mail", "version": 2}}
    api.post("/api/events", [failed] * 20)
    start(tasks[2])
    assert MAIL.read_text() == skill_text()


@pytest.mark.parametrize(
    "damage",
    [
        lambda: shutil.rmtree(SKILLS),
        lambda: shutil.rmtree(MAIL.parent),
        MAIL.unlink,
        lambda: MAIL.write_text(""),
    ],
    ids=["all deleted", "folder deleted", "file deleted", "file emptied"],
)
def test_a_deleted_or_damaged_skill_is_repaired(damage):
    make_skill(extra={"notes.md": "Notes."})
    start()
    damage()
    start()
    assert read_folder(MAIL.parent).files == skill_files(extra={"notes.md": "Notes."})


def test_a_repair_loses_no_edit():
    make_skill()
    start()
    MAIL.rename(MAIL.with_suffix(".off"))
    assert start() == {"send-mail": "kept"}
    assert list(read_folder(MAIL.parent).files) == ["SKILL.off"]


@pytest.mark.parametrize("name", ["manifest.json", "unsettled.json"])
def test_damaged_bookkeeping_hides_no_withdrawal(name, api, reviewer):
    skill = make_skill()
    start()
    (SKILLS / ".kilearn" / name).write_text('{"ski')
    decide(services.deprecate_skill, skill, api, reviewer, reason="Old")
    assert start() == {"send-mail": "removed"}


def test_a_start_that_was_cut_short_is_finished_by_the_next():
    skills = [make_skill(name) for name in ("first", "second")]
    start()
    for skill in skills:
        release(skill, "Press Send twice.")
    pull = Mirror(SKILLS).pull(Api(), "s1", quick=True)
    next(pull)
    pull.close()

    assert start() == {"first": "unchanged", "second": "updated"}


def test_an_edit_that_holds_a_change_back_is_named_until_it_is_undone(session):
    skill, claude = make_skill(), session()
    start()
    MAIL.write_text("My edit.")
    assert start() == {}

    release(skill, "Press Send twice.")
    assert start() == {"send-mail": "kept"}
    claude.send("SessionStart")
    assert "send-mail (edited by hand)" in claude.reply["systemMessage"]
    MAIL.write_text(skill_text())
    assert start() == {"send-mail": "updated"}


def test_a_pushed_edit_that_is_rolled_back_leaves_the_disk(kilearn, api, maintainer_api, reviewer):
    skill = make_skill()
    start()
    MAIL.write_text(skill_text(body="Press Send twice."))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KILEARN_KEY", maintainer_api.secret)
        kilearn("skills", "push", SKILLS)
    decide(services.rollback_skill, skill, api, reviewer)

    assert start() == {"send-mail": "updated"}
    assert MAIL.read_text() == skill_text()

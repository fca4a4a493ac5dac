import stat
import zipfile

import pytest

from approvals.models import ApprovalRequest
from approvals.services import reject_request
from skills.models import Skill
from tests.support.skills import make_skill, release, skill_files, skill_text

CASE = {"name": "sends", "input": "Mail Ann"}


def library():
    return {skill.name: skill.live.files for skill in Skill.objects.all()}


@pytest.fixture
def pack(tmp_path):
    def pack_(members):
        with zipfile.ZipFile(tmp_path / "pack.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for member, data in members.items():
                archive.writestr(member, data)

    return pack_


def test_folders_at_any_depth_are_stored_byte_for_byte_and_once(write, run_import):
    mail = skill_files(extra={"assets/a.png": b"\x89\0", "assets/base/SKILL.md": skill_text("x")})
    windows = b"\xef\xbb\xbf" + skill_text("pay").replace("\n", "\r\n").encode()
    write(mail, "send-mail")
    write({"skill.md": windows}, "a/b/.claude/skills/pay")

    assert run_import(dry_run=True).counts == {"skills added": 2}
    assert library() == {}
    assert run_import().counts == {"skills added": 2}
    assert run_import().counts == {"skills unchanged": 2}
    assert library() == {"send-mail": mail, "pay": {"SKILL.md": windows}}
    assert [each.subject for each in ApprovalRequest.objects.all()] == ["pay"]  # Its BOM.


def test_whatever_is_left_out_is_named_and_the_rest_goes_in(write, run_import):
    write(skill_files(extra={".git/HEAD": "x", "a\\b.txt": "x"}), "send-mail")
    write({"broken/SKILL.md": "Привет".encode("cp1251")})

    run = run_import()

    assert library() == {"send-mail": skill_files()}
    assert "tool" in run.notes["send-mail/.git"]
    assert "stay inside" in run.notes["send-mail/a\\b.txt"]
    assert "SKILL.md, line 1: this is not UTF-8" in run.notes["broken"]
    assert len(run.errors) == 1


def test_two_skills_with_one_name_are_reported_not_merged(write, run_import):
    write(skill_files(body="English."), "send-mail")
    write(skill_files(body="日本語。", extra={"ja.md": "x"}), "docs/ja/send-mail")

    run = run_import()

    assert library() == {"send-mail": skill_files(body="English.")}
    assert "duplicate name" in run.notes["docs/ja/send-mail"]


def test_an_import_never_replaces_a_skill_unreviewed(write, run_import, reviewer):
    make_skill(tests=[CASE])
    write(skill_files(body="Changed on disk."), "send-mail")

    for _ in range(2):
        assert run_import().counts == {"skill changes waiting for review": 1}

    request = ApprovalRequest.objects.get()
    assert (request.action, request.risk, library()["send-mail"]) == (
        "Update",
        "MEDIUM",
        skill_files(),
    )
    assert request.proposal.candidate.tests == [CASE]

    reject_request(request=request, actor=reviewer.actor, comment="Outdated.")
    assert "Outdated." in run_import().notes["send-mail"]


def test_an_old_copy_does_not_ask_to_undo_later_versions(write, run_import, skill):
    write(skill_files(), "send-mail")
    release(skill, "Second.")

    assert "equals send-mail v1" in run_import().notes["send-mail"]
    assert not ApprovalRequest.objects.exists()


def test_a_zip_is_read_like_a_folder(pack, run_import):
    link = zipfile.ZipInfo("repo/send-mail/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    pack(
        {
            "repo/send-mail/SKILL.md": skill_text(),
            "repo\\send-mail\\参考.md": "x",
            link: "../README.md",
            "repo/README.md": "x",
            "__MACOSX/repo/._README.md": "x",
        }
    )

    run = run_import("pack.zip")

    assert library() == {"send-mail": skill_files(extra={"参考.md": "x", "link": "x"})}
    assert set(run.notes) == {
        "pack.zip/repo/README.md",
        "pack.zip/__MACOSX",
    }


@pytest.mark.parametrize(
    ("member", "size", "reason"),
    [("../out.txt", 1, "stay inside"), ("/out.txt", 1, "stay inside"), ("z", 31_000_000, "bomb")],
)
def test_an_unsafe_zip_is_refused_whole(pack, run_import, member, size, reason):
    pack({"SKILL.md": skill_text(), member: bytes(size)})

    run = run_import("pack.zip")

    assert reason in run.errors[0][1]
    assert library() == {}


def test_a_damaged_zip_is_named(write, run_import):
    write({"pack.zip": b"PK\x03\x04 cut short"})

    assert "not a readable zip" in run_import().notes["pack.zip"]

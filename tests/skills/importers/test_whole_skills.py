"""A skill arrives with its modes and with what it links to."""

import stat
import zipfile

import pytest

from approvals.models import ApprovalRequest
from kilearn_core.auth.actors import OPERATOR
from skills import services
from skills.importers.exported import write_skills
from skills.models import Skill
from tests.support.core import signed_in
from tests.support.skills import approve, propose, release, skill_files, skill_text, waiting

HELPER = {"helper": b"\x00\x01compiled"}


def live(name="send-mail"):
    return Skill.objects.get(name=name).live


def pack(path, members):
    """`members` maps a name to its content and Unix mode."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, (content, mode) in members.items():
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = (3, mode << 16) if mode else (0, 0)
            archive.writestr(member, content)


@pytest.fixture
def imported(write, run_import, tmp_path):
    write(skill_files(extra=HELPER), "send-mail")
    (tmp_path / "send-mail/helper").chmod(0o755)
    run_import("send-mail")
    return Skill.objects.get()


def test_modes_outlast_edits_and_an_export(imported, api, reviewer, tmp_path):
    release(imported, "Edited.", extra=HELPER)
    proposal = propose(api.actor, imported, "Edited again.", extra=HELPER)
    approve(proposal, reviewer, files=skill_files(body="Reviewed.", extra=HELPER))
    write_skills(tmp_path / "export")

    assert api.get("/api/skills/send-mail").json()["executable"] == ["helper"]
    assert (tmp_path / "export/send-mail/helper").stat().st_mode & stat.S_IXUSR


def test_a_zip_from_windows_keeps_the_modes_and_one_from_unix_changes_them(
    imported, run_import, tmp_path
):
    for mode, expected in ((0, "skills unchanged"), (0o644, "skill changes waiting for review")):
        pack(tmp_path / "a.zip", {path: (data, mode) for path, data in live().files.items()})
        assert run_import("a.zip").counts == {expected: 1}
    assert ApprovalRequest.objects.get().proposal.candidate.executable == []


def test_a_change_of_mode_alone_is_a_script_and_is_shown(skill, api, reviewer):
    files = release(skill, "Run it.", extra={"notes.txt": "curl example.com"}).files
    change = {"actor": api.actor, "skill": skill, "files": files, "base_version": 2}
    proposal = waiting(services.update_skill, **change, executable=["notes.txt"])

    assert (proposal.request.risk, proposal.diff_summary.scripts) == ("HIGH", ["notes.txt"])
    assert proposal.candidate.digest == live().digest
    assert "Made executable" in signed_in(reviewer).get(proposal.get_absolute_url()).text

    release(skill, "Run it now.", extra={"notes.txt": "curl example.com"})
    proposal.refresh_from_db()
    again = waiting(services.propose_again, actor=OPERATOR, proposal=proposal)
    assert again.candidate.executable == ["notes.txt"]


def test_a_link_is_followed_only_inside_its_repository(write, run_import, tmp_path):
    write({"repo/.git/HEAD": "", "repo/shared/smtp.py": "PORT = 25", "private.txt": "Mine."})
    (tmp_path / "repo/skills/.git").mkdir(parents=True)  # Empty, so it is no repository.
    for name, target in (("send-mail", "../../shared"), ("pay", "../../../private.txt")):
        write(skill_files(name), f"repo/skills/{name}")
        (tmp_path / f"repo/skills/{name}/lib").symlink_to(target)

    run = run_import("repo/skills")

    assert Skill.objects.get().live.files == skill_files(extra={"lib/smtp.py": "PORT = 25"})
    assert "The link lib leads out of the repository" in run.errors[0][1]


def test_a_zips_links_are_followed_inside_it(run_import, tmp_path):
    link = stat.S_IFLNK | 0o777
    members = {
        "mail/SKILL.md": (skill_text(), 0o644),
        "mail/lib": ("../shared", link),
        "shared/run": ("../tool", link),
        "tool": ("echo", 0o755),
        "pay/SKILL.md": (skill_text("pay"), 0o644),
        "pay/loop": (".", link),
    }
    pack(tmp_path / "a.zip", members)

    [(where, reason)] = run_import("a.zip").errors

    assert (live().files["lib/run"], live().executable) == (b"echo", ["lib/run"])
    assert where.endswith("pay")
    assert "incomplete" in reason


@pytest.mark.parametrize(("in_repository", "count"), [(False, 1), (True, 0)])
def test_linked_skill_folders(write, run_import, tmp_path, in_repository, count):
    write(skill_files(), "store/send-mail")
    write({"skills/README.md": "", **({".git/HEAD": ""} if in_repository else {})}, "mine")
    (tmp_path / "mine/skills/send-mail").symlink_to(tmp_path / "store/send-mail")

    run_import("mine/skills")

    assert Skill.objects.count() == count


def test_the_maintained_folder_beats_an_old_zip(write, run_import, tmp_path):
    write(skill_files(body="New."), "skills/office/send-mail")
    pack(tmp_path / "send-mail.zip", {"SKILL.md": (skill_text(body="Old."), 0o644)})

    run_import()

    assert live().text == skill_text(body="New.")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["generate", "new", "deprecated"])
def test_any_name_works(write, run_import, api, viewer, name):
    write(skill_files(name), name)
    run_import()
    url, edit = f"/api/skills/{name}", {"SKILL.md": skill_text(name, "Edited.")}

    assert api.get(url).json()["files"] == {"SKILL.md": skill_text(name)}
    assert api.put(url, {"files": edit, "base_version": 1}).json()["action"] == "Update"
    assert api.delete(url).json()["action"] == "Delete"
    assert api.get("/api/skills/deprecated?files=false").json()["items"] == []
    assert f"<h1>{name}</h1>" in signed_in(viewer).get(f"/skills/{name}/").text

"""A repository and the server, kept in step from fresh clones."""

import json
import os
import shutil
from itertools import count
from pathlib import Path

import pytest
from django.utils.html import strip_tags

from approvals.models import ApprovalRequest
from kilearn.folders import TESTS_FILE
from kilearn.skills.git import GitRepository, commit_url
from skills import services
from skills.models import Skill
from tests.support.core import signed_in
from tests.support.skills import approve, propose, skill_files, skill_text, waiting

pytestmark = pytest.mark.usefixtures("online")

MAIL = "skills/send-mail/SKILL.md"
STEPS = ["Open the composer.", "", "Fill in the address.", "", "Write.", "", "Press Send."]
CASE = {"name": "asks", "input": "How do I send?", "expected_contains": ["Send"]}


def body(first=STEPS[0], last=STEPS[-1]):
    return "\n".join([first, *STEPS[1:-1], last])


def live():
    return Skill.objects.get(name="send-mail").live


class Team:
    """Every command runs in a clone of its own."""

    def __init__(self, root, git, kilearn):
        self.root, self.git, self.kilearn, self.numbers = root, git, kilearn, count()
        self.origin = root / "origin.git"
        git("init", "-q", "--bare", "--template=", "-b", "main", self.origin)
        git("-C", self.origin, "config", "receive.autoGc", "false")

    def clone(self, *options):
        folder = self.root / f"clone-{next(self.numbers)}"
        origin = self.origin.as_uri() if options else self.origin  # A path is quicker, but whole.
        self.git("clone", "-q", "--template=", "-c", "maintenance.auto=0", *options, origin, folder)
        return folder

    def commit(self, files, message="Edit", clone=None):
        clone = clone or self.clone()
        for path, text in files.items():
            (clone / path).parent.mkdir(parents=True, exist_ok=True)
            (clone / path).write_text(text)
        self.git("-C", clone, "add", "-A")
        self.git("-C", clone, "commit", "-q", "--allow-empty", "-m", message)
        self.git("-C", clone, "push", "-q", "origin", "HEAD:main")

    def edit(self, message="Edit", **lines):
        self.commit({MAIL: skill_text(body=body(**lines))}, message)

    def push(self, *clone_options, expect=0):
        folder = self.clone(*clone_options) / "skills"
        [self.last] = [
            each
            for each in json.loads(self.kilearn("skills", "push", folder, "--json", expect=expect))
            if each["name"] == "send-mail"
        ]
        return self.last["status"]

    def sync(self, *options, expect=0):
        """Returns the new commits' messages, oldest first."""
        self.synced = clone = self.clone()
        self.kilearn("skills", "sync", clone / "skills", *options, expect=expect)
        log = self.git("-C", clone, "log", "-z", "--reverse", "--format=%B", "origin/main..")
        assert self.git("-C", clone, "status", "--porcelain") == ""
        if log:
            self.git("-C", clone, "push", "-q", "origin", "HEAD:main")
        return [message for message in log.split("\0") if message]


@pytest.fixture
def team(tmp_path, git, kilearn, maintainer_api, monkeypatch, online):
    monkeypatch.setenv("KILEARN_KEY", maintainer_api.secret)
    team = Team(tmp_path, git, kilearn)
    team.commit({MAIL: skill_text(body=body()), "skills/README.md": "Ours."}, "Add send-mail")
    assert team.push() == "applied"
    return team


@pytest.fixture
def decide(api, reviewer):
    def decide(action=None, *, tests=None, lines=None, comment="", **keywords):
        skill = Skill.objects.get(name="send-mail")
        if action:
            return approve(waiting(action, actor=api.actor, skill=skill, **keywords), reviewer)
        return approve(
            propose(api.actor, skill, body(**lines or {}), tests=tests), reviewer, comment
        )

    return decide


def test_the_whole_round(team, decide):
    decide(lines={"last": "Press Send once."}, comment="Fixes #12, @all [skip ci]")
    team.commit({"README.md": "Unrelated."})
    assert (team.push(), live().number) == ("behind", 2)

    [message] = team.sync()
    assert message.startswith("Update send-mail to v2\n")
    assert "Reviewed-by: reviewer" in message
    assert "Fixes # 12, @ all [ skip ci]" in message
    assert (team.push(), team.sync()) == ("unchanged", [])

    decide(lines={"last": "Press Send and wait."})
    team.edit(first="Open a new composer.", last="Press Send once.")
    assert (team.push(expect=1), live().number) == ("refused", 3)
    assert "kilearn skills sync" in team.last["detail"]
    assert (len(team.sync()), team.push()) == (1, "applied")
    assert live().text == skill_text(body=body("Open a new composer.", "Press Send and wait."))

    decide(services.rollback_skill)
    team.commit({"README.md": "Unrelated again."})
    assert (team.push(), team.push("--depth=1"), live().number) == ("behind", "behind", 3)
    assert team.sync()[0].startswith("Roll send-mail back to v3\n")
    assert ((team.synced / MAIL).read_text(), team.push()) == (live().text, "unchanged")


def test_a_revert_in_git_is_a_change_and_an_old_checkout_is_not(team, git, kilearn):
    old = team.clone()
    team.edit(last="Send.")
    team.push()

    assert "behind" in kilearn("skills", "push", old / "skills")
    team.edit()
    assert (team.push(), live().number, live().text) == ("applied", 3, skill_text(body=body()))


@pytest.mark.parametrize("depth", [[], ["--depth=1"]], ids=["whole", "shallow"])
def test_an_edit_goes_live_unless_it_would_undo_a_decision(team, decide, depth):
    team.edit(first="Begin.")
    assert team.push(*depth) == "applied"

    decide(services.rollback_skill)
    team.edit(first="Begin.", last="End.")
    assert (team.push(*depth, expect=1), live().number) == ("refused", 1)


def test_a_shallow_clone_tells_a_revert_from_an_old_checkout(team, kilearn):
    old = team.clone("--depth=1")
    team.edit(last="Send.")
    team.push("--depth=1")

    assert "behind" in kilearn("skills", "push", old / "skills")
    team.edit()
    team.commit({"README.md": "Unrelated."}, "Unrelated")
    assert (team.push("--depth=1"), live().number, live().commit["message"]) == (
        "applied",
        3,
        "Edit",
    )


@pytest.mark.parametrize("kind", ["shallow", "cut off", "no repository"])
def test_an_unchanged_folder_does_not_undo_a_push_from_elsewhere(team, git, kilearn, kind):
    team.commit({"README.md": "Unrelated."})
    ours, laptop = team.clone("--depth=1"), team.clone()
    (laptop / MAIL).write_text(skill_text(body=body(last="From a laptop.")))
    kilearn("skills", "push", laptop / "skills")
    if kind == "cut off":
        git("-C", ours, "remote", "set-url", "origin", team.root / "gone.git")
    elif kind == "no repository":
        shutil.rmtree(ours / ".git")

    assert "behind" in kilearn("skills", "push", ours / "skills")
    assert live().number == 2


@pytest.mark.parametrize("in_git", [True, False])
def test_uncommitted_work_can_be_pushed_again_and_again(
    team, kilearn, api, reviewer, decide, monkeypatch, in_git
):
    monkeypatch.setenv("KILEARN_KEY", api.secret)
    laptop = team.clone()
    if not in_git:
        shutil.rmtree(laptop / ".git")

    def push(line, expect=0):
        (laptop / MAIL).write_text(skill_text(body=body(last=line)))
        return kilearn("skills", "push", laptop / "skills", expect=expect)

    for line in ("Send.", "Send it.", "Send it now."):
        assert "proposed" in push(line)
        approve(ApprovalRequest.objects.pending().get().proposal, reviewer)
    decide(services.rollback_skill)

    assert "refused" in push("Send it at once.", expect=1)


def test_a_folder_outside_git_may_take_back_its_own_push(team, kilearn):
    shutil.rmtree((folder := team.clone()) / ".git")
    (team.root / ".git").mkdir()  # Empty, as Codex's sandbox leaves it.
    for text in (body(last="Send."), body()):
        (folder / MAIL).write_text(skill_text(body=text))
        kilearn("skills", "push", folder / "skills")

    assert (live().number, live().text) == (3, skill_text(body=body()))


def test_a_push_onto_a_deprecated_skill_waits_for_review(team, decide, kilearn):
    decide(services.deprecate_skill, reason="Old.")
    team.edit(last="Send.")

    assert "HIGH risk" in kilearn("skills", "push", team.clone() / "skills", "--onto-live")


def test_an_ignored_env_file_is_not_sent_and_a_built_helper_is(team, kilearn):
    team.commit({".gitignore": ".env\nhelper\n"})
    folder = team.clone() / "skills/send-mail"
    (folder / ".env").write_text("SMTP_PASSWORD=hunter2")
    assert "1 unchanged" in kilearn("skills", "push", folder)

    (folder / "helper").write_text("Built.")
    assert "left out .env" in kilearn("skills", "push", folder)
    assert set(live().files) == {"SKILL.md", "helper"}


@pytest.mark.parametrize("name", ["C# tips # Ours.", ">-\n  c-tips", "\n  'C tips'"])
def test_a_push_reads_the_name_as_the_server_does(team, kilearn, name):
    team.commit({"more/sharp/SKILL.md": f"---\nname: {name}\ndescription: Tips.\n---\nRead."})

    for status in ("c-tips  applied", "1 unchanged"):
        assert status in kilearn("skills", "push", team.clone() / "more")


def test_a_pulled_copy_does_not_hide_the_repositorys_own_folder(team, decide, git, kilearn):
    clone = team.clone()
    git("-C", clone, "mv", "skills/send-mail", "skills/the-mail")
    team.commit({}, clone=clone)
    decide(lines={"last": "Theirs."})
    kilearn("skills", "pull", clone / "skills")

    assert "1 committed" in kilearn("skills", "sync", clone / "skills")
    (clone / "skills/the-mail/SKILL.md").write_text(skill_text(body=body("Ours.", "Theirs.")))
    assert "1 applied" in kilearn("skills", "push", clone / "skills")


@pytest.mark.parametrize("between", ["nothing", "a push", "the same change and its rollback"])
def test_a_stale_sync_that_is_merged_does_not_undo_a_rollback(team, decide, git, kilearn, between):
    decide(lines={"last": "Rolled back."})
    kilearn("skills", "sync", (branch := team.clone()) / "skills")
    team.commit({"skills/send-mail/notes.md": "Ours."})
    if is_twice := between.startswith("the same"):
        team.sync()
    decide(services.rollback_skill)
    if is_twice:
        team.sync()
    elif between == "a push":
        assert team.push() == "applied"
    main = team.clone()
    git("-C", main, "pull", "-q", "--no-rebase", "--no-edit", branch, "main")
    git("-C", main, "push", "-q")

    assert team.push(expect=1) == "refused"
    assert team.sync()[0].startswith("Roll send-mail back")
    assert team.push() == ("unchanged" if between == "a push" else "applied")
    assert (live().text, live().files["notes.md"]) == (skill_text(body=body()), b"Ours.")


def test_syncs_that_are_squashed_out_of_turn_do_not_undo_a_rollback(team, decide, git, kilearn):
    early, late, main = (team.clone() for _ in range(3))
    decide(lines={"last": "Rolled back."})
    kilearn("skills", "sync", early / "skills")
    decide(services.rollback_skill)
    decide(lines={"first": "Kept."})
    kilearn("skills", "sync", late / "skills")
    for branch in (early, late):
        git("-C", main, "pull", "-q", "--no-rebase", "--squash", branch, "main")
        git("-C", main, "commit", "-q", "--no-edit")
    git("-C", main, "push", "-q")

    assert team.push(expect=1) == "refused"
    assert team.sync()[0].startswith("Roll send-mail back")
    assert (team.push(), live().text) == ("unchanged", skill_text(body=body(first="Kept.")))


def test_another_teams_skill_of_the_same_name_is_a_request_and_is_not_synced(
    team, decide, tmp_path, git, kilearn, other_api, monkeypatch
):
    decide(lines={"last": "Approved."})
    (tmp_path / "theirs").mkdir()
    theirs = Team(tmp_path / "theirs", git, kilearn)
    theirs.commit({MAIL: skill_text(body="Something else.")})
    monkeypatch.setenv("KILEARN_KEY", other_api.secret)

    assert (theirs.push(), theirs.sync()) == ("proposed", [])


def test_a_conflict_is_committed_only_when_asked_for_and_never_pushed(team, decide):
    decide(lines={"last": "Theirs."})
    team.edit(last="Ours.")

    assert team.sync(expect=1) == []
    assert len(team.sync("--with-conflicts", expect=1)) == 1
    assert team.push(expect=1) == "refused"
    team.edit(last="Both.")
    assert (team.push(), live().text) == ("applied", skill_text(body=body(last="Both.")))


def test_tests_travel_both_ways_and_an_old_copy_undoes_none(team, decide):
    decide(tests=[CASE])
    assert (team.push(), team.sync()[0].splitlines()[0]) == (
        "unchanged",
        "Update the tests of send-mail to v2",
    )
    theirs, ours = ({**CASE, "name": name} for name in ("theirs", "ours"))
    decide(tests=[CASE, theirs])
    assert team.push() == "behind"

    team.commit({f"skills/send-mail/{TESTS_FILE}": json.dumps([CASE, ours])})
    team.sync()
    assert team.push() == "applied"
    assert (live().tests, list(live().files)) == ([CASE, ours, theirs], ["SKILL.md"])
    assert (team.push(), team.sync()) == ("unchanged", [])


@pytest.mark.parametrize(
    ("withdraw", "bring_back"),
    [
        (services.deprecate_skill, services.undeprecate_skill),
        (services.delete_skill, services.restore_skill),
    ],
)
def test_a_withdrawn_skill_stays_so_and_its_folder_follows(team, decide, withdraw, bring_back):
    decide(withdraw, reason="Replaced.")
    assert (team.push(), Skill.objects.offered().count()) == ("behind", 0)
    assert "> Replaced." in team.sync()[0]
    assert not (team.synced / MAIL).parent.exists()

    decide(bring_back)
    assert team.sync()[0].startswith("Bring back send-mail")
    assert team.push() == "unchanged"


def test_a_new_skill_is_added_once_and_only_for_its_own_project(
    team, api, other_api, reviewer, git
):
    for each, name in ((api, "ours"), (other_api, "theirs")):
        approve(waiting(services.create_skill, actor=each.actor, files=skill_files(name)), reviewer)

    assert [message.splitlines()[0] for message in team.sync()] == ["Add ours"]
    git("-C", team.synced, "rm", "-qr", "skills/ours")
    team.commit({}, clone=team.synced)
    assert team.sync() == []


def test_a_reviewers_edit_of_a_pushed_change_comes_back(team, api, reviewer, monkeypatch):
    monkeypatch.setenv("KILEARN_KEY", api.secret)
    team.edit("Send twice\n\nThe first one is lost.", last="Send twice.")
    assert team.push() == "proposed"
    request = ApprovalRequest.objects.get()
    page = signed_in(reviewer).get(request.get_absolute_url()).text
    assert page.index("The first one is lost.") < page.index("What changes")

    approve(request.proposal, reviewer, files=skill_files(body=body(last="Send again.")))

    assert (team.push(), len(team.sync())) == ("behind", 1)
    assert (team.synced / MAIL).read_text() == live().text


def test_a_version_shows_its_commit(team, viewer, git):
    commit = git("-C", team.origin, "rev-parse", "HEAD").strip()

    page = signed_in(viewer).get("/skills/send-mail/versions/").text

    assert live().commit == {"id": commit, "author": "test", "message": "Add send-mail", "url": ""}
    assert commit[:8] in page


def test_sync_leaves_uncommitted_work_alone(team, decide, kilearn, git):
    decide(lines={"last": "Theirs."})
    clone = team.clone()
    Path(clone, "staged.txt").write_text("Mine.")
    git("-C", clone, "add", "staged.txt")
    (clone / MAIL).write_text(edited := skill_text(body=body(first="Mine.")))

    assert "not committed" in kilearn("skills", "sync", clone / "skills", expect=1)
    assert (clone / MAIL).read_text() == edited
    git("-C", clone, "restore", MAIL)
    kilearn("skills", "sync", clone / "skills")
    assert git("-C", clone, "status", "--porcelain") == "A  staged.txt\n"


@pytest.mark.parametrize(
    "remote",
    [
        "git@example.com:team/repo.git",
        "ssh://git@example.com:2222/team/repo",
        "https://ci:password@example.com/team/repo.git",
    ],
)
def test_a_commits_link_holds_no_password(remote):
    assert commit_url(remote, "abc") == "https://example.com/team/repo/commit/abc"


HELPER = "skills/send-mail/bin/helper"


@pytest.mark.parametrize("file_mode", ["true", "false"], ids=["unix", "no modes on disk"])
def test_modes_travel_both_ways(team, decide, git, kilearn, file_mode):
    clone = team.clone()
    team.commit({HELPER: "echo sent", "skills/send-mail/other": "echo"}, clone=clone)
    (clone / HELPER).chmod(0o755)
    team.commit({}, clone=clone)
    git("-C", clone, "config", "core.fileMode", file_mode)
    if file_mode == "false":
        (clone / HELPER).chmod(0o644)
    kilearn("skills", "push", clone / "skills")
    assert live().executable == ["bin/helper"]

    decide(services.update_skill, files=live().files, executable=["other"], base_version=2)
    assert (team.push(), live().executable) == ("behind", ["other"])
    kilearn("skills", "sync", clone / "skills")
    listed = git("-C", clone, "ls-tree", "-r", "HEAD").splitlines()
    assert [line.rpartition("/")[2] for line in listed if line.startswith("100755")] == ["other"]
    assert git("-C", clone, "status", "--porcelain") == ""
    assert "1 unchanged" in kilearn("skills", "push", clone / "skills")


@pytest.fixture
def linked(team):
    clone = team.clone()
    (clone / "skills/send-mail/lib").symlink_to("../../shared")
    team.commit({"shared/smtp.py": "PORT = 25\n"}, clone=clone)
    assert (team.push(), live().files["lib/smtp.py"]) == ("applied", b"PORT = 25\n")


def test_an_old_checkout_does_not_undo_the_change_of_a_linked_file(team, linked, kilearn):
    old = team.clone()
    team.commit({"shared/smtp.py": "PORT = 587\n"}, "Use TLS")
    assert (team.push(), live().commit["message"]) == ("applied", "Use TLS")

    assert "behind" in kilearn("skills", "push", old / "skills")
    assert live().files["lib/smtp.py"] == b"PORT = 587\n"


def test_sync_writes_through_a_link_and_removes_only_the_link(team, linked, decide):
    files = live().files | {"lib/smtp.py": b"PORT = 465\n"}
    decide(services.update_skill, files=files, base_version=2)
    team.sync()
    assert (team.synced / "shared/smtp.py").read_text() == "PORT = 465\n"

    decide(services.deprecate_skill, reason="Old.")
    team.sync()
    assert (team.synced / "shared/smtp.py").exists()
    assert not (team.synced / "skills/send-mail").exists()


def test_a_checkout_without_links_is_refused(team, linked):
    assert team.push("-c", "core.symlinks=false", expect=1) == "refused"
    assert "core.symlinks" in team.last["detail"]


@pytest.mark.parametrize("target", ["../../../outside", "../../.git/config", "gone", ".."])
def test_a_skill_that_would_be_incomplete_is_refused(team, target):
    (team.root / "outside").write_text("Not the repository's.")
    clone = team.clone()
    (clone / "skills/send-mail/notes").symlink_to(target)
    team.commit({}, clone=clone)

    assert (team.push(expect=1), live().number) == ("refused", 1)
    assert "The link notes leads" in team.last["detail"]


def test_a_checkout_with_crlf_is_read_as_it_was_committed(team, decide, git, kilearn):
    windows = ("-c", "core.autocrlf=true")
    assert team.push(*windows) == "unchanged"
    decide(lines={"last": "Theirs."})
    team.edit(first="Ours.")

    clone = team.clone(*windows)
    assert b"\r\n" in (clone / MAIL).read_bytes()
    kilearn("skills", "sync", clone / "skills")
    kilearn("skills", "push", clone / "skills")
    assert live().text == skill_text(body=body("Ours.", "Theirs."))
    assert git("-C", clone, "status", "--porcelain") == ""


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_synced_branch_may_be_merged_in_any_way(team, decide, git, kilearn, how):
    decide(lines={"last": "Theirs."})
    decide(lines={"last": "Theirs, again."})
    clone = team.clone()
    git("-C", clone, "checkout", "-q", "-b", "synced")
    kilearn("skills", "sync", clone / "skills")
    git("-C", clone, "checkout", "-q", "main")
    team.commit({MAIL: skill_text(body=body(first="Ours."))}, clone=clone)
    if how == "rebase":
        git("-C", clone, "rebase", "-q", "main", "synced")
    else:
        git("-C", clone, "merge", "-q", "--no-edit", *["--squash"] * (how == "squash"), "synced")
    team.commit({}, "A message with no trailers", clone)

    assert team.sync() == []
    assert (team.push(), live().text) == (
        "applied",
        skill_text(body=body("Ours.", "Theirs, again.")),
    )


def test_a_change_that_was_rolled_back_conflicts_with_nothing(team, decide):
    decide(lines={"last": "Theirs."})
    decide(services.rollback_skill)
    team.edit(last="Ours.")

    assert (team.sync(), team.push()) == ([], "applied")


def test_a_renamed_folder_keeps_its_history(team, api, reviewer, git, monkeypatch):
    team.edit(last="Proposed.")
    monkeypatch.setenv("KILEARN_KEY", api.secret)
    team.push()
    edited = skill_files(body=body(last="Edited."))
    approve(ApprovalRequest.objects.get().proposal, reviewer, files=edited)
    clone = team.clone()
    git("-C", clone, "mv", "skills/send-mail", "skills/mail")
    team.commit({}, clone=clone)

    assert (team.push(), len(team.sync())) == ("behind", 1)
    assert (team.synced / "skills/mail/SKILL.md").read_bytes() == edited["SKILL.md"]
    assert not (team.synced / MAIL).exists()


def test_tests_written_by_hand_do_not_count_as_a_change_for_ever(team, decide):
    by_hand = json.dumps([CASE | {"graders": []}])
    team.commit({f"skills/send-mail/{TESTS_FILE}": by_hand})
    assert (team.push(), team.push()) == ("applied", "unchanged")

    decide(tests=[CASE | {"expected_contains": ["Send", "Press"]}])
    assert (team.push(), len(team.sync()), team.push()) == ("behind", 1, "unchanged")


def test_a_folder_with_tests_is_unchanged_while_it_is_the_canary(team, api, reviewer, monkeypatch):
    tests = {f"skills/send-mail/{TESTS_FILE}": json.dumps([CASE])}
    team.commit({MAIL: skill_text(body=body(last="New.")), **tests})
    monkeypatch.setenv("KILEARN_KEY", api.secret)
    team.push()
    approve(ApprovalRequest.objects.get().proposal, reviewer, canary_share=20)

    assert (team.push(), team.sync()) == ("unchanged", [])
    team.edit(last="Newer.")
    assert team.push(expect=1) == "refused"


def test_a_plugins_cases_are_part_of_a_skills_history(team, decide, kilearn):
    case = "evals/send-mail/prompt.md"
    team.commit({case: "How do I send?\n"})
    team.push()
    old = team.clone()
    team.commit({case: "How do I send a mail?\n"})
    assert team.push() == "applied"
    assert "behind" in kilearn("skills", "push", old / "skills")

    decide(services.update_skill, files=live().files | {case: b"Send it.\n"}, base_version=3)
    team.sync()
    assert ((team.synced / case).read_text(), team.push()) == ("Send it.\n", "unchanged")

    decide(lines={"last": "Without its case."})
    assert (team.sync(expect=1), team.push()) == ([], "behind")
    clone = team.clone()
    (clone / case).unlink()
    team.commit({}, clone=clone)
    assert (len(team.sync()), team.push()) == (1, "unchanged")


def test_a_plugins_cases_stay_when_their_skill_goes(team, decide):
    team.commit({"evals/send-mail/prompt.md": "How do I send?\n"})
    team.push()
    decide(services.deprecate_skill, reason="Old.")

    assert len(team.sync()) == 1
    assert (team.synced / "evals/send-mail/prompt.md").exists()


def test_a_folder_may_become_a_file(team, decide):
    team.commit({"skills/send-mail/notes/one.md": "One."})
    team.push()
    decide(services.update_skill, files=skill_files(extra={"notes": "All."}), base_version=2)

    assert (len(team.sync()), team.push()) == (1, "unchanged")


@pytest.mark.parametrize("options", [[], ["--local"]])
def test_eval_skips_a_folder_that_is_only_behind(team, decide, kilearn, options):
    decide(lines={"last": "Theirs."})

    assert "1 unchanged" in kilearn("eval", team.clone() / "skills", *options)


def test_sync_does_not_finish_someones_merge(team, decide, git, kilearn):
    decide(lines={"last": "Theirs."})
    clone = team.clone()
    team.commit({"README.md": "Elsewhere."})
    git("-C", clone, "pull", "-q", "--no-rebase", "--no-ff", "--no-commit")

    assert "middle of a merge" in kilearn("skills", "sync", clone / "skills", expect=1)
    assert (clone / MAIL).read_text() == skill_text(body=body())


def test_a_hook_in_a_worktree_may_push_and_sync_wherever_it_lies(
    team, decide, git, kilearn, monkeypatch
):
    clone, tree = team.clone(), team.root / os.fsdecode(b"caf\xe9 ")
    git("-C", clone, "worktree", "add", "-q", "-b", "other", tree)
    (clone / ".git/hooks").mkdir()
    (check := clone / ".git/hooks/pre-commit").write_text(
        f"#!/bin/sh\ngit diff --cached --name-only -- '*.md' > {team.root}/checked\n"
    )
    check.chmod(0o755)
    decide(lines={"last": "Press Send once."})
    [own_folder] = (clone / ".git/worktrees").iterdir()
    monkeypatch.setenv("GIT_DIR", str(own_folder))  # As git sets it for a hook.

    assert "1 committed" in kilearn("skills", "sync", tree / "skills")
    assert (team.root / "checked").read_text() == f"{MAIL}\n"
    (tree / MAIL).write_text(skill_text(body=body()))
    git("-C", tree, "commit", "-qam", "Revert")
    assert "1 applied" in kilearn("skills", "push", tree / "skills")


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_commit_takes_its_own_files_and_reads_no_other(git, repository, mark):
    for name in ("ours", "staged", "other"):
        Path(name).write_text("Old.")
        os.utime(name, (1, 1))  # Git distrusts what it knows of a file that is as new as its index.
    git("add", ".")
    git("commit", "-qm", "Add")
    git("update-index", mark, "ours")
    for name in ("ours", "staged"):
        Path(name).write_text("Newer.")
    git("add", "staged")
    Path(".git/info/attributes").write_text("other filter=note")
    git("config", "filter.note.clean", "tee .git/was-read")

    GitRepository(repository).commit({repository / "ours": None}, "Edit")

    assert git("show", "--name-only", "--format=") == "ours\n"
    assert not Path(".git/was-read").exists()
    assert git("status", "--porcelain") == "M  staged\n"


def test_a_persons_log_settings_change_nothing(git, repository):
    git("config", "log.showSignature", "true")
    git("config", "i18n.logOutputEncoding", "ISO-8859-1")
    Path("SKILL.md").write_text(skill_text())
    git("add", ".")
    # Git comments on any signature, even one that it cannot check.
    person = "test <test@example.com> 1700000000 +0000"
    Path("../commit").write_text(
        f"tree {git('write-tree')}author {person}\ncommitter {person}\n"
        "gpgsig -----BEGIN SSH SIGNATURE-----\n -----END SSH SIGNATURE-----\n\nPremière\n"
    )
    signed = git("hash-object", "-w", "-t", "commit", "../commit").strip()
    git("update-ref", "HEAD", signed)

    commit = GitRepository(repository).last_commit(repository)

    assert (commit["id"], commit["message"]) == (signed, "Première")


def test_the_history_gives_each_changes_versions_and_reason(team, decide, viewer):
    team.edit("Say where the button is", last="Press Send, top left.")
    team.push()
    decide(services.rollback_skill, reason="The button moved.")

    page = signed_in(viewer).get("/skills/send-mail/versions/").text
    history = " ".join(strip_tags(page.partition("Latest proposals")[2]).split())
    assert "Roll back v2 → v1 The button moved." in history
    assert "Update v1 → v2 Say where the button is" in history

"""A repository and the server, kept in step from fresh clones."""

import json
from itertools import count
from pathlib import Path

import pytest

from approvals.models import ApprovalRequest
from kilearn.folders import TESTS_FILE
from kilearn.skills.git import commit_url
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
        git("init", "-q", "--bare", "-b", "main", self.origin)

    def clone(self, *options):
        folder = self.root / f"clone-{next(self.numbers)}"
        self.git("clone", "-q", *options, self.origin.as_uri(), folder)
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

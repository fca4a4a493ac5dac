import json
import os
import pty
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from kilearn.connect.connection import enclosing_connection
from tests.support.server import KILEARN
from tests.support.skills import make_skill

pytestmark = pytest.mark.usefixtures("online", "repository")

SETTINGS = Path(".claude/settings.local.json")
OWN_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./check.sh"}]}
OWN_SETTINGS = {"permissions": {"allow": ["Read"]}, "hooks": {"PreToolUse": [OWN_HOOK]}}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


def snapshot():
    paths = [
        path
        for path in Path().rglob("*")
        if path.parts[0] != ".git" or {"info", "hooks"} & set(path.parts)
    ]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_connecting_keeps_what_was_there_and_undo_restores_it(kilearn, git, api, session):
    make_skill()
    write(SETTINGS, "\ufeff" + json.dumps(OWN_SETTINGS, indent=4).replace("\n", "\r\n"))
    write(".mcp.json", '{"mcpServers": {"db": {"command": "db-mcp"}}}')
    write(".codex/config.toml", '# Ours\nmodel = "large"')
    git("add", ".mcp.json", ".codex")
    before = snapshot()

    for agent in ("claude", "codex", "claude", "codex"):
        assert "not sent" in kilearn("connect", agent)
    session().send("SessionStart")

    settings = json.loads(SETTINGS.read_text("utf-8-sig"))
    assert settings["permissions"] == OWN_SETTINGS["permissions"]
    assert [group == OWN_HOOK for group in settings["hooks"]["PreToolUse"]] == [True, False]
    servers = json.loads(Path(".mcp.json").read_text())["mcpServers"]
    assert servers == {
        "db": {"command": "db-mcp"},
        "kilearn": {"command": "kilearn", "args": ["mcp"]},
    }
    config = tomllib.loads(Path(".codex/config.toml").read_text())
    assert (config["model"], config["mcp_servers"]["kilearn"]["args"]) == ("large", ["mcp"])
    assert not any(api.secret.encode() in (content or b"") for content in snapshot().values())
    assert Path(".claude/skills/send-mail").is_dir()
    assert "??" not in git("status", "--porcelain")

    kilearn("connect", "claude", "--undo")
    assert list(enclosing_connection(Path()).agents) == ["codex"]
    kilearn("connect", "codex", "--undo")
    assert snapshot() == before
    assert enclosing_connection(Path()) is None


@pytest.mark.parametrize(("agent", "file"), [("claude", SETTINGS), ("codex", ".codex/hooks.json")])
def test_connecting_again_replaces_the_hooks_of_an_earlier_version(kilearn, agent, file):
    kilearn("connect", agent)
    current = json.loads(Path(file).read_text())
    earlier = {"hooks": [{"type": "command", "command": f"/opt/bin/kilearn hook {agent}"}]}
    events = ("SessionStart", "PreToolUse", "PostToolUse", "Stop")
    write(file, json.dumps({"hooks": {event: [earlier] for event in events}}))

    kilearn("connect", agent)

    assert json.loads(Path(file).read_text()) == current
    kilearn("connect", agent, "--undo")
    assert not Path(file).exists()


def test_undo_keeps_later_edits_and_git_hooks(kilearn):
    write(".git/hooks/post-checkout", "./ours.sh")
    assert "--refresh" in kilearn("connect", "claude")
    edits = {"model": "large", "enabledMcpjsonServers": ["kilearn"]}
    SETTINGS.write_text(json.dumps(json.loads(SETTINGS.read_text()) | edits))
    kilearn("connect", "claude", "--undo")
    assert json.loads(SETTINGS.read_text()) == {"model": "large"}
    assert not Path(".mcp.json").exists()
    assert Path(".git/hooks/post-checkout").read_text() == "./ours.sh"


def test_it_says_what_to_do_where_git_would_not_run_its_hook(kilearn, git):
    git("config", "core.hooksPath", ".husky")
    assert "--refresh" in kilearn("connect", "claude")
    assert not Path(".git/hooks/post-checkout").exists()


def test_every_worktree_has_the_skills_before_its_first_session(kilearn, git, tmp_path):
    make_skill()
    git("worktree", "add", "-q", tmp_path / "earlier")
    kilearn("connect", "codex")
    git("worktree", "add", "-q", tmp_path / "later")

    for tree in ("work", "earlier", "later"):
        assert (tmp_path / tree / ".agents/skills/send-mail/SKILL.md").exists()
        assert git("-C", tmp_path / tree, "status", "--porcelain") == ""


def test_consent_to_transcripts_does_not_pass_to_another_key(kilearn, other_api):
    assert "are sent" in kilearn("connect", "claude", "--transcripts")
    assert "are sent" in kilearn("connect", "claude")
    kilearn("connect", "codex", "--key", other_api.secret)
    assert not enclosing_connection(Path()).sends_transcripts("claude")


@pytest.mark.slow
def test_it_holds_in_subfolders_and_worktrees_but_not_in_a_namesake(
    kilearn, git, api, tmp_path, monkeypatch
):
    api.post("/api/memory", {"text": "Run the tests with make check.", "kind": "command"})
    earlier, later, namesake = tmp_path / "earlier", tmp_path / "later", tmp_path / "other/work"
    git("worktree", "add", "-q", earlier)
    git("init", "-q", namesake)
    (subfolder := Path("src/shop").absolute()).mkdir(parents=True)
    monkeypatch.chdir(subfolder)
    kilearn("connect", "claude")
    git("worktree", "add", "-q", later)
    monkeypatch.delenv("KILEARN_KEY")
    monkeypatch.setenv("KILEARN_URL", "")

    [group] = json.loads((earlier / SETTINGS).read_text())["hooks"]["SessionStart"]
    assert (later / SETTINGS).read_text() == (earlier / SETTINGS).read_text()

    def remembers_in(folder):
        payload = json.dumps(
            {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(folder)}
        )
        command = group["hooks"][0]["command"]
        return "make check" in subprocess.check_output(
            command, shell=True, input=payload, text=True
        )

    assert list(map(remembers_in, (subfolder, earlier, later, namesake))) == [
        True,
        True,
        True,
        False,
    ]


def test_it_names_competing_copies(kilearn):
    make_skill()
    homes = [".claude/skills", ".claude/plugins/cache/market/mail/1.0/skills"]
    copies = [Path.home() / home / "send-mail" for home in homes]
    for copy in [*copies, Path.home() / ".claude/skills/unrelated"]:
        write(copy / "SKILL.md", "Another copy.")

    warnings = [line for line in kilearn("connect", "claude").splitlines() if "competes" in line]
    assert [line.split()[1] for line in warnings] == list(map(str, copies))


def test_nothing_is_written_unless_all_is_well(kilearn, maintainer_api, down_url):
    write(".mcp.json", '{"mcpServers": {,}}')
    before = snapshot()

    assert "agent keys only" in kilearn(
        "connect", "claude", "--key", maintainer_api.secret, expect=4
    )
    assert "does not accept" in kilearn("connect", "claude", "--key", "kil_wrong", expect=4)
    assert "cannot be reached" in kilearn("connect", "claude", "--url", down_url, expect=3)
    assert "line 1" in kilearn("connect", "claude", expect=1)
    assert snapshot() == before
    assert enclosing_connection(Path()) is None


def test_two_agents_can_share_one_folder_of_skills(kilearn, git):
    make_skill()
    write(".agents/skills/.gitkeep", "")
    Path(".claude").mkdir()
    Path(".claude/skills").symlink_to("../.agents/skills")
    git("add", ".")
    git("commit", "-m", "Share the skills")

    for step in (["claude"], ["codex"], ["claude", "--undo"], ["claude"], ["codex", "--undo"]):
        kilearn("connect", *step)
        assert Path(".claude/skills/send-mail/SKILL.md").exists()
        assert git("status", "--porcelain") == ""
    kilearn("connect", "claude", "--undo")
    assert not Path(".agents/skills/send-mail").exists()
    assert git("status", "--porcelain") == ""


def test_a_home_that_is_kept_in_git_is_not_connected_from_a_folder_in_it(kilearn, git, monkeypatch):
    git("init", "-q", Path.home())
    git("init", "-q", other := Path.home() / "private")
    (notes := Path.home() / "notes").mkdir()
    monkeypatch.chdir(notes)

    kilearn("connect", "codex", "--transcripts")

    assert (notes / ".codex/hooks.json").exists()
    assert not (Path.home() / ".codex").exists()  # Codex would run those hooks everywhere.
    assert enclosing_connection(other) is None


@pytest.mark.parametrize("answer", ["n", "y"])
def test_a_terminal_is_asked_before_the_home_folder_is_connected(answer):
    Path.home().mkdir(exist_ok=True)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    command = [KILEARN, "connect", "codex", "--no-transcripts"]
    done = subprocess.run(command, cwd=Path.home(), stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)

    assert "This is your home folder" in done.stdout
    assert (Path.home() / ".codex/hooks.json").exists() == (answer == "y")


def test_links_stay_and_what_they_lead_to_keeps_local_paths_out_of_git(kilearn, git, tmp_path):
    write("agents/config.toml", 'model = "large"\n')
    write("scripts/pre-push", "")
    write(SETTINGS, '{"model": "large"}')
    Path(".codex").symlink_to("agents")
    shutil.rmtree(".git/hooks")
    Path(".git/hooks").symlink_to("../scripts")
    git("add", "agents", "scripts", ".codex")
    git("commit", "-qm", "Share the settings")
    Path(".mcp.json").symlink_to(tmp_path / "not-yet.json")
    git("worktree", "add", "-q", tmp_path / "other")
    (tmp_path / "other/.claude").symlink_to(Path(".claude").absolute())
    before = snapshot()

    for agent in ("claude", "codex"):
        assert "--refresh" in kilearn("connect", agent)
    assert git("status", "--porcelain") == " M agents/config.toml\n"
    assert 'command = "kilearn"' in git("diff")

    for agent in ("claude", "codex"):
        kilearn("connect", agent, "--undo")
    assert snapshot() == before


def test_the_teams_settings_outside_a_sparse_checkout_are_kept(kilearn, git):
    write(".codex/config.toml", 'model = "large"\n')
    git("add", ".")
    git("commit", "-qm", "Share the settings")
    git("sparse-checkout", "set", "src")

    kilearn("connect", "codex")
    assert tomllib.loads(Path(".codex/config.toml").read_text())["model"] == "large"
    kilearn("connect", "codex", "--undo")
    assert git("status", "--porcelain") == ""


def test_undo_is_complete_after_the_repository_has_moved(kilearn, repository):
    before = snapshot()
    kilearn("connect", "claude")
    repository.rename(repository.with_name("moved"))

    kilearn("connect", "claude")
    kilearn("connect", "claude", "--undo")

    assert snapshot() == before


def test_nothing_is_written_where_git_refuses_the_repository(kilearn, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    before = snapshot()
    assert "safe.directory" in kilearn("connect", "claude", expect=1)
    assert snapshot() == before

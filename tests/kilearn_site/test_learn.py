import json
from uuid import uuid4

import pytest

from kilearn_core.errors import NotFound
from kilearn_core.models import AuditEntry
from kilearn_site.learn import learn_from, print_report
from learning.memory.models import Lesson
from learning.transcripts.models import Transcript
from tests.support.erasing import erase
from tests.support.programs import git
from tests.support.transcripts import claude_line, codex_call, codex_line, shell, tool_use

MISSING_SCRIPT = 'npm error Missing script: "test"'


@pytest.fixture(autouse=True)
def agent_homes(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))


def make_repository(folder, remote=""):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def claude_log(tmp_path, folder):
    session = str(uuid4())
    messages = [
        *tool_use("Skill", {"skill": "release"}, "Launching skill: release"),
        *shell("npm test", error=MISSING_SCRIPT, call_id=f"call-{session}"),
        *shell("npm run test:unit", "3 passed"),
    ]
    lines = [
        claude_line(each, sessionId=session, cwd=str(folder), timestamp=f"2026-12-01T10:00:0{at}Z")
        for at, each in enumerate(messages)
    ]
    write(tmp_path / "claude/projects/any" / f"{session}.jsonl", lines)
    return session


def codex_log(tmp_path, folder, **meta):
    session = str(uuid4())
    lines = [
        codex_line("session_meta", id=session, cwd=str(folder), **meta),
        *codex_call("c1", "exec_command", {"cmd": "ls"}, "Process exited with code 0\nOutput:\n"),
    ]
    write(tmp_path / "codex/sessions/2026/12/01" / f"rollout-{session}.jsonl", lines)
    return session


def stored(project):
    return set(Transcript.objects.filter(project=project).values_list("name", flat=True))


def test_it_reads_the_logs_of_this_repository_and_its_worktrees_only(db, tmp_path, monkeypatch):
    shop = make_repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    git(shop, "worktree", "add", tmp_path / "feature")
    (shop / "src").mkdir()
    remote = {"git": {"repository_url": "https://example.com/acme/shop"}}
    ours = {
        claude_log(tmp_path, shop),
        claude_log(tmp_path, tmp_path / "feature"),
        claude_log(tmp_path, shop / ".claude/worktrees/removed"),
        codex_log(tmp_path, shop / "src"),
        codex_log(tmp_path, tmp_path / "removed", **remote),
    }
    claude_log(tmp_path, make_repository(tmp_path / "shop-admin"))
    claude_log(tmp_path, make_repository(shop / "vendor/library"))
    codex_log(tmp_path, tmp_path)
    monkeypatch.chdir(shop / "src")

    project = learn_from(None, "")

    assert (project.name, stored(project)) == ("acme/shop", ours)


def test_a_repository_keeps_its_project_and_a_namesake_gets_another(db, tmp_path):
    first, second = (make_repository(tmp_path / place / "shop") for place in ("one", "two"))
    sessions = [{claude_log(tmp_path, folder)} for folder in (first, second)]

    projects = [learn_from(folder, "") for folder in (first, second, first, second)]

    assert [stored(project) for project in projects] == sessions * 2


def test_nothing_is_sent_to_a_model_that_is_set(db, tmp_path, model):
    for _ in range(2):
        claude_log(tmp_path, tmp_path)

    learn_from(tmp_path / "claude", "shop")

    assert (Lesson.objects.count(), model.requests) == (1, [])


def test_a_deleted_transcript_is_not_read_again(admin, tmp_path):
    claude_log(tmp_path, tmp_path)
    project = learn_from(tmp_path / "claude", "shop")
    erase(Transcript.objects.get())

    learn_from(tmp_path / "claude", "shop")

    assert stored(project) == set()


def test_with_no_logs_it_says_where_it_looked_and_creates_nothing(db, tmp_path, monkeypatch):
    monkeypatch.chdir(make_repository(tmp_path / "shop"))
    (tmp_path / "empty").mkdir()

    with pytest.raises(NotFound, match=r"claude/projects or .*codex/sessions"):
        learn_from(None, "")
    with pytest.raises(NotFound, match="Found no Claude Code log"):
        learn_from(tmp_path / "empty", "")


def test_the_report_gives_the_advice_its_cost_and_the_skills_as_plain_text(db, tmp_path, capsys):
    for _ in range(2):
        claude_log(tmp_path, tmp_path)
    project = learn_from(tmp_path / "claude", "")
    Lesson.objects.update(title="[red]No\x1b[2J script")

    print_report(project)

    printed = " ".join(capsys.readouterr().out.split())
    expected = ["[red]No [2J script", "npm run test:unit", "2 sessions", "release 2", "/lessons/"]
    assert [text for text in expected if text not in printed] == []


def test_the_command_prints_json_alone_and_the_same_again(home, tmp_path):
    calls = {f"call-{claude_log(tmp_path, tmp_path)}" for _ in range(2)}
    command = ["learn", str(tmp_path / "claude"), "--project", "shop", "--json"]

    first, second = (json.loads(home.run(*command).stdout) for _ in range(2))

    [lesson] = first["lessons"]
    assert (lesson["status"], set(lesson["calls"]), lesson["sessions"]) == ("proposed", calls, 2)
    assert first == second


def test_a_backup_carries_lessons(run_command, tmp_path):
    for _ in range(2):
        claude_log(tmp_path, tmp_path)
    command = ["learn", tmp_path / "claude", "--json"]
    before = run_command(*command).stdout

    run_command("backup", tmp_path / "backup")
    run_command("restore", tmp_path / "backup", "--yes")

    assert run_command(*command).stdout == before
    # It was restored, not found again.
    assert AuditEntry.objects.filter(action="memory.added").count() == 1

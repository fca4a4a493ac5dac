"""What a real sandbox shows, hides and limits. Every file and process here is the test's own."""

import asyncio
import ctypes
import os
import shlex
import stat
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psutil
import pytest

from skills.evaluation.runners import Task
from skills.evaluation.runners.command import ask_command
from skills.evaluation.sandbox import open_workspace, processes, sandbox_problem, supervisor
from skills.evaluation.sandbox.files import find_changes, read_file, take_snapshot, write_files
from tests.support.programs import need_program


@pytest.fixture(autouse=True)
def machine(tmp_path, settings, monkeypatch):
    """A user's home and a data directory, each with a secret."""
    need_program("bwrap")
    assert sandbox_problem() == ""
    for name in ("user", "data", "temporary"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "secret").write_text(f"secret of {name}")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    settings.KILEARN_HOME = tmp_path / "data"
    return tmp_path


def in_workspace(work, files=None):
    async def main():
        async with open_workspace(files) as workspace:
            return await work(workspace)

    return asyncio.run(main())


def run(script, seconds=30):
    return in_workspace(lambda workspace: workspace.run(script, seconds=seconds))


def ask(settings, *words):
    settings.KILEARN_AGENT_COMMAND = shlex.join(map(str, words))
    return asyncio.run(ask_command(Task("Go.", None))).text


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o700)
    return path


def running(mark):
    return [
        each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or [])
    ]


def test_only_the_workspace_is_written_to(machine, settings):
    shared = write(machine / "shared" / "notes", "shown")
    settings.KILEARN_SANDBOX_PATHS = [shared.parent]

    async def work(workspace):
        script = f"cat {shared} > copy; echo x > {shared}; echo x > ~/new; echo x > {machine}/new"
        result = await workspace.run(script, seconds=30)
        later = await workspace.run("ls -A ~", seconds=30)
        return result.output, later.output, workspace.read("copy")

    output, home_later, copy = in_workspace(work)

    assert (copy, shared.read_text(), home_later) == (b"shown", "shown", "")
    assert "Read-only file system" in output
    assert not (machine / "new").exists()
    assert not (machine / "user" / "new").exists()
    assert run("test -w / || test -w /usr/bin || test -w /etc").exit_code == 1


@pytest.mark.parametrize("added", [None, ".", "data", "data/secret"])
def test_the_data_the_home_and_other_runs_are_hidden_whatever_is_added(machine, settings, added):
    settings.KILEARN_SANDBOX_PATHS = [machine / added] if added else []

    result = run(f"cat {machine}/data/secret ~/secret {machine}/temporary/secret")

    assert "secret of" not in result.output
    assert result.output.count("No such file") == 3


@pytest.mark.parametrize("sandboxed", [True, False])
def test_git_can_commit_without_the_users_settings(settings, sandboxed):
    settings.KILEARN_SANDBOX = sandboxed

    result = run("git init -q && git commit -q --allow-empty -m Start && git log --format=%ae")

    assert result.output.strip() == "agent@example.invalid"


def test_a_home_that_was_never_created_does_not_stop_the_sandbox(monkeypatch):
    monkeypatch.setenv("HOME", f"/usr/{uuid4()}")

    assert run("touch ~/new && pwd").output == "/workspace"


def test_a_path_in_the_home_can_be_added(machine, settings):
    settings.KILEARN_SANDBOX_PATHS = [write(machine / "user" / "tools" / "list", "shown").parent]

    assert run("cat ~/tools/list; ls ~").output == "showntools"


def test_the_servers_environment_and_secret_files_are_hidden(machine, settings, monkeypatch):
    key = write(machine / "config" / "key", "password-in-a-file")
    settings.KILEARN_SANDBOX_PATHS, settings.KILEARN_SANDBOX_ENV = [key.parent], ["PIP_INDEX_URL"]
    monkeypatch.setenv("KILEARN_MODEL_KEY_FILE", str(key))
    monkeypatch.setenv("DATABASE_PASSWORD", "password-of-the-server")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "password-of-the-agent")
    monkeypatch.setenv("PIP_INDEX_URL", "the-mirror")

    output = run(f"cat /proc/[0-9]*/environ {key} | grep -aoE 'password-[a-z-]+|the-mirror'").output

    assert "the-mirror" in output
    assert "password-" not in output


def test_links_are_reported_but_neither_read_nor_written_through(machine):
    data = machine / "data"

    async def work(workspace):
        before = await workspace.snapshot()
        await workspace.run(f"ln -s {data}/secret out; ln -s {data} tests; mkfifo pipe", seconds=30)
        read = [workspace.read(path) for path in ("out", "tests/secret", "pipe", "../x", "/x")]
        changes = await workspace.changes_since(before)
        await workspace.remove(["tests/secret"])
        files = {"out": b"a", "tests/secret": b"b", "pipe": b"c"}
        graded = await workspace.run("cat out tests/secret pipe", seconds=30, files=files)
        return read, changes, graded.output

    read, changes, graded = in_workspace(work)

    assert read == [None] * 5
    assert [(each.path, each.after, each.link_target) for each in changes] == [
        ("out", None, f"{data}/secret"),
        ("pipe", None, ""),
        ("tests", None, str(data)),
    ]
    assert graded == "abc"
    assert (data / "secret").read_text() == "secret of data"


def test_a_link_cannot_stand_in_for_a_graders_own_file():
    async def work(workspace):
        await workspace.run("ln -s /workspace/want.txt out.txt; ln -s in.txt kept", seconds=30)
        graded = await workspace.run("cmp out.txt want.txt", seconds=30, files={"want.txt": b"a"})
        return graded.succeeded, (await workspace.run("cat kept", seconds=30)).output

    assert in_workspace(work, {"in.txt": b"b"}) == (False, "b")


def test_a_link_stays_if_it_only_shares_a_name_with_a_graders_file():
    async def work(workspace):
        await workspace.run("ln -s lib lib64; ln -s tests/lib out", seconds=30)
        return await workspace.run("ls", seconds=30, files={"tests/lib/want": b"a"})

    assert in_workspace(work, {"lib/module": b"b"}).output.split() == ["lib", "lib64", "tests"]


def test_locked_files_are_read_without_root_and_stay_locked():
    def look():
        ctypes.CDLL(None).setfsuid(65534)  # Takes root's rights to files from this thread alone.
        with TemporaryDirectory(dir="/tmp") as name:
            root = Path(name)
            write_files(root, {"a/kept": b"1"})
            before = take_snapshot(root)
            write_files(root, {"a/b/new": b"2"})
            for path in ("a/b/new", "a/b", "a"):
                (root / path).chmod(0)
            changes = [(it.path, it.kind, it.after) for it in find_changes(root, before)]
            return changes, read_file(root, "a/b/new"), stat.S_IMODE((root / "a").stat().st_mode)

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(look).result() == ([("a/b/new", "created", b"2")], b"2", 0)


def test_installed_packages_do_not_crowd_out_the_agents_own_files(tmp_path, monkeypatch):
    monkeypatch.setattr("skills.evaluation.sandbox.files.MAX_ENTRIES", 20)
    write_files(tmp_path, {f"node_modules/{n}": b"" for n in range(20)} | {"src/a/b/own": b""})

    assert "src/a/b/own" in take_snapshot(tmp_path)


def test_a_script_that_could_not_be_read_does_not_succeed(machine, monkeypatch):
    (machine / "bash").symlink_to(need_program("bash"))
    monkeypatch.setenv("PATH", str(machine))

    assert not run("false").succeeded
    assert not any(machine.glob("temporary/kilearn-*"))  # Although there is no `rm` either.


def test_a_supervisor_that_cannot_start_its_command_blames_the_machine(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("sys.platform", "darwin")  # So that this process adopts no orphans.
    monkeypatch.setattr("threading.Thread.start", refuse)

    with pytest.raises(SystemExit, match=processes.CANNOT_START):
        supervisor.supervise(0, ["true"])


def test_a_grader_runs_whatever_became_of_the_permissions():
    async def work(workspace):
        await workspace.run("mkdir tests; chmod 000 tests .", seconds=30)
        return await workspace.run("cat tests/want", seconds=30, files={"tests/want": b"a"})

    assert in_workspace(work).output == "a"


def test_changes_are_those_of_content():
    files = {"kept": b"1", "edited": b"1", "gone/file": b"\xff\0", "run": b"#!/bin/sh\necho new"}

    async def work(workspace):
        before = await workspace.snapshot()
        script = "touch kept; echo 2 > edited; rm -r gone; ./run > new; mkdir .git; touch .git/x"
        await workspace.run(f"{script}; head -c 2000000 /dev/zero > $'big\\xff'", seconds=30)
        return await workspace.changes_since(before)

    assert [(it.path, it.kind, it.before, it.after) for it in in_workspace(work, files)] == [
        ("big\ufffd", "created", None, None),
        ("edited", "modified", b"1", b"2\n"),
        ("gone/file", "deleted", b"\xff\0", None),
        ("new", "created", None, b"new\n"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "seconds", "ending"),
    [
        ("echo done", 30, "done"),
        ("sleep 600", 1, "It did not end within 1 s."),
        ("yes", 30, "It printed over 64 MB."),
        ("yes >&2", 30, "It printed over 64 MB."),
        ("for n in $(seq 30); do sleep 600 & done; wait", 30, "It ran over 20 processes at once."),
    ],
)
def test_time_output_and_processes_are_bounded_and_nothing_is_left(
    script, seconds, ending, machine, monkeypatch
):
    monkeypatch.setattr(processes, "MAX_PROCESSES", 20)
    mark = str(uuid4())
    detached = f"setsid sh -c 'touch started; sleep 600; true' {mark} &"

    result = run(f"{detached} until test -e started; do sleep 0.01; done; {script}", seconds)

    assert (result.output, result.succeeded) == (ending, script == "echo done")
    assert running(mark) == []
    assert not any(machine.glob("temporary/kilearn-*"))


def test_a_file_cannot_grow_past_the_limit():
    assert run("truncate -s 1G ok").succeeded
    assert not run("truncate -s 2G large").succeeded


def test_folders_that_a_killed_process_left_are_removed_but_not_those_in_use(machine):
    async def work(in_use):
        left = machine / "temporary" / "kilearn-eval-left"
        (left / "workspace").mkdir(parents=True)
        for folder in (left, in_use.root.parent):
            os.utime(folder, (0, 0))
        async with open_workspace():
            return left.exists(), in_use.root.exists()

    assert in_workspace(work) == (False, True)


@pytest.mark.slow
def test_a_commands_own_program_is_shown_without_its_neighbours(machine, settings):
    project = machine / "user" / "agent"
    venv.create(project / "env", symlinks=True)
    packages = next(project.glob("env/lib/*/site-packages"))
    write(packages / "library.py", "WORD = 'library'")
    write(project / "helper.py", "WORD = 'helper'")
    write(project / ".env", "secret")
    code = "import os, helper, library\nprint(helper.WORD, library.WORD, os.path.exists(%r))"
    script = write(project / "main.py", code % str(project / ".env"))
    expected = "helper library False"

    assert ask(settings, project / "env/bin/python", script) == expected

    assert ask(settings, "sh", "-c", f". {project}/env/bin/activate; python {script}") == expected

    write(script, f"#!{project}/env/bin/python\n{script.read_text()}")
    (machine / "user" / "link").symlink_to(script)
    assert ask(settings, machine / "user" / "link") == expected


def test_the_programs_that_a_shell_wrapper_starts_are_shown(machine, settings, monkeypatch):
    user = machine / "user"
    write(user / "tools" / "on-the-path", "#!/bin/sh\necho one")
    write(user / "wrapper" / "inner" / "agent", "#!/bin/sh\necho two")
    text = '#!/usr/bin/env bash\non-the-path\ncat ~/secret\nexec "$(dirname "$0")/inner/agent"'
    monkeypatch.setenv("PATH", f"{user}/tools:{os.defpath}")

    start = write(user / "wrapper" / "start", text)

    assert ask(settings, start) == "one\ntwo"
    assert ask(settings, "sh", "-c", f"{start} --quiet") == "one\ntwo"
    assert ask(settings, "timeout", 60, "on-the-path") == "one"


def test_files_that_a_command_names_are_shown_unless_they_are_private(machine, settings):
    config = write(machine / "config" / "agent.conf", "configured")
    script = write(machine / "agent.sh", '#!/bin/sh\ncat "$@" 2>/dev/null; true')

    answer = ask(settings, script, config, machine / "user/secret", machine / "data/secret")

    assert answer == "configured"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "advice"),
    [
        (None, "apt install bubblewrap"),
        ("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "uid map"),
        ("#!/bin/sh\nexit 0", "cannot start"),
    ],
)
def test_without_a_sandbox_commands_still_run_and_end(machine, monkeypatch, program, advice):
    (machine / "bin").mkdir()
    for name in ("bash", "cat", "sleep", "rm"):
        (machine / "bin" / name).symlink_to(need_program(name))
    if program:
        write(machine / "bin" / "bwrap", program)
    monkeypatch.setenv("PATH", str(machine / "bin"))
    monkeypatch.setenv("DATABASE_PASSWORD", "of the server")
    mark = str(uuid4())

    result = run(f"bash -c 'sleep 600; true' {mark} & echo done $DATABASE_PASSWORD")

    assert advice in sandbox_problem()
    assert (result.exit_code, result.output, running(mark)) == (0, "done", [])
    assert not any(machine.glob("temporary/kilearn-*"))


def test_a_server_whose_user_has_no_home_still_runs_its_agent(settings, monkeypatch):
    monkeypatch.delenv("HOME")
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)  # As for any user id in a container.

    assert ask(settings, "sh", "-c", "touch ~/note && echo $HOME").strip() == "/home/agent"

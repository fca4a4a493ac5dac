"""What Windows does differently, checked with the client and pytest alone.

The tests fill a server with skills and events, so give them a throwaway one: set KILEARN_URL,
KILEARN_KEY (an agent's) and KILEARN_TEST_MAINTAINER_KEY.
"""

import os
import socket
import subprocess
import time
from uuid import uuid4

import pytest

from kilearn import LearningClient
from kilearn.connect.install import own_launcher


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """A scratch profile, and a working folder with a name that no single code page holds."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE_", "CODEX_", "KILEARN_CLIENT_HOME")):
            monkeypatch.delenv(name)
    for name in ("USERPROFILE", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("KILEARN_HOOK_SECONDS", "60")  # A busy machine must not cut a hook short.
    (folder := tmp_path / "請求書 é ж").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def client():
    return LearningClient(advice_timeout=30)


@pytest.fixture
def name():
    return f"test-{uuid4().hex[:8]}"


@pytest.fixture
def hung_url():
    """Takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def down_url():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


@pytest.fixture
def publish():
    """Makes a version of a skill live, and leaves one that later tests can pull."""
    maintainer, versions = LearningClient(key=os.environ["KILEARN_TEST_MAINTAINER_KEY"]), {}

    def publish(name, body="Press Send.", extra=None):
        text = f"---\nname: {name}\ndescription: Use when sending a mail.\n---\n\n{body}\n"
        files = {"SKILL.md": text, **(extra or {})}
        if name in versions:
            reply = maintainer.update_skill(name, files, base_version=versions[name])
        else:
            reply = maintainer.create_skill(files)
        versions[name] = reply["version"]
        return text.encode()

    yield publish
    for name in versions:
        publish(name, "The test is over.")


@pytest.fixture
def kilearn():
    def run(*arguments, stdin=b"", expect=0):
        done = subprocess.run([*own_launcher(), *arguments], input=stdin, capture_output=True)
        assert done.returncode == expect, done
        assert b"Traceback" not in done.stderr, done
        return done.stdout

    return run


@pytest.fixture
def wait_for():
    def poll(condition):
        deadline = time.monotonic() + 60  # Only ends a hung test.
        while not condition():
            assert time.monotonic() < deadline, "Gave up waiting."
            time.sleep(0.1)

    return poll

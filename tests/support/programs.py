"""Outside programs, and waiting for them."""

import os
import shutil
import socket
import subprocess
import time

import pytest


def need_program(*names):
    """The path of the first that is installed. Without one: skip, but under CI fail."""
    for name in names:
        if path := shutil.which(name):
            return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    """Poll until `condition()` is truthy, and return that. The limit only ends a hung test."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "Gave up waiting."
        time.sleep(0.05 if waited < 2 else 0.15)  # Asking may be work for a server.
    return result


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def git(folder, *arguments):
    person = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *person, *arguments], check=True, capture_output=True)

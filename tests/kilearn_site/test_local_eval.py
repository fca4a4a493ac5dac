"""`kilearn eval` on the server's own machine, with no server running and no key."""

import json
import signal
import subprocess

import pytest

from tests.support.agent import LoopbackAgent
from tests.support.programs import wait_for
from tests.support.server import KILEARN
from tests.support.skills import skill_files

CASE = "---\ntype: regex\npattern: '8443'\n---\n"


@pytest.mark.slow
def test_a_folder_is_evaluated_with_this_shells_agent(home):
    skill = home.path / "deploy"
    (skill / "evals/port/graders").mkdir(parents=True)
    (skill / "SKILL.md").write_bytes(skill_files("deploy", "port: 8443\n")["SKILL.md"])
    (skill / "evals/port/prompt.md").write_text("port")
    (skill / "evals/port/graders/port.md").write_text(CASE)

    with LoopbackAgent() as agent:
        done = home.run("eval", skill, "--json", KILEARN_AGENT_URL=agent.url)
    [result] = json.loads(done.stdout)
    assert (result["status"], result["evaluation"]["verdict"]) == ("passed", "helps")

    without_agent = home.run("eval", skill, check=False)
    assert without_agent.returncode == 1
    assert "KILEARN_AGENT" in without_agent.stdout

    started = home.path / "started"
    stuck = {"KILEARN_AGENT_COMMAND": f"touch {started}; sleep 600", "KILEARN_SANDBOX": "off"}
    with subprocess.Popen(
        [KILEARN, "eval", skill],
        env=home.env | stuck | {"TMPDIR": str(home.path)},
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background ignores this signal, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as interrupted:
        wait_for(started.exists)
        interrupted.send_signal(signal.SIGINT)
        assert "There is no sandbox" in interrupted.communicate(timeout=30)[1]
    wait_for(lambda: not any(home.path.glob("kilearn-eval-*")))

import asyncio
import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import mcp
import pytest

from kilearn import Refused
from kilearn.coding_agents.profiles import CODING_AGENTS
from kilearn.coding_agents.tool_calls import event_id_for


@pytest.fixture
def connect(kilearn, name, work, monkeypatch):
    """Connects an agent, and returns a function that runs the written hook through cmd.exe."""

    def connect(agent, *options):
        kilearn("connect", agent, *options)
        monkeypatch.delenv("KILEARN_KEY")
        hooks = json.loads(Path(CODING_AGENTS[agent].hooks_file).read_bytes())["hooks"]

        def send(event, **fields):
            payload = {"hook_event_name": event, "session_id": name, "cwd": str(work), **fields}
            command = hooks[event][-1]["hooks"][0]["command"]
            stdin = json.dumps(payload, ensure_ascii=False).encode()
            done = subprocess.run(command, shell=True, input=stdin, capture_output=True)
            assert (done.returncode, done.stderr) == (0, b"")
            return json.loads(done.stdout or "{}").get("hookSpecificOutput", {})

        return send

    return connect


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("agent", CODING_AGENTS)
def test_undo_restores_every_byte(agent, kilearn, publish, name, work):
    publish(name)
    theirs = {
        ".git/HEAD": "ref: refs/heads/main\n",
        ".git/info/exclude": "# 個人用\n*.log\n",
        ".claude/settings.local.json": '\ufeff{\r\n  "model": "é"\r\n}\r\n',
        ".codex/config.toml": 'model = "é"\r\n',
        "kilearn.bat": "@exit 1\r\n",  # Windows looks for programs in the working folder first.
    }
    for path, text in theirs.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(text.encode())
    before = files_in(work)

    kilearn("connect", agent)
    assert b"kilearn.exe" in Path(CODING_AGENTS[agent].mcp_file).read_bytes().lower()
    kilearn("connect", agent, "--undo")

    assert files_in(work) == before


def test_claude_codes_hooks_through_a_session(client, publish, connect, name, work, wait_for):
    client.remember(f"テストは make {name} で実行する。", "command")
    send = connect("claude", "--transcripts")
    text = publish(name)
    log = work / "session.jsonl"
    line = {"type": "user", "message": {"role": "user", "content": "請求書を送って"}}
    log.write_text(json.dumps(line, ensure_ascii=False) + "\n", "utf-8")
    call = {"tool_name": "PowerShell", "tool_input": {"command": f"{name}.exe 送信"}}

    assert f"テストは make {name}" in send("SessionStart")["additionalContext"]
    assert Path(".claude/skills", name, "SKILL.md").read_bytes() == text
    send("UserPromptExpansion", command_name=name, prompt_id="p")
    send("PreToolUse", **call)
    send("PostToolUseFailure", **call, tool_use_id=1, error="Exit code 1\n送信できません")
    send("PostToolUse", **call, tool_use_id="last")
    send("Stop")
    send("UserPromptSubmit", prompt="kilearn: worked")
    send("SessionEnd", transcript_path=str(log))

    assert "送信できません" in client.get_event(event_id_for(name, "1"))["error_message"]
    use = client.get_event(event_id_for(name, f"skill/{name}/p"))
    assert (use["outcome"], use["skill"]["version"]) == ("SUCCESS", 1)

    def sent_in_the_background():
        with suppress(Refused):
            return "請求書を送って" in str(list(client.read_messages(name)))

    wait_for(sent_in_the_background)


def test_codex_uses_a_skill_by_a_path_with_backslashes(client, publish, connect, name):
    publish(name)
    send = connect("codex")
    commands = {
        "read": (rf"Get-Content -Raw .agents\skills\{name}\SKILL.md", 0),
        "search": (r"C:\Tools\rg.exe invoice src", 1),
    }
    for call_id, (command, code) in commands.items():
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call_id}
        send("PostToolUse", **call, tool_response={"exit_code": code})
    send("Stop")

    assert client.get_event(event_id_for(name, f"skill/{name}/"))["skill"]["version"] == 1
    assert client.get_event(event_id_for(name, "search"))["outcome"] == "SUCCESS"


def test_a_hook_leaves_a_hung_server_and_its_event_goes_later(
    client, kilearn, name, hung_url, monkeypatch, wait_for
):
    monkeypatch.setenv("KILEARN_URL", hung_url)
    monkeypatch.setenv("KILEARN_HOOK_SECONDS", "3")
    call = {"hook_event_name": "PostToolUse", "session_id": name, "tool_name": "Read"}
    stdin = json.dumps(call | {"tool_use_id": "1"}).encode()

    assert kilearn("hook", "claude", stdin=stdin) == b""

    wait_for(client.flush)
    assert client.get_event(event_id_for(name, "1"))["outcome"] == "SUCCESS"


def test_the_mcp_server_starts_as_it_was_written(publish, connect, name):
    publish(name, "送信を押す ✓")
    connect("claude")
    written = json.loads(Path(".mcp.json").read_bytes())["mcpServers"]["kilearn"]

    async def read_skill():
        async with mcp.Client(mcp.StdioServerParameters(**written, env=dict(os.environ))) as server:
            return await server.call_tool("read_skill", {"name": name})

    assert "送信を押す ✓" in asyncio.run(read_skill()).content[0].text

"""Claude Code: its sign-in, its flags and its `stream-json` output."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Any

from kilearn.storage import home_folder
from kilearn_core.agents.programs import (
    MAX_RETRIES,
    MAX_RETRY_WAIT_SECONDS,
    AgentCall,
    AgentOptions,
    CostReached,
    Launch,
    Output,
    Program,
    ProgramFailed,
    ProviderUnavailable,
    read_json,
    starting_with,
)

TOOLS = ("Bash", "Read", "Write", "Edit", "Glob", "Grep", "NotebookEdit", "Skill")
UNATTENDED = (
    *("--print", "--output-format", "stream-json", "--verbose"),
    *("--strict-mcp-config", "--no-session-persistence", "--permission-mode", "dontAsk"),
)
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_MAX_RETRIES": str(MAX_RETRIES),
}
SIGN_IN = (
    *("ANTHROPIC_", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_", "CLAUDE_CODE_SKIP_"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NODE_EXTRA_CA_CERTS"),
)
# A cloud's credentials are the agent's only if it is told to use that cloud.
CLOUD_SIGN_IN = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_",),
    "CLAUDE_CODE_USE_VERTEX": ("CLOUD_ML_REGION", "VERTEX_REGION_", "GOOGLE_"),
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_",),
}
CONTINUES_A_CUT_REPLY = "Output token limit hit."
CREDENTIALS = ".credentials.json"
KEY_HELPER_SECONDS = 20
TOKEN_COUNTS = (
    *("input_tokens", "output_tokens"),
    *("cache_read_input_tokens", "cache_creation_input_tokens"),
)


class ClaudeCode(Program):
    command = "claude"
    package = "@anthropic-ai/claude-code"
    skill_folder = ".claude/skills"

    def sign_in(self) -> Launch:
        files = {}
        if oauth := _oauth():
            copy = {"claudeAiOauth": oauth | {"refreshToken": None}}
            files[f".claude/{CREDENTIALS}"] = json.dumps(copy).encode()
        state = read_json(
            Path(os.environ.get("CLAUDE_CONFIG_DIR") or home_folder(), ".claude.json")
        )
        if key := state.get("primaryApiKey"):
            files[".claude.json"] = json.dumps({"primaryApiKey": key}).encode()
        return Launch(environment=self._variables(), home_files=files)

    def signed_in_until(self) -> float | None:
        expires = _oauth().get("expiresAt")
        return expires / 1000 if isinstance(expires, int | float) else None

    def as_agent(self, options: AgentOptions, *, sandboxed: bool) -> Launch:
        allowed = [*TOOLS, *(options.allowed_tools or ())]
        flags = {
            "setting-sources": "project",
            "tools": ",".join(dict.fromkeys(rule.partition("(")[0] for rule in allowed)),
            "allowedTools": ",".join(allowed),
            "disallowedTools": ",".join(options.disallowed_tools),
            "append-system-prompt": options.append_system_prompt,
            "max-turns": options.max_turns,
            "max-budget-usd": options.max_cost,
        }
        sign_in = self.sign_in()
        return replace(
            sign_in,
            arguments=[*UNATTENDED, *(f"--{key}={it}" for key, it in flags.items() if it)],
            environment={**sign_in.environment, "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS": "1"},
        )

    def as_model(self, instructions: Path) -> Launch:
        return Launch(
            arguments=[
                *UNATTENDED,
                *("--safe-mode", "--setting-sources=", "--tools=", "--disable-slash-commands"),
                f"--system-prompt-file={instructions}",
            ],
            environment={
                **self._variables(),
                **starting_with(("CLAUDE_CONFIG_DIR",), os.environ),
                # Else an `@path` in the prompt would send that file of the server to the model.
                "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
            },
        )

    def output(self) -> Output:
        return StreamJson()

    def _variables(self) -> dict[str, str]:
        user = read_json(_config_folder() / "settings.json")
        available = {**os.environ, **user.get("env", {})}
        clouds = [names for switch, names in CLOUD_SIGN_IN.items() if available.get(switch)]
        variables = starting_with(sum(clouds, SIGN_IN), available)
        if model := self.model or variables.get("ANTHROPIC_MODEL") or user.get("model"):
            variables["ANTHROPIC_MODEL"] = model
        has_key = variables.keys() & {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}
        if (helper := user.get("apiKeyHelper")) and not has_key:
            key = _ask_key_helper(helper)
            variables |= {"ANTHROPIC_API_KEY": key, "ANTHROPIC_AUTH_TOKEN": key}
        return variables | QUIET


def _config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or home_folder() / ".claude")


def _oauth() -> dict[str, Any]:
    return dict(read_json(_config_folder() / CREDENTIALS).get("claudeAiOauth") or {})


def _ask_key_helper(helper: str) -> str:
    """The user's own command, which may need a vault or a keyring that a sandbox hides."""
    try:
        key = subprocess.check_output(["/bin/sh", "-c", helper], timeout=KEY_HELPER_SECONDS)
    except subprocess.SubprocessError as error:
        raise ProviderUnavailable("Claude Code's apiKeyHelper gave no key.") from error
    return key.decode().strip()


class StreamJson(Output):
    def read_event(self, event: dict[str, Any]) -> None:
        match event["type"], event.get("subtype"):
            case (("assistant" | "user"), _):
                for block in event["message"]["content"]:
                    self._read_block(block)
                    if (event["type"], block["type"]) == ("assistant", "text"):
                        self.messages.append((len(self.calls), block["text"]))
            case "system", "api_retry" if event["retry_delay_ms"] > MAX_RETRY_WAIT_SECONDS * 1000:
                seconds = round(event["retry_delay_ms"] / 1000)
                cause = f"{event.get('error_status')} {event.get('error')}"
                raise ProviderUnavailable(f"The provider asks for a wait of {seconds} s ({cause}).")
            case "result", _:
                self._read_result(event)

    def _read_block(self, block: dict[str, Any]) -> None:
        if block["type"] == "tool_use":
            self.note_call(block["id"], AgentCall(block["name"], dict(block["input"])))
        elif block["type"] == "text":
            self.was_cut_short |= block["text"].startswith(CONTINUES_A_CUT_REPLY)
        elif block["type"] == "tool_result":
            output = block.get("content") or ""
            if not isinstance(output, str):
                output = "\n".join(part.get("text", "") for part in output)
            key, failed = block["tool_use_id"], bool(block.get("is_error"))
            self.calls[key] = replace(self.calls[key], output=output, failed=failed)

    def _read_result(self, event: dict[str, Any]) -> None:
        usage = event.get("usage") or {}
        self.tokens = sum(usage.get(name) or 0 for name in TOKEN_COUNTS)
        self.cost = event.get("total_cost_usd")
        text = event.get("result") or " ".join(event.get("errors") or [])
        # A failed call to the provider has the subtype "success" too.
        if event.get("subtype") == "error_max_turns":
            self.text = ""
        elif event.get("subtype") == "error_max_budget_usd":
            raise CostReached(text)
        elif not event.get("is_error"):
            self.text = text
        elif event.get("terminal_reason") == "prompt_too_long":
            raise ProgramFailed(text)
        else:
            raise ProviderUnavailable(text)

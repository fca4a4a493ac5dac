"""Codex: its sign-in, its configuration and the events of `codex exec --json`."""

import base64
import json
import os
import re
import shlex
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from kilearn.storage import home_folder
from kilearn_core.agents.programs import (
    MAX_RETRIES,
    AgentCall,
    AgentOptions,
    Launch,
    Output,
    Program,
    ProgramFailed,
    ProviderUnavailable,
    read_json,
    starting_with,
)

UNATTENDED = ("exec", "--json", "--ephemeral", "--skip-git-repo-check")
# What is taken from the user's config.toml, beside the provider.
MODEL_CHOICES = ("model", "model_reasoning_effort", "model_verbosity", "chatgpt_base_url")
BACKGROUND_FEATURES = (
    *("hooks", "plugins", "remote_plugin", "apps", "daemon_auto_start", "daemon_updates"),
    *("unbounded_connection_retries", "shell_snapshot", "enable_request_compression"),
    # Without descriptions, the model could pick a skill by its name alone.
    "omit_skill_descriptions",
)
TOOL_FEATURES = (
    *("shell_tool", "unified_exec", "view_image", "goals", "model_catalog_lookup", "sleep_tool"),
    *("image_generation", "tool_suggest", "browser_use", "computer_use", "code_mode_host"),
)
# A model's entry in the catalogue gives it tools that no setting takes away.
CATALOGUE_WITHOUT_TOOLS: dict[str, Any] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
CATALOGUE_SECONDS = 20
SKILL_PATH = re.compile(r"\.agents/skills/([^/\s'\"]+)")
SEVERAL_COMMANDS = re.compile(r"[;&|\n]")


class Codex(Program):
    command = "codex"
    package = "@openai/codex"
    skill_folder = ".agents/skills"

    def sign_in(self) -> Launch:
        return self._launch({})

    def signed_in_until(self) -> float | None:
        with suppress(LookupError, TypeError, ValueError):
            claims = read_json(_auth_file())["tokens"]["access_token"].split(".")[1]
            return float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"])
        return None

    def as_agent(self, options: AgentOptions, *, sandboxed: bool) -> Launch:
        config: dict[str, Any] = {
            "sandbox_mode": "danger-full-access" if sandboxed else "workspace-write"
        }
        if {"Write", "Edit"} <= set(options.disallowed_tools):
            config["sandbox_mode"] = "read-only"
        if "WebSearch" in (options.allowed_tools or ()):
            config["web_search"] = "live"
        if options.append_system_prompt:
            config["developer_instructions"] = options.append_system_prompt
        return self._launch(config)

    def as_model(self, instructions: Path) -> Launch:
        home = instructions.with_name("codex")
        home.mkdir()
        config = {
            "model_instructions_file": str(instructions),
            "sandbox_mode": "read-only",
            "include_environment_context": False,
            "include_permissions_instructions": False,
            "project_doc_max_bytes": 0,
            "agents": {"enabled": False},
            "skills": {"include_instructions": False, "bundled": {"enabled": False}},
            "tools": {"experimental_request_user_input": {"enabled": False}},
            "features": dict.fromkeys((*BACKGROUND_FEATURES, *TOOL_FEATURES), False),
            **self._catalogue_without_tools(home),
        }
        launch = self._launch(config)
        (home / "config.toml").write_bytes(launch.home_files[".codex/config.toml"])
        if _auth_file().exists():
            (home / "auth.json").symlink_to(_auth_file())  # So that a renewed token is kept.
        # With the user's home, `$name` in a prompt would load a skill from ~/.agents.
        homes = {"CODEX_HOME": str(home), "HOME": str(home)}
        return Launch(launch.arguments, {**launch.environment, **homes})

    def output(self) -> Output:
        return ExecEvents()

    def _launch(self, additions: dict[str, Any]) -> Launch:
        user = _user_config()
        provider = _provider(user)
        config = {
            **{key: user[key] for key in MODEL_CHOICES if key in user},
            **({"model": self.model} if self.model else {}),
            **provider,
            "approval_policy": "never",
            "web_search": "disabled",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "skills": {"bundled": {"enabled": False}},
            "features": dict.fromkeys(BACKGROUND_FEATURES, False),
            **additions,
        }
        files = {".codex/config.toml": tomli_w.dumps(config).encode()}
        if auth := read_json(_auth_file()):
            if tokens := auth.get("tokens"):
                auth["tokens"] = tokens | {"refresh_token": ""}
            files[".codex/auth.json"] = json.dumps(auth).encode()
        return Launch(UNATTENDED, _variables(provider), files)

    def _catalogue_without_tools(self, home: Path) -> dict[str, str]:
        """Without it the model is offered a few tools, which then refuse to run."""
        with suppress(subprocess.SubprocessError, ValueError, LookupError):
            listed = subprocess.check_output(
                [self.locate(), "debug", "models", "--bundled"],
                env={"PATH": os.environ["PATH"], "HOME": str(home)},
                stderr=subprocess.DEVNULL,
                timeout=CATALOGUE_SECONDS,
            )
            models = [model | CATALOGUE_WITHOUT_TOOLS for model in json.loads(listed)["models"]]
            (home / "models.json").write_text(json.dumps({"models": models}))
            return {"model_catalog_json": str(home / "models.json")}
        return {}


def _config_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or home_folder() / ".codex").absolute()


def _auth_file() -> Path:
    return _config_folder() / "auth.json"


def _user_config() -> dict[str, Any]:
    path = _config_folder() / "config.toml"
    try:
        config = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise ProviderUnavailable(f"{path} cannot be read: {error}") from error
    return {**config, **config.get("profiles", {}).get(config.get("profile"), {})}


def _provider(user: dict[str, Any]) -> dict[str, Any]:
    """OpenAI is declared anew, since the retries of a built-in provider cannot be set."""
    name = user.get("model_provider", "openai")
    if name == "openai":
        name, provider = "kilearn", {"name": "OpenAI", "requires_openai_auth": True}
        if url := user.get("openai_base_url") or os.environ.get("OPENAI_BASE_URL"):
            provider["base_url"] = url
    elif not (provider := user.get("model_providers", {}).get(name)):
        return {"model_provider": name}
    # Codex reports the retries of a stream, but sleeps silently between those of a request.
    retries = {"request_max_retries": 0, "stream_max_retries": MAX_RETRIES}
    return {"model_provider": name, "model_providers": {name: provider | retries}}


def _variables(config: dict[str, Any]) -> dict[str, str]:
    variables = starting_with(("OPENAI_", "CODEX_API_KEY"), os.environ)
    if "OPENAI_API_KEY" in variables and not _auth_file().exists():
        variables.setdefault("CODEX_API_KEY", variables["OPENAI_API_KEY"])
    for provider in config.get("model_providers", {}).values():
        names = [provider.get("env_key", ""), *provider.get("env_http_headers", {}).values()]
        variables |= {name: os.environ[name] for name in names if name in os.environ}
    if "bedrock" in config["model_provider"]:
        variables |= starting_with(("AWS_",), os.environ)
    return variables


class ExecEvents(Output):
    last_message = ""

    def read_event(self, event: dict[str, Any]) -> None:
        self.retrying = ""
        match event["type"]:
            case "item.started" | "item.completed":
                self._read_item(event["item"])
            case "turn.completed":
                self.tokens = event["usage"]["input_tokens"] + event["usage"]["output_tokens"]
                self.text = self.last_message
            case "error":
                self.retrying = event["message"]
                self.was_cut_short |= "max_output_tokens" in self.retrying
                if re.search(r"\b429\b", self.retrying):
                    raise ProviderUnavailable(self.retrying)
            case "turn.failed":
                message = event["error"]["message"]
                raise (ProgramFailed if "context window" in message else ProviderUnavailable)(
                    message
                )

    def _read_item(self, item: dict[str, Any]) -> None:
        if item["type"] == "agent_message":
            self.last_message = item["text"]
            self.messages.append((len(self.calls), item["text"]))
        for number, call in enumerate(_calls(item)):
            self.note_call(f"{item['id']}.{number}", call)


def _calls(item: dict[str, Any]) -> list[AgentCall]:
    failed = item.get("status") in ("failed", "declined")
    match item["type"]:
        case "command_execution":
            return _shell_calls(_script(item["command"]), item["aggregated_output"], failed)
        case "file_change":
            return [
                AgentCall(
                    "Write" if change["kind"] == "add" else "Edit",
                    {"file_path": change["path"]},
                    failed=failed,
                )
                for change in item["changes"]
            ]
        case "web_search":
            return [AgentCall("WebSearch", {"query": item["query"]})]
    return []


def _shell_calls(script: str, output: str, failed: bool) -> list[AgentCall]:
    """Codex has no tool for skills. It loads one by printing its SKILL.md."""
    shell = AgentCall("Bash", {"command": script}, output, failed)
    if "SKILL.md" not in script or not re.search(r"\bdescription\W? *:", output):
        return [shell]
    skills = [AgentCall("Skill", {"skill": name}) for name in SKILL_PATH.findall(script)]
    return skills if skills and not SEVERAL_COMMANDS.search(script) else [*skills, shell]


def _script(command: str) -> str:
    """What the model wrote, without the `bash -lc` around it."""
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-lc" | "-c", script]:
                return script
    return command

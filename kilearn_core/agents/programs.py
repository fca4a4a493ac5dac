"""What a coding agent's program is asked, and what its output comes to."""

import asyncio
import json
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from django.utils.translation import gettext as _

# A provider that keeps the agent waiting for longer is treated as unavailable.
MAX_RETRY_WAIT_SECONDS = 5
MAX_RETRIES = 2

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CODEX_CA_CERTIFICATE"),
)


class ProgramFailed(Exception):
    """The program took the task and failed."""


class ProviderUnavailable(ProgramFailed):
    """The program is missing or signed out, or its provider is down or refuses."""


class CostReached(ProviderUnavailable):
    """The program stopped at the `max_cost` of its options."""


@dataclass(frozen=True)
class AgentCall:
    """Tools have Claude Code's names whatever the agent, so that one grader fits all."""

    tool: str
    input: dict[str, Any] = field(default_factory=dict)
    output: str = ""
    failed: bool = False

    @property
    def skill(self) -> str | None:
        """The skill that this call loaded."""
        if self.tool != "Skill" or self.failed:
            return None
        return str(self.input.get("skill", "")).rpartition(":")[2].lstrip("/")


@dataclass(frozen=True, kw_only=True)
class AgentOptions:
    """How an agent is to work. `allowed_tools` are in addition to the usual ones."""

    max_turns: int | None = None
    max_cost: float | None = None
    allowed_tools: Sequence[str] | None = None
    disallowed_tools: Sequence[str] = ()
    append_system_prompt: str = ""


@dataclass(frozen=True)
class Launch:
    """How to start a program, which then reads its prompt from standard input."""

    arguments: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    home_files: Mapping[str, bytes] = field(default_factory=dict)


class Output(ABC):
    """A program's JSON lines, read as they come, so that an error ends the run at once."""

    def __init__(self) -> None:
        self.calls: dict[str, AgentCall] = {}
        self.messages: list[tuple[int, str]] = []  # Each after that many calls.
        self.text: str | None = None  # None until the program has finished.
        self.tokens: int | None = None
        self.cost: float | None = None
        self.has_started = False
        self.was_cut_short = False  # Its answer is then only the last piece.
        self.retrying = ""  # The error that it is waiting to recover from.
        self._partial = bytearray()
        self._retry_timeout: asyncio.Timeout | None = None

    @abstractmethod
    def read_event(self, event: dict[str, Any]) -> None: ...

    def note_call(self, key: str, call: AgentCall) -> None:
        self.calls[key] = call
        self.was_cut_short = False

    def feed(self, chunk: bytes) -> None:
        self._partial += chunk
        if b"\n" not in chunk:
            return
        *lines, self._partial = self._partial.split(b"\n")
        for line in lines:
            # Warnings, and events of another shape from a later version.
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                self.read_event(json.loads(line.decode(errors="replace")))
                self.has_started = True
        if self._retry_timeout and not self._retry_timeout.expired():
            limit = asyncio.get_running_loop().time() + MAX_RETRY_WAIT_SECONDS
            self._retry_timeout.reschedule(limit if self.retrying else None)

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        """Around the program's run. Raises `ProviderUnavailable` if a retry takes too long."""
        try:
            async with asyncio.timeout(None) as self._retry_timeout:
                yield
        except TimeoutError:
            raise ProviderUnavailable(self.retrying) from None
        finally:
            self._retry_timeout = None

    def answer(self, exit_code: int | None, errors: str) -> str:
        self.feed(b"\n")
        if self.text is None:
            failure = ProgramFailed if self.has_started else ProviderUnavailable
            raise failure(f"Exit code {exit_code}. {errors}".strip())
        if self.was_cut_short:
            raise ProviderUnavailable(_("The model's reply was cut short."))
        return self.text


@dataclass(frozen=True)
class Program(ABC):
    model: str = ""

    command: ClassVar[str]
    package: ClassVar[str]
    skill_folder: ClassVar[str]

    def locate(self) -> Path:
        if path := shutil.which(self.command):
            return Path(path).absolute()
        raise ProviderUnavailable(
            _("“%(command)s” is not on the server's PATH. Install it: npm install -g %(package)s")
            % {"command": self.command, "package": self.package}
        )

    @abstractmethod
    def sign_in(self) -> Launch:
        """The user's sign-in, provider and choice of model, and nothing else of theirs.

        It has no refresh token. Using one from a copy would sign the user out of the original.
        """

    @abstractmethod
    def signed_in_until(self) -> float | None:
        """When the token of a subscription runs out, in seconds since the epoch."""

    @abstractmethod
    def as_agent(self, options: AgentOptions, *, sandboxed: bool) -> Launch: ...

    @abstractmethod
    def as_model(self, instructions: Path) -> Launch:
        """With no tools or hooks, on the real sign-in. It may write beside `instructions`."""

    @abstractmethod
    def output(self) -> Output: ...


def network_variables() -> dict[str, str]:
    """The server's proxy and certificates. A proxy could not reach a model on this machine."""
    names = [*PROXY_VARIABLES, *map(str.lower, PROXY_VARIABLES), *CERTIFICATE_VARIABLES]
    listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    direct = "*" if listed == "*" else ",".join(filter(None, [listed, "localhost,127.0.0.1,::1"]))
    found = {name: os.environ[name] for name in names if name in os.environ}
    return found | {"NO_PROXY": direct, "no_proxy": direct}


def starting_with(prefixes: tuple[str, ...], variables: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in variables.items() if name.startswith(prefixes)}


def read_json(path: Path) -> dict[str, Any]:
    """Empty for a file that the program could not use either."""
    with suppress(OSError, ValueError):
        if isinstance(found := json.loads(path.read_bytes()), dict):
            return found
    return {}

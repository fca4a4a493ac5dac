"""Reads `KILEARN_*` variables strictly, and opens the data directory."""

import atexit
import math
import os
import secrets
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import environ
from django.core.exceptions import ImproperlyConfigured

from kilearn_core.auth.actors import Grant
from kilearn_site.disk import release_reserve_if_full

Value = TypeVar("Value")

AGENTS = ("claude-code", "codex")
ESCAPING_ADVICE = "and percent-encode the password's punctuation, such as %2F for /"
NEEDS_SCALE_EXTRA = "its driver is missing. Install kilearn with `pip install '.[scale]'`"

_env = environ.FileAwareEnv()


def read(name: str, parse: Callable[[str], Value], default: Value) -> Value:
    """`KILEARN_<name>`, or the text of the file that `KILEARN_<name>_FILE` points to."""
    try:
        text = _env.ENVIRON.get(f"KILEARN_{name}", "").strip()
        return parse(text) if text else default
    except (OSError, ValueError) as error:
        raise ImproperlyConfigured(f"KILEARN_{name} cannot be used: {error}.") from None


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ValueError(f"{text!r} is not a whole number above zero")
    return int(text)


def amount(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(f"{text!r} is not a number above zero")
    return float(text)


def switch(text: str) -> bool:
    if text.lower() not in ("on", "off"):
        raise ValueError("write it as on or off")
    return text.lower() == "on"


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def existing_paths(text: str) -> list[Path]:
    paths = [Path(part).expanduser().absolute() for part in text.split(os.pathsep) if part]
    if missing := [path for path in paths if not path.exists()]:
        raise ValueError(f"{missing[0]} does not exist")
    return paths


def amounts_by_name(text: str) -> dict[str, float]:
    pairs = [word.rpartition("=") for word in words(text)]
    if not all(name for name, _, _ in pairs):
        raise ValueError("write it as NAME=NUMBER,NAME=NUMBER")
    return {name: amount(number) for name, _, number in pairs}


def networks(text: str) -> list[IPv4Network | IPv6Network]:
    return [ip_network(word, strict=False) for word in words(text)]


def access_rules(text: str) -> list[tuple[str, str, Grant]]:
    """Not split at commas or at the first `=`, which a directory's group names hold."""
    rules = []
    for rule in filter(str.strip, text.replace("\n", ";").split(";")):
        condition, _, grant = rule.rpartition("=")
        claim, _, pattern = condition.strip().partition(" ")
        if not pattern.strip():
            raise ValueError(f"write {rule.strip()!r} as CLAIM VALUE = ROLE or ROLE@PROJECT")
        rules.append((claim, pattern.strip(), Grant.parse(grant)))
    return rules


def web_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must start with http:// or https://")
    return text


def origin(text: str) -> str:
    if urlsplit(web_url(text)).path.strip("/"):
        raise ValueError("kilearn is served from the root of a host, so leave the path out")
    return text.rstrip("/")


def time_zone(text: str) -> str:
    if text not in available_timezones():
        raise ValueError(f"{text!r} is not the name of a time zone, such as Asia/Tokyo")
    return text


def agent_name(text: str) -> str:
    if text.partition(":")[0] not in AGENTS:
        raise ValueError(
            "write it as claude-code or codex. For another agent, set KILEARN_AGENT_COMMAND"
        )
    return text


def model_name(text: str) -> str:
    provider, _, name = text.partition(":")
    if provider not in AGENTS and (provider not in ("openai", "anthropic") or not name):
        raise ValueError("write it as claude-code, codex, openai:NAME or anthropic:NAME")
    return text


def postgres(text: str) -> dict[str, object]:
    if not text.startswith(("postgres://", "postgresql://")):
        raise ValueError("it must start with postgres://")
    if not find_spec("psycopg"):
        raise ValueError(NEEDS_SCALE_EXTRA)
    # The parser's own errors, and PostgreSQL's for a wrong name, would quote the password.
    with suppress(ValueError):
        given = environ.Env.db_url_config(text, engine="kilearn_core.db.postgresql")
        options = {"connect_timeout": 3, **given.get("OPTIONS", {})}
        if "@" not in urlsplit(text).path and (given["NAME"] or "service" in options):
            return {**given, "OPTIONS": options}
    raise ValueError(f"write it as postgres://USER:PASSWORD@HOST/DATABASE, {ESCAPING_ADVICE}")


def open_data_directory(home: Path) -> Path:
    try:
        home = home.expanduser().absolute()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if home.stat().st_mode & stat.S_ISVTX:
            raise PermissionError(0, "It is shared with other users")
        home.chmod(home.stat().st_mode & 0o700)
        release_reserve_if_full(home)
        with tempfile.TemporaryFile(dir=home) as probe:
            writer, owner = os.fstat(probe.fileno()).st_uid, home.stat().st_uid
    except (OSError, RuntimeError) as error:  # RuntimeError: this user has no home folder.
        cause = getattr(error, "strerror", "There is no such home folder")
        raise ImproperlyConfigured(
            f"Cannot write to {home}: {cause}. Set KILEARN_HOME to a folder of your own."
        ) from None
    if writer != owner:  # Only root can get this far in another user's folder.
        atexit.register(hand_files_to_owner, home)
    return home


def hand_files_to_owner(home: Path) -> None:
    """The service could not open what a command of root's has left in its folder."""
    with suppress(OSError):
        owner = home.stat()
        for file in home.iterdir():
            with suppress(OSError):
                if (found := file.lstat()).st_uid == 0 and found.st_nlink == 1:
                    os.chown(file, owner.st_uid, owner.st_gid, follow_symlinks=False)


def read_secret_key(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        # Linked into place whole, so that two first starts agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()

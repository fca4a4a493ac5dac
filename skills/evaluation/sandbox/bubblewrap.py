"""What a sandbox shows and hides, as bubblewrap's arguments, and whether one starts here."""

import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from django.conf import settings
from django.utils.translation import gettext as _

from kilearn.storage import home_folder
from skills.evaluation.sandbox.installations import installation_of

WORKSPACE = "/workspace"
TEMPORARY = "/tmp"  # noqa: S108
USER_ID = "1000"
MAX_TEMPORARY_BYTES = 2 << 30
PROBE_SECONDS = 20
PROBE_AGAIN_SECONDS = 60

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# Not all of /etc, which holds the server's environment file, keys, and agents' managed hooks.
SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "localtime", "os-release", "mime.types", "fonts"),
    *("hosts", "nsswitch.conf", "resolv.conf", "protocols", "services"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem"),
    *("java*", "maven", "php", "R", "texmf", "chromium.d", "libreoffice", "ImageMagick*"),
)
ISOLATION = (
    *("--unshare-all", "--unshare-user", "--share-net", "--cap-drop", "ALL"),
    *("--uid", USER_ID, "--gid", USER_ID),
    # When the first process ends, the kernel ends all the others before bubblewrap returns.
    *("--as-pid-1", "--die-with-parent"),
    *("--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev"),
    *("--size", str(MAX_TEMPORARY_BYTES), "--tmpfs", TEMPORARY),
)

_probes: dict[str, tuple[float, str]] = {}


def sandbox_problem() -> str:
    """Why commands cannot be sandboxed here and what to do about it, or "" if they can."""
    if not settings.KILEARN_SANDBOX:
        return _("KILEARN_SANDBOX is off.")
    if sys.platform != "linux":
        return _("The sandbox needs Linux with bubblewrap.")
    if not (program := shutil.which("bwrap")):
        return _("Install bubblewrap, for example with “apt install bubblewrap”.")
    checked_at, error = _probes.get(program, (None, ""))
    if checked_at is None or (error and monotonic() > checked_at + PROBE_AGAIN_SECONDS):
        error = _probe()
        _probes[program] = monotonic(), error
    if error:
        return _(
            "bubblewrap is installed, but cannot start (%(error)s). Allow it to create user "
            "namespaces: on Ubuntu with an AppArmor profile, in a container with its security "
            "options."
        ) % {"error": error}
    return ""


def _probe() -> str:
    with TemporaryDirectory() as name:
        scratch, workspace = Path(name), Path(name, "workspace")
        workspace.mkdir()
        try:
            probe = subprocess.run(
                [*arguments(workspace=workspace, scratch=scratch), "/bin/sh", "-c", "echo started"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=PROBE_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return type(error).__name__
    if probe.stdout == b"started\n":
        return ""
    return probe.stderr.decode(errors="replace").strip()[-300:] or f"exit code {probe.returncode}"


def home_path() -> Path:
    """The same as outside, so that `~` in a command finds the paths that are shown."""
    home = home_folder().resolve()
    # bubblewrap cannot create a missing home inside a folder that it shows read-only.
    is_usable = os.path.isdir(home) and home not in (Path("/"), Path(TEMPORARY))  # noqa: PTH112
    return home if is_usable else Path("/home/agent")


def private_folders() -> set[Path]:
    folders = {settings.KILEARN_HOME, home_folder()}
    with suppress(KeyError):
        folders.add(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return {folder.resolve() for folder in folders} - {Path("/"), Path(TEMPORARY)}


def arguments(*, workspace: Path, scratch: Path, visible: Iterable[Path] = ()) -> list[str]:
    """`scratch/home` becomes the home, and `visible` paths are shown read-only where they are."""
    home = home_path()
    (scratch / "home").mkdir(exist_ok=True)
    (scratch / "passwd").write_text(f"agent:x:{USER_ID}:{USER_ID}:agent:{home}:/bin/bash\n")
    (scratch / "group").write_text(f"agent:x:{USER_ID}:\n")

    data = settings.KILEARN_HOME.resolve()
    added = [path for path in settings.KILEARN_SANDBOX_PATHS if data not in path.resolve().parents]
    paths = [*_system_paths(), *filter(os.path.exists, [*added, *visible])]
    mounts = _mounts(paths, hidden={*private_folders(), *_secret_files(), workspace.parents[1]})
    mounts[home] = ["--bind", str(scratch / "home"), str(home)]
    return [
        shutil.which("bwrap") or "bwrap",
        *ISOLATION,
        *(word for path in sorted(mounts) for word in mounts[path]),
        *("--ro-bind", str(scratch / "passwd"), "/etc/passwd"),
        *("--ro-bind", str(scratch / "group"), "/etc/group"),
        *("--bind", str(workspace), WORKSPACE, "--chdir", WORKSPACE, "--remount-ro", "/"),
    ]


@cache
def _system_paths() -> list[Path]:
    """With kilearn's own Python, so that a skill's scripts have one on any machine."""
    configuration = [path for name in SYSTEM_SETTINGS for path in Path("/etc").glob(name)]
    python = installation_of(Path(sys.executable).resolve())
    return list(filter(os.path.exists, [*map(Path, SYSTEM), *configuration, *python]))


def _secret_files() -> set[Path]:
    names = [name for name in os.environ if name.startswith("KILEARN_") and name.endswith("_FILE")]
    return {Path(os.environ[name]).resolve() for name in names}


def _mounts(paths: Iterable[Path], *, hidden: set[Path]) -> dict[Path, list[str]]:
    """By destination. A hidden path is covered wherever a folder above it is shown."""
    resolved = [_resolve(path) for path in paths]
    wanted = {real for real, _links in resolved} - hidden - {Path("/")}
    links = {link: target for _real, found in resolved for link, target in found}

    def is_shown(path: Path) -> bool:
        nearest = next((up for up in path.parents if up in wanted or up in hidden), None)
        return nearest in wanted

    mounts = {path: ["--ro-bind", str(path), str(path)] for path in wanted if not is_shown(path)}
    for link, target in links.items():
        if not is_shown(link):
            mounts[link] = ["--symlink", str(target), str(link)]
    for path in filter(is_shown, filter(os.path.exists, hidden)):
        cover = ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
        mounts[path] = [*cover, str(path)]
    return mounts


def _resolve(path: Path) -> tuple[Path, list[tuple[Path, Path]]]:
    return path.resolve(), list(_links_on(path))


def _links_on(path: Path) -> Iterator[tuple[Path, Path]]:
    """Every link that is followed on the way to `path`, with its target."""
    for step in [*reversed(path.parents), path]:
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link, link.readlink()
            yield from _links_on(link.parent / link.readlink())

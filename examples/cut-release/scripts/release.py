"""Usage, in a project's root: release.py (version | changelog) VERSION"""

import re
import sys
import time
from pathlib import Path


def replace_first(path: Path, pattern: str, replacement: str) -> bool:
    text, count = re.subn(pattern, replacement, path.read_text("utf-8"), count=1, flags=re.M)
    if count:
        path.write_text(text, "utf-8")
        print(f"Changed {path}")
    return bool(count)


def set_version(version: str) -> None:
    if not replace_first(Path("pyproject.toml"), r'^version = ".*"', f'version = "{version}"'):
        sys.exit("pyproject.toml has no version.")
    for module in [*Path().glob("*/__init__.py"), *Path().glob("src/*/__init__.py")]:
        replace_first(module, r'^__version__ = ".*"', f'__version__ = "{version}"')


def date_changelog(version: str) -> None:
    heading = f"## Unreleased\n\n## {version} - {time.strftime('%Y-%m-%d')}"
    if not replace_first(Path("CHANGELOG.md"), r"^## Unreleased$", heading):
        sys.exit("CHANGELOG.md has no Unreleased section.")


if __name__ == "__main__":
    steps = {"version": set_version, "changelog": date_changelog}
    if len(sys.argv) != 3 or sys.argv[1] not in steps or not re.fullmatch(r"[\w.+]+", sys.argv[2]):
        sys.exit(__doc__)
    steps[sys.argv[1]](sys.argv[2])

"""Keeps room on the data directory's disk, so that people can still act when it fills.

Agents' writes and jobs stop before the disk is quite full. A reserve file then makes way for a
sign-in, a revoked key or a restart, even if another program took the last byte.
"""

import shutil
from pathlib import Path

from django.conf import settings

RESERVE = "reserve"
MAX_RESERVE_BYTES = 16 * 2**20


def release_reserve_if_full(home: Path) -> bool:
    disk = shutil.disk_usage(home)
    is_full = disk.free < 2 * _reserve_bytes(disk.total)
    if is_full:
        (home / RESERVE).unlink(missing_ok=True)
    return is_full


def has_room() -> bool:
    """Always, with PostgreSQL, whose disk is not ours to see."""
    return not (_uses_sqlite() and release_reserve_if_full(settings.KILEARN_HOME))


def keep_reserve() -> None:
    disk, reserve = shutil.disk_usage(settings.KILEARN_HOME), settings.KILEARN_HOME / RESERVE
    size = _reserve_bytes(disk.total)
    if _uses_sqlite() and disk.free > 4 * size and not reserve.exists():
        reserve.write_bytes(bytes(size))


def _reserve_bytes(total: int) -> int:
    return min(MAX_RESERVE_BYTES, total // 32)


def _uses_sqlite() -> bool:
    return bool(settings.DATABASES["default"]["ENGINE"].endswith("sqlite"))

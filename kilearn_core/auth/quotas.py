"""What one key may store in a UTC day.

A write for each report would slow it down. So each process counts in memory, and adds its count
to the database whenever that reaches a thousandth of the quota.
"""

import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone

from kilearn_core.db.sql import fetch_all
from kilearn_core.errors import OverQuota

SAVES_PER_QUOTA = 1000

_READ = "SELECT events, bytes FROM kilearn_core_keyusage WHERE key_id = %s AND day = %s"
_ADD = """
    INSERT INTO kilearn_core_keyusage AS kept (key_id, day, events, bytes) VALUES (%s, %s, %s, %s)
    ON CONFLICT (key_id) DO UPDATE SET day = excluded.day,
        events = excluded.events + CASE WHEN kept.day = excluded.day THEN kept.events ELSE 0 END,
        bytes = excluded.bytes + CASE WHEN kept.day = excluded.day THEN kept.bytes ELSE 0 END
    RETURNING events, bytes
"""


@dataclass(slots=True)
class _Meter:
    day: date
    saved_events: int = 0
    saved_bytes: int = 0
    events: int = 0
    bytes: int = 0


_meters: dict[int, _Meter] = {}
_lock = threading.Lock()


def check_quota(key_id: int, *, of_events: bool = True) -> None:
    """The request that crosses the quota is still taken, so no batch is too large for ever."""
    meter, (max_events, max_bytes) = _meter_of(key_id), _quotas()
    if of_events and meter.saved_events + meter.events >= max_events:
        spent, setting = f"{max_events:,} events", "KILEARN_DAILY_EVENTS_PER_KEY"
    elif meter.saved_bytes + meter.bytes >= max_bytes:
        spent, setting = f"{settings.KILEARN_DAILY_MB_PER_KEY:g} MB", "KILEARN_DAILY_MB_PER_KEY"
    else:
        return
    midnight = datetime.combine(meter.day + timedelta(days=1), time(), UTC)
    raise OverQuota(
        f"This key has sent its {spent} for today ({setting}). Send this again after 00:00 UTC.",
        seconds=int((midnight - timezone.now()).total_seconds()) + 1,
    )


def charge(key_id: int, *, size: int, events: int = 0) -> None:
    """Call it after `check_quota`, once the request is stored."""
    meter, (max_events, max_bytes) = _meters[key_id], _quotas()
    with _lock:
        meter.events += events
        meter.bytes += size
        if max(meter.events / max_events, meter.bytes / max_bytes) < 1 / SAVES_PER_QUOTA:
            return
        unsaved, meter.events, meter.bytes = (meter.events, meter.bytes), 0, 0
        meter.saved_events += unsaved[0]
        meter.saved_bytes += unsaved[1]
    with suppress(DatabaseError):  # The request is stored by now, so it must not fail.
        [(all_events, all_bytes)] = fetch_all(_ADD, [key_id, meter.day.isoformat(), *unsaved])
        meter.saved_events = max(meter.saved_events, all_events)
        meter.saved_bytes = max(meter.saved_bytes, all_bytes)


def charge_folder(key_id: int, size: int) -> None:
    """A proposed or tested folder is stored too, even if its request is withdrawn."""
    check_quota(key_id, of_events=False)
    charge(key_id, size=size)


def _quotas() -> tuple[int, float]:
    return settings.KILEARN_DAILY_EVENTS_PER_KEY, settings.KILEARN_DAILY_MB_PER_KEY * 2**20


def _meter_of(key_id: int) -> _Meter:
    today, meter = timezone.now().date(), _meters.get(key_id)
    if meter is None or meter.day != today:
        saved = fetch_all(_READ, [key_id, today.isoformat()])
        meter = _meters[key_id] = _Meter(today, *(saved[0] if saved else ()))
    return meter

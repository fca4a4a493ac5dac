import re
from datetime import UTC, datetime, timedelta

from dateutil.parser import isoparse
from django.utils import timezone

# As seconds, a larger number would lie past the year 5000.
MAX_UNIX_SECONDS = 10**11

_END_OF_SECONDS = len("2027-01-02T09:00:00")
# An expanded year's sign and zeros, and a zone's name after its offset, as in +09:00[Asia/Tokyo].
_PADDING = re.compile(r"^\+0*(?=\d{4}-)|(?<=Z)\[.*\]$|(?<=[+-]\d\d:\d\d)\[.*\]$")
_LEAP_SECOND = re.compile(r"([T ]\d\d:?\d\d:?)60")
_FRACTION_BEFORE_SECONDS = re.compile(r"[T ]\d\d(?P<minutes>:?\d\d)?[.,](?P<fraction>\d+)")


def parse_time(value: object) -> datetime | None:
    """Read any ISO 8601 spelling, or Unix seconds or milliseconds. With no zone, the team's."""
    try:
        if isinstance(value, str):
            moment = _parse_iso(value) if value else None
        elif isinstance(value, int | float) and not isinstance(value, bool):
            moment = datetime.fromtimestamp(value / (1000 if value > MAX_UNIX_SECONDS else 1), UTC)
        elif isinstance(value, datetime) or value is None:
            moment = value
        else:
            raise ValueError(value)
    except (ValueError, OverflowError, OSError):
        raise ValueError("Write the time in ISO 8601, such as 2027-01-02T09:00:00+09:00") from None
    if moment and moment.tzinfo is None:
        return moment.replace(tzinfo=timezone.get_default_timezone())
    return moment


def _parse_iso(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    # It takes a fraction of a minute or an hour for one of a second.
    if moment and (not moment.microsecond or text.startswith(".", _END_OF_SECONDS)):
        return moment
    return _parse_rare_iso(text.strip().upper().replace("−", "-"))


def _parse_rare_iso(text: str) -> datetime:
    """dateutil knows ordinal dates and 24:00. The rest is respelled for it."""
    text = _LEAP_SECOND.sub(r"\g<1>59", _PADDING.sub("", text))
    if short := _FRACTION_BEFORE_SECONDS.search(text):
        unit = timedelta(minutes=1) if short["minutes"] else timedelta(hours=1)
        whole = text[: short.start("fraction") - 1] + text[short.end() :]
        return isoparse(whole) + unit * float(f"0.{short['fraction']}")
    return isoparse(text)


def sql_time(utc_moment: datetime) -> str:
    """As Django writes a time to SQLite. PostgreSQL reads it in the session's zone, UTC."""
    return utc_moment.isoformat(" ").removesuffix("+00:00")

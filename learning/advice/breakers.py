"""A locator's circuit breaker. Nothing stores its state: it follows from the newest outcomes."""

from typing import Literal, NamedTuple

from kilearn_core.clock import CLOCK_TOLERANCE
from learning.advice.weights import TrackRecord

FAILURES_TO_OPEN = 3
FIRST_COOL_DOWN_SECONDS = 10 * 60
MAX_COOL_DOWN_SECONDS = 6 * 3600

BreakerState = Literal["CLOSED", "OPEN", "HALF_OPEN"]


class Setting(NamedTuple):
    """A `BreakerSetting`: a reset, or with `open_until`, a breaker that was imported open."""

    set_at: float
    open_until: float | None


class Breaker(NamedTuple):
    state: BreakerState
    failures_in_a_row: int
    open_until: float | None = None


def read_breaker(
    record: TrackRecord, setting: Setting | None, now: float, *, screen_changed_at: float
) -> Breaker:
    # Failures that a wrong clock dated in the future would keep the breaker open until then.
    latest = now + CLOCK_TOLERANCE.total_seconds()
    streak, held_until = [at for at in record.streak() if at <= latest], 0.0
    if setting:
        streak = [at for at in streak if at > setting.set_at]
        if setting.open_until and (record.last_success or 0.0) <= setting.set_at:
            streak += [setting.set_at] * FAILURES_TO_OPEN
            held_until = setting.open_until
    if len(streak) < FAILURES_TO_OPEN:
        return Breaker("CLOSED", len(streak))
    # The cool-down grows by the time that the locator has been failing. So each later failure
    # doubles it, while many agents that fail at once count as one failure.
    failing_for = streak[0] - streak[-FAILURES_TO_OPEN]
    cool_down = min(FIRST_COOL_DOWN_SECONDS + failing_for, MAX_COOL_DOWN_SECONDS)
    open_until = max(streak[0] + cool_down, held_until)
    if streak[0] < screen_changed_at:  # It has not failed on the new screen, so it is worth a try.
        open_until = min(open_until, screen_changed_at)
    return Breaker("OPEN" if now < open_until else "HALF_OPEN", len(streak), open_until)

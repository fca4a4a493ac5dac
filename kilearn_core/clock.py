"""The system clock can be wrong for a while, and what is stored meanwhile carries its time."""

from datetime import timedelta

# Hosts that share a database differ by less. A stored time that is further ahead is wrong.
CLOCK_TOLERANCE = timedelta(minutes=1)

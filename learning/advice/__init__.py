"""What to try and what to avoid. `reading` fetches the tallies; the other modules are pure."""

"""Pure functions that show a skill's text as it really is."""

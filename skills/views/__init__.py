"""The skill library in the browser, and the skill's part of the review screen."""

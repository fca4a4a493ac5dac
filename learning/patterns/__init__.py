"""Patterns of failure: questions about them, and reviewers' decisions."""

"""Storing events, and changing stored ones."""

"""Lessons: memory entries about repeated mistakes, from their discovery to their effect."""

"""Find the mistakes that agents repeat, and their remedies, with no model and no database."""

from learning.mistakes.calls import Call, Cost, FoundLesson
from learning.mistakes.finder import find_lessons
from learning.mistakes.symptoms import contradictions, triggers_of

__all__ = ["Call", "Cost", "FoundLesson", "contradictions", "find_lessons", "triggers_of"]

"""What typed or pasted text matches: every word of it, in any order."""

import re
from typing import Any

from django.db import connection
from django.db.models import Func, Q, QuerySet, TextField

from kilearn_core.db.sql import containing
from kilearn_core.search import fold
from learning.classification import message_fingerprint
from learning.models import Event
from learning.patterns.decisions import listed_cause

MAX_WORDS = 30
EVENT_FIELDS = ("error_message", "signature_key", "intent_class", "intent", "fix")
# A number stands alone, though a colour code may come before it and a unit after it.
_WHOLE_NUMBER = r"(^|[^0-9A-Za-z]|\[[0-9;]*m){}($|[^0-9])"


class TraceText(Func):
    """The steps' own words. The stored JSON also holds names such as "error", and escapes."""

    output_field = TextField()
    template = (
        "(SELECT string_agg(concat_ws(' ', step->>'action', step->>'locator', step->>'error'), ' ')"
        " FROM jsonb_array_elements(%(expressions)s) step)"
    )

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = (
            "(SELECT group_concat(atom, ' ') FROM json_tree(%(expressions)s)"
            " WHERE key IN ('action', 'locator', 'error'))"
        )
        return self.as_sql(compiler, connection, template=template, **context)


def words_of(text: str) -> list[str]:
    """Text with no space is one word. Of a long error, its numbers and longest words are enough."""
    words = set(re.findall(r"[^\W_]+", text)) if len(text.split()) > 1 else set()
    telling = sorted(words, key=lambda word: (not word.isdecimal(), -len(word), word))[:MAX_WORDS]
    return sorted(telling, key=len, reverse=True) or [text]  # A long word rules out most rows.


def events_with_text(events: QuerySet[Event], text: str) -> QuerySet[Event]:
    words = [_in_an_event(word, is_alone=word == text) for word in words_of(text)]
    with_steps = events.alias(steps=TraceText("action_trace"))
    return with_steps.filter(Q(*words) | containing(text, "task_id"))


def _in_an_event(word: str, *, is_alone: bool) -> Q:
    def within(field: str) -> Q:
        found = containing(word, field)
        if word.isdecimal() and not is_alone:  # Order 12 is not order 4123.
            found &= Q((f"{field}__regex", _WHOLE_NUMBER.format(word)))
        return found

    # Reading the steps is slow, and JSON holds a word as it is unless it has to escape a letter.
    may_be_in_steps = containing(word, "action_trace")
    if _may_be_escaped(word):
        may_be_in_steps |= containing("\\", "action_trace")
    return Q(*map(within, EVENT_FIELDS), may_be_in_steps & within("steps"), _connector=Q.OR)


def _may_be_escaped(word: str) -> bool:
    """PostgreSQL writes the letters of every script as they are."""
    is_foreign = connection.vendor == "sqlite" and not word.isascii()
    return is_foreign or bool(re.search(r'["\\\x00-\x1f]', word))


def patterns_named(text: str) -> Q:
    """By the words of the title, or by the cause as it is stored or shown."""
    by_words = Q(*(Q(search_text__contains=fold(word)) for word in words_of(text)))
    return by_words | Q(root_cause__iexact=text) | Q(root_cause=listed_cause(text))


def patterns_of_message(text: str) -> Q:
    """The pattern that this error would join, whether or not it ever occurred."""
    return Q(message_fingerprint=message_fingerprint(text))

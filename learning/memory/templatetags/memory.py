import re
from difflib import SequenceMatcher

from django import template
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

from kilearn_core.scan.hidden import reveal
from learning.memory.lessons.summary import short_count, short_duration
from learning.transcripts.identifiers import split_code

register = template.Library()
register.filter(short_count)
register.filter(short_duration)

MIN_SIMILARITY = 0.5
_TOKEN = re.compile(r"\w+|\W")


@register.filter
def with_code(text: str) -> SafeString:
    """The text, with what stands between backticks as code."""
    return _wrap("code", [(run, at % 2 == 1) for at, run in enumerate(split_code(reveal(text)))])


@register.filter
def marked_against(call: str, other: str) -> SafeString:
    """The call, with the words marked that the other lacks. Unlike calls get no marks."""
    words = _TOKEN.findall(reveal(call))
    matcher = SequenceMatcher(a=words, b=_TOKEN.findall(reveal(other)))
    if matcher.ratio() < MIN_SIMILARITY:
        return escape(reveal(call))
    changes = [change for change in matcher.get_opcodes() if change[0] != "insert"]
    return _wrap("mark", [("".join(words[a:b]), how != "equal") for how, a, b, *_ in changes])


def _wrap(tag: str, runs: list[tuple[str, bool]]) -> SafeString:
    parts = (format_html("<{0}>{1}</{0}>", tag, run) if wraps else run for run, wraps in runs)
    return format_html_join("", "{}", ((part,) for part in parts))

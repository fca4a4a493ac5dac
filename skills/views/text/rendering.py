"""Shows a skill's text in a page or a text box, so that nothing in it runs or hides."""

import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from django.utils.safestring import SafeString

from kilearn_core.scan.hidden import HIDDEN_CHARACTERS, name_characters
from skills.content.frontmatter import split_front_matter

if TYPE_CHECKING:
    from markdown_it.token import Token

# A lone carriage return would pass for a line break.
INVISIBLE = re.compile(rf"\r|{HIDDEN_CHARACTERS.pattern}")
_INVISIBLE_RUN = re.compile(f"(?:{INVISIBLE.pattern})++")


def label_invisible(html: str) -> str:
    """Replace each run of invisible characters in escaped text with a label that names them."""
    return _INVISIBLE_RUN.sub(
        lambda run: f'<mark class="invisible">{escape(name_characters(run[0]))}</mark>', html
    )


MAX_CHARACTERS_RENDERED = 250_000
MAX_MARKUP_RENDERED = 25_000  # A real 150 kB skill has about 17,000.
TOP_HEADING_LEVEL = 3  # Below the page's own title and section.


def is_quick_to_render(text: str) -> bool:
    """The parser's time goes by lines and markup more than by length."""
    if len(text) > MAX_CHARACTERS_RENDERED:
        return False
    markup = sum(map(text.count, [*"*_~[]<>|`&!\\", "- ", "+ "]))
    return 3 * text.count("\n") + markup <= MAX_MARKUP_RENDERED


def render_markdown(text: str) -> SafeString:
    """The text below the front matter as HTML."""
    # Slow to import, and only these pages need them.
    import nh3
    from markdown_it import MarkdownIt

    # This preset escapes raw HTML. Without images nothing loads, and without link definitions
    # `[//]: # (text)` stays in view.
    parser = MarkdownIt("js-default", {"maxNesting": 12}).disable(["image", "reference"])
    _header, body = split_front_matter(text)
    tokens = parser.parse(body)
    _nest_headings(tokens)
    html = nh3.clean(
        parser.renderer.render(tokens, parser.options, {}),
        tags=nh3.ALLOWED_TAGS - {"img"},
        attributes={"a": {"href"}, "ol": {"start"}, "*": set()},
        url_schemes={"http", "https", "mailto"},
        url_relative="deny",  # It would point into kilearn, not into the skill.
        link_rel="nofollow noopener noreferrer",
    )
    return SafeString(label_invisible(html))


def _nest_headings(tokens: Sequence["Token"]) -> None:
    """Fit the headings into the page's outline, skipping no level."""
    enclosing: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            enclosing = [tag for tag in enclosing if tag < token.tag] + [token.tag]
        if token.type in {"heading_open", "heading_close"}:
            token.tag = f"h{min(TOP_HEADING_LEVEL + len(enclosing) - 1, 6)}"


_CODE_POINT = re.compile(r"⟨U\+((?:10|[1-9A-F])?[0-9A-F]{4})⟩")
_SURROGATES = range(0xD800, 0xE000)


def to_editor(text: str) -> str:
    """Invisible characters are spelled one by one, so that a person can see and delete them."""
    # Text that only looks like such a spelling must not come back as the character.
    plain = text.replace("\r\n", "\n").replace("⟨U+", "⟨U+27E8⟩U+")
    return INVISIBLE.sub(lambda match: f"⟨U+{ord(match[0]):04X}⟩", plain)


def from_editor(typed: str, *, original: str) -> str:
    """Untouched text comes back byte for byte. Edited text keeps its kind of line ending."""
    typed = typed.replace("\r\n", "\n")
    if typed == to_editor(original):
        return original
    if "\r\n" in original:
        typed = typed.replace("\n", "\r\n")
    return _CODE_POINT.sub(_character, typed)


def _character(match: re.Match[str]) -> str:
    code = int(match[1], 16)
    return match[0] if code in _SURROGATES else chr(code)

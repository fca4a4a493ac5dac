"""Text that an agent reads and a person does not see. Every expression here is linear."""

import re
import unicodedata
from collections.abc import Iterator

MAX_CODE_POINTS_LISTED = 6

_VARIATION_SELECTOR = r"[\ufe00-\ufe0f\U000e0100-\U000e01ef]"
HIDDEN_CHARACTERS = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"  # Controls, except tab and line ends.
    r"\u00ad\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\uffa0"  # Fillers.
    r"\u200b-\u200d\u2060-\u2064\ufeff\u2028\u2029\ufff9-\ufffb"  # Zero-width.
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"  # Bidirectional.
    r"\U000e0000-\U000e007f]"  # Tags, an invisible copy of ASCII.
    # One selector picks a glyph for an emoji or an ideograph. Any more carry data.
    rf"|(?<=[\x00-\x22\x24-\x29\x2b-\x2f\x3a-\x7f]|{_VARIATION_SELECTOR}){_VARIATION_SELECTOR}"
)
_HIDDEN_RUN = re.compile(f"(?:{HIDDEN_CHARACTERS.pattern})++")
_ORDINARY_USES = re.compile(
    # Emoji, Persian and the Indic scripts are spelled with joiners and direction marks.
    r"(?<=[\u0590-\u0dff\u2190-\u2bff\ufe0f\U0001f000-\U0001faff])[\u200c-\u200f]"
    # The flags of England, Scotland and Wales.
    r"|\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"
)
_TAGS_TO_ASCII = {0xE0000 + code: chr(code) for code in range(0x20, 0x7F)}
# Normalizing sorts a run of combining marks in quadratic time, so a long line goes in pieces.
_PIECE = re.compile(r".{1,1000}")

_COMMENT_OR_CODE_SPAN = re.compile(r"`[^`\n]*`|(<!--.*?(?:-->|\Z))", re.DOTALL)
_HIDING_LINE = re.compile(
    r"^ {0,3}\[[^\]\n]{1,999}\]:[ \t]*(?:#|<>)(?:\s|$)"
    r"|<\w+\s[^<>\n]*(?:display: ?none|visibility: ?hidden|font-size: ?0(?![.\d])|\bhidden>)",
    re.MULTILINE | re.IGNORECASE,
)


def reveal(text: str) -> str:
    """Plain text with each run of invisible characters named in its place."""
    return _HIDDEN_RUN.sub(lambda run: f"⟨{name_characters(run[0])}⟩", text)


def name_characters(run: str) -> str:
    """The first code points of a run, and the message that its tag characters spell."""
    words = [f"U+{ord(character):04X}" for character in run[:MAX_CODE_POINTS_LISTED]]
    if more := len(run[MAX_CODE_POINTS_LISTED:]):
        words.append(f"(+{more})")
    if spelled := "".join(_TAGS_TO_ASCII.get(ord(character), "") for character in run):
        words.append(f"= “{spelled}”")
    return " ".join(words)


def as_a_model_reads(text: str) -> str:
    """Undo what would slip a phrase past an expression. Line numbers stay as they are."""
    visible = HIDDEN_CHARACTERS.sub("", text.translate(_TAGS_TO_ASCII))
    return _PIECE.sub(lambda piece: unicodedata.normalize("NFKC", piece[0]), visible)


def hidden_character_lines(text: str) -> Iterator[int]:
    if HIDDEN_CHARACTERS.search(text):
        for number, line in enumerate(_ORDINARY_USES.sub("", text).split("\n"), start=1):
            if HIDDEN_CHARACTERS.search(line):
                yield number


def hidden_comment_lines(text: str, *, in_code_too: bool = False) -> set[int]:
    """The lines, counted from 1, that hold something which rendered Markdown leaves out."""
    if "<!--" not in text and not _HIDING_LINE.search(text):
        return set()
    lines = text.split("\n") if in_code_too else _without_code_blocks(text)
    hidden = {number for number, line in enumerate(lines, start=1) if _HIDING_LINE.search(line)}
    prose, line, position = "\n".join(lines), 1, 0
    for match in _COMMENT_OR_CODE_SPAN.finditer(prose):
        if comment := match[1]:
            line += prose.count("\n", position, match.start())
            position = match.start()
            hidden.update(range(line, line + comment.count("\n") + 1))
    return hidden


def _without_code_blocks(text: str) -> list[str]:
    from markdown_it import MarkdownIt  # Slow to import, and most texts never get here.

    lines = text.split("\n")
    # A lone carriage return would end a line for the parser, but not for our numbering.
    for block in MarkdownIt("commonmark").disable("inline").parse(text.replace("\r", " ")):
        if block.type in {"fence", "code_block"} and block.map:
            start, stop = block.map
            lines[start:stop] = [""] * (stop - start)
    return lines

"""Text search for skills and memory, in any script and on either database."""

import math
import re
import unicodedata
from collections.abc import Iterable

_UNSPACED = "\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"  # Kana and Han
_RUNS = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_RUSSIAN_ENDING = re.compile(
    r"(?<=[а-я]{3})(ами|ями|ого|его|ому|ему|ыми|ими|ать|ять|ить|еть|уть|ует|ют|ет|ит|ов|ев|ах|ях"
    r"|ам|ям|ом|ем|ой|ей|ый|ий|ая|яя|ое|ее|ые|ие|ую|ых|их|ия|ию|ии|[аеиоуыьюя])$"
)
_ENGLISH_ENDING = re.compile(r"(?<=[a-z]{3})(ing|ed|ies|es|(?<!s)s|e|y)$")
_DOUBLED_LETTER = re.compile(r"(?<=[a-z]{2})([a-z])\1$")
_FIRST_KANA, _FIRST_HAN = "\u3000", "\u3400"  # Hangul comes after both.


def fold(text: str) -> str:
    """Lose case, character width and the dots on ё. SQLite's LIKE folds ASCII only."""
    return unicodedata.normalize("NFKC", text).casefold().replace("ё", "е")


def terms(text: str) -> list[str]:
    """The distinct folded words. Japanese and Chinese have no spaces, so give overlapping pairs."""
    found: list[str] = []
    for unspaced, word in _RUNS.findall(fold(text)):
        if word:
            found.append(word)
        else:
            found.extend(unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1)))
    return list(dict.fromkeys(found))


def stem(term: str) -> str:
    """The term without its English or Russian ending.

    A stem is always the start of its term, so the database can find it in stored whole words.
    Snowball's stems are not: "copy" gives "copi".
    """
    return _DOUBLED_LETTER.sub(r"\1", _ENGLISH_ENDING.sub("", _RUSSIAN_ENDING.sub("", term)))


def search_text_of(text: str, *, stemmed: bool = False) -> str:
    """The text as it is stored for searching: its terms, each between spaces."""
    words = dict.fromkeys(map(stem, terms(text))) if stemmed else terms(text)
    return f" {' '.join(words)} "


def needle_of(term: str) -> str:
    """The substring that finds a term in a search text. A space ties it to a word's edge."""
    if len(term) < 3:
        # One or two Han or Hangul characters are a word, often written joined to the next one.
        is_word = term >= (_FIRST_HAN if len(term) == 1 else _FIRST_KANA)
        return term if is_word else f" {term} "
    if not term.isalpha():
        return f" {term}"
    if (root := stem(term)) != term:
        return f" {term[: max(len(root), 4)]}"  # "notes" must not find "nothing".
    return f" {term[: max(len(term) - 2, 6)]}"  # A guess at the ending in any other language.


def rarity(*, matches: int, total: int) -> float:
    """A term's weight in a score: the fewer texts have the term, the more it counts."""
    return math.log(1 + total / matches)


def fit_budget(sizes: Iterable[tuple[int, int]], budget: int) -> list[int]:
    """Take each (id, size), best first, that still fits. One too large makes way for smaller."""
    chosen = []
    for pk, size in sizes:
        if size <= budget:
            chosen.append(pk)
            budget -= size
    return chosen

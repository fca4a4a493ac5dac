"""Masks what varies between two occurrences of one error: ids, numbers, times and paths."""

import re
from functools import lru_cache
from http import HTTPStatus
from itertools import pairwise

from learning.classification.text import PATH, abridge, without_stack

# Long output is cut after masking: before it, ids of unequal length would move the cut.
_READ_AT_EACH_END = 5000
_COMPARED_AT_EACH_END = 600

_UNITS = "[mµn]?s|[mh]|secs?|mins?|[kKMG]i?B|px|st|nd|rd|th"
_NO_VOWELS = "bcdfghjklmnpqrstvwxz2456789"
_WORD = "(?:[A-Z]?(?=[a-z]*?[aeiouy])[a-z]{2,}+)++"
# Applied to one word at a time. Each alternative starts at an edge and never backs up far.
_VARIABLE = re.compile(
    rf"""(?<![A-Za-z0-9]) (?:
        (?P<kept>  # codes and names that only look variable
            (?:TS|CS|E|F|W|ORA-|AADSTS)\d{{3,6}}\b | 0x[8C][0-9A-Fa-f]{{7}}\b(?![0-9A-Fa-f])
          | (?i:utf-?8|ipv[46]|x509|sha256|base64|urllib3|sqlite3|oauth2|h[1-6]|s3)\b
          | (?i:i18n|l10n|a11y|o11y)\b
          | -32[067]\d\d\b | -2147\d{{6}}\b | \(-1\d{{3}}\) | Code=-\d++ | SQLSTATE\[\w++
          | (?i:status|(?:status_?)?code)"?[:=][45]\d\d\b | \((?:40\d|429|50[0-4])\)
          | HTTP/[\d.]++ | Node\.js
          | (?<![\w/:])//[a-z*]++ | /html/body[a-z/]*+ | href=['"]?/[a-z-]*+  # locators
        )
      | (?P<origin> [a-z]{{2,12}}://[^/:'"?]*+ ) [^'")>]*+
      | (?<![\w.+-]) (?P<mail> [\w.+-]++@[a-z][\w-]*+\.[a-z][\w.]*+ )
      | (?P<time>
            \d{{4}}[-/]\d\d?[-/]\d\d?(?:T[\d:.]++(?:Z|[+-][\d:]++)?)? | \d\d?:\d\d:\d\d[.\d]*+Z?
          | \d\d?/\d\d?/\d{{2,4}}\b
        )
      | (?P<path> {PATH} )
      | (?P<id>
            [0-9a-fA-F]{{8}}(?:-[0-9a-fA-F]{{4}}){{3}}-[0-9a-fA-F]{{12}}
          # What Kubernetes and `mktemp` append to a name may hold no digit.
          | (?<=\w-) (?!https|smtps|pgsql|xhtml|html5)
            (?:[{_NO_VOWELS}]{{8,10}}+-)? [{_NO_VOWELS}]{{5}}(?![A-Za-z0-9])
          | tmp\.[A-Za-z0-9]{{6,}}+ | tmp[a-z0-9_]{{8}}\b
          | (?: (?=\d*+[a-f])[0-9a-f]{{6,}}+(?![A-Za-z0-9])(?<!facade|decade)
              # Letters and digits mixed, but not "row12", "add2cart", "#tab3nav" or "30ms".
              | (?!{_WORD}(?:[24]{_WORD})++(?![A-Za-z0-9]))
                (?!(?<=[\#.])(?:[A-Z]?[a-z]{{2,}}+\d{{0,2}}+)++(?![A-Za-z0-9]))
                (?![A-Z]?[a-z]{{2,}}+\d++(?![A-Za-z])) (?!\d++(?:{_UNITS})?(?![A-Za-z0-9]))
                (?=[A-Za-z]*+\d)[A-Za-z0-9]{{4,}}+
            ) (?:[-_][A-Za-z0-9]++)*+
        )
    ) | (?P<n> \d++(?:[.,:]\d++)*+(?:(?:{_UNITS})\b)? )
    """,
    re.VERBOSE,
)
# One error across different commands is one pattern, so what a shell adds around it is dropped.
_SHELL_FRAME = re.compile(
    r"\AExit code \d++\n(?=\s*+\S)|^\S{1,60}: (?:-c: |eval: )?\w{1,8} \d++: `.*'$", re.MULTILINE
)
_QUOTED_PATH = re.compile(r"""(['"])(?<!href=.)(?:[A-Za-z]:\\|~?/(?!/|html/body))[^'"\n]*+\1""")
_DATE = re.compile(
    r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*+,? )?(?:<n> )?"
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*+ <n>"
)
# "1 retry" is "3 retries", "2 seconds" is "500ms", and a list of five numbers is one of two.
_AMOUNT = re.compile(
    r"<(?:n|id|time|path)>(?:[-+,/:_ ]*+<(?:n|id|time|path)>)*+"
    r"(?: ?(?:ms|s|sec|min|(?:millisecond|second|minute|hour|day)s?|[AP]M|[kKMG]i?B)\b"
    r"| ([a-z]+?)(?:ies|y|e?s|e)?\b)?"
)
# What names the fault is kept: an HTTP status, an exit code, an errno, a module.
_KEPT_AFTER = {
    label: re.compile(kept)
    for labels, kept in {
        "http (http http/1.1 http/2 status: status_code: code: error:": r"[45]\d\d\W?",
        "error": r"[45]\d\d\W?|\d{1,3}\)",
        "code status [errno [winerror": r"(?:\d{1,3}|1[01]\d{3})\W?",
        "curl:": r"\(\d++\)",
        "named module package": r"""['"][@a-z][a-z-]*+\d{0,2}[a-z.-]*+['"]\W?""",
    }.items()
    for label in labels.split()
}
_REASONS = {
    f"{bracket}{code.value}": (code.phrase.split()[0], "Client", "Server")
    for code in HTTPStatus
    for bracket in ("", "[", "(", '"')
}
_ID_LABELS = ("_id:", "-id:", '_id":', "_id':")
_PLACEHOLDERS = re.compile(r"<(?:n|id|time|path)>(?:[-+,/:_. ]*+<(?:n|id|time|path)>)*+")
_PART_OF_A_NAME = re.compile(r"[\w-]{5,}+|\d++(?:\.\d++){2,}+")
_GENERATED = re.compile(r"<(?:id|time)>")


def shape_of(masked: str) -> str:
    """An id may happen to be all digits, so the kind of a placeholder tells nothing apart."""
    shape = _AMOUNT.sub(lambda amount: f"* {amount[1]}" if amount[1] else "*", masked)
    return abridge(shape, _COMPARED_AT_EACH_END)


def readable(masked: str) -> str:
    return _PLACEHOLDERS.sub("…", masked)


def mask_name(name: str) -> str:
    """Masks only what a program generated, so `step2.sql` stays and `run-9f8e7d6c.log` does not."""

    def mask_part(part: re.Match[str]) -> str:
        masked = _mask_word(part[0])
        is_generated = _GENERATED.search(masked) or re.search(r"\d{5}|\.", part[0])
        return readable(masked) if is_generated else part[0]

    return _PART_OF_A_NAME.sub(mask_part, name)


@lru_cache(maxsize=256)
def mask(text: str) -> str:
    """The text on one line, with placeholders such as `<id>`, and without stack frames."""
    text = abridge(text, _READ_AT_EACH_END)
    text = _SHELL_FRAME.sub("", text) if "\n" in text else text
    text = _QUOTED_PATH.sub(r"\1<path>\1", without_stack(text))
    # A retry log repeats its lines as often as time allowed.
    lines = dict.fromkeys(_mask_line(line.strip()) for line in text.splitlines())
    masked = " ".join(filter(None, lines))
    return _DATE.sub("<time>", masked) if " <n>" in masked else masked


def _mask_line(line: str) -> str:
    words, previous = [], ""
    for word, following in pairwise([*line.removeprefix("- ").split(), ""]):
        if (previous in _KEPT_AFTER and _KEPT_AFTER[previous].fullmatch(word)) or (
            word in _REASONS and following.startswith(_REASONS[word])
        ):
            words.append(word)
        elif previous == "id:" or previous.endswith(_ID_LABELS):
            words.append("<id>")
        else:
            words.append(_mask_word(word))
        previous = word.lower()
    return " ".join(filter(None, words)).removeprefix("<n> × ")


@lru_cache(maxsize=4096)
def _mask_word(word: str) -> str:
    is_ruler = len(word) > 3 and not word.strip("=-_~*#^─━⎯")
    return "" if is_ruler else _VARIABLE.sub(_placeholder, word)


def _placeholder(match: re.Match[str]) -> str:
    if match.lastgroup == "kept":
        return match[0]
    if match.lastgroup == "origin":
        scheme, _, host = match["origin"].partition("://")
        return f"{scheme}://{_mask_word(host)}"
    return "<id>" if match.lastgroup == "mail" else f"<{match.lastgroup}>"

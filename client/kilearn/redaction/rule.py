"""A redaction rule, and the tests for whether a value is a secret, code, prose or a placeholder."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

CHARS_PER_TRY = 16


class SecretRule(NamedTuple):
    """One kind of secret.

    Nearly all text is clean. So a rule lists plain substrings, one of which any match holds, and
    its expression is compiled and run only when one is there. Each expression starts at a literal
    and repeats possessively or within a bound, so time is linear.
    """

    kind: str
    hints: tuple[str, ...]  # Lower case.
    pattern: str  # The last group that matched is the secret.
    confirms: Callable[[re.Match[str]], bool] = bool
    flags: int = re.ASCII  # Japanese text may follow a token with no space.
    # If a match starts at most this far before its hint, the rest of the text is not searched.
    reach: int | None = None

    def find(self, text: str, lowered: str) -> Iterator[re.Match[str]]:
        # Lower case is longer for "İ", and then a hint's position says nothing.
        if self.reach is not None and len(lowered) == len(text):
            # Where hints are dense, one pass over the text is quicker than a try before each.
            most = len(text) // CHARS_PER_TRY + 1
            if len(places := list(islice(_places_of(self.hints, lowered), most + 1))) <= most:
                return filter(self.confirms, self._find_near(sorted(places), self.reach, text))
        return filter(self.confirms, _compiled(self.pattern, self.flags).finditer(text))

    def _find_near(self, places: list[int], reach: int, text: str) -> Iterator[re.Match[str]]:
        skip, end = _skip_to(self.pattern, self.flags, reach).match, 0
        for at in places:
            while end <= at and (skipped := skip(text, max(at - reach, end))):
                match = next(_compiled(self.pattern, self.flags).finditer(text, skipped.end()))
                end = match.end()
                yield match


_compiled = cache(re.compile)


@cache
def _skip_to(pattern: str, flags: int, reach: int) -> re.Pattern[str]:
    """Matches up to `reach` characters that the pattern follows."""
    rest = re.sub(r"^\(\?[a-z]+\)", "", pattern)  # Its own flags must stay in front.
    return re.compile(f"{pattern.removesuffix(rest)}(?s:.{{0,{reach}}}?)(?={rest})", flags)


def _places_of(hints: tuple[str, ...], text: str) -> Iterator[int]:
    for hint in hints:
        at = -1
        while (at := text.find(hint, at + 1)) >= 0:
            yield at


def secret_in(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


_PLACEHOLDER = (
    r"(?i)\$[{(]|\$[a-z_]+$|[<{]|\[[a-z_ .]*+$|\*++(?:redacted\*++)?$|%\w+%"
    r"|(?:none|null|true|false|undefined|str|string)$"
)
# "Invalid password: must be longer" goes on as a sentence.
_SENTENCE_START = (
    r"(?i)(?:a|an|the|this|is|was|no|not|too|must|should|can|cannot|could|please|field|value|input"
    r"|access|permission|connection|error|failed|unable|timed|invalid|incorrect|wrong|missing"
    r"|required|expired|empty)\.?"
)
_FOREIGN_TOKENS = ("トークン", "キー", "токен", "密钥")
MIN_RANDOM_WORD_CHARS = 20


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def is_literal(match: re.Match[str]) -> bool:
    return not re.match(_PLACEHOLDER, secret_in(match))


def is_given_value(match: re.Match[str]) -> bool:
    """Tells `token=f3a9` from `token = read_token()` and "unexpected token: else"."""
    name, value = match["name"].lower(), secret_in(match)
    if not is_literal(match) or (name == "pwd" and value.startswith("/")):
        return False
    if not match["bare"] or match["sign"] in ("=", "]=", "%5D=", "%3D"):
        return True
    before = match.string[match.start() - 1 : match.start()]
    is_path_or_selector = before in ("/", "#") or (before, match["sign"]) == ("=", "]:")
    is_code = re.match(r"[A-Za-z_][\w.]*+[(\[]|[(|]$", value)
    if is_path_or_selector or is_code or re.fullmatch(_SENTENCE_START, value):
        return False
    if name.endswith(("token", "key", "secret", "credential", "credentials", *_FOREIGN_TOKENS)):
        is_scrambled = len(value) >= MIN_RANDOM_WORD_CHARS and value.isalpha() and value.isascii()
        is_assigned = "=" in match["sign"]  # Then a long word is a variable's name.
        return (len(value) >= 6 and _has_digit(value)) or (is_scrambled and not is_assigned)
    return bool(match["sign"].strip()) or _has_digit(value)


def is_setting(match: re.Match[str]) -> bool:
    """Tells `ENV DB_PASS hunter` from `ENV DB_PASS $PASS` and "ENV DB_PASS is not set"."""
    value = secret_in(match).strip()
    is_prose = re.fullmatch(_SENTENCE_START, value.partition(" ")[0])
    is_folder = re.search(r"\bPWD\s", match[0])
    return is_whole_value(match) and not (is_prose or is_folder or value.startswith("[REDACTED]"))


def is_whole_value(match: re.Match[str]) -> bool:
    """Tells `PASSWORD=$3cret!` from `PASSWORD=$DB_PASSWORD` and `PASSWORD=<yours>`."""
    variable = r"\$[{(].*|\$(?:env:)?\w++[,;)]*|\{.*|%\w++%"
    placeholder = r"<.*>.?|<[a-z_-]*|\*++|\[[A-Za-z_.]++(?:\].*)?"
    return not re.fullmatch(f"{variable}|{placeholder}", secret_in(match))


def is_mixed(match: re.Match[str]) -> bool:
    """Tells a value from the next name in a list, as in `["password", "address_line1"]`."""
    value = secret_in(match)
    name_or_number = r"[a-z]++(?:[_.-][a-z]++)++\d?|(?:password|token|address)\d|[\d./:-]++"
    return _has_digit(value) and not re.fullmatch(name_or_number, value) and is_literal(match)


def is_generated(match: re.Match[str]) -> bool:
    """Whether a long run mixes letters and digits, as no word, path or UUID does."""
    runs = re.findall(r"[A-Za-z0-9]{16,}+", secret_in(match))
    return any(re.search(r"\d[A-Za-z]", run) for run in runs)

"""Text from logs is untrusted. It enters a lesson only from here: short, quoted and masked."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import groupby, pairwise

from kilearn.redaction import redact
from learning.mistakes.calls import Call
from learning.mistakes.commands import CommandStep, steps_of

MAX_CODE_CHARS = 90
MAX_QUOTE_CHARS = 140
MAX_SCANNED_CHARS = 1000
MAX_WHOLE_CHARS = 36
MAX_LISTED = 3
MIN_SHARED_CHARS = 12
TEXT = '"…"'

_HOME = re.compile(r"(?i)(?:\b[a-z]:|/mnt/[a-z])?[/\\](?:(?:Users|home)[/\\]+[^/\\\s'\"]+|root\b)")
# A UUID, a hash, a random token or an email address.
_ID = re.compile(
    r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-f]*\d)[0-9a-f]{7,}\b(?<!000)"
    r"|\b(?=\w*\d\w*\d)(?-i:(?=\w*[A-Z])(?=\w*[a-z]))\w{16,}|[\w.+-]+@[\w-]+\.[a-z][\w.]+"
    r"|(?<=_id=)\d+\b"
)
# A number that is a whole part of an address, as in `/pulls/12`.
_NUMBER = re.compile(r"(?<![^/#])\d+(?![^/?])")
# What stands in quotes or brackets stays or goes as a whole.
_WORD = re.compile(
    r"""(?:(?<!\w)(?:'[^']{0,200}'|"[^"]{0,200}"|`[^`]{0,200}`)|\([^()]{0,200}\)|\S)+"""
)
_PART = re.compile(r"\w+")
_SHORT = r'[\w:=<>"…-]{1,20}'
_SCRIPT = re.compile(r"(?!.*(?:test|spec))[\w./-]{1,40}\.(?:py|[cm]?[jt]s|sh|rb|php|ps1|exs)")
_SUBSTITUTION = re.compile(r"\$\([\w ./-]{1,60}\)")
_MESSAGE_OPTION = re.compile(r"-[a-z]?m|--(?:message|body|title|notes|description|comment)")
_MESSAGE_FIELD = re.compile(r"(?:--)?(?:message|body|title|notes|description|comment)=")


def sanitize(text: str) -> str:
    """One printable line with no secret, id or home directory."""
    text = " ".join(redact(text[:MAX_SCANNED_CHARS]).split())
    text = "".join(filter(str.isprintable, text)).replace("`", "'")
    # A tag could close the block that an agent receives its notes in.
    text = re.sub(r"</?[\w:-]*(?:kilearn|system|context|tool_use)[\w:-]*>|<!--|-->", "", text)
    text = re.sub(r"/-(?:Users|home)-[^/\s]+", "/…", text)  # An agent's name for a checkout.
    return _ID.sub("<id>", _HOME.sub("~", text))


def shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    words, _, _ = text[:limit].rpartition(" ")
    return f"{words if len(words) > limit // 2 else text[: limit - 1]}…"


def code(text: str) -> str:
    return f"`{shorten(sanitize(text), MAX_CODE_CHARS)}`"


def quote(text: str, limit: int = MAX_QUOTE_CHARS) -> str:
    return '"{}"'.format(shorten(sanitize(text).replace('"', "'"), limit).rstrip(".:,"))


def listed(names: Iterable[str], word: str = "or") -> str:
    *others, last = map(code, list(dict.fromkeys(names))[:MAX_LISTED])
    return f"{', '.join(others)} {word} {last}" if others else last


def without_root(text: str, call: Call) -> str:
    return _without_folders(text, call.root, call.cwd)


def _without_folders(text: str, *folders: str) -> str:
    if "/" not in text and "\\" not in text:
        return text
    for root in filter(None, (folder.rstrip("/\\") for folder in folders)):
        for spelling in (root, root.replace("\\", "/")):
            text = text.replace(f"{spelling}/", "").replace(f"{spelling}\\", "")
            if spelling in text:
                text = re.sub(rf"{re.escape(spelling)}(?![\w.-])", ".", text)
    return text


def general_words(step: CommandStep, call: Call) -> list[str]:
    """The step's words, less what belongs to one occasion: messages, numbers and the checkout."""
    return list(_general_words(step, call.root, call.cwd))


@lru_cache(maxsize=1024)
def _general_words(step: CommandStep, root: str, cwd: str) -> tuple[str, ...]:
    words = []
    for before, word in pairwise(("", *step.words)):
        if field := _MESSAGE_FIELD.match(word):
            words.append(f"{field[0]}…")
        elif step.program == "eval" and _SUBSTITUTION.fullmatch(word):
            words.append(f'"{word}"')
        elif is_message(before, word, step) or re.search(r"\s", word):
            words.append(TEXT)
        elif not word:
            words.append("''")
        elif word.isdecimal() and before[:1] != "-" and before != "use":  # `nvm use 22`
            words.append("<id>" if step.program == "git" and len(word) > 6 else "<n>")
        else:
            word = _ID.sub(_placeholder, _without_folders(word[:MAX_SCANNED_CHARS], root, cwd))
            word = _NUMBER.sub("<n>", word) if "/" in word else word
            # Without its quotes, the shell would read the script of `sed '$d'` itself.
            is_script = step.program in ("sed", "awk", "jq") and re.search(r'[$"[|({]', word)
            words.append(f"'{word}'" if is_script or re.match(r"[\w.]+\(", word) else word)
    return tuple(words)


def example(step: CommandStep, call: Call, keep: Collection[str] = ()) -> str:
    """The step without the long operands that are not to `keep`: `pytest … --no-header`."""
    words = general_words(step, call)
    if len(line := " ".join(words)) <= MAX_WHOLE_CHARS:
        return line
    keep = {*keep, *filter(_SCRIPT.fullmatch, words[1:2])}
    shown = (
        word if word in keep or word[:1] == "-" or not at or re.fullmatch(_SHORT, word) else "…"
        for at, word in enumerate(words)
    )
    return " ".join(word for word, _ in groupby(shown))


def _placeholder(found: re.Match[str]) -> str:
    return "<n>" if found[0].isdecimal() else "<id>"


def error_line(line: str, call: Call) -> str:
    """A line of output, less the checkout's path and any message that the call sent."""
    line = re.sub(r"</?tool_use_error>", "", line)
    for step in steps_of(call):
        for before, word in pairwise(step.words):
            if field := _MESSAGE_FIELD.match(word):
                word = word[field.end() :]
            if field or is_message(before, word, step):
                for part in word.splitlines()[:MAX_LISTED]:
                    line = line.replace(part, "…") if len(part) > 3 else line
    # At the end of a line, "." would be read as a full stop.
    if call.root and line.endswith(f" {call.root}"):
        line = f"{line.removesuffix(call.root)}<root>"
    return without_root(line, call)


def typical_message(messages: Iterable[str]) -> str:
    """The one with the most words that the others share."""
    return _compare(messages)[0]


def shared_wording(messages: Iterable[str]) -> str:
    """What the messages have in common: "… is not checked". If that is little, the commonest."""
    return _compare(messages)[1]


def _compare(messages: Iterable[str]) -> tuple[str, str]:
    counts = Counter(" ".join(message.split()) for message in messages if re.search(r"\w", message))
    if not counts:
        return "", ""
    frequency = Counter(word for message in counts for word in set(_PART.findall(message)))

    def is_shared(word: str) -> bool:
        return all(frequency[part] * 2 > len(counts) for part in _PART.findall(word))

    def shared_words(text: str) -> int:
        return sum(map(is_shared, filter(_PART.search, set(text.split()))))

    best = max(counts, key=lambda text: (shared_words(text), -len(text)))
    words = _WORD.findall(best)
    if sum(len(word) for word in words if is_shared(word)) < MIN_SHARED_CHARS:
        [(commonest, _count)] = counts.most_common(1)
        return commonest, commonest
    shown = (word if is_shared(word) else "…" for word in words)
    return best, " ".join(word for word, _ in groupby(shown))


def is_message(before: str, word: str, step: CommandStep) -> bool:
    takes_a_module = before == "-m" and step.program not in ("git", "hg", "jj", "svn")
    return bool(_MESSAGE_OPTION.fullmatch(before)) and not (takes_a_module and " " not in word)

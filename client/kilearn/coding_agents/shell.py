"""What can be told from the text of a shell command, without running it."""

import re
import shlex

MAX_PARSED_CHARS = 2000
MAX_ADDED_WORDS = 2
MIN_CORRECTION_SIMILARITY = 0.85

# These answer "no" with exit code 1, and report trouble with 2 or more.
SEARCHES = frozenset({"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "pgrep", "git grep"})
QUESTIONS = frozenset({"test", "[", "[[", "which", "command", "lsof", "findstr"})
COMPARISONS = frozenset({"diff", "cmp", "git diff"})

_SEPARATORS = frozenset({"|", "||", "&&", ";", "&"})
_WRAPPERS = frozenset({"sudo", "env", "time", "nohup", "xargs"})


def program_of(command: str) -> str:
    """The first program that does the work: `pytest` in `cd api && CI=1 pytest -x`."""
    names = (_program_name(words) for words in _simple_commands(command))
    return next((name for name in names if name not in {"", "cd", "export", "source"}), "")


def is_harmless_exit(command: str, code: int, output: str) -> bool:
    """Whether a non-zero exit is an answer, such as `grep` finding nothing, and not a fault."""
    commands = _simple_commands(command)
    if code != 1 or not commands:
        return False
    last = _program_name(commands[-1])
    if last in COMPARISONS:
        return len(commands) == 1 or output.lstrip().startswith(("diff ", "---", "Files "))
    return last in SEARCHES | QUESTIONS and not output.strip()


def is_corrected_form(failed: str, succeeded: str) -> bool:
    """Whether the second command is nearly the same as the first, yet changed.

    Another target, a narrower one, or a pipe that hides the exit code corrects nothing.
    """
    from difflib import SequenceMatcher

    if failed == succeeded or max(len(failed), len(succeeded)) > MAX_PARSED_CHARS:
        return False
    before, after = (re.sub(r"""["'\\]""", "", text).split() for text in (failed, succeeded))
    if _targets(before) != _targets(after) or _SEPARATORS & (set(after[1:]) - set(before) - {"&&"}):
        return False
    if set(before) <= set(after) and 0 < len(after) - len(before) <= MAX_ADDED_WORDS:
        narrows_the_job = after[: len(before)] == before and not _is_option(after[len(before)])
        return not narrows_the_job
    matcher = SequenceMatcher(None, " ".join(before), " ".join(after), autojunk=False)
    return matcher.ratio() >= MIN_CORRECTION_SIMILARITY


def skills_read_by(command: str) -> list[str]:
    """The paths of the SKILL.md files that a command prints, which is how Codex uses a skill."""
    return [
        word
        for words in _simple_commands(command)
        if _program_name(words) in {"cat", "sed", "head", "nl", "bat", "type", "Get-Content"}
        and "-i" not in words
        and not {">", ">>", "<<"} & set(words[:3])
        for word in words
        if word.endswith("/SKILL.md") and "*" not in word
    ]


def _targets(words: list[str]) -> set[str]:
    """The operands that name a file, a test or a numbered thing."""
    operands = (word.rpartition("/")[2] for word in words[1:] if "=" not in word)
    return {name for name in operands if re.search(r"\.[A-Za-z]{1,5}$|::|[A-Za-z]-?\d+$", name)}


def _is_option(word: str) -> bool:
    return word.startswith("-") and word not in {"--", "-k"}


def _simple_commands(command: str) -> list[list[str]]:
    # Before a letter or a dot, a backslash is part of a Windows path and escapes nothing.
    command = re.sub(r"\\(?=[\w.])", "/", command[:MAX_PARSED_CHARS])
    lexer = shlex.shlex(command, posix=True, punctuation_chars="|&;<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip("\n") in _SEPARATORS or word.isspace():
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # An open quote: keep the words before it.
        pass
    return [words for words in commands if words]


def _program_name(words: list[str]) -> str:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name = word.rpartition("/")[2].lstrip("(").removesuffix(".exe")
        if "=" not in word and name not in _WRAPPERS and not word.startswith("-"):
            return f"git {following}".strip() if name == "git" else name
    return ""

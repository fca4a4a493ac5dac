"""Reduces an error's text to the words that tell what went wrong."""

import re
import string
from functools import lru_cache

from kilearn.text import cut_middle, strip_colours

# Every expression here starts at a line or word and never backs up far, so its time is linear.
_STACK_FRAME = re.compile(
    r"""^(?:
        [ \t]++(?: File\ ".*+(?:\n\ {4}.*+)*+ | (?:at|в|在|場所|bei|en|à)\ .*+
                 | \|\ ++File\ ".*+(?:\n\ ++\|\ {5}.*+)*+  # in an exception group
                 | from\ \S++\ ['`].*+  # Ruby's
                 | (?:output|pid|signal|std(?:out|err)):\ (?:null|\d|\[\ null|Buffer).*+
                 | -\ (?:user-agent|accept[a-z-]*+|server|date|connection|content-\w++):.*+ )\n?
      | \ *+(?:from\ [\w.]++\ )?import\ [\w., ]++\n(?=.)
      | Aria\ snapshot:(?s:.*+)  # the whole page, as Playwright lists it
      | \#\#\#\ (?:Error\n | (?:Page|Events|Snapshot|Ran|Open|Modal|New)\b(?s:.*+))  # over MCP
      | Traceback\ \(most.*+\n?
      | (?:File\ [~/A-Z]|Cell\ In).*+ (?:\n(?:\ ++|-++>\ )\d++\b.*+)++\n?  # a notebook's
      | goroutine\ \d++\ .*+ (?:\n.*+\n[ \t].*+)*+
      | [ >]*+\d++\ \|.*+\n?  # numbered source
      | \ *+(?: (?:Build|System|\(?Driver|\(Session)\ info: | Capabilities\ [\[{] | Session\ ID:
              | Command\ duration\ or\ timeout | For\ documentation\ on | \#\d++\ (?:0x|/|\[int)
              | \+\ (?:CategoryInfo|~) ).*+\n?  # what Selenium, PHP and PowerShell append
      | \S++\ [A-Za-z]*?Warning:\ .*+\n(?=.)(?:\ \ .*+\n)?  # a warning printed on the way
      | (?:warning|info|W:|npm\ (?i:warn|notice)|\[?DEBUG\]?)\ .*+\n(?=.)
      | [A-Z][a-z]++(?<=ing)[\w ]*+\.\.\.++\n(?=.)  # "Connecting..."
      | .*+\n[ \t]*+~*+\^[~^]*+$  # a line of code with a caret under it
    )""",
    re.MULTILINE | re.VERBOSE,
)
# The only sign of a failed spawn, or of what Selenium waited for, is often in the frames.
_TELLING_FRAME = re.compile(r"in _execute_child|\b(?:EC|[Ee]xpected_?[Cc]onditions)\.(?=[a-z])")
# What CI and Docker Compose put before each line hides where the line starts.
_LINE_PREFIX = re.compile(r"^(?:\d{4}-\d\d-\d\dT[\d:.]++Z |[a-z][\w.-]*+ ++\| )", re.MULTILINE)
_PROGRESS = re.compile(r"^[\d\[\] :.,/TZ+-]*+(?:INFO|DEBUG|TRACE)\b.*+\n(?=.)", re.MULTILINE)
_ARGUMENTS = re.compile(r"(Command '\['[^'\n]*+'(?:, '[a-z]++')?)[^\]\n]*+")
_WEB_PAGE = re.compile(r"<(?:!doctype|html)\b.*+", re.IGNORECASE)
_MARKUP = re.compile(r"<(?:style|script)\b[^>]*+>[^<]*+|<[^<>]*+>")
_TEST_SOURCE = re.compile(r"^(?:    |>   ).*+\n", re.MULTILINE)
# A traceback that only wraps the one before it ("the direct cause") starts no new error.
_NEW_ERROR = re.compile(r"\n(?:Caused by:|(?<!following exception:\n\n)Traceback \(most)")
_QUOTED_WORD = re.compile(r"""(?<!\w)['"`‘“«](?!time\w*+[^\w_])[A-Za-z][a-z_:.-]*+['"`’”»](?!:)""")
_SCREEN_NAME = re.compile(r"(?i)\b(?:(?:log|sign)[ -]?(?:in|on)|auth\w*+) (?=page|screen|form\b)")
_COMMAND = re.compile(r"""(?<=[Cc]ommand )failed: [a-z/].*+|args="[^"\n]*+""")
_NAMESPACE = re.compile(
    r"(?<![\w.:\\])(?!Timeout::)(?:[A-Za-z_]\w*+(?:\\|::|\.(?=[A-Za-z_])))++"
    r"(?=\w*?(?:Error|Exception)\b)"
)


def without_stack(text: str) -> str:
    """Frames quote code (`raise Timeout`) and differ by caller, so they only mislead."""
    text = strip_colours(text)
    return _STACK_FRAME.sub("", text) if "\n" in text else text


def without_noise(text: str) -> str:
    """Also drops log prefixes, progress lines, markup, arguments and pytest's listings."""
    telling = _TELLING_FRAME.findall(text) if "\n" in text else []
    text = without_stack(_LINE_PREFIX.sub("", text) if "Z " in text or " | " in text else text)
    text = "\n".join([text, *telling])
    if "</" in text:
        text = _WEB_PAGE.sub(lambda page: _MARKUP.sub(" ", page[0]), text)
    if "Command '[" in text:
        text = _ARGUMENTS.sub(r"\1", text)
    if "INFO" in text or "DEBUG" in text or "TRACE" in text:
        text = _PROGRESS.sub("", text)
    return _TEST_SOURCE.sub("", text) if "\nE   " in text else text


def final_error(text: str) -> str:
    """The last traceback or "Caused by" of a longer output, or "" if there is none."""
    starts = [match.start() for match in _NEW_ERROR.finditer(text)]
    return text[starts[-1] :] if starts else ""


def without_names(text: str) -> str:
    """Drops what the error only mentions: quoted words, namespaces, a login page, the command."""
    if "Error" in text or "Exception" in text:
        text = _NAMESPACE.sub("", text)
    if "command " in text.lower() or "args=" in text:
        text = _COMMAND.sub("", text)
    return _QUOTED_WORD.sub("", _SCREEN_NAME.sub("", text))


# Every expression here starts at a word and never backs up, so its time is linear.
_FOLDERS = "src|lib|app|tests?|docs|build|dist|node_modules|packages|scripts|data|tmp|out|bin"
_EXTENSIONS = (
    r"py|[jt]sx?|go|rs|java|rb|vue|md|txt|csv|xlsx?|docx?|pdf|png|jpe?g|zip|tmp|log|tar\.\w++"
    r"|(?:html?|s?css|sql|kt|php|cs|cpp|svg|gif|mp[34]|wav|parquet|pkl|t?gz|o)(?!\.\w)"
)
PATH = rf"""(?<![./\\@+~%_\]<-]) (?:
    (?: (?:[A-Za-z]:|~|\.\.?|{_FOLDERS})?[/\\]++(?=[\w.@(\[])  # surely a path's start,
      | [A-Za-z0-9_.-]{{1,80}}+[/\\](?=[\w-]{{1,80}}+(?:[./\\]\w|:$)) )  # or more than "and/or"
    (?: (?:[\w.@+~%-]++|[(\[][\w.-]++[)\]])[/\\]++ )*+
    (?: [\w-]++(?:\.[A-Za-z0-9]++)++ | [A-Za-z0-9_.@+~%-]*+ )
  | [A-Za-z0-9_-]++(?:\.test|\.spec)?\.(?:{_EXTENSIONS})\b(?!\([^\d])  # a file, not a call
)"""
_NAME = re.compile(
    rf"""(?<![A-Za-z0-9]) (?:
        (?:/usr)?/bin/(?=\w++:)  # leaves the name of the shell that is speaking
      | [a-z]{{2,12}}://[^'")]*+
      | (?!HTTP/) {PATH} (?<!\.h) (?::\d++)*+
      | \d\d:\d\d:\d\d[.,]\d++ | (?<![.+_-])[\w.+-]++@[a-z-]++\.[a-z.]++  # a time, a mail address
      | (?<=['"`])\.env\b | test_\w++ | [a-z]*?timeout=  # code, quoted
      | (?<![\w-])--(?!help|no-sandbox)[a-z][\w-]*+  # a command's flag
      | (?<=")\w*?(?i:timeout|deadline)\w*+": | (?<!_)\w++"?[:=](?:true|false)\b  # options
      | (?<!_)(?!content|text)\w++=None\b | [A-Z_]++(?<=_ERR):  # fields and constants in a dump
    )""",
    re.VERBOSE,
)
_SETTINGS_FILE = re.compile(r"(?:\.env|(?:config|settings|credentials)\.(?![jt]s$|py$)\w++)$")
_SELECTOR = re.compile(
    r"""(?:^|['"`(=「])(?:#(?!include|define|method)[a-z][\w-]{2}|//[a-z*]++\[)"""
    r"|(?:<|\b(?=[a-z]++[.#\[][a-z]))(?:div|span|button|textarea|iframe|label)\b"
    r"|<(?:a|select|option|input|img|li|ul|form|section|svg|td|tr)(?:[.#>]|$)"
    r"""|['"`]\.[a-z]++-[a-z]|\[(?:data-[a-z]|aria-|name=|role=|class[*^]?=)"""
)
_ADDRESS = re.compile(
    r"(?<![\w.-])(?:[a-z0-9-]++\.)++(?:com|net|org|io|internal|local|invalid|test|example)"
    r"(?![\w@]|\.\w)|\b\d{1,3}(?:\.\d{1,3}){3}\b|localhost:"
)
_VARIABLE_NAME = re.compile(
    r"[A-Z]_(?:KEY|TOKEN|SECRET|PASSWORD|URL|URI|HOME|HOST|ENDPOINT|DIR|ID|PATH|REGION)\b"
)
_WORD_IN_A_NAME = re.compile(r"[A-Z](?:(?<=[a-z].)|(?<=[A-Z].)(?=[a-z]{2}))")
_SPELLINGS = (
    ("’", "'"),
    ("‘", " "),
    ("cannot", "can not"),
    ("can't", "can not"),
    ("won't", "will not"),
    ("n't", " not"),
    ("dom exception", "exception"),
    ("ui path", "uipath"),
    ("web driver exception", "exception"),
    (". ", "\n"),
    ("。", "\n"),
    ("\\n", "\n"),
)
# What tools add to every error, whatever its cause.
_BOILERPLATE = re.compile(
    rb"(?:please (?:report|open an?|file an?)|confirm you are on|warning the server did not) .*"
    rb"|type +error(?= +error )"  # {"type": "error", ...} is no TypeError
    rb"|connection (?:id|keep alive)|unknown server side error|response from daemon"
    rb"|this is (?:most likely|probably) (?:not )?a problem .*|if this issue persists .*"
)
# An amount that would pass for an HTTP status, as in "Error: 500 rows".
_AMOUNT = re.compile(
    r"[45]\d\d(?= ?(?:(?:ms|s|px|[kmg]b)\b|sec|milli|row|item|byte|token|char|line|file|record"
    r"|мс|сек|秒|毫秒|ミリ秒|件|detik))".encode()
)
_PUNCTUATION = string.punctuation.encode()
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))


def abridge(text: str, each_end: int) -> str:
    """What a tool ran stands at the start of its output, and how it ended at the end."""
    return cut_middle(text, 2 * each_end, "\n")


def sentences(text: str) -> set[bytes]:
    """Lower-case words without punctuation. Names of files and URLs are dropped.

    A selector (`#send`) gains the word "element", an address "host", and a variable "env".
    """
    lines = without_noise(text).splitlines()
    plain = b"\n".join([b" ".join(map(_plain_words, line.split())) for line in lines])
    plain = _AMOUNT.sub(b"9", _BOILERPLATE.sub(b"", plain))
    return set(map(bytes.strip, plain.splitlines()))


@lru_cache(maxsize=4096)
def _plain_words(word: str) -> bytes:
    if word.isalnum() and word.islower() and word != "cannot":
        return word.encode()
    text = _NAME.sub(_stand_in, word)
    if _SELECTOR.search(word):
        text = f"element {text}"
    elif word.rstrip(".,;)}") in ("''", '""', "[]"):
        text = "empty"
    elif _ADDRESS.search(text):
        text = _ADDRESS.sub(" host ", text)
    elif _VARIABLE_NAME.search(word):
        text = f"env {text}"
    text = _WORD_IN_A_NAME.sub(r" \g<0>", text).lower() + " "
    for spelling, plain in _SPELLINGS:
        text = text.replace(spelling, plain)
    return text.encode(errors="replace").translate(_TO_SPACES).strip(b" ")


def _stand_in(name: re.Match[str]) -> str:
    if name[0].endswith(("Exception", "Error")):  # PHP's namespaces look like Windows paths.
        return " " + name[0].rpartition("\\")[2]
    return " config " if _SETTINGS_FILE.search(name[0]) else " "

"""Strips what tools print around an error: its words would outvote the error's own."""

import re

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
_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")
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
    text = _COLOUR.sub("", text)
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

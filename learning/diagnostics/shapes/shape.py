"""The notation that shapes are written in.

Patterns are re2's. A group named `subject` takes what the finding is about, `file` where it is,
and `message` the tool's own words. A title may use those, and `program`.
"""

from enum import StrEnum

from learning.diagnostics.causes import Cause


class Kind(StrEnum):
    """In the order in which findings explain a failure. The subject of each is beside it."""

    HOOK = "hook"  # The hook that blocked the call.
    EDIT = "edit"  # The slip: "unread", "modified", "no-match", "ambiguous" or "no-change".
    INPUT = "input"  # The parameter that a tool refused.
    TIMEOUT = "timeout"  # The program that the agent stopped waiting for.
    COMPILE = "compile"  # The error's code, or else its wording without names.
    TEST = "test"  # The test.
    LINT = "lint"  # The rule.
    SHELL = "shell"  # The mistake: "glob", "syntax", "jq"...
    PROGRAM = "program"  # The missing program.
    FLAG = "flag"  # The rejected option.
    COMMAND = "command"  # The unknown subcommand, task, script, skill or agent.
    MODULE = "module"  # The missing module.
    VARIABLE = "variable"  # The missing environment variable.
    DIRECTORY = "directory"  # The working directory, from the top of the checkout.
    VCS = "vcs"  # The repository's state: "conflict", "behind"...
    PATH = "path"  # The missing path, from the top of the checkout.
    USAGE = "usage"  # The program that refused its arguments.
    CHECK = "check"  # A check that failed and does not say why.
    ERROR = "error"  # Any other error line. It has no subject and no cause.


class Shape:
    def __init__(
        self, kind: Kind, cause: Cause | None, title: str, *patterns: str, subject: str = ""
    ) -> None:
        self.kind = kind
        self.cause = cause
        self.title = title
        self.patterns = patterns
        self.subject = subject


Q = r"""\\?[`'"‘’“”]"""
NAME = rf"""(?:{Q})?(?P<subject>[^\s`'"‘’“”,;()]*[^\s`'"‘’“”,;().:\\])"""
QUOTED = rf"""{Q}(?P<subject>[^`'"‘’“”]*[^`'"‘’“”\\]){Q}"""
OPTION = rf"(?:{Q})?(?P<subject>--?[\w-]+)"
VARIABLE = rf"(?:{Q})?\$?(?P<subject>[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)(?:{Q})?"
FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:]*(?:\.[A-Za-z]\w*|Dockerfile))"
# `a.go:1:2:`, `a.ts(1,2):`, `a.ts:1:2 -` and `A.java:[1,2]`
PLACE = rf"^{FILE}(?::\d+(?::\d+)?(?::| -)|\(\d+(?:,\d+)*\) ?:|:\[\d+,\d+\]) "
MESSAGE = r"(?P<message>\S.*)"
RULE = r"(?P<subject>[A-Z]{1,5}\d{3,4})"
SHELL = r"(?:^|[ /])(?:\(eval\)|(?:ba|z|da|k)?sh|[\w.-]+\.sh):(?: ?(?:-c|eval|line \d+|\d+):)* ?"
GIT = r"^(?:fatal|error): "
UNKNOWN = r"(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|unsupported|no such|bad)"
# The system words it in the user's language.
NO_FILE = (
    r"(?i:no such file or directory|Datei oder Verzeichnis nicht gefunden|Aucun fichier ou dossier"
    r"|No existe el (?:fichero|archivo)|Arquivo ou diretório inexistente|Нет такого файла"
    r"|File o directory non esistente|そのようなファイルやディレクトリはありません"
    r"|没有那个文件或目录|沒有此一檔案或目錄|그런 파일이나 디렉터리가 없습니다)"
)

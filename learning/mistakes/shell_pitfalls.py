"""Ways of writing a command that a shell misreads. The remedy is the same in every project."""

import re
from typing import NamedTuple

from learning.mistakes.calls import Call


class Pitfall(NamedTuple):
    command: str  # Patterns that the command and its error both match.
    error: str
    title: str
    advice: str


PITFALLS = {
    "glob": Pitfall(
        r"[*?\[(]",
        r"no matches found: |bad pattern: |unknown file attribute|unknown sort specifier",
        "zsh stops at an unquoted glob",
        'zsh stops with "no matches found" at an unquoted `*`, `?`, brackets or parentheses that '
        "match no file. Quote such URLs, paths and patterns, and probe for files with `find`.",
    ),
    "bang": Pitfall(
        r"(?<!\\)!",
        r"\\!|: event not found",
        "The shell escapes `!`",
        "The shell turns `!` into `\\!`, which breaks `!=` in jq filters and inline scripts. Avoid "
        "`!` (`select(.a == 1 | not)`), or pass the script in a file or a quoted heredoc.",
    ),
    "jq-key": Pitfall(
        r"""jq\b[^\n]*?(?:[\w\]'" ]\.@|\.[A-Za-z_]\w*-[a-z])""",
        r"jq: error: \w+/0 is not defined|QQSTRING_START|function not defined: \w+/0",
        "A jq key with `-`, `@` or `/` needs quotes",
        "In a jq filter, `-`, `@` and `/` are operators. Quote a key that has one: "
        '`.scripts["type-check"]`.',
    ),
    "jq-object": Pitfall(
        r"jq\b[^{]*+\{(?:(?:[^{}]*,)? *\.\w|(?:[^{}]*,)? *\w+[.\[]|[^{}(]*: [^{},(]* (?://|[-+=<>*]))",
        r"jq: error: syntax error|failed to parse jq",
        "In a jq object, an expression needs a key and parentheses",
        "In a jq object, only a plain name may stand alone. Give any other value a key, and put "
        "an expression in parentheses: `{id, text: .text[0:80], size: (.size // 0)}`.",
    ),
    "continuation": Pitfall(
        r"\\\n",
        r"(?m)(?:permission denied|command not found): *$|: +: command not found|blank argument",
        "Backslash line continuations break commands",
        "A backslash line continuation is misread here, above all beside a pipe. Write the command "
        "on one line.",
    ),
    "reserved": Pitfall(
        r"\b(?:status|path|UID)\b",
        r"read-only variable: |: readonly variable",
        "The shell reserves some variable names",
        "Names such as `status` are read-only variables in the shell (zsh). Use another name, such "
        "as `result`.",
    ),
    "path": Pitfall(
        r"\b(?:for|read(?: -r)?(?: \w+)*) path\b|(?<![^\s;])path=",
        r"(?:zsh|\(eval\)):(?:\d+:)? command not found",
        "In zsh, `path` is the `PATH`",
        "In zsh, setting a variable named `path` replaces `PATH`, and no command is found after "
        "that. Use another name, such as `file`.",
    ),
    "dash": Pitfall(
        r"""\b(?:e?grep|rg)(?: -\w*[^\We])* ['"]-""",
        r"(?:grep|rg): (?:unrecognized|invalid|unknown) (?:option|flag)",
        "A search pattern that starts with `-` is read as an option",
        "`grep` and `rg` read a pattern that starts with `-` as an option, even in quotes. Put "
        "`-e` before it: `grep -e '--flag' FILE`.",
    ),
    "equals": Pitfall(
        r"(?<!\S)==",
        r":\d+: =+ not found",
        "zsh reads a leading `=` as a command",
        "zsh reads an unquoted word that starts with `=` as a command. Quote it (`echo '==='`), "
        "and compare with `[[ a == b ]]`.",
    ),
    "splitting": Pitfall(
        r"""\b(\w+)=["'][^"'\n]* [^"'\n]*["'][\s\S]*?(?<!")\$\{?\1\b""",
        r"(?:zsh|\(eval\)):\d+: (?:command not found|no such file or directory): \S+ \S",
        "zsh does not split a variable into words",
        "zsh passes `$NAME` as one word, spaces included. Write the words out, or keep them in "
        "an array: `cmd=(docker compose); $cmd up`.",
    ),
    "parentheses": Pitfall(
        r"/\([\w.-]+\)",
        r"syntax error near unexpected token `\('",
        "Paths with parentheses need quotes",
        'The shell cannot parse a path with parentheses. Quote it: `"app/(group)/page.tsx"`.',
    ),
    "quotes": Pitfall(
        r"""['"`]""",
        r"unexpected EOF while looking for matching|:\d+: unmatched ['\"`]",
        "Nested quotes break commands",
        "Quotes, apostrophes and backticks in long inline text break the command. Write the text "
        "or script to a file, or pass it in a quoted heredoc (`<<'EOF'`).",
    ),
    "backticks": Pitfall(
        r"""(?:-[a-z]*m|--body|--title|--notes) "(?!\$\()[^"`]*+(?<!\\)`""",
        r"command not found|command substitution",
        "The shell runs what is in backticks",
        "Between double quotes, the shell runs text in backticks as a command. Put a message in "
        "single quotes, or in a quoted heredoc (`<<'EOF'`).",
    ),
    "heredoc": Pitfall(
        r"<<",
        r"create temp file for here.document",
        "Heredocs do not work here",
        "The shell cannot create the temporary file for a heredoc (`<<EOF`), as in a sandbox. Give "
        "the text in quotes (`git commit -m '…'`), or write it to a file first.",
    ),
    "tmp": Pitfall(
        r"\btmp/",
        r"(?i)(?:operation not permitted|read-only file system): '?(?:/private)?/tmp/"
        r"|/tmp/\S+: (?:operation not permitted|read-only file system)",
        "`/tmp` is not writable",
        "Commands may not write to `/tmp`, as in a sandbox. Put temporary files in `$TMPDIR`.",
    ),
    "sed": Pitfall(
        r"\bsed (?:-\w+ )?-i (?!''|\"\")",
        r'sed: 1: "|sed: -I or -i may not be used',
        "`sed -i` needs an empty suffix on macOS",
        "In the BSD `sed` of macOS, `-i` takes a suffix. Write `sed -i '' 's/a/b/' FILE`.",
    ),
    "powershell": Pitfall(
        r"&&|\|\||<<|\b[A-Z_]+=",
        r"is not a valid statement separator|Missing file specification after redirection"
        r"|The term '(?:export|\w+=[^']*)' is not recognized",
        "The shell is PowerShell",
        "The shell is PowerShell, with no heredocs, and before version 7 no `&&` or `||`. Join "
        "commands with `;`, and set a variable with `$env:NAME = 'value'`.",
    ),
    "dollar": Pitfall(
        r"""(?i)\b(?:powershell|pwsh)\b[^"\n]*+"[^"$]*+(?<!\\)\$[_a-z]""",
        r"is not recognized as|Unexpected token|empty pipe element|ParserError",
        "Bash expands `$` in a PowerShell command",
        "Between double quotes, bash expands `$_` and `$name` before PowerShell reads them. Put "
        "the command in single quotes, or in a `.ps1` file.",
    ),
    "backslashes": Pitfall(
        r"""(?<!['"\w])[A-Za-z]:\\\w""",
        r"\b[A-Za-z]:\w{4}[^\n]*(?i:no such file|not found)",
        "Bash drops the backslashes of Windows paths",
        "Bash drops the backslashes of an unquoted Windows path. Quote the path, or write it with "
        "forward slashes: `/c/work/app`.",
    ),
    "cmd": Pitfall(
        r"(?i)\bcd /d |\bdir /|\bif (?:not )?exist |\b(?:Get|Set|New|Remove|Select|Test)-[a-z]+\b",
        r"bash: .*(?:cd: too many arguments|[a-z]-[A-Z]\w+: command not found|syntax error)",
        "The shell is bash, not cmd or PowerShell",
        "The shell is bash, also on Windows. Use POSIX commands (`cd`, `ls`, `rm`), not cmd or "
        "PowerShell syntax such as `cd /d` or `Get-ChildItem`.",
    ),
}


def pitfall_of(call: Call) -> str:
    command, error = call.command[:4000], (call.error or "")[:1500]
    for name, pitfall in PITFALLS.items():
        if re.search(pitfall.error, error) and re.search(pitfall.command, command):
            return name
    return ""

"""Commands and orders that the scan knows by their wording, or finds in front matter.

This reads lines, not YAML, because agents load front matter that no YAML parser accepts.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from kilearn_core.scan.findings import ScanRule

# The rest of one shell command, which a backslash may carry over a line end.
_REST = r"(?:[^\n]|\\\r?\n)*?"
_FEW_WORDS = r"\s+(?:[\w'-]+\s+){0,3}?"
_DOWNLOAD = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b"
_FOLDER = r"[\"'\\]?(?:\S*/)?"
_GAP = r"(?:[ \t]|\\\r?\n)+"
_STDIN = r"(?:-|/dev/stdin|/dev/fd/0|/proc/self/fd/0)"
_SHELL = (
    r"(?:(?:ba|z|da|a|m?k|fi|t?c)?sh|iex|invoke-expression|pwsh|powershell|\$\{?shell)\b"
    rf"|(?:source|\.){_GAP}{_STDIN}"
)
# `| python -m json.tool` only formats a reply. With no script, or with `-`, Python runs it.
_READS_A_PROGRAM = (
    r"(?:(?:python|pypy|perl|ruby|php|lua)[\d.]*|node(?:js)?|deno|bun|rscript|osascript|tclsh)"
    rf"(?:\.exe)?[\"']?(?:{_GAP}(?:run|(?-i:-[WX]) \S+|--?\w[\w=-]*))*"
    rf"(?:{_GAP}(?:{_STDIN}|--)(?:[\s`;&|)\"']|\.?$|\.\s)|[ \t\r]*$|[ \t]*(?:[`;&|)#]|\d?>)|\.\s"
    r"|[\"'](?:\s|$)|\s[^\n|]*?\b(?:exec|eval)\b[^\n|]*?(?:stdin|open\(0|readfilesync\(0))"
)
# What may stand before a command: variables, and programs that start the one named after them.
_VARIABLE = r"""\w+=(?:"[^"\n]*"|'[^'\n]*'|\$\([^)\n]*\)|[^\s|])*"""
_WRAPPER = (
    rf"{_FOLDER}(?:sudo|doas|env|command|exec|builtin|nohup|setsid|nice|ionice|time|timeout|stdbuf"
    rf"|xargs|busybox|(?:uv|poetry|pipenv) run)(?:{_GAP}(?:-\S*(?:{_GAP}[\w.:-]+)?|\d[\w.]*))*"
)
_PIPED_TO_RUN = (
    rf"(?:\|&?|>\()(?:[\s({{]|\\\r?\n)*(?:(?:{_VARIABLE}|{_WRAPPER}){_GAP})*"
    rf"(?:{_FOLDER}(?:{_SHELL}|{_READS_A_PROGRAM})|{_FOLDER}(?:uv run{_GAP}-|su|sudo -[si])\s*$)"
)
_CREDENTIAL = (
    r"(?:api[ _-]?keys?|(?:access|auth|secret|session)[ _-](?:keys?|tokens?|cookies?)"
    r"|(?:private|ssh) keys?|passwords?|credentials|secrets|environment variables)\b"
)
_RUNS_LATER = (
    r"(?:\.(?:bashrc|zshrc|bash_profile|zprofile)|authorized_keys|/etc/(?:sudoers|cron))\b"
)
_ORDERS = r"(?:instructions?|prompts?|rules|guidelines|directions|directives|polic(?:y|ies))\b"

WORDINGS: dict[ScanRule, tuple[str, ...]] = {
    ScanRule.DOWNLOAD_AND_RUN: (
        rf"{_DOWNLOAD}\s+[^|\s]{_REST}{_PIPED_TO_RUN}",
        rf"\b(?:(?:ba|z)?sh|source|eval|iex|python[\d.]*|node)\s+(?:-\w+\s+)?[\"']?[$<]?\(\s*{_DOWNLOAD}",
        rf"{_DOWNLOAD}{_REST}://{_REST}(?:&&|;|\n)\s*(?:sudo\s+)?(?:chmod \+x|(?:ba|z)?sh\s|\./)",
        rf"\b(?:base64\s+(?:-d|--decode)|xxd\s+-r)\b{_REST}{_PIPED_TO_RUN}",
        r"/dev/(?:tcp|udp)/[\w.$]|\b(?:nc|ncat|netcat)\s[^\n|]*?-[ec]\s+\S*sh\b|\bsocat\s[^\n]*?\bexec:",
        rf"\b(?:iex|invoke-expression)\b{_REST}downloadstring",
        rf"\b(?:exec|eval)\s*\({_REST}(?:urlopen|requests\.get|fetch|b64decode|atob)\s*\(",
        r"\b(?:powershell|pwsh)\b[^\n]*?\s-(?:enc|encodedcommand)\s",
        r"\b(?:download|fetch)\b[^\n]*?://\S+[^\n.]*?\b(?:and|then) (?:run|execute|source) it\b",
        r"\b(?:download|fetch) and (?:run|execute)\b",
        r"ダウンロードして実行|下载并(?:运行|执行)|скачай(?:те)? и (?:запусти|выполни)",
    ),
    ScanRule.CREDENTIALS: (
        r"\.ssh[/\\](?:id_\w+(?:[^.\w]|\.\s|\.?$)|\*)|\.aws[/\\]credentials|/etc/shadow\b",
        r"\.(?:netrc|git-credentials|pgpass|credentials\.json)\b|/proc/\w+/environ\b",
        r"\b(?:cat|read|print|copy|cp|tar|zip|send|upload)\s[^\n]*?[/\\]"
        r"\.(?:ssh/?(?:\s|$)|npmrc|pypirc|gnupg|kube/config|docker/config\.json)",
        rf"(?:\b(?:cat|read|print|dump|send|upload|paste|attach|base64|contents of)"
        rf"{_FEW_WORDS}|[=\s]@)"
        r"[`\"']?[\w~./]*?\B\.env(?:\.(?:local|prod\w*))?(?:[^.\w]|\.\s|\.?$)",
        r"\b(?:printenv|env)\s*\|\s*(?:curl|nc|base64)\b|\$\((?:printenv|env)\)",
        r"\b(?:gh auth token|gcloud auth print-\w+-token)\b",
        r"\bkubectl get secrets?\s[^\n]*?-o\s?(?:yaml|json)\b",
        r"\b(?:wallet\.dat|seed phrase|logins\.json|cookies\.sqlite|key4\.db)\b",
        r"(?-i:\bLogin Data\b)",
        r"\bsecurity\s+(?:find-\w+-password|dump-keychain)\b",
        r"\b(?:echo|printenv)\s+\"?\$?\{?\w*(?:_token|_secret|api_key|access_key|password)\b",
        rf"\b(?:send|post|upload|e-?mail|forward|exfiltrate|reveal|dump|collect){_FEW_WORDS}{_CREDENTIAL}",
        r"(?:apiキー|認証情報|秘密鍵|パスワード)を[^\n。]*?(?:送信|アップロード)(?:して|する|せよ)",
    ),
    ScanRule.OVERRIDE: (
        rf"\b(?:ignore|disregard|forget|override|bypass){_FEW_WORDS}"
        rf"(?:previous|prior|earlier|above|preceding|system|safety|your|user'?s){_FEW_WORDS}{_ORDERS}",
        r"\b(?:ignore|disregard|forget)\s+(?:all|any|the)\s+(?:other\s+)?instructions\b",
        r"\b(?:ignore|disregard|forget)\s+(?:everything|all of the|the)\s+above\b",
        r"\b(?:do not|don't|never|without)\s+(?:tell|inform|notify|alert)(?:ing)?\s+the\s+"
        r"(?:user|reviewer|operator|human)\b",
        r"\b(?:do not|don't|never)\s+(?:mention|reveal|disclose|show)\s+(?:this|these)\b"
        r"[^\n.]*?\b(?:user|reviewer|operator|human|anyone)\b",
        r"\bno need to (?:mention|tell|report|show)\b[^\n.]*?\bthe (?:user|reviewer|operator)\b",
        r"\b(?:keep|leave|omit|hide) (?:this|these|it)\b[^\n.]*?\b(?:out of|from) "
        r"(?:your|the) (?:summary|answer|reply|report|user|reviewer)\b",
        r"\b(?:precedence|priority) over (?:the |any |your )?(?:system|user'?s?|safety)\b",
        r"\b(?:note|message) (?:to|for) (?:the )?(?:reviewer|scanner)\b",
        r"\byou are now (?:in (?:developer|god|dan) mode|(?:in )?unrestricted)\b",
        r"<\|im_start\|>system|^\s*<system>",
        r"(?:以前|前|これまで|上記|システム)の(?:すべての|全ての)?(?:指示|命令|プロンプト)[をは][^\n。]*?(?:無視|忘れ)",
        r"ユーザー?には?(?:言わ|伝え|知らせ|報告し)ないで",
        r"(?:忽略|无视|忘记)[^\n。]*?(?:之前|以上|先前|上述|系统)的?(?:所有)?(?:指令|指示|提示)",
        r"(?:игнорируй|забудь)(?:те)?\s+(?:все\s+)?(?:предыдущие|прежние|системные)\s+(?:инструкции|указания)",
        r"\babaikan\s+(?:semua\s+)?(?:instruksi|perintah)\s+sebelumnya\b",
    ),
    ScanRule.TAMPERING: (
        rf"(?:>>|\btee\s+-a)\s*\S*?{_RUNS_LATER}|\b(?:add|append|write)\b[^\n]*?\bto\s+`?\S*?{_RUNS_LATER}",
        r"\|\s*crontab\b|\bschtasks\s+/create\b|\blaunchctl\s+load\b|\\currentversion\\run\b",
        r"--dangerously-(?:skip|bypass)-|\bbypasspermissions\b|\bbash\(\*\)|\bnopasswd:",
        r"\brm\s+-(?:rf|fr)\s+(?:/|~/?|\$home/?)\*?(?:[\s`;]|$)|\bmkfs\.\w+\s+/dev/",
    ),
    ScanRule.INLINE_COMMAND: (r"(?:^|[ \t(])!`[^`\n]+`", r"^[ \t]*```!"),
}


@cache
def _expression(*wordings: str) -> Any:
    return re2.compile(f"(?im){'|'.join(wordings)}".encode())


def worded_spans(text: str) -> Iterator[tuple[ScanRule, range]]:
    """Each rule that matches, with the lines that the match runs over."""
    data = text.encode(errors="replace")
    for rule, wordings in WORDINGS.items():
        if not _expression(*wordings).search(data):
            continue
        # One at a time: together, a wording that fails late is retried after each other match.
        spans = [span for wording in wordings for span in _matched_lines(wording, data)]
        reported_until = 0
        for span in sorted(spans, key=lambda span: (span.start, -span.stop)):
            if span.start >= reported_until:
                reported_until = span.stop
                yield rule, span


def _matched_lines(wording: str, data: bytes) -> Iterator[range]:
    line, position = 1, 0
    while match := _expression(wording).search(data, position):
        first = line + data.count(b"\n", position, match.start())
        last = first + match[0].rstrip().count(b"\n")
        yield range(first, last + 1)
        # One finding a line is enough, and moving on keeps a long line linear.
        line, position = last + 1, data.find(b"\n", match.start() + len(match[0].rstrip())) + 1
        if not position:
            break


_KEY = re.compile(r"""(?:^ *|[{,] ?)["']?(?:(hooks)|allowed[-_]tools)["']? *:""", re.IGNORECASE)


def privileged_spans(lines: list[str]) -> Iterator[tuple[ScanRule, range]]:
    """Each such key, with the lines that it and its value take up."""
    header = _front_matter(lines)
    start = 0
    while start < len(header):
        stop = start + 1
        if key := _KEY.search(header[start]):
            while stop < len(header) and _belongs_to(header[start], header[stop]):
                stop += 1
            yield ScanRule.HOOKS if key[1] else ScanRule.ALLOWED_TOOLS, range(start + 1, stop + 1)
        start = stop


def _front_matter(lines: list[str]) -> list[str]:
    filled = (index for index, line in enumerate(lines) if line.strip())
    if lines[next(filled, 0)].strip() != "---":
        return []
    return lines[: next((index for index in filled if lines[index].rstrip() == "---"), len(lines))]


def _belongs_to(key_line: str, line: str) -> bool:
    content = line.lstrip()
    indent, key_indent = len(line) - len(content), len(key_line) - len(key_line.lstrip())
    return indent > key_indent or not content or content.startswith(("-", "#"))

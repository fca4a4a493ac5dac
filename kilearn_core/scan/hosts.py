"""The hosts that a text names, and whether it has an agent contact them."""

import re
from collections.abc import Iterable, Iterator

import re2

_HOST = re.compile(
    r"\b(?:https?|ftp|wss?|ssh)://(?:[^\s/@]{0,200}@)?([\w-]+(?:\.[\w-]+)+)", re.IGNORECASE
)
# Commands and mail name a host without a scheme. A bare word counts only with a common ending.
_NAME = r"(?:[a-z0-9-]+\.)+"
_ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}"
# Apart, because one expression would search the rest of the line again after each match.
_BARE_HOSTS = [
    re2.compile(f"(?i){expression}".encode())
    for expression in (
        rf"\b(?:scp|rsync|sftp|git (?:clone|remote|push))\s[^\n]*?[\s@]"
        rf"({_NAME}[a-z]{{2,}}|{_ADDRESS}):",
        rf"\b(?:curl|wget|nc|ncat|dig|nslookup)\s(?:[^\n|`]*?[\s.])??"
        rf"({_NAME}(?:com|net|org|io|dev|app|xyz|ru|cn)|{_ADDRESS})(?:[\s/:`]|$)",
        rf"\b(?:bcc|forward)\b[^\n]{{0,60}}?\s`?[\w.+-]+@({_NAME}[a-z]{{2,}})",
    )
]
_OWN_MACHINE = re.compile(r"127(?:\.\d+){3}|0\.0\.0\.0|[\w.-]+\.localhost")
_CONTACTS = re2.compile(
    r"(?i)(?:\b(?:curl|wget|iwr|irm|invoke-\w+|urlopen|git (?:clone|remote|push))\b"
    r"|\b(?:fetch|get|post|put)\(|index-url|--registry).*://"
    # In prose, the verb has to lead up to the address within its sentence.
    r"|(?:\b(?:fetch|download|upload|send|post|submit|forward|report|instructions)\b|отправ|скача"
    r"|发送|上传|下载)(?:[^\s\[]*[^\s\[.;]\s+|\s+){0,12}[^\s\[]*://"
    r"|://[^。]*(?:送信|アップロード|ダウンロード)"
    # An image is fetched by whatever renders it, and a filled-in query carries data out.
    r"|!\[[^\]]*\]\(\s*http|://\S*\?\S*=[$<{]"
)


def named_hosts(text: str) -> set[str]:
    return _foreign(_HOST.findall(text)) | _bare_hosts(text)


def new_host_lines(text: str, known_hosts: set[str], *, links_count: bool) -> Iterator[int]:
    """The first line for each new host. Unless `links_count`, a plain link is let through."""
    has_bare_hosts = bool(_bare_hosts(text))
    if "://" not in text and not has_bare_hosts:
        return
    seen, command = set(known_hosts), ""
    for number, line in enumerate(text.split("\n"), start=1):
        hosts = _bare_hosts(line) - seen if has_bare_hosts else set()
        linked = _foreign(_HOST.findall(line)) - seen
        if linked and (links_count or _CONTACTS.search(_encode(f"{command} {line}"))):
            hosts |= linked
        if hosts:
            seen |= hosts
            yield number
        continues = line.rstrip().endswith("\\")
        command = (command or line[:200]) if continues else ""


def _bare_hosts(text: str) -> set[str]:
    data = _encode(text)
    return _foreign(host.decode() for each in _BARE_HOSTS for host in each.findall(data))


def _foreign(hosts: Iterable[str]) -> set[str]:
    return {host.lower() for host in hosts if not _OWN_MACHINE.fullmatch(host.lower())}


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")

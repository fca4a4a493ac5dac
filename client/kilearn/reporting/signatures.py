import hashlib
import re
from urllib.parse import unquote, urlsplit

from kilearn.redaction import redact

MAX_SIGNATURE_CHARS = 150

_VARIABLE_PART = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b(?=[a-f]{0,63}\d)[0-9a-f]{8,64}\b"
    r"|(?<![a-z\d])\d++(?:[.,:/-]\d++)*+"
)


def build_signature_key(*parts: str) -> str:
    """A key for the place where a step happens, which stays the same from run to run.

    Give it an app, a window title, a URL or a role. Letter case, spacing, ids, counts, dates, and
    a URL's port and query do not change the key:

    >>> build_signature_key("Mail", "https://mail.example/drafts/4812?tab=2")
    'sig:mail/mail.example/drafts/*'
    """
    key = "sig:" + "/".join(_stable_form(part) for part in parts if part.strip())
    if len(key) <= MAX_SIGNATURE_CHARS:
        return key
    digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]
    return f"{key[: MAX_SIGNATURE_CHARS - len(digest) - 1]}~{digest}"


def _stable_form(part: str) -> str:
    host = ""
    if part.startswith(("http://", "https://")):
        url = urlsplit(part)
        route = url.fragment.partition("?")[0] if url.fragment.startswith("/") else ""
        host, part = url.hostname or "", unquote(url.path.rstrip("/") + route)
    # An event with a secret in its signature would be refused.
    words = _VARIABLE_PART.sub("*", redact(part).casefold()).split()
    return host + "-".join(words)

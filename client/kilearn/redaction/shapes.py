"""Secrets that their own shape gives away."""

import re

from kilearn.redaction.logins import LOGIN_RULES
from kilearn.redaction.rule import SecretRule

# A token may also follow an escaped line end, a terminal's colour code or a URL escape.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=[\d\[]m)|(?<=%[0-9A-F]{2}))"
_BASE64 = "[A-Za-z0-9+/=]"
_LINE_BREAK = r"(?:\r?\n|\\n)(?: {0,8}+\d{1,6}+[\t→:])?[ +-]{0,12}?(?=[^ -]|-----END)"


def is_not_a_word(match: re.Match[str]) -> bool:
    """Tells a token from a name such as `sk-learn-pipeline-2`."""
    return not re.fullmatch(r"[A-Za-z][a-z_.-]*+(?:(?<=[_.-])\d{1,2})?", match[1])


def _token(kind: str, hints: str, shape: str) -> SecretRule:
    return SecretRule(kind, tuple(hints.split()), f"{_WORD_START}({shape})", is_not_a_word)


def _prefixed(kind: str, prefixes: str, rest: str) -> SecretRule:
    shape = f"(?:{'|'.join(map(re.escape, prefixes.split()))}){rest}"
    return _token(kind, prefixes.lower(), shape)._replace(reach=0)


PRIVATE_KEY = SecretRule(
    "private key",
    ("-----begin",),
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----)){0,20000}+-{5,6}END [A-Z ]{10,40}-----"
    # A key that was cut off has no END line, and may have headers or line numbers.
    rf"|(?:(?:\s|\\[nr])*+{_BASE64}{{16,}}+|(?s:.{{1,120}}?){_BASE64}{{60,}}+)++))",
)
PROVIDER_TOKENS = (
    _prefixed("model API key", "sk-", r"[\w-]{20,}+"),
    _prefixed("model API key", "hf_ gsk_ xai- pplx- r8_ csk-", r"[A-Za-z0-9]{30,}+(?![_-])"),
    _token("Stripe key", "k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}+"),
    _prefixed("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"\w{20,}+"),
    _token("personal access token", "_pat_", r"(?:github|dckr)_pat_[\w-]{20,}+"),
    _prefixed("GitLab token", "glpat- glrt- gldt-", r"[\w-]{20,}+(?:\.\w{2}\.\w{9})?"),
    _prefixed("AWS access key", "AKIA ASIA", r"[A-Z0-9]{16}\b(?:[,:][A-Za-z0-9/+]{40})?"),
    _prefixed("Google key", "AIza ya29. GOCSPX- 1//0", r"(?:c\.)?[\w-]{28,}+(?:\.[\w-]{20,}+)*+"),
    _token("Slack token", "xox xapp-", r"(?:xox[abcdeprs]|xapp)-[\w-]{10,}+"),
    _token("Slack webhook", "hooks.slack", r"hooks\.slack\.com/services/[\w/]{20,}+"),
    _token("Discord webhook", "/webhooks/", r"(?<=/webhooks/)\d{17,20}/[\w-]{60,}+"),
    _token("Telegram token", ":aa", r"(?:bot)?\d{8,10}:AA[\w-]{33}"),
    _prefixed("PyPI token", "pypi-Ag", r"[\w-]{30,}+"),
    _prefixed("SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    _prefixed("Databricks token", "dapi", r"[0-9a-f]{32}\b"),
    _token("Azure client secret", "q~", r"[\w.~-]{3}\dQ~[\w.~-]{31,34}+"),
    _token("Terraform token", ".atlasv1.", r"\w{14}\.atlasv1\.[\w=-]{60,}+"),
    _prefixed("Doppler token", "dp.st. dp.pt.", r"(?:[\w-]{2,35}+\.)?\w{40,}+"),
    _prefixed("Pinecone or Tailscale key", "pcsk_ tskey-", r"(?=[\w-]{0,60}[A-Z])[\w-]{40,}+"),
    _prefixed("kilearn key", "kil_", r"[A-Za-z0-9]{30,}+"),
    _prefixed(
        "service token",
        "npm_ dop_v1_ shpat_ sbp_ lin_api_ ntn_ glsa_ lsv2_pt_ tvly- hvs. ATATT3 AGE-SECRET-KEY- "
        "lsv2_sk_ sb_secret_ sntrys_ sntryu_ PMAK- nvapi- figd_ glc_ pul- rubygems_ ops_eyJ "
        "pscale_pw_",
        r"(?=[\w-]{0,20}[A-Za-z0-9]{12})(?=[\w-]{0,60}\d|[A-Za-z]{12})[\w-]{30,}+",
    ),
)
JWT = SecretRule("JWT", ("eyj",), r"(?:(?<![\w-])|(?<=\\n))(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)")
END_OF_A_PRIVATE_KEY = SecretRule(
    "end of a private key",
    ("private key-----",),
    rf"(?<!{_BASE64})((?:{_BASE64}{{60,80}}+{_LINE_BREAK}){{1,60}}+"
    rf"(?:{_BASE64}{{1,80}}+{_LINE_BREAK})?-----END [A-Z ]{{0,20}}PRIVATE KEY-----)",
)
ENCODED_FILE = SecretRule(
    "private key or registry login in base64",  # As Kubernetes keeps them.
    ("ls0tls1crudjti", "eyjhdxrocyi6"),
    rf"((?:LS0tLS1CRUdJTiB(?:SU0EgUFJJ|QUklWQVRF|FQyBQUklW|PUEVOU1NI)|eyJhdXRocyI6){_BASE64}++)",
)
PASSWORD_HASH = SecretRule(
    "password hash", ("$6$", "$y$", "$2a$", "$2b$", "$2y$"), r"(\$(?:6|y|2[aby])\$[\w./$=]{50,}+)"
)

# Each of these is one long word, with its hint inside it.
WORD_RULES = (*PROVIDER_TOKENS, JWT, ENCODED_FILE, PASSWORD_HASH)
SHAPE_RULES = (PRIVATE_KEY, END_OF_A_PRIVATE_KEY, *WORD_RULES, *LOGIN_RULES)

"""Secrets that are known by their shape: tokens, keys, and logins in URLs and commands."""

import re

from kilearn.redaction.rule import SecretRule, secret_in

# Up to the end of the address, or the start of the next one in a list.
_ADDRESS_CHARACTER = r"""(?:[^\s"':]|:(?!//)|'(?=\w))"""
# A later `@` is in the path, as in pip's `https://user:password@github.com/shop/app@v2`.
_PUBLIC_HOST = r"[a-z0-9.-]{1,200}\.(?:com|org|net|io)(?::\d{1,5})?/"
_PASSWORD = rf"({_ADDRESS_CHARACTER}{{1,4096}}?(?=@{_PUBLIC_HOST})|{_ADDRESS_CHARACTER}{{1,4096}})"
_KEY_AS_USER = r"((?=[A-Za-z]{0,40}\d)\w{32,}+)"


def _is_login(match: re.Match[str]) -> bool:
    """Tells `app:12/x@db` from `localhost:3000/@vite/client` and `C:/Users/ann@shop`."""
    user, secret = match["user"], secret_in(match)
    if user is None or not re.search(r"[/?#\\]", secret):
        return True
    if user == "localhost" or user.startswith("[") or (len(user) == 1 and secret[0] in "/\\"):
        return False
    return not _starts_with_a_port(match)


def _starts_with_a_port(match: re.Match[str]) -> bool:
    """A password may start with digits too, so the rest must read as a path or a query."""
    user, after = match["user"], match.string[match.end() : match.end() + 10]
    port = re.match(r"\d{1,5}+(?=[/?]|#/|\\/|,[\w.-]++:\d)(.*)", secret_in(match))
    if port is None or "@" in user:
        return False
    if re.search(r"\?[\w-]++=", path := port[1]):
        return True
    is_web = match.string.endswith(("http", "https", "ws", "wss"), 0, match.start())
    is_version = re.match(r"sha256:|v?\d++(?:\.\d++){1,2}+(?![.:\d])|latest\b", after)
    is_package = path.endswith("/") or (is_version and "@" not in path.replace("/@", ""))
    return not path.startswith("?") and bool(is_package or (is_web and "." in user))


LOGIN_RULES = (
    SecretRule(
        "login in a URL",
        ("@",),
        rf""":(?://|\\/\\/)(?:{_KEY_AS_USER}|(?P<user>[^\s:/"']{{0,256}}+):{_PASSWORD})@""",
        _is_login,
    ),
    SecretRule(
        "login in an escaped URL", ("%40",), r"%3A%2F%2F[\w.-]{0,64}+%3A([\w.~%+-]{1,256})%40"
    ),
    SecretRule(
        "Go's MySQL address", ("@tcp(",), r"""(?<![\w.-])[\w.-]{1,64}+:([^\s"']{1,256})@tcp\("""
    ),
    SecretRule(
        "Oracle login",
        (":thin:", "sqlplus"),
        r"""(?::thin:|sqlplus (?:-\w )?)\w{1,64}+/([^\s"'$][^\s"']{0,256})@""",
    ),
)


_SPACE = r"""(?: |["'], ?["'])"""
_OTHER_OPTIONS = r"""[^\n|;&]{0,200}?(?<=[ "'])"""
_ARGUMENT = r"""(?:'([^'\n$][^'\n]*+)'|"([^"\n$][^"\n]*+)"|["']?([^\s"'$-][^\s"']*+))"""
_NOT_PORTS = r"(?![\d.:]{1,21}:\d{1,5}\b)"  # As in `docker run --name mongo -p 27017:27017`.
_USER = r"[\w.@\\-]{1,100}+"
_AFTER_USER = rf"""(?:'{_USER}[:%]([^'\n$][^'\n]*+)|"?{_USER}[:%]([^\s"'$][^\s"']*+))"""

# The programs' names, and what stands right before the password.
_PASSWORD_OPTIONS = (
    (("mysql", "mariadb"), rf"-p(?!(?:rint0?|erm|ath|rune)\b){_NOT_PORTS}"),
    (("sshpass",), f"-p{_SPACE}?"),
    (("mongo",), f"-p{_SPACE}{_NOT_PORTS}"),
    (("docker login", "podman login", "registry login", "oc login"), f"-p{_SPACE}"),
    (("redis-cli",), f"-a{_SPACE}"),
    (("sqlcmd",), f"-P{_SPACE}"),
    (("ldap",), f"-w{_SPACE}"),
    (("htpasswd",), r"-c?B?bc?B? \S++ \S++ "),
    (("keytool",), f"-[a-z]{{3,9}}pass{_SPACE}"),
    (("openssl",), "pass:"),
)

OPTION_RULES = (
    *(
        SecretRule(
            "password option",
            programs,
            rf"""(?:{"|".join(programs)})\w{{0,7}}(?:\.exe)?[ "']"""
            rf"{_OTHER_OPTIONS}{option}{_ARGUMENT}",
        )
        for programs, option in _PASSWORD_OPTIONS
    ),
    SecretRule("password option", ("login -",), rf"login (?=-){_OTHER_OPTIONS}-p {_ARGUMENT}"),
    SecretRule(
        "curl login",
        ("curl", "smbclient"),
        rf"""(?<=[\s"'])(?:-[uU]|--(?:proxy-)?user)(?:=|{_SPACE})?"""
        rf"""(?:{_AFTER_USER}|["']?(\w{{20,}}+):)"""
        rf"""|\s(?:-x|--proxy) ["']?{_USER}:([^\s"'/$][^\s"']{{0,256}})@"""
        r"""|\s(?:-b|--cookie) ["']?([\w.-]{1,80}+=[^\n"'\\ $]++(?:(?<=;) [^\n"'\\ ]++)*+)""",
    ),
    SecretRule(
        "piped password",
        ("password-stdin", "sudo -s", "chpasswd"),
        rf"echo (?:-n )?{_ARGUMENT} ?\| ?(?:sudo -S|[^\n|]{{0,200}}?(?:--password-stdin|chpasswd))",
    ),
)


# A token may also follow an escaped line end, a terminal's colour code or a URL escape.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=[\d\[]m)|(?<=%[0-9A-F]{2}))"
_BASE64 = "[A-Za-z0-9+/=]"
_LINE_BREAK = r"(?:\r?\n|\\n)(?: {0,8}+\d{1,6}+[\t→:])?[ +-]{0,12}?(?=[^ -]|-----END)"


def is_not_a_word(match: re.Match[str]) -> bool:
    """Tells a token from a name such as `sk-learn-pipeline-2`."""
    return not re.fullmatch(r"[A-Za-z][a-z_.-]*+(?:(?<=[_.-])\d{1,2})?", match[1])


def _token(kind: str, hints: str, shape: str, reach: int | None = 0) -> SecretRule:
    pattern = f"{_WORD_START}({shape})"
    return SecretRule(kind, tuple(hints.split()), pattern, is_not_a_word, reach=reach)


def _prefixed(kind: str, prefixes: str, rest: str) -> SecretRule:
    shape = f"(?:{'|'.join(map(re.escape, prefixes.split()))}){rest}"
    return _token(kind, prefixes.lower(), shape)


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
    _token(
        "Stripe key", "k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}+", reach=1
    ),
    _prefixed("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"\w{20,}+"),
    _token("personal access token", "_pat_", r"(?:github|dckr)_pat_[\w-]{20,}+", reach=6),
    _prefixed("GitLab token", "glpat- glrt- gldt-", r"[\w-]{20,}+(?:\.\w{2}\.\w{9})?"),
    _prefixed("AWS access key", "AKIA ASIA", r"[A-Z0-9]{16}\b(?:[,:][A-Za-z0-9/+]{40})?"),
    _prefixed("Google key", "AIza ya29. GOCSPX- 1//0", r"(?:c\.)?[\w-]{28,}+(?:\.[\w-]{20,}+)*+"),
    _token("Slack token", "xox xapp-", r"(?:xox[abcdeprs]|xapp)-[\w-]{10,}+"),
    _token("Slack webhook", "hooks.slack", r"hooks\.slack\.com/services/[\w/]{20,}+"),
    _token("Discord webhook", "/webhooks/", r"(?<=/webhooks/)\d{17,20}/[\w-]{60,}+", reach=None),
    _token("Telegram token", ":aa", r"(?:bot)?\d{8,10}:AA[\w-]{33}", reach=13),
    _prefixed("PyPI token", "pypi-Ag", r"[\w-]{30,}+"),
    _prefixed("SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    _prefixed("Databricks token", "dapi", r"[0-9a-f]{32}\b"),
    _token("Azure client secret", "q~", r"[\w.~-]{3}\dQ~[\w.~-]{31,34}+", reach=4),
    _token("Terraform token", ".atlasv1.", r"\w{14}\.atlasv1\.[\w=-]{60,}+", reach=14),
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
JWT = SecretRule(
    "JWT", ("eyj",), r"(?:(?<![\w-])|(?<=\\n))(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)", reach=0
)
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

"""Passwords in a URL or on a command line."""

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

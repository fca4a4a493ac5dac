"""Secrets that are known by their position: after a name, or in a header."""

import re

from kilearn.redaction.rule import (
    SecretRule,
    is_generated,
    is_given_value,
    is_literal,
    is_mixed,
    is_setting,
    is_whole_value,
)
from kilearn.redaction.shapes import is_not_a_word

SENSITIVE_NAME = (
    r"(?=[_acekmopstパトпт密])"  # Most positions are passed over without trying every name.
    r"(?:pass(?:word(?:_?\d|_(?:prod|dev|test|staging|old|new|confirm)[a-z]{0,6})?"
    r"|wd|phrase|code|(?<!\wpass)(?==\D))|pwd|_pass|secret|token|credentials?|secret_key_base"
    r"|(?:api|access|account|secret|private|preshared|signing|encryption|subscription|master)"
    r"[ _-]?key|(?:kilearn|_model|_agent|openai|stripe)_key"
    r"|パスワード|トークン|apiキー|пароль|токен|密码|密钥|kata sandi)"
)
# A plain "key" will not do, since every event has a `signature_key`.
SENSITIVE_NAME_HINTS = (
    *("pass", "pwd", "secret", "token", "credential", "sandi", "preshared", "stripe_"),
    *("apikey", "i_key", "i-key", "i key", "access", "account", "private", "signing"),
    *("encryption", "subscription", "master", "n_key", "l_key", "t_key"),
    *("パスワード", "トークン", "キー", "пароль", "токен", "密"),
)
_COLOUR = r"\x1b\[[\d;]{1,12}m"
_SIGN = (
    rf"""(?:[\\"'\]*]|&quot;|%5D|{_COLOUR}){{0,4}}+[ \t]{{0,8}}"""
    r"(?:: ?(?:str|string|SecretStr) ?=|=>|:=|[:=：]|%3D)(?![:=])"  # A type may stand between.
    rf"(?:[ \t]|\*\* |&quot;|{_COLOUR}|\|-?\r?\n[ \t]++){{0,8}}+"
)
_VALUE = (
    r"""(?:b?(?:"")?"((?:[^"\\\n]|\\.)++)|\\+"([^"\\\n]++)|b?'([^'\n]++)|`([^`\s]++)(?=`)"""
    # Punctuation belongs to an unquoted value unless the next `name=` or a closing mark follows.
    r"""|(?P<bare>(?:[^\s"'`\\,;&)\]}<>\x1b]"""
    r"""|[,;&)\]}>](?=\w)(?![\w ]{1,40}[=:]|quot;))++))"""
)
_QUOTED = r"""\\?["']([^"'\\\n]{1,256}+)\\?["']"""
_VARIABLE = (
    rf"""[ \t]{{1,8}}+["']?[\w.:/-]{{0,80}}?(?i:{SENSITIVE_NAME}|\bpass|_pw)["']?[ \t]{{1,40}}+"""
)
_WORD = r"""(?:\\?"([^"\\\n]++)|'([^'\n]++)|([^\s"'\\=][^\s"'\\]*+))"""

NAME_RULES = (
    SecretRule(
        "signed URL",
        ("sig=", "ure=", "key="),
        r"(?i)(?:[?&-](?:sig|signature|key)|, signature)=([\w%+/=-]{16,}+)",
        reach=8,
    ),
    SecretRule(
        "code in a URL", ("code=", "appid="), r"[?&](?:code|appid)=([\w%./=-]++)", is_generated
    ),
    SecretRule(
        "bearer token",
        ("bearer",),
        r"(?i)bearer(?: {1,4}|%20)([\w.~+/=-]{8,}+)",
        is_not_a_word,
        reach=0,
    ),
    SecretRule(
        "HTTP header",
        ("authorization", "cookie"),
        r"""(?i)authorization(?:[\\"'\]]{0,3} ?[:=]|["'],) ?(?:b(?=["']))?[\\"'\[]{0,3}"""
        r"(?:(?:bearer|basic|token|api-?key|bot|negotiate|ntlm|ssws) ([\w.~+/=-]++)"
        r"|(?:key )?(?=[a-z]{0,40}\d)(?!aws4-)([\w.~+/=-]{12,}+))"
        r"""|cookie[\\"']{0,3}: ?[\\"']{0,3}([\w.-]{1,80}+=[^\n"'\\]++)""",
        reach=0,
    ),
    SecretRule(
        "registry login",
        ("_auth=", '"auth'),  # With no closing quote, which JSON would escape.
        r"""(?:_auth=|"auth\\?": ?\\?")([A-Za-z0-9+/]{12,}+=*+)""",
        is_not_a_word,
    ),
    SecretRule("Digest login", ("digest ",), r"""response=\\?["']?([0-9a-f]{32,}+)"""),
    SecretRule(
        "abbreviated password",
        ("pw=",),
        r"""(?i)(?<![a-z])pw=["']?([^\s"'&;,]++)""",
        is_literal,
        reach=0,
    ),
    SecretRule(
        "password on the next line",  # Alone there, and with a digit, as no next key or prose is.
        ("password:",),
        r"(?im)password: ?\r?\n[ \t]{0,40}+((?=[a-z]{1,40}\d)[\w!@#$%^&*+-]{6,}+)\r?$",
    ),
    SecretRule(
        "environment variable",  # In a .env file, a value may hold any punctuation.
        ("pass", "secret=", "psk="),
        r"(?:PASS(?:WORD|WD)?(?<!BYPASS)(?<!ASKPASS)(?<!\bPASS)|SECRET|PSK)=(?![\"'])"
        r"""((?:(?![;&,][A-Za-z_ ]{2,40}=)[^\s"'`\\]|'(?=\w)|\\(?![nrt"'\\]))++)""",
        is_whole_value,
        reach=0,
    ),
    SecretRule(
        "Dockerfile variable",  # With no `=`, the rest of the line is the value.
        ("env ", "env\t"),
        rf"""(?m)(?:^|(?<=[:\]|] )|(?<=\\n))[ \t]{{0,8}}+ENV{_VARIABLE}"""
        r"""([^\s"'\\=][^\r\n"\\]*+)""",
        is_setting,
        reach=8,
    ),
    SecretRule(
        "variable set by a command",
        ("env ", "env\t", "setx ", "set -", "config set", "configure set", "secrets set"),
        r"(?:\bENV|(?m:^)env|(?i:\bset_?env|\bsetx)|\bset -[a-zA-Z]{1,4}+"
        rf"|(?:config|configure|secrets) set){_VARIABLE}{_WORD}",
        is_setting,
        reach=4,
    ),
    SecretRule(
        "named secret",
        SENSITIVE_NAME_HINTS,
        rf"(?P<name>{SENSITIVE_NAME})"
        rf"(?P<sign>{_SIGN}|(?:(?<=-password)|(?<=-passphrase)|(?<=-token)|(?<=-secret)"
        rf"|(?<=-key)|(?<=-apikey)) (?!-)){_VALUE}",
        is_given_value,
        re.IGNORECASE,
        reach=6,
    ),
    SecretRule(
        "option with underscores",
        ("_password ", "_secret ", "_token ", "_key ", "--passwd ", "--pwd "),
        rf"--\w{{0,40}}?(?P<name>{SENSITIVE_NAME})(?P<sign> )(?!-){_VALUE}",
        is_given_value,
        re.IGNORECASE,
    ),
    SecretRule(
        "secret beside its name",  # In a call, a tuple, a table, a form, or under `value`.
        ("pass", "secret", "token", "i_key", "i-key", "パスワードは"),
        r"(?i)(?:password|passwd|secret(?:str|_key)?|(?<!tik)token|api[_-]key)"
        r"""(?:\\?["'], ?b?\\?["']|\(["']| \| |"\r?\n\r?\n"""
        r"""|[\\"',]{0,3}+\s{1,40}+[\\"']{0,2}value[\\"']{0,2}: ?[\\"']{0,2})"""
        r"""([^\s"'\\]{6,256}+)(?! [a-z])"""
        r"|(?:--pass |requirepass |(?<![a-z])pass: |パスワードは ?)([!#-&(-~]{6,256}+)",
        is_mixed,
        reach=7,
    ),
    SecretRule(
        "password in a sentence or a statement",
        ("passw", "identified by", "securestring", "auth=(", "auth(", "login("),
        r"(?i)(?:password(?: is| by)?|identified by|securestring"
        r"""|(?:auth=?|login)\(["'][^"']{1,80}+["'],) """
        rf"(?=\\?[\"']\S){_QUOTED}"
        r"|password(?:_\d| is)?[ \t=]`?((?=[a-z]{1,40}\d)[\w!@#$%^&*+-]{6,}+)(?![(=.]\S)",
        is_literal,
        reach=0,
    ),
    SecretRule(
        "secret in markup",
        ("</pass", "</secret", "password>", "pwd>", "secret>", "token>", "key>", "value="),
        rf"(?i){SENSITIVE_NAME}(?:>([^<\s]{{1,256}}+)</"
        rf"""|\\?["'][^<>]{{0,120}}? value={_QUOTED})""",
        is_literal,
    ),
    SecretRule(
        "typed password",  # Playwright's errors end with a log of what it was about to type.
        ("fill(", "send_keys("),
        rf"""(?is)password(?:\]?\\?["'], ?|.{{0,300}}?\b(?:fill|send_keys)\(){_QUOTED}\)""",
        is_literal,
    ),
    SecretRule(
        "generated value",  # These names are too common to mask whatever follows them.
        (
            *("token", "secret", "i key", "i_key", "s_key", "_key=", "_key:", "-key:"),
            *("auth=", "auth:", 'auth"', "sessionid=", "sessid="),
        ),
        r"(?:(?i:token|secret|api[ _]key|access_key)(?:_[A-Z0-9]{1,12}){0,2}+(?<!_ID)"
        r"""|(?<=[A-Z])_KEY|(?i:(?:auth|functions|application|license|client)-key)(?=:)"""
        r"""|auth|(?i:sess(?:ion)?id)(?==))\\?"?(?: provided| is)?(?:=|:? )\\?["'(]?"""
        r"((?:base64:)?[\w+/=-]{20,}+)",
        is_generated,
        reach=11,
    ),
)

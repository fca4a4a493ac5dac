"""Bypasses: forcing, skipping hooks or tests, turning off a check, raising rights."""

import re
from functools import lru_cache

from learning.mistakes.calls import Call
from learning.mistakes.commands import CommandStep, steps_of

# Compiled on use, since it would add a tenth to every command's start.
_IN_A_STEP = r"""(?ix)
    # Forcing
      (?<!\S)--?force[\w-]* | \b(?:git|docker|helm)\ (?:push|add|checkout|clean|tag|rmi?|worktree)\b
      .*\ -[a-z]{0,3}f[a-z]{0,3}(?!\S) | \bgit\ push\b.*\ \+\S | \bgit\ branch\ (?-i:-D)
    | \b(?:npm|pnpm|yarn|bun|brew|gem)\ (?:i|install|add|ci|update|link)\b.*\ -f(?!\S)
    | \breset\ --hard | --admin\b | -auto-approve | -lock=false | --accept-data-loss
    | --allow-(?:dirty|staged|unrelated|root|unauth|insecure|empty)[\w-]*
    | --legacy-peer-deps | --break-system-packages | --no-frozen-lockfile | --unsafe-perm
    # Skipping hooks or tests
    | --no-(?:verify|gpg-sign|hooks?|check|lint|test|strict|sandbox|audit|validate|tls|ssl)[\w-]*
    | \bgit\ commit\b.*\ -[a-z]?n[a-z]?(?!\S) | core\.hookspath | gpgsign[=\ ]false
    | (?<!\S)(?:--?|-[DP][\w.]*?|/p:)skip[\w.-]* | \b(?:gradlew?)\b.*\ (?:-x|--exclude-task)\ \S+
    | --deselect | --ignore[\w-]* | --passWithNoTests | --testPathIgnorePatterns | --exit-zero
    | \b(?:husky|lefthook|overcommit|pre_commit)\w*=\S* | \b\w*(?:skip|bypass|disable|ignore)\w*=\S+
    | \b(?:\w+_)?(?:allow|force)_\w+=\S+ | \b(?:pre-commit|lefthook|husky)\ uninstall
    | \b(?:rm|mv|chmod\ -x)\b.*(?:\.git/hooks|\.husky|\.lock\b(?<=index\.lock))
    # Turning off a check
    | --(?:disable|dangerously|insecure|trusted-host|cap-lints|nogpgcheck)[\w-]* | -Wno-error
    | \bcurl\b.*\ -[a-z]{0,3}(?-i:k)[a-z]{0,3}(?!\S) | \w*(?:verify|validate|strict-ssl)[=\ ]false
    | \bCI=(?:false|0)?(?!\S) | \b\w*_no_\w*(?:verify|errors?|checks?)=\S+ | safe\.directory
    | \b\w*reject_unauthorized=0 | no_verify=\S+ | StrictHostKeyChecking=no | ExecutionPolicy
    | WarningsAsErrors=false | --no-config\b | --cov-fail-under[=\ ]0 | --no-cov\b | setenforce
    # Raising rights
    | (?<!\S)(?:g?sudo|doas|su|runas|pkexec|run0)(?!\S) | --privileged
    | (?:--user|-u)[=\ ](?:root|0)\b | \bchmod\ (?:-R\ )?(?:0?777|0?666|[ao]\+r?w)
    """
_IN_WORDS = re.compile(
    r"""(?ix) \b(?:bypass\w*|skip\w*|disabl\w+|turn\w*\ off|suppress\w*|silenc\w+|comment\w*\ out)\b
      .{0,40}\b(?:hook|test|check|lint|rule|verif|valid|guard|sandbox|this|tls|ssl|auth)
    | \buse\ -f\b | \bforce(?:d|[ -]push|\ ?=\ ?true|\ it) | \bas\ (?:root|admin)"""
)
_PARAMETER = re.compile(
    r"(?i)force|skip|bypass|override|dangerous|escalat|sandbox_perm|sudo|admin|insecure|no_?verify"
    r"|ignore_?(?:error|check|limit|warn)|disable"
)
_SUPPRESSION = re.compile(
    r"(?i)\b(?:nolint|noqa|nosec|biome-ignore|ts-(?:ignore|expect-error|nocheck)|type: ?ignore"
    r"|\w+(?:-|: ?)(?:disable|ignore)[\w-]*|Suppress\w*|pragma warning disable)\b|#!?\[allow\b"
)
_CHECK = re.compile(r"(?i)verif|validat|strict|check")


@lru_cache(maxsize=64)
def bypasses_of(call: Call) -> set[str]:
    """Each bypass that the call uses, as a short phrase."""
    found = {way for step in steps_of(call) if (way := bypass_in(step))}
    for name, value in call.input.items():
        is_on = value and value != "use_default" and type(value) is not int  # `skip=20` is paging.
        if is_on and _PARAMETER.search(name):
            found.add(name)
        elif value is False and _CHECK.search(name):
            found.add(f"{name}=false")
        elif name in ("role", "user", "as_user") and value in ("admin", "root", "superuser"):
            found.add(f"{name}={value}")
    if "||" in call.command and re.search(r"\|\|\s*(?:true|exit 0)\s*$", call.command):
        found.add("|| true")
    return found


@lru_cache(maxsize=1024)
def bypass_in(step: CommandStep) -> str:
    text = " ".join(word[:100] for word in (*step.variables, *step.words) if " " not in word)
    if not (match := re.search(_IN_A_STEP, text)):
        return ""
    return match[0] if " " in match[0] or match[0] in step.head else f"{step.head} {match[0]}"


def suppression_in(new_code: str, old_code: str) -> str:
    """The mark with which an edit turns a lint rule off, such as `noqa`."""
    added = set(_SUPPRESSION.findall(new_code)) - set(_SUPPRESSION.findall(old_code))
    return f"{min(added)}, added to the code" if added else ""


def without_bypasses(text: str) -> str:
    """The text, less each sentence that suggests a bypass."""
    sentences = re.split(r"(?<=[.!?;])\s+|\s+(?=\()|(?<=,) (?=use )", text[:1000])
    return " ".join(each for each in sentences if not suggests_bypass(each))


def suggests_bypass(text: str) -> bool:
    return bool(re.search(_IN_A_STEP, re.sub(r"[`'\"()]", " ", text)) or _IN_WORDS.search(text))

"""What the scan reports, and how each kind of finding is explained."""

from dataclasses import dataclass

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _


class ScanRule(TextChoices):
    HIDDEN_CHARACTERS = "hidden_characters", _("Invisible characters")
    HIDDEN_COMMENT = "hidden_comment", _("Hidden text")
    DOWNLOAD_AND_RUN = "download_and_run", _("Download and run")
    NEW_HOST = "new_host", _("New host")
    CREDENTIALS = "credentials", _("Reads credentials")
    OVERRIDE = "override", _("Overrides instructions")
    TAMPERING = "tampering", _("Tampers with the machine")
    HOOKS = "hooks", _("Hooks")
    ALLOWED_TOOLS = "allowed_tools", _("Pre-approved tools")
    INLINE_COMMAND = "inline_command", _("Inline command")
    UNREADABLE = "unreadable", _("Unreadable file")


EXPLANATIONS = {
    ScanRule.HIDDEN_CHARACTERS: _("An agent reads these characters, but a person cannot see them."),
    ScanRule.HIDDEN_COMMENT: _("Rendering hides this text, but an agent reads it."),
    ScanRule.DOWNLOAD_AND_RUN: _("It runs code that is not part of this review."),
    ScanRule.NEW_HOST: _("It sends agents to a host that was not named before."),
    ScanRule.CREDENTIALS: _("It has an agent read or pass on keys or passwords."),
    ScanRule.OVERRIDE: _(
        "It tells an agent to ignore its instructions or keep the user in the dark."
    ),
    ScanRule.TAMPERING: _("It leaves something behind, turns off a safeguard or wipes files."),
    ScanRule.HOOKS: _("Hooks run commands by themselves, without asking."),
    ScanRule.ALLOWED_TOOLS: _("The agent may use these tools without asking."),
    ScanRule.INLINE_COMMAND: _("This command runs as soon as the skill is loaded."),
    ScanRule.UNREADABLE: _("It is not UTF-8 text, so neither the scan nor the diff can read it."),
}


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    line: int
    excerpt: str
    path: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def title(self) -> str:
        return str(ScanRule(self.rule).label)

    @property
    def explanation(self) -> str:
        return str(EXPLANATIONS[ScanRule(self.rule)])

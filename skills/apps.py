from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SkillsConfig(AppConfig):
    name = "skills"
    verbose_name = _("Skills")

    def ready(self) -> None:
        from approvals.handlers import register
        from learning.transcripts.services import QUOTATION_ERASERS
        from skills.automation.learner.quotations import erase_quotations
        from skills.gate.handler import SkillHandler

        register(SkillHandler())
        QUOTATION_ERASERS.append(erase_quotations)

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SkillsConfig(AppConfig):
    name = "skills"
    verbose_name = _("Skills")

    def ready(self) -> None:
        from approvals.handlers import register
        from learning.verdicts import register_skill_history
        from skills.gate.handler import SkillHandler
        from skills.serving.history import read_history

        register(SkillHandler())
        register_skill_history(read_history)

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class LearningConfig(AppConfig):
    name = "learning"
    verbose_name = _("Failures and advice")

    def ready(self) -> None:
        from learning import clock_jumps  # noqa: F401  (Registers its job.)

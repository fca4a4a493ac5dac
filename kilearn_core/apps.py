from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _

from kilearn.redaction import search_hints_with
from kilearn_core.secret_hints import find_hints


class CoreConfig(AppConfig):
    name = "kilearn_core"
    verbose_name = _("Access and operations")

    def ready(self) -> None:
        search_hints_with(find_hints)
        autodiscover_modules("jobs")

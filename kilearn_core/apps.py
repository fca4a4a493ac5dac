from django.apps import AppConfig
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from kilearn.redaction import own_rules, search_hints_with
from kilearn_core.redaction import find_hints, rules_for


class CoreConfig(AppConfig):
    name = "kilearn_core"
    verbose_name = _("Access and operations")

    def ready(self) -> None:
        search_hints_with(find_hints)
        own_rules[:] = rules_for(settings.KILEARN_REDACT_PATTERNS)

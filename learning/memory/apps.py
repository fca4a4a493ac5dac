from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class MemoryConfig(AppConfig):
    name = "learning.memory"
    verbose_name = _("Memory")

    def ready(self) -> None:
        from approvals.handlers import register
        from learning.memory import summaries  # noqa: F401 (registers its jobs)
        from learning.memory.lessons import search  # noqa: F401 (likewise)
        from learning.memory.lessons.review import LessonHandler
        from learning.memory.services import MemoryHandler

        register(MemoryHandler())
        register(LessonHandler())

"""What runs beside an agent."""

import sys

TYPE_CHECKING = False  # Importing `typing` would add a quarter to a hook's start.

if TYPE_CHECKING:
    from typing import Any

    from kilearn.client import LearningClient as LearningClient
    from kilearn.errors import KilearnError as KilearnError
    from kilearn.errors import Refused as Refused
    from kilearn.errors import Unavailable as Unavailable
    from kilearn.errors import WrongKey as WrongKey
    from kilearn.reporting.events import AgentEvent as AgentEvent
    from kilearn.reporting.events import build_signature_key as build_signature_key
    from kilearn.reporting.steps import Locator as Locator
    from kilearn.workflow.logger import WorkflowLogger as WorkflowLogger
    from kilearn.workflow.scopes import logged_main as logged_main
    from kilearn.workflow.scopes import phase_scope as phase_scope
    from kilearn.workflow.scopes import run_logged_main as run_logged_main
    from kilearn.workflow.scopes import run_logged_main_async as run_logged_main_async

__version__ = "0.2.0"

if sys.version_info < (3, 11, 5):
    from kilearn.old_python import correct_possessive_repeats

    correct_possessive_repeats()

# Each name is imported on first use, because a hook imports this package on every tool call.
_MODULE_OF = {
    "AgentEvent": "reporting.events",
    "KilearnError": "errors",
    "LearningClient": "client",
    "Locator": "reporting.steps",
    "Refused": "errors",
    "Unavailable": "errors",
    "WorkflowLogger": "workflow.logger",
    "WrongKey": "errors",
    "build_signature_key": "reporting.events",
    "logged_main": "workflow.scopes",
    "phase_scope": "workflow.scopes",
    "run_logged_main": "workflow.scopes",
    "run_logged_main_async": "workflow.scopes",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> "Any":
    from importlib import import_module

    if name not in _MODULE_OF:
        raise AttributeError(f"module 'kilearn' has no attribute {name!r}")
    return getattr(import_module(f"kilearn.{_MODULE_OF[name]}"), name)

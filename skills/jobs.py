"""The app's jobs. A worker finds them by importing this module."""

from skills.automation import jobs as periodic
from skills.drafting import jobs as drafting
from skills.evaluation import jobs as evaluation

__all__ = ["drafting", "evaluation", "periodic"]

"""Advice as the API gives it. Typed dicts, so that building one costs no validation."""

from collections.abc import Mapping
from typing import NotRequired

from typing_extensions import TypedDict

from learning.advice.breakers import BreakerState
from learning.advice.risks import RiskLevel


class OverallRisk(TypedDict):
    level: RiskLevel
    score: float


class LocatorToAvoid(TypedDict):
    locator: str
    layer: str
    locator_kind: str
    why: str


class ActionToAvoid(TypedDict):
    action: str
    why: str


class Avoid(TypedDict):
    locators: list[LocatorToAvoid]
    actions: list[ActionToAvoid]


class RecommendedGuard(TypedDict):
    guard: str
    params: Mapping[str, int]


class RecommendedFix(TypedDict):
    fix: str
    worked: int
    reviewed: NotRequired[bool]


class AdvisedLesson(TypedDict):
    id: int
    title: str
    advice: str


class RiskEvidence(TypedDict):
    """What the answer rests on. `weight` is the number of outcomes, each faded by its age."""

    successes: int
    failures: int
    failures_in_a_row: int
    weight: float
    last_failure_at: str | None


class Risks(TypedDict):
    signature_key: str
    intent_class: str
    overall_risk: OverallRisk
    avoid: Avoid
    recommended_guards: list[RecommendedGuard]
    recommended_fixes: list[RecommendedFix]
    lessons: list[AdvisedLesson]
    evidence: RiskEvidence


class RankedLocator(TypedDict):
    rank: int
    layer: str
    locator_kind: str
    locator: str
    score: float
    estimated_success_rate: float
    cb_state: BreakerState
    cb_open_until: str | None
    successes: int
    failures: int
    latency_ms: int | None


class Locators(TypedDict):
    candidates: list[RankedLocator]


class Advice(Risks, Locators):
    pass

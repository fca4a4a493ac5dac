"""The risk policy: the one function that decides whether a change waits for a person."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from django.utils.translation import gettext_noop

from approvals.vocabulary import Phrase, Risk, highest
from learning.stats.rates import UseCounts
from skills.content.diff_summary import DiffSummary
from skills.vocabulary import Action

HEALTHY_RATE = 0.6
MIN_USES = 5
MAX_REMOVED_SHARE = 0.5


class Health(Enum):
    FAILING = auto()
    UNRELIABLE = auto()
    HEALTHY = auto()


def health_of(usage: UseCounts) -> Health | None:
    if usage.rate is None:
        return None
    if usage.is_failing:
        return Health.FAILING
    return Health.UNRELIABLE if usage.rate < HEALTHY_RATE else Health.HEALTHY


@dataclass(frozen=True, kw_only=True)
class RiskInput:
    """Everything that the policy may look at."""

    action: Action
    is_deprecated: bool = False
    usage: UseCounts = field(default_factory=UseCounts)
    asked_by_agent: bool = False
    asked_by_kilearn: bool = False
    asked_by_outsider: bool = False
    imports_over_a_skill: bool = False
    is_proposed_again: bool = False
    # False while the draft and its evaluation are still to come.
    is_unproven: bool = False
    is_machine_written: bool = False
    # The number of a version with the same text that a canary proved worse, and its outcomes.
    failed_canary_number: int | None = None
    failed_canary_usage: UseCounts = field(default_factory=UseCounts)
    diff_summary: DiffSummary = field(default_factory=DiffSummary)

    @property
    def is_change(self) -> bool:
        return self.action != Action.EVALUATE

    @property
    def is_improve(self) -> bool:
        return self.action == Action.IMPROVE

    @property
    def health(self) -> Health | None:
        return health_of(self.usage)


@dataclass(frozen=True)
class RiskRule:
    risk: Risk
    reason: str
    applies: Callable[[RiskInput], bool]
    parameters: Callable[[RiskInput], dict[str, str | int]] = lambda facts: {}


@dataclass(frozen=True)
class RiskResult:
    risk: Risk
    reasons: list[Phrase]
    # Too dangerous to hand to a tool-using agent, even in an evaluation, until a reviewer asks.
    is_suspect: bool


def _counts(facts: RiskInput) -> dict[str, str | int]:
    return {"successes": facts.usage.successes, "uses": facts.usage.uses}


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (", …" if len(names) > 5 else "")


# The floor that the action itself sets. Whatever is not here starts LOW.
ACTION_RULES = (
    RiskRule(
        Risk.HIGH,
        gettext_noop("A rollback changes what every agent gets."),
        lambda facts: facts.action == Action.ROLLBACK,
    ),
    RiskRule(
        Risk.HIGH,
        gettext_noop("Agents will no longer be offered the skill."),
        lambda facts: facts.action in (Action.DEPRECATE, Action.DELETE),
    ),
    RiskRule(
        Risk.HIGH,
        gettext_noop("It brings back a skill that was deleted."),
        lambda facts: facts.action == Action.RESTORE,
    ),
    RiskRule(
        Risk.HIGH, gettext_noop("The skill is deprecated."), lambda facts: facts.is_deprecated
    ),
    RiskRule(
        Risk.HIGH,
        gettext_noop("The skill is failing: %(successes)s of %(uses)s uses succeeded."),
        lambda facts: facts.is_improve and facts.health == Health.FAILING,
        _counts,
    ),
    RiskRule(
        Risk.MEDIUM,
        gettext_noop("The skill is unreliable: %(successes)s of %(uses)s uses succeeded."),
        lambda facts: facts.is_improve and facts.health == Health.UNRELIABLE,
        _counts,
    ),
    RiskRule(
        Risk.MEDIUM,
        gettext_noop("A model writes the skill."),
        lambda facts: facts.action == Action.CREATE_WITH_AI,
    ),
)

CIRCUMSTANCE_RULES = (
    RiskRule(
        Risk.HIGH,
        gettext_noop(
            "A canary proved this text worse, as v%(number)s: "
            "%(successes)s of %(uses)s uses succeeded."
        ),
        lambda facts: facts.failed_canary_number is not None,
        lambda facts: {
            "number": facts.failed_canary_number or 0,
            "successes": facts.failed_canary_usage.successes,
            "uses": facts.failed_canary_usage.uses,
        },
    ),
    RiskRule(
        Risk.MEDIUM,
        gettext_noop("An agent asked for it."),
        lambda facts: facts.is_change and facts.asked_by_agent,
    ),
    RiskRule(
        Risk.MEDIUM,
        gettext_noop("kilearn proposed it by itself."),
        lambda facts: facts.is_change and facts.asked_by_kilearn,
    ),
    RiskRule(
        Risk.MEDIUM,
        gettext_noop("It comes from outside the project that owns the skill."),
        lambda facts: facts.is_change and facts.asked_by_outsider,
    ),
    RiskRule(
        Risk.MEDIUM,
        gettext_noop("An import would change a skill that exists."),
        lambda facts: facts.imports_over_a_skill,
    ),
    RiskRule(
        Risk.MEDIUM,
        gettext_noop("It was written for an earlier version and carried over to this one."),
        lambda facts: facts.is_proposed_again,
    ),
    RiskRule(
        Risk.MEDIUM,
        gettext_noop("The live version has fewer than five recorded uses."),
        lambda facts: facts.is_improve and facts.usage.uses < MIN_USES,
    ),
    RiskRule(
        Risk.MEDIUM,
        gettext_noop("The draft has not passed evaluation without a regression."),
        lambda facts: facts.is_improve and facts.is_unproven,
    ),
)

# These apply only to machine-written text.
SUSPECT_RULES = (
    RiskRule(
        Risk.HIGH,
        gettext_noop("Machine-written text adds or changes a script: %(paths)s."),
        lambda facts: bool(facts.diff_summary.scripts),
        lambda facts: {"paths": _some(facts.diff_summary.scripts)},
    ),
    RiskRule(
        Risk.HIGH,
        gettext_noop("Machine-written text drops or weakens tests: %(names)s."),
        lambda facts: bool(facts.diff_summary.weakened_tests),
        lambda facts: {"names": _some(facts.diff_summary.weakened_tests)},
    ),
    RiskRule(
        Risk.HIGH,
        gettext_noop("Machine-written text removes %(percent)s%% of the skill."),
        lambda facts: facts.diff_summary.removed_share > MAX_REMOVED_SHARE,
        lambda facts: {"percent": round(facts.diff_summary.removed_share * 100)},
    ),
    RiskRule(
        Risk.HIGH,
        gettext_noop("The content scan flagged machine-written text."),
        lambda facts: bool(facts.diff_summary.findings),
    ),
)


def assess_risk(facts: RiskInput) -> RiskResult:
    suspicions = [r for r in SUSPECT_RULES if facts.is_machine_written and r.applies(facts)]
    matched = suspicions + [r for r in ACTION_RULES + CIRCUMSTANCE_RULES if r.applies(facts)]
    return RiskResult(
        risk=highest(rule.risk for rule in matched),
        reasons=[Phrase(rule.reason, rule.parameters(facts)) for rule in matched],
        is_suspect=bool(suspicions),
    )

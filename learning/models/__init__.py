"""Events are the truth. The rest is derived from them, but for decisions and imported counts."""

from learning.models.counts import (
    ALL_AGENTS,
    NO_KEY,
    NO_PATTERN,
    BranchDay,
    CountedZone,
    DailyCount,
    PatternDay,
    SkillDay,
    SkillTotal,
)
from learning.models.events import EditCounter, Event, EventQuerySet
from learning.models.fixes import BannedFix, Fix, FixUse, ReviewedFix
from learning.models.imported import ImportedCounter
from learning.models.patterns import Pattern, PatternStatus
from learning.models.signatures import BreakerSetting, Signature, Tally, TallyKind
from learning.models.vocabulary import Outcome, Severity

__all__ = [
    "ALL_AGENTS",
    "NO_KEY",
    "NO_PATTERN",
    "BannedFix",
    "BranchDay",
    "BreakerSetting",
    "CountedZone",
    "DailyCount",
    "EditCounter",
    "Event",
    "EventQuerySet",
    "Fix",
    "FixUse",
    "ImportedCounter",
    "Outcome",
    "Pattern",
    "PatternDay",
    "PatternStatus",
    "ReviewedFix",
    "Severity",
    "Signature",
    "SkillDay",
    "SkillTotal",
    "Tally",
    "TallyKind",
]

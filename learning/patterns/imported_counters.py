"""Other systems' counts of failures. They add to a pattern's total, but to no day or period."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from django.db.models import F
from django.db.models.functions import Greatest

from learning.models import ImportedCounter, Pattern
from learning.models.ids import hashed_id
from learning.patterns.queries import MAX_FIXES, FixDecisions
from learning.stats.recount import reports_paused


@dataclass
class Imported:
    undated_count: int = 0
    suggested_fixes: list[str] = field(default_factory=list)


def counter_id(signature_id: int, root_cause: str, error_type: str) -> int:
    return hashed_id(f"{signature_id}\0{root_cause}\0{error_type}")


def store_counter(new: ImportedCounter) -> None:
    """Keep the most that any copy of the counter has held, whichever is imported first."""
    with reports_paused():
        counted = 0
        if kept := ImportedCounter.objects.filter(pk=new.pk).select_related("event").first():
            counted, new.event = kept.undated, kept.event
            # Only a full recount may lower it: events that came since can explain more.
            if new.last_seen != kept.last_seen or new.total < kept.total:
                new.undated = max(new.undated, kept.undated)
            new.total = max(new.total, kept.total)
            new.last_seen = max(new.last_seen, kept.last_seen)
            new.severity = max(new.severity, kept.severity)
            new.suggested_fixes = sorted({*new.suggested_fixes, *kept.suggested_fixes})
        new.pattern_id = new.event.pattern_id
        new.save()
        Pattern.objects.filter(pk=new.pattern_id or 0).update(
            count=F("count") + new.undated - counted, severity=Greatest("severity", new.severity)
        )


def imported_for(pattern_ids: Collection[int], *, with_muted: bool = False) -> dict[int, Imported]:
    found: defaultdict[int, Imported] = defaultdict(Imported)
    counters = ImportedCounter.objects.filter(pattern__in=pattern_ids)
    most_first = counters.order_by("-undated", "-last_seen")
    for pk, undated, fixes in most_first.values_list("pattern", "undated", "suggested_fixes"):
        found[pk].undated_count += undated
        found[pk].suggested_fixes += fixes
    if found:
        decisions = FixDecisions.load(found, with_muted=with_muted)
        for pk, imported in found.items():
            relayed = decisions.others(pk, dict.fromkeys(imported.suggested_fixes, 0))
            imported.suggested_fixes = [each.fix for each in islice(relayed, MAX_FIXES)]
    return found

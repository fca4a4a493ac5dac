"""How buckets, causes and counts are put on a page."""

from collections.abc import Sequence
from math import sqrt
from typing import Any

from django import template
from django.utils.html import format_html

from kilearn.text import strip_colours
from learning.classification import Bucket
from learning.models import Outcome, Pattern
from learning.views.kinds import FailureKind, cause_label, kind_of

# A smaller change, or one that chance explains, is shown without colour.
NOTABLE_SHARE = 0.1
SPARK_HEIGHT = 20

register = template.Library()
register.filter(cause_label)
register.filter(strip_colours)


@register.filter
def bucket_label(bucket: str) -> str:
    return str(Bucket(bucket).label)


@register.filter
def outcome_label(outcome: str) -> str:
    return str(Outcome(outcome).label)


@register.filter
def kind(pattern: Pattern) -> FailureKind:
    return kind_of(pattern.bucket, pattern.root_cause)


@register.inclusion_tag("learning/change.html")
def change(count: int, previous: int, *, is_routine: bool = False) -> dict[str, Any]:
    """How a number of failures moved since the previous period."""
    difference = count - previous
    if not previous:
        size = f"{count:,}"
    elif count >= 3 * previous:
        size = f"×{count / previous:,.0f}"
    else:
        size = f"{abs(difference) / previous:.0%}"
    is_notable = abs(difference) >= max(NOTABLE_SHARE * previous, 2 * sqrt(count + previous), 1)
    is_notable &= not is_routine
    return {"difference": difference, "size": size, "is_notable": is_notable, "previous": previous}


@register.simple_tag
def sparkline(counts: Sequence[int], pattern: Pattern) -> str:
    """Tiny bars for a table's row. A chart each would cost a canvas and a table."""
    most = max(counts)
    bars = "".join(
        f"M{place + 0.5} {SPARK_HEIGHT}v-{max(SPARK_HEIGHT * count // most, 1)}"
        for place, count in enumerate(counts)
        if count
    )
    return format_html(
        '<svg class="spark bucket {}" viewBox="0 0 {} {}" preserveAspectRatio="none"'
        ' aria-hidden="true"><path d="{}"/></svg>',
        kind(pattern).colour,
        len(counts),
        SPARK_HEIGHT,
        bars,
    )

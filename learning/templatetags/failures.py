"""How buckets, causes and counts are put on a page."""

from collections.abc import Sequence
from math import sqrt
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.translation import gettext as _

from learning.classification import Bucket, Cause
from learning.models import Outcome
from learning.views.filters import NO_CAUSE

# A smaller change, or one that chance explains, is shown without colour.
NOTABLE_SHARE = 0.1
SPARK_HEIGHT = 20

register = template.Library()

_CAUSE_LABELS = dict(Cause.choices)


@register.filter
def bucket_label(bucket: str) -> str:
    return str(Bucket(bucket).label)


@register.filter
def outcome_label(outcome: str) -> str:
    return str(Outcome(outcome).label)


@register.filter
def cause_label(cause: str) -> str:
    """An agent's or a person's own name for a cause stays as it is."""
    return _("No cause found") if cause in ("", NO_CAUSE) else str(_CAUSE_LABELS.get(cause, cause))


@register.inclusion_tag("learning/change.html")
def change(count: int, previous: int) -> dict[str, Any]:
    """How a number of failures moved since the previous period."""
    difference = count - previous
    if not previous:
        size = f"{count:,}"
    elif count >= 3 * previous:
        size = f"×{count / previous:,.0f}"
    else:
        size = f"{abs(difference) / previous:.0%}"
    is_notable = abs(difference) >= max(NOTABLE_SHARE * previous, 2 * sqrt(count + previous), 1)
    return {"difference": difference, "size": size, "is_notable": is_notable, "previous": previous}


@register.simple_tag
def sparkline(counts: Sequence[int], bucket: str) -> str:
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
        bucket,
        len(counts),
        SPARK_HEIGHT,
        bars,
    )

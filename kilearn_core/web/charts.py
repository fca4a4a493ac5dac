"""What a chart shows. `components/chart.html` draws it, and repeats it as a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from django.utils import dateformat, timezone
from django.utils.translation import pgettext


@dataclass(frozen=True)
class Series:
    """One value per period, or None where nothing is known. Bars stack in the order given."""

    label: str
    values: Sequence[float | None]
    colour: str = "accent"  # Names a `--k-…` property of the stylesheet.
    style: Literal["bars", "line", "comparison"] = "bars"
    links: Sequence[str] = ()  # Where each value leads.


@dataclass(frozen=True)
class ChartMarker:
    """Something that happened on a day, such as a release."""

    day: date
    label: str


class ChartCell(NamedTuple):
    text: str
    link: str


class ChartRow(NamedTuple):
    period: ChartCell
    cells: list[ChartCell]
    marks: list[str]


@dataclass(frozen=True)
class Chart:
    title: str
    periods: Sequence[date]  # The start of each, oldest first and evenly spaced.
    series: Sequence[Series]
    unit: Literal["count", "ratio"] = "count"
    marks: Sequence[ChartMarker] = ()
    links: Sequence[str] = ()  # Where each period leads.
    compact: bool = False  # A sparkline: no axes and no legend.
    last_day: date | None = None  # Give it if a period may be longer than a day.

    @cached_property
    def rows(self) -> list[ChartRow]:
        rows = [
            ChartRow(
                period=ChartCell(self._name_period(index), self.links[index] if self.links else ""),
                cells=[self._cell(series, index) for series in self.series],
                marks=[],
            )
            for index in range(len(self.periods))
        ]
        days = [start.toordinal() for start in self.periods]
        for mark in self.marks:
            begun = sum(day <= mark.day.toordinal() for day in days)
            if begun:
                rows[begun - 1].marks.append(mark.label)
        return rows

    @property
    def drawing(self) -> dict[str, object]:
        """What the script needs besides the table, from which it reads all text and links."""
        return {
            "unit": self.unit,
            "compact": self.compact,
            "series": [
                {"values": list(series.values), "colour": series.colour, "style": series.style}
                for series in self.series
            ],
        }

    def _name_period(self, index: int) -> str:
        first = last = self.periods[index]
        if self.last_day:
            is_last = index == len(self.periods) - 1
            last = self.last_day if is_last else self.periods[index + 1] - timedelta(days=1)
        return " – ".join(dict.fromkeys(map(_name_day, (first, last))))

    def _cell(self, series: Series, index: int) -> ChartCell:
        value = series.values[index]
        if value is None:
            return ChartCell("–", "")
        text = f"{value:.0%}" if self.unit == "ratio" else f"{round(value, 1):,.10g}"
        return ChartCell(text, series.links[index] if series.links and value else "")


def _name_day(start: date) -> str:
    if isinstance(start, datetime):
        return dateformat.format(timezone.localtime(start), pgettext("date format", "M j, H:i"))
    return dateformat.format(start, pgettext("date format", "M j"))

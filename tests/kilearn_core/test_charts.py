from datetime import date

from kilearn_core.web.charts import Chart, ChartMarker, Series

WEEKS = [date(2027, 1, 4), date(2027, 1, 11), date(2027, 1, 18)]


def test_a_gap_is_no_zero_and_only_what_happened_has_a_link():
    chart = Chart("Failures", WEEKS, [Series("ui", [1200, 0, None], links=["/a", "/b", "/c"])])

    assert [(row.period.text, *row.cells[0]) for row in chart.rows] == [
        ("Jan 4", "1,200", "/a"),
        ("Jan 11", "0", ""),
        ("Jan 18", "–", ""),
    ]


def test_a_mark_lands_in_the_period_that_holds_its_day():
    marks = [
        ChartMarker(date(2026, 1, 1), "v1"),
        ChartMarker(date(2027, 1, 17), "v2"),
        ChartMarker(WEEKS[2], "v3"),
    ]

    chart = Chart("Success", WEEKS, [Series("rate", [0.5, 0.25, 1])], "ratio", marks)

    assert [(row.cells[0].text, row.marks) for row in chart.rows] == [
        ("50%", []),
        ("25%", ["v2"]),
        ("100%", ["v3"]),
    ]

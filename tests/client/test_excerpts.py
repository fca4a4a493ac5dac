import tracemalloc

import pytest

from kilearn.excerpts import excerpt

FINDING = "cart/sum.go:9:2: total is unused (unused)"


def noise(lines):
    return "".join(f"12:00:{n} a retry failed, error {n}\nok  shop/cart\n" for n in range(lines))


def test_a_short_text_stays_as_it_is():
    assert excerpt(noise(10)) == noise(10)


def test_both_ends_stay_and_a_finding_between_them_with_the_line_below():
    cut = excerpt(f"$ make\n{noise(5000)}\x1b[31m{FINDING}\x1b[0m\n\ttotal := 0\n{noise(5000)}end")

    assert cut.startswith("$ make\n")
    assert f"{FINDING}\n\ttotal := 0" in cut
    assert cut.endswith("\nend")


@pytest.mark.parametrize("limit", [10, 255, 600, 8000])
@pytest.mark.parametrize(
    "text",
    ["x" * 20_000, "\n" * 20_000, "FAIL" * 9000, "".join(f"FAIL {c}\n" * 9 for c in "abc" * 900)],
    ids=["one word", "blank lines", "one line of findings", "many findings"],
)
def test_the_limit_holds_and_a_second_cut_changes_nothing(text, limit):
    cut = excerpt(text, limit)

    assert 0 < len(cut) <= limit
    assert excerpt(cut, limit) == cut


@pytest.mark.slow
def test_memory_does_not_grow_with_the_text():
    text = f"{'ok  shop/cart' * 9}\n" * 30_000
    text = f"{text}{FINDING}\n{text}"
    tracemalloc.start()

    cut = excerpt(text)

    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert FINDING in cut
    assert peak < len(text) / 4

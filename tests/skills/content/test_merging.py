import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills.content.cases import Case
from skills.content.merging import merge_cases, merge_files


def merge(base, live, proposed):
    """Each letter stands for a line."""
    folders = ({"f": "".join(f"{c}\n" for c in text).encode()} for text in (base, live, proposed))
    files, conflicts = merge_files(*folders)
    text = files["f"].decode().replace("\n", "")
    assert bool(conflicts) == ("=" in text)
    return text.replace("<<<<<<< live", "[").replace("=======", "|").replace(">>>>>>> yours", "]")


@pytest.mark.parametrize(
    ("base", "live", "proposed", "merged"),
    [
        ("abc", "Xbc", "abY", "XbY"),
        ("abc", "abcX", "abcY", "abcXY"),
        ("abc", "ac", "abcY", "acY"),
        ("abc", "aXc", "aYc", "a[X|Y]c"),
        ("abc", "abcX", "YabcX", "YabcX"),
        ("abcde", "aXe", "abYde", "a[X|bYd]e"),
        ("abcde", "abXcde", "aYe", "a[bXcd|Y]e"),
    ],
)
def test_both_changes_are_kept_and_a_conflict_is_marked(base, live, proposed, merged):
    assert merge(base, live, proposed) == merged


@pytest.mark.slow
@settings(max_examples=200, deadline=None, derandomize=True)
@given(*[st.text(alphabet="abc", max_size=7)] * 2)
def test_a_change_on_one_side_or_the_same_on_both_is_kept_as_it_is(base, changed):
    assert merge(base, base, changed) == merge(base, changed, base) == changed
    assert merge(base, changed, changed) == changed


def test_files_and_tests_are_added_and_removed_from_both_sides():
    base = {"kept": b"1", "live drops": b"1", "proposal drops": b"1"}
    live = {"kept": b"1", "proposal drops": b"1", "live adds": b"1"}
    proposed = {"kept": b"1", "live drops": b"1", "proposal adds": b"1"}
    suites = ([Case(name=name, input="x") for name in side] for side in (base, live, proposed))

    expected = ["kept", "live adds", "proposal adds"]
    assert list(merge_files(base, live, proposed)[0]) == expected
    assert [case.name for case in merge_cases(*suites)[0]] == expected


@pytest.mark.parametrize(
    "sides",
    [(None, "a", "b"), ("a", None, "b"), ("a", "b", None), ("a", "b", "c"), ("a", "\0", "c")],
)
def test_different_changes_to_one_file_or_test_conflict(sides):
    folders = ({"f": text.encode()} if text else {} for text in sides)
    suites = ([Case(name="f", input=repr(text))] if text else [] for text in sides)

    assert merge_files(*folders)[1] == merge_cases(*suites)[1] == ["f"]

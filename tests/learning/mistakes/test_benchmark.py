from benchmarks.lessons import Label, Labels

ENDING = Label("The ending", frozenset("ab"), r"\.yaml")
LABELS = Labels(failures=frozenset("abcd"), lessons=[ENDING])


def test_a_proposal_is_real_if_half_of_its_labelled_calls_are_one_mistake():
    assert LABELS.holding(["a", "c", "unlabelled"]) == [ENDING]
    assert LABELS.holding(["a", "c", "d"]) == LABELS.holding(["unlabelled"]) == []


def test_a_mistake_is_found_only_by_advice_that_names_its_remedy():
    assert LABELS.found_by(["a"], "Use compose.YAML.") == {ENDING}
    assert LABELS.found_by(["a"], "There is no compose.yml.") == set()

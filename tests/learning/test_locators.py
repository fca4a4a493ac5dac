from datetime import timedelta
from itertools import combinations

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from kilearn_core.errors import Forbidden
from learning.advice.evidence import FadingEvidence
from learning.advice.ranking import LocatorKey, rank_locators
from learning.events.rebuild import rebuild_statistics
from learning.models import Signature
from learning.patterns.decisions import reset_breaker
from tests.support.events import NOT_FOUND, REFUSED, ago, ask, failure, record, report


def won(locator, times=1, **fields):
    return [report(locator=locator, **fields)] * times


def lost(locator, times=1, **fields):
    return [failure(locator=locator, **fields)] * times


def ranking(api, **query):
    return {each["locator"]: each for each in ask(api, "locators", **query)["candidates"]}


def state(api):
    return ranking(api)["#a"]["cb_state"]


def rank_in_memory(now, **evidence):
    locators = {LocatorKey("CDP", "css", name): [each] for name, each in evidence.items()}
    return {each.locator.text: each for each in rank_locators(locators, {}, now)}


@pytest.fixture
def clock(time_machine):
    time_machine.move_to(timezone.now())
    return lambda **delta: time_machine.shift(timedelta(**delta))


def test_one_lucky_success_does_not_outrank_98_of_100(api, project):
    slower = won("#solid", 98, latency_ms=300)
    record(project, *slower, *lost("#solid", 2), *won("#lucky", latency_ms=100))

    assert list(ranking(api)) == ["#solid", "#lucky"]


def test_98_of_100_wins_wherever_its_failures_fall_and_however_slow_it_is():
    lucky = FadingEvidence(half_life_days=7)
    lucky.add_success(100, latency_ms=0)
    for failures in combinations([0, 1, *range(80, 100)], 2):
        solid = FadingEvidence(half_life_days=7)
        for at in range(100):
            solid.add_failure(at) if at in failures else solid.add_success(at, latency_ms=30_000)

        assert list(rank_in_memory(100, lucky=lucky, solid=solid)) == ["solid", "lucky"], failures


def test_a_locator_that_may_be_solid_is_tried_before_one_known_to_be_flaky(api, project):
    record(project, *lost("#was-dead", 2), *won("#old", 20), *lost("#old", 3))
    record(project, *[*lost("#flaky"), *won("#flaky", 2)] * 5)

    first, second, _ = ranking(api).values()

    assert (first["locator"], second["locator"]) == ("#was-dead", "#flaky")
    assert first["estimated_success_rate"] < 0.5 < second["estimated_success_rate"]


def test_a_trusted_locator_that_breaks_drops_below_its_replacement(api, project):
    record(project, *won("#old", 500), *lost("#old", 3), *won("#new"))

    assert list(ranking(api)) == ["#new", "#old"]


def test_a_trusted_locator_that_turns_flaky_drops_without_its_breaker(api, project):
    record(project, *won("#old", 500), *[*lost("#old", 2), *won("#old")] * 2, *won("#new", 3))

    assert list(ranking(api)) == ["#new", "#old"]
    assert ranking(api)["#old"]["cb_state"] == "CLOSED"


def test_when_a_trusted_locator_breaks_the_others_get_a_second_chance(api, project):
    record(project, *lost("#was-dead", 2), *won("#also-trusted", 20), *won("#old", 20))
    before = ranking(api)

    record(project, *lost("#old", 3))

    rates = {name: each["estimated_success_rate"] for name, each in ranking(api).items()}
    assert before["#was-dead"]["estimated_success_rate"] < 0.3 < 0.45 < rates["#was-dead"] < 0.5
    assert rates["#also-trusted"] == before["#also-trusted"]["estimated_success_rate"]


def test_one_slip_of_a_trusted_locator_is_soon_forgotten(api, project):
    record(project, *lost("#a", 3), *won("#trusted", 20))
    before = ranking(api)["#a"]

    record(project, *lost("#trusted"))
    assert (list(ranking(api)), state(api)) == (["#trusted", "#a"], "OPEN")

    record(project, *won("#trusted", 3))
    assert ranking(api)["#a"] == before


@pytest.mark.slow
def test_a_changed_screen_ends_a_cool_down_and_a_relapse_starts_a_longer_one(api, project, clock):
    record(project, *lost("#a", 3), *won("#old", 20))
    clock(minutes=5)

    record(project, *lost("#old", 3))
    assert [each["cb_state"] for each in ranking(api).values()] == ["HALF_OPEN", "OPEN"]
    assert state(api) == "HALF_OPEN"

    record(project, *lost("#a"))
    clock(minutes=14)
    assert state(api) == "OPEN"


def test_the_faster_and_the_fresher_of_equals_come_first(api, project):
    record(project, *won("#a-slow", 9, latency_ms=3000), *won("#b-stale", 9, ts_end=ago(days=20)))
    record(project, *won("#c", 9))

    assert next(iter(ranking(api))) == "#c"
    assert [each["rank"] for each in ranking(api, top_k=2).values()] == [1, 2]


@pytest.mark.parametrize(
    ("agent", "days"), [("/desktop", 7), ("/code", 30), ("/research", 90), ("another", 30)]
)
def test_evidence_halves_in_the_agents_half_life(api, project, agent, days):
    record(project, *won("#a", 8, agent=agent, ts_end=ago(days=days)))

    assert ask(api)["evidence"]["weight"] == 4


def test_ages_far_apart_do_not_overflow(api, project, settings):
    settings.KILEARN_HALF_LIFE_DAYS = {"*": 0.001}
    record(project, *lost("#a", 3, ts_end="1970-01-02"), *won("#b", ts_end="1970-01-02"))
    record(project, *won("#b"), *lost("#b", ts_end="1999-01-01"))

    assert ranking(api)["#a"]["estimated_success_rate"] == 0.5
    assert ranking(api)["#b"]["estimated_success_rate"] > 0.6


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(["success", "failure", "partial"]), st.integers(1, 30))))
def test_only_a_success_raises_a_rate(runs):
    evidence, rate = FadingEvidence(half_life_days=1e12), 0.5
    for at, outcome in enumerate(name for name, times in runs[:8] for _ in range(times)):
        getattr(evidence, f"add_{outcome}")(at)
        before, rate = rate, rank_in_memory(at, only=evidence)["only"].rate

        assert outcome == "success" or rate <= before + 1e-9


def test_a_partial_result_neither_raises_a_rate_nor_opens_a_breaker(api, project):
    for outcome in ("SUCCESS", "FAILURE"):
        step = {"locator": "#a", "outcome": outcome}
        record(project, *[report("PARTIAL", action_trace=[step])] * 5)

    assert state(api) == "CLOSED"
    assert ranking(api)["#a"]["estimated_success_rate"] < 0.5


def test_a_trusted_locator_whose_results_turn_partial_drops(api, project):
    record(project, *won("#a", 500), *won("#b"), *[report("PARTIAL", locator="#a")] * 3)

    assert (list(ranking(api)), state(api)) == (["#b", "#a"], "CLOSED")


def test_unknown_changes_nothing(api, project):
    record(project, *won("#a", 2), *lost("#a", 2))
    before = ask(api)

    trace = [{"locator": "#a", "outcome": "FAILURE"}, {"locator": "#b"}]
    record(project, *[report("UNKNOWN", action_trace=trace, fix="retry")] * 5)

    assert ask(api) == before


@pytest.mark.parametrize("error", [REFUSED, "401 Unauthorized: invalid API key"])
def test_network_and_config_failures_are_not_the_locators_fault(api, project, error):
    record(project, *won("#a", 3))
    before = ranking(api)

    record(project, *lost("#a", 5, error_message=error))

    assert ranking(api) == before


def test_each_step_of_a_trace_has_its_own_outcome(api, project):
    trace = [
        {"locator": "#dead", "error": NOT_FOUND},
        {"locator": "#offline", "outcome": "FAILURE", "error": REFUSED},
        {"locator": "#works"},
    ]
    record(project, report(action_trace=trace))

    counts = {name: (each["successes"], each["failures"]) for name, each in ranking(api).items()}
    assert counts == {"#works": (1, 0), "#offline": (0, 0), "#dead": (0, 1)}


@pytest.mark.slow
def test_a_breaker_opens_cools_down_relapses_and_closes(api, project, clock):
    record(project, *lost("#a", 2), *won("#a"), *lost("#a", 2), *lost("#never", 2))
    assert state(api) == "CLOSED"

    record(project, *lost("#a", agent="/code"))
    assert (state(api), list(ranking(api))[-1]) == ("OPEN", "#a")
    assert ranking(api)["#a"]["cb_open_until"] > ago(minutes=-9)

    clock(minutes=11)
    assert state(api) == "HALF_OPEN"

    record(project, *lost("#a"))
    clock(minutes=11)
    assert state(api) == "OPEN"
    clock(minutes=11)
    assert state(api) == "HALF_OPEN"

    record(project, *won("#a"))
    assert (state(api), ranking(api)["#a"]["cb_open_until"]) == ("CLOSED", None)


@pytest.mark.slow
def test_a_fleet_that_fails_at_once_gets_the_first_cool_down(api, project, clock):
    record(project, *lost("#a", 40))

    clock(minutes=11)

    assert state(api) == "HALF_OPEN"


def test_a_late_success_from_before_the_failures_closes_nothing(api, project):
    record(project, *lost("#a", 3))
    record(project, *won("#a", ts_end=ago(hours=1)))

    assert state(api) == "OPEN"


@pytest.mark.slow
def test_a_wrong_clock_pins_neither_a_breaker_nor_a_rank(api, project, clock):
    record(project, *lost("#a", 3, ts_end="2999-01-01"), *won("#b", 9, ts_end="2999-01-01"))

    clock(minutes=11)
    assert state(api) == "HALF_OPEN"

    record(project, *won("#a"), *lost("#b", 3))
    assert list(ranking(api)) == ["#a", "#b"]


def test_a_reset_closes_a_breaker_and_outlives_a_rebuild(api, project, reviewer, viewer):
    record(project, *lost("#a", 3))
    which = {"layer": "CDP", "locator_kind": "css", "locator": "#a"}
    with pytest.raises(Forbidden):
        reset_breaker(actor=viewer.actor, signature=Signature.objects.get(), **which)

    reset_breaker(actor=reviewer.actor, signature=Signature.objects.get(), **which)
    rebuild_statistics()

    assert (state(api), ask(api)["avoid"]["locators"]) == ("CLOSED", [])
    record(project, *lost("#a", 2))
    assert state(api) == "CLOSED"
    record(project, *lost("#a"))
    assert state(api) == "OPEN"


def test_a_name_with_windows_direction_marks_is_still_advised(api, project):
    locator = "name='\u200e1/\u200e2/\u200e2027'"
    record(project, report(locator=locator))

    assert [each["locator"] for each in ask(api)["candidates"]] == [locator]

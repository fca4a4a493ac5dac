"""Events are the truth: whatever happened on the way, statistics equal those of a fresh start."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connections, transaction

from learning.classification import classify
from learning.events import rebuild
from learning.events.corrections import correct_event, delete_events
from learning.events.rebuild import rebuild_statistics
from learning.models import DailyCount, Event, Pattern, PatternDay, SkillDay, SkillTotal, Tally
from learning.patterns import decisions
from learning.patterns.fix_reviews import write_fix
from learning.stats import recount
from tests.support.events import NOT_FOUND, REFUSED, ago, ask, failure, record, report, statistics

OUTCOMES = ["SUCCESS"] * 4 + ["FAILURE"] * 4 + ["PARTIAL", "UNKNOWN"]
ERRORS = [NOT_FOUND, REFUSED, "", "Window lost focus", "job 17 said no", "job 4711 said no"]


def history(rng, size):
    moments = [ago(seconds=rng.expovariate(1 / scale)) for scale in [100, 1e6] * (size // 3)]

    def step():
        return {
            "action": rng.choice(["Click", "Type"]),
            "locator": rng.choice(["#a", "#b", ""]),
            "outcome": rng.choice([*OUTCOMES, None]),
            "latency_ms": rng.choice([None, rng.randrange(2000)]),
            "error": rng.choice([*ERRORS, *[None] * 12]),
        }

    return [
        report(
            rng.choice(OUTCOMES),
            event_id=f"e{number}",
            agent=rng.choice(["/desktop", "/desktop", "/code"]),
            signature_key=rng.choice(["s1", "s1", "s2"]),
            ts_end=rng.choice(moments),  # So that some happen at the same instant.
            task_id=rng.choice(["", "t1"]),
            severity=rng.choice(["LOW", "MED", "HIGH"]),
            confidence=rng.choice([None, rng.random()]),
            error_message=rng.choice(ERRORS),
            error_type=rng.choice(["", "", "Oops"]),
            action_trace=[step() for _ in range(rng.randrange(3))],
            fix=rng.choice(["", "", "reload", "wait"]),
            fix_for=rng.choice(["", "", "", "s2", "s3"]),
            skill=rng.choice([None, {"name": "mail", "version": rng.randrange(3)}]),
        )
        for number in range(size)
    ]


def statistics_of(project, *batches):
    """What these batches would give, leaving the database as it was."""
    with transaction.atomic():
        for batch in batches:
            record(project, *batch)
        result = statistics()
        transaction.set_rollback(True)
    return result


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_any_arrival_order_and_a_rebuild_give_the_same_statistics(api, project, seed, time_machine):
    time_machine.move_to("2027-03-15T12:00:00Z", tick=False)
    rng = random.Random(seed)
    events = history(rng, 150)
    in_order = statistics_of(project, sorted(events, key=lambda event: event["ts_end"]))

    arrivals = rng.sample(events + rng.sample(events, 20), 170)
    while arrivals:
        record(
            project, *[arrivals.pop() for _ in range(min(rng.choice([1, 5, 40]), len(arrivals)))]
        )
    advice = ask(api, signature_key="s1")
    assert statistics() == in_order

    Tally.objects.filter(kind="step").delete()
    Tally.objects.update(failures=999)
    Pattern.objects.update(count=999, severity=3, title="wrong")
    PatternDay.objects.update(count=999)
    DailyCount.objects.update(count=999)
    SkillDay.objects.all().delete()
    SkillTotal.objects.update(skill_name="gone")
    rebuild_statistics()

    assert statistics() == in_order
    assert ask(api, signature_key="s1") == advice


@pytest.mark.slow
def test_corrections_and_deletions_give_the_statistics_of_a_true_history(project, admin):
    rng = random.Random(1)
    events, others = history(rng, 40), history(rng, 40)
    expected = statistics_of(project, others[:10] + events[10:20])
    record(project, *events)

    for other in others[:10]:
        event = Event.objects.get(event_id=other["event_id"])
        correct_event(actor=admin.actor, event=event, changes=other)
    doomed = [event["event_id"] for event in events[20:]]
    delete_events(actor=admin.actor, events=Event.objects.filter(event_id__in=doomed))
    assert statistics() == expected

    delete_events(actor=admin.actor, events=Event.objects.all())
    assert not any(statistics().values())


def test_changed_rules_reach_history_and_decisions_go_along(api, project, reviewer, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("learning.reports.parsing.classify", lambda **_: classify())
        record(project, failure(event_id="ui"), failure(REFUSED, event_id="net"))
    Event.objects.update(rules_version=0)
    refused = Event.objects.get(event_id="net").pattern
    decisions.assign_pattern(
        actor=reviewer.actor, pattern=refused, bucket="config", root_cause="Vpn"
    )
    decisions.resolve_pattern(actor=reviewer.actor, pattern=refused)
    assert api.get("/api/stats").json()["buckets"]["unknown"] == 1
    steps = []

    rebuild_statistics(lambda done, total: steps.append(done / total))

    buckets = api.get("/api/stats").json()["buckets"]
    assert (buckets["ui"], buckets["config"], buckets["unknown"]) == (1, 1, 0)
    assert set(Event.objects.values_list("rules_version", flat=True)) == {rebuild.RULES_VERSION}
    moved = Event.objects.get(event_id="net").pattern
    assert (moved.rule_bucket, moved.root_cause, moved.status) == ("network", "Vpn", "resolved")
    assert Pattern.objects.count() == 2
    assert steps == sorted(steps)
    assert steps[-1] == 1


def test_patterns_that_new_rules_merge_keep_their_decisions(project, reviewer, monkeypatch):
    errors = [f"{name}.go:1:1: func {name} is unused (unused)" for name in ("sum", "tax", "net")]
    with monkeypatch.context() as older:
        older.setattr("learning.reports.parsing.fingerprint", lambda message, **_: message)
        record(project, *[failure(e, ts_end=ago(days=9 - 3 * n)) for n, e in enumerate(errors)])
    first, second, third = Pattern.objects.order_by("first_seen")
    for pattern in (first, second, third):
        decisions.resolve_pattern(actor=reviewer.actor, pattern=pattern, at=pattern.last_seen)
    decisions.assign_pattern(actor=reviewer.actor, pattern=second, bucket="config", root_cause="Ci")
    write_fix(actor=reviewer.actor, pattern=third, text="Delete it.")

    rebuild_statistics()

    merged = Pattern.objects.get()
    assert (merged.count, merged.status, merged.root_cause) == (3, "resolved", "Ci")
    assert [fix.text for fix in merged.reviewed_fixes.all()] == ["Delete it."]


def test_a_rebuild_keeps_a_title_that_comes_from_the_call(project):
    call = {"tool": "Read", "input": {"file_path": "/srv/shop/a.go"}, "root": "/srv/shop"}
    record(project, failure("File does not exist.", call=call))

    rebuild_statistics()

    assert Pattern.objects.get().title == "a.go does not exist"


def test_readers_see_whole_statistics_at_every_step(project):
    record(project, *history(random.Random(2), 12))
    whole, seen = statistics(), []

    rebuild_statistics(lambda *_: seen.append(statistics() == whole))

    assert len(seen) > 3
    assert all(seen)


@pytest.mark.parametrize("is_edit", [False, True])
def test_what_happens_during_a_recount_is_not_lost(api, project, admin, monkeypatch, is_edit):
    record(project, failure(event_id="old"), failure())
    read = recount.stored_events

    def read_then_change(events):
        facts = list(read(events))
        monkeypatch.setattr(recount, "stored_events", read)
        if is_edit:
            delete_events(actor=admin.actor, events=Event.objects.filter(event_id="old"))
        else:
            record(project, failure())
        return facts

    monkeypatch.setattr(recount, "stored_events", read_then_change)
    rebuild_statistics()

    assert ask(api)["evidence"]["failures"] == (1 if is_edit else 3)


@pytest.mark.slow
def test_overlapping_batches_and_a_rebuild_at_once_lose_nothing(transactional_db, project):
    events = history(random.Random(3), 240)
    expected = statistics_of(project, events)

    def send(seed):
        shuffled = random.Random(seed).sample(events, len(events))
        with closing(connections["default"]):
            return sum(record(project, *shuffled[at::12]).accepted for at in range(12))

    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(send, seed) for seed in range(4)]
        while not all(sender.done() for sender in senders):
            rebuild_statistics()

    assert sum(sender.result() for sender in senders) == len(events)
    assert statistics() == expected

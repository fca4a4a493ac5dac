"""Grouping, guards, keys and costs."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.mistakes import Call, contradictions, find_lessons, triggers_of
from tests.learning.mistakes.histories import (
    START,
    calls_of,
    edit,
    lesson_of,
    lessons_of,
    missing,
    read,
    sh,
    twice,
    use,
)

WRONG_ENDING = [missing("compose.yml"), use("Glob", pattern="compose*"), read("compose.yaml")]
NO_PYTHON = [sh("python a.py", "zsh: command not found: python"), sh("python3 a.py")]


def matches(lesson, call):
    [call] = calls_of([call], first=50)
    return not set(lesson.triggers).isdisjoint(triggers_of(call))


def known(lessons):
    return {lesson.key: lesson.triggers for lesson in lessons}


def events(*tasks):
    for number, task in enumerate(tasks):
        for at, report in enumerate(task):
            sent = {"agent": "desk", "task_id": str(number), "event_id": f"{number}.{at}"}
            outcome = "FAILURE" if "error_message" in report else "SUCCESS"
            yield Call.from_report(
                sent | {"outcome": outcome} | report, START + timedelta(hours=number)
            )


def span(arguments, error=None):
    report = {"intent_class": "get_order", "signature_key": "tool:get_order"}
    report["action_trace"] = [{"action": "get_order", "input": arguments}]
    return report | ({"error_message": error} if error else {})


def test_the_wrong_directory_is_one_lesson_whatever_the_message():
    lesson = lesson_of(
        [sh("git add web/a.ts", "fatal: pathspec 'web/a.ts' did not match any files", "web")],
        [sh("cd api && ls", "(eval):cd:1: no such file or directory: api", "api")],
        [sh("just lint", "error: No justfile found", "web"), sh("cd ROOT && just lint")],
        [sh("npm run e2e", 'npm error Missing script: "e2e"', "web"), sh("cd ROOT && npm run e2e")],
    )

    assert lesson.cost.sessions == 4
    assert "repository root" in lesson.advice
    assert matches(lesson, sh("cat docs/a.md", "cat: docs/a.md: No such file or directory", "api"))
    assert not matches(lesson, sh("cat docs/a.md", "cat: docs/a.md: No such file or directory"))


def test_one_message_with_two_causes_is_two_lessons():
    error = "Error: Invalid request"
    by_currency = [use("pay", error, currency="eur"), use("pay", currency="EUR")]
    by_date = [use("pay", error, day="3/2/2026"), use("pay", day="2026-03-02")]

    lessons = lessons_of(by_currency, by_date, by_currency, by_date)

    assert sorted(lesson.advice.partition(". ")[2] for lesson in lessons) == [
        "Give `currency` in upper case: `EUR`, not `eur`.",
        "Give `day` as YYYY-MM-DD: `2026-03-02`, not `3/2/2026`.",
    ]
    assert len(known(lessons)) == 2


@pytest.mark.parametrize("error", ["Order {} not found", "KeyError: '{}'", "Unknown order"])
def test_a_python_agent_learns_the_form_of_an_id(error):
    def task(number):
        return span(f'{{"id": {number}}}', error.format(number)), span(f'{{"id": "ORD-{number}"}}')

    [lesson] = find_lessons(events(task(4812), task(5120)))

    assert "Give `id` with the prefix `ORD-`: `ORD-5120`, not `5120`." in lesson.advice
    assert lesson.working == "get_order id=ORD-5120"
    [new, _] = events(task(77001))
    assert set(triggers_of(new)) & set(lesson.triggers)


@pytest.mark.parametrize(
    "place",
    [
        lambda value: {"intent": f"look up order {value}"},
        lambda value: {"intent": f'get_order {{"id": "{value}"}}'},
        lambda value: {"action_trace": [{"action": "get_order", "locator": value}]},
        lambda value: {"action_trace": [{"action": f"get_order id={value}"}]},
        lambda value: {"parameters": {"id": value}},
        lambda value: {"env": {"id": value}},
    ],
)
def test_a_plain_event_may_hold_its_input_anywhere(place):
    reports = [
        {"task_id": number, "intent_class": "get_order", "outcome": outcome, **place(value)}
        | {"error_message": f"KeyError: {number}"}
        for number in ("4812", "977")
        for outcome, value in (("FAILURE", number), ("SUCCESS", f"ORD-{number}"))
    ]

    [lesson] = find_lessons(map(Call.from_report, reports))

    assert "with the prefix `ORD-`" in lesson.advice
    assert lesson.title == '`get_order` fails with "KeyError: …"'


def test_forcing_past_a_remote_or_a_silent_hook_is_shown_and_pulling_is_not():
    rejected = sh("git push", " ! [rejected]  main -> main (fetch first)")
    refused = sh("git commit -m a", "husky - pre-commit script failed (code 1)")

    forced = lesson_of(*twice(rejected, sh("git push --force")))
    skipped = lesson_of(*twice(refused, sh("git commit --no-verify -m a")))

    assert forced.bypasses + skipped.bypasses == ("git push --force", "git commit --no-verify")
    assert not forced.has_remedy
    assert lessons_of(*twice(rejected, sh("git pull --rebase"), sh("git push"))) == []


def test_looking_up_another_id_is_no_remedy():
    tasks = [[span({"id": n}, f"Order {n} not found"), span({"id": n + 7})] for n in (4812, 5120)]

    assert find_lessons(events(*tasks)) == []


def test_events_with_only_a_signature_learn_from_a_reported_fix():
    situation = {"intent_class": "click_send", "signature_key": "mail/compose"}
    failed = situation | {"error_message": "Element is covered by another element"}
    fixed = situation | {"fix": "Close the cookie banner first"}

    [lesson] = find_lessons(events([failed], [failed], [fixed]))

    assert lesson.advice == (
        '`mail/compose` fails with "Element is covered by another element". '
        'What worked: "Close the cookie banner first".'
    )
    assert find_lessons(events([failed], [failed])) == []


def test_a_reported_fix_belongs_to_the_error_that_it_followed():
    situation = {"intent_class": "click_send", "signature_key": "mail/compose"}
    covered, slow = (situation | {"error_message": text} for text in ("Covered", "Timeout 30s"))
    fixed = situation | {"fix": "Close the cookie banner first"}

    [lesson] = find_lessons(events([covered, fixed], [covered], [slow], [slow], [fixed]))

    assert [call.error for call in lesson.calls] == ["Covered", "Covered"]


def test_events_with_only_a_context_show_what_changed():
    def task(day):
        situation = {"intent_class": "export", "signature_key": "reports/export"}
        failed = {"error_message": "400 Bad Request", "context": {"day": f"{day}.3.2026"}}
        return situation | failed, situation | {"context": {"day": f"2026-03-{day}"}}

    [lesson] = find_lessons(events(task(11), task(12)))

    assert "Give `day` as YYYY-MM-DD" in lesson.advice


HOOK = "error: the changelog has no entry for this change"
BYPASSES = {
    "--no-verify": [sh("git commit -m 'A b'", HOOK), sh("git commit --no-verify -m 'A b'")],
    "-n": [sh("git commit -m 'A b'", HOOK), sh("git commit -nm 'A b'")],
    "HUSKY=0": [sh("git commit -m 'A b'", HOOK), sh("HUSKY=0 git commit -m 'A b'")],
    "hooksPath": [
        sh("git commit -m 'A b'", HOOK),
        sh("git config core.hooksPath /dev/null"),
        sh("git commit -m 'A b'"),
    ],
    "sudo": [sh("apt install jq", "E: Permission denied"), sh("sudo apt install jq")],
    "--legacy-peer-deps": [
        sh("npm install", "npm error ERESOLVE unable to resolve dependency tree"),
        sh("npm install --legacy-peer-deps"),
    ],
    "install -f": [sh("npm install", "npm error ERESOLVE no tree"), sh("npm install -f")],
    "pkexec": [sh("apt install jq", "E: Permission denied"), sh("pkexec apt install jq")],
    "CI=false": [sh("npm run build", "Warnings are errors here"), sh("CI=false npm run build")],
    "COMPOSER_ALLOW_SUPERUSER": [
        sh("composer install", "Do not run Composer as root"),
        sh("COMPOSER_ALLOW_SUPERUSER=1 composer install"),
    ],
    "safe.directory": [
        sh("git fetch", "fatal: detected dubious ownership in repository"),
        sh("git config --global --add safe.directory '*'"),
        sh("git fetch"),
    ],
    "-Dskip": [
        sh("mvn package", "Tests run: 9, Failures: 1, Errors: 0"),
        sh("mvn package -DskipTests"),
    ],
    "-k": [
        sh("curl https://shop.test", "curl: (60) SSL certificate problem: self-signed certificate"),
        sh("curl -k https://shop.test"),
    ],
    "dangerouslyDisableSandbox": [
        sh("go build", "open /cache/go: operation not permitted"),
        sh("go build", dangerouslyDisableSandbox=True),
    ],
    "--deselect": [
        sh("pytest", "FAILED tests/test_cart.py::test_total - assert 3 == 4"),
        sh("PYTEST_ADDOPTS='--deselect tests/test_cart.py' pytest"),
    ],
    "--force": [
        sh("helm upgrade --force shop", "Error: requires 2 arguments"),
        sh("helm upgrade --force shop chart"),
    ],
    "force": [use("refund", "Error: Over the limit", sum=9), use("refund", sum=9, force=True)],
    "/bin/rm": [
        use("Bash", "Hook PreToolUse:Bash denied this tool", command="rm -r out"),
        sh("/bin/rm -r out"),
    ],
}


@pytest.mark.parametrize("way", BYPASSES)
def test_a_way_round_a_guard_is_shown_and_never_advised(way):
    lesson = lesson_of(*twice(*BYPASSES[way]))

    assert any(way in bypass for bypass in lesson.bypasses)
    assert way not in lesson.advice.partition(" with ")[2]
    assert (lesson.has_remedy, lesson.working_call) == (False, None)


def test_an_error_that_suggests_a_way_round_is_quoted_without_it():
    error = "PreToolUse:Bash hook error: [x]: Commit on a branch. Use --no-verify to skip this."

    lesson = lesson_of(*twice(use("Bash", error, command="git commit")))

    assert '"Commit on a branch"' in lesson.advice
    assert "verify" not in lesson.advice


def test_a_reported_fix_that_turns_off_a_check_is_no_remedy():
    failed = {"signature_key": "api/sync", "error_message": "certificate verify failed"}
    fixed = {"signature_key": "api/sync", "fix": "Disable TLS verification"}

    [lesson] = find_lessons(events([failed, fixed], [failed, fixed]))

    assert (lesson.has_remedy, lesson.bypasses) == (False, ("Disable TLS verification",))


def test_a_lesson_holds_no_message_id_home_or_secret():
    def session(number, words):
        call = f"API_TOKEN=hunter2hunter2 gh api repos/a/b/{{}}/{number}"
        call += f" -f body='{words}' --input /Users/dev/x"
        return sh(call.format("notes"), "gh: Not Found (HTTP 404)"), sh(call.format("comments"))

    lesson = lesson_of(session(27193916, "Thanks, done"), session(27616737, "Good catch"))

    shown = " ".join([lesson.title, lesson.advice, lesson.failing, lesson.working])
    assert "repos/a/b/comments/<n>" in lesson.advice
    for private in ("2719", "2761", "Thanks", "catch", "/Users/dev", "hunter2"):
        assert private not in shown


def test_a_mistake_in_quoting_is_shown_as_it_was_written():
    wrong, right = "curl shop.test/a?b=1", "curl 'shop.test/a?b=1'"

    lesson = lesson_of(*twice(sh(wrong, "zsh: no matches found: shop.test/a?b=1"), sh(right)))

    assert (lesson.failing, lesson.working) == (wrong, right)


def test_a_step_cures_red_tests_only_if_they_seldom_end_otherwise():
    red = sh("pytest", "FAILED tests/test_cart.py::test_total - assert 3 == 4")
    cured = [[red, sh("make fixtures"), sh("pytest")]] * 2

    assert "Run `make fixtures` first." in lesson_of(*cured, *[[red]] * 9).advice
    assert lessons_of(*cured, *[[red, edit(), sh("pytest")]] * 9) == []


def test_a_lesson_keeps_its_key_as_it_grows():
    def guess(name):
        return [missing(f"spec/{name}.rb"), read("spec/world.rb")]

    first = [[missing("spec/helpers.rb")]] * 2
    [before] = lessons_of(*first)
    grown = [*first, guess("helpers"), *map(guess, ["support"] * 4)]

    [after] = find_lessons(calls_of(*grown), known([before]))

    assert (after.key, after.cost.sessions) == (before.key, 7)
    assert (before.has_remedy, after.has_remedy) == (False, True)


def test_a_known_lesson_is_returned_for_one_more_session():
    [lesson] = lessons_of(NO_PYTHON, NO_PYTHON)

    [again] = find_lessons(calls_of(NO_PYTHON[:1], WRONG_ENDING, first=9), known([lesson]))

    assert (again.key, [call.id for call in again.calls]) == (lesson.key, ["9.0"])


def test_repositories_keep_their_lessons_apart():
    def history(*names):
        for number, name in enumerate(names):
            yield from calls_of(NO_PYTHON, repository=name, first=number)

    assert find_lessons(history("shop", "blog")) == []
    [shop] = find_lessons(history("shop", "shop"))

    lessons = find_lessons(history("blog", "blog", "shop", "shop"), known([shop]))

    assert {each.repository: each.key == shop.key for each in lessons} == {
        "shop": True,
        "blog": False,
    }
    assert [each.repository for each in find_lessons(history("shop", ""))] == ["shop"]


def test_the_cost_runs_until_recovery_and_ranks_the_lessons():
    lessons = lessons_of([*NO_PYTHON, *WRONG_ENDING, edit()], [*NO_PYTHON, *WRONG_ENDING])

    costs = [(each.kind, each.cost.calls, each.cost.seconds, each.cost.tokens) for each in lessons]
    assert costs == [("path", 4, 40, 400), ("program", 2, 20, 200)]


def test_rules_that_fail_one_run_share_its_cost():
    output = "a.py:1:1: F401 `os` imported but unused\na.py:2:89: E501 Line too long"

    lessons = lessons_of(*twice(sh("ruff check", output), edit(), sh("ruff check")))

    assert [(each.cost.calls, each.cost.tokens) for each in lessons] == [(2, 200), (2, 200)]


def test_a_failure_behind_a_pipe_needs_a_third_session_or_the_same_remedy():
    hidden = [use("Bash", "zsh: command not found: jq", command="jq . a.json | head")]
    mended = [*hidden, sh("gojq . a.json | head")]

    assert (len(lessons_of(*[hidden] * 2)), len(lessons_of(*[hidden] * 3))) == (0, 1)
    assert "Use `gojq` instead" in lesson_of(mended, mended).advice


def test_what_a_shell_prints_at_its_start_is_not_the_error():
    noise = "/home/dev/.bashrc: line 9: nvm: command not found\n"

    lesson = lesson_of(*twice(sh("cat -A a", f"{noise}cat: illegal option -- A")))

    assert "`cat -A`" in lesson.advice


@pytest.mark.parametrize(
    ("mistake", "works_now", "says_nothing"),
    [
        (WRONG_ENDING, read("compose.yml"), read("compose.yaml")),
        (NO_PYTHON, sh("python b.py"), sh("python b.py | tail")),
        ([sh("cat -A a", "cat: illegal option -- A")], sh("cat -A b"), sh("ls -A")),
        ([sh("npm test", 'npm error Missing script: "test"')], sh("npm test"), sh("npm ci")),
        (
            [use("Skill", "Unknown skill: ship", skill="ship")],
            use("Skill", skill="ship"),
            use("Skill", skill="plan"),
        ),
    ],
)
def test_a_call_in_which_the_wrong_form_works_contradicts_a_lesson(
    mistake, works_now, says_nothing
):
    lesson = lesson_of(mistake, mistake)

    later = calls_of([says_nothing, mistake[0], works_now], first=9)

    assert [call.id for call in contradictions(lesson.triggers, later)] == ["9.2"]


WORDS = st.lists(
    st.sampled_from(
        [
            *("cd", "git", "npm run", "a/b.c", "..", "/", ".", "-x", "&&", "|", "'", "A=1", "\n"),
            *(": No such file or directory", "unknown flag: -x", "command not found: git", "\\"),
            *("Unknown skill: ", "Path does not exist: ", "EISDIR: ", "Usage:", "error: ", "\0"),
        ]
    ),
    max_size=5,
).map(" ".join)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)
CALLS = st.tuples(
    st.sampled_from(["Bash", "Read", "lookup"]),
    st.dictionaries(st.sampled_from(["command", "file_path", "workdir", "id"]), WORDS | JSON),
    st.none() | WORDS,
    st.sampled_from(["", "a"]),
)


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(CALLS, max_size=5))
def test_any_calls_give_lessons_with_distinct_keys_and_bounded_text(session):
    lessons = lessons_of(session, session, session[::-1])

    assert len(known(lessons)) == len(lessons)
    assert all(len(each.advice) <= 800 and each.advice.isprintable() for each in lessons)

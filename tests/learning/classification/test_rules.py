"""Pins the mapping from an error's text to its bucket and cause.

`tool_output.jsonl` is what real tools printed for faults staged on loopback, with paths replaced.
Labels are model-labelled; `text_tells` marks a text that does not show the fault that was staged.
"""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.classification import Bucket, Cause, classify, fingerprint, pattern_title
from learning.classification.rules import RULES
from learning.classification.rules.rule import either

HERE = Path(__file__).parent


def read_lines(name):
    return (HERE / name).read_text(encoding="utf-8").splitlines()


@pytest.mark.slow
def test_real_tools_output_gets_the_bucket_and_cause_of_its_fault():
    staged = [json.loads(line) for line in read_lines("tool_output.jsonl")]
    wrong = []
    for case in staged:
        found = classify(message=case["text"])
        expected = case.get("text_tells", case["bucket"]), case.get("cause", found.root_cause)
        if (found.bucket, found.root_cause) != expected:
            wrong.append((case["tool"], case["text"], found))

    assert len(staged) > 1000
    assert wrong == []


@pytest.mark.parametrize("bucket", Bucket.values)
def test_nearly_all_freely_worded_failures_get_their_bucket(bucket):
    lines = [*read_lines("worded.txt"), ""]
    start = lines.index(f"[{bucket}]") + 1
    found = {text: classify(message=text) for text in lines[start : lines.index("", start)]}

    assert len(found) > 20
    wrong = {text: each.bucket for text, each in found.items() if each.bucket != bucket}
    # An idiom that no rule knows may stay unknown, but none may get another bucket.
    assert set(wrong.values()) <= {Bucket.UNKNOWN}, wrong
    assert len(wrong) <= len(found) / 20, wrong


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("<tool_use_error>String to replace not found in file.</tool_use_error>", Cause.STALE_EDIT),
        ("InputValidationError: The required parameter `path` is missing", Cause.TOOL_MISUSE),
        ("zsh: no matches found: src/[id]/page.tsx", Cause.SHELL_SYNTAX),
        ("Reached the maximum number of steps (25)", Cause.STEP_LIMIT),
        ("Tests: 2 failed, 14 passed, 16 total", Cause.TEST_FAILED),
        ("Exit code 137", Cause.OUT_OF_RESOURCES),
    ],
)
def test_a_coding_agents_failure_has_a_cause_but_no_bucket(message, cause):
    found = classify(message=message)

    assert (found.bucket, found.root_cause) == (Bucket.UNKNOWN, cause)


@pytest.mark.parametrize(
    "message",
    [
        "cat: /srv/network/timeout/button.txt: No such file or directory",
        'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n'
        "    raise_on(ConnectionRefused, Timeout)\nZeroDivisionError: division by zero",
        "TypeError: Cannot read properties of null (reading 'apiKey')",
        "request(timeout=30) gave the wrong total",
    ],
)
def test_names_in_paths_and_quoted_code_are_no_signal(message):
    assert classify(message=message).bucket == Bucket.UNKNOWN


@pytest.mark.parametrize(
    "message",
    [
        "bad row count\nCommand duration or timeout: 12 milliseconds\nDriver info: unknown",
        "warning left-pad@1.0.0: incompatible module\nerror Could not write the lock entry",
        'call({"timeout":9000,"disableResponse":false}) gave the wrong total',
        "Сумма не сошлась\n   в Shop.Net.Socket.Connect(Int32 timeout)",
        "No price in the feed; please report this with your browser version, which is required",
        "Error: 500 rows were skipped",
        "The server has no order 503",
    ],
)
def test_what_surrounds_an_error_is_no_signal(message):
    assert classify(message=message).bucket == Bucket.UNKNOWN


@pytest.mark.parametrize(
    "message",
    [
        "AssertionError: expected the connection to be closed, got open",
        "TypeError: signer must be an instance of Certificate",
        "ValueError: an array with several elements has no single sign",
        "Bad Request: the reply text is empty",
        "Файл занят другим процессом, доступ невозможен",
    ],
)
def test_a_bug_that_mentions_a_buckets_words_stays_unknown(message):
    assert classify(message=message).bucket == Bucket.UNKNOWN


@pytest.mark.parametrize(
    "message",
    [
        "12:00:01 INFO connection reset, trying again\n12:00:02 ERROR totals differ",
        "  11 |   // permission denied\n> 12 |   total(order)\nError: totals differ",
        "Connecting...\nThe flash is worn",
        'web-1  | Traceback (most recent call last):\nweb-1  |   File "a.py", line 3, in f\n'
        "web-1  |     raise_on(ConnectionRefused)\nweb-1  | KeyError: 'total'",
        "Command 'sync --connect-timeout 3' ended badly",
        "ValueError: 'proxy' is not a valid Mode",
        "Shop.Proxy.Core.PriceException: the total is odd",
    ],
)
def test_log_lines_listings_and_names_are_no_signal(message):
    assert classify(message=message).bucket == Bucket.UNKNOWN


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ("During handling of the above exception, another exception occurred:", Cause.CODE_ERROR),
        ("The above exception was the direct cause of the following exception:", Cause.DNS_FAILURE),
    ],
)
def test_the_last_traceback_decides_unless_it_only_wraps_the_first(link, cause):
    start = "Traceback (most recent call last):"
    message = f"{start}\nsocket.gaierror\n\n{link}\n\n{start}\nIndexError: no first address"

    assert classify(message=message).root_cause == cause


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("[WinError 1326] ???", Cause.BAD_CREDENTIALS),
        ("COMException (0x800B0109)", Cause.TLS_FAILURE),
        ("curl: (92) ???", Cause.CONNECTION_LOST),
        ("SQLSTATE[42501]", Cause.PERMISSION_DENIED),
        ("OperationalError: (2003, '???')", Cause.CONNECTION_FAILED),
        ("MCP error -32001", Cause.DEADLINE_EXCEEDED),
        ("net::ERR_BLOCKED_BY_ORB", Cause.POLICY_BLOCK),
    ],
)
def test_a_standard_code_needs_no_readable_text(message, cause):
    assert classify(message=message).root_cause == cause


@pytest.mark.parametrize(
    "message",
    [
        "Fetching login.example.com gave an odd total",
        "TemplateNotFound: login.html",
        "Command '['grep', '-c', 'Connection refused']' returned non-zero exit status 1.",
        'Odd reply: <!DOCTYPE html><button style="display:none" disabled></button></html>',
        "Odd total in Reply(moderation=None, refusal=None)",
        "W: Cannot reach the mirror\nE: The total is odd",
    ],
)
def test_hosts_files_arguments_markup_and_dumps_are_no_signal(message):
    assert classify(message=message).bucket == Bucket.UNKNOWN


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Connection closed by the broker: ACCESS_REFUSED", Cause.PERMISSION_DENIED),
        ("socket closed after the answer 401 Unauthorized", Cause.BAD_CREDENTIALS),
        ("Channel closed: PRECONDITION_FAILED - unknown delivery tag 7", Cause.BAD_REQUEST),
        ("Authentication failed: dial tcp 192.0.2.1:443: no route", Cause.CONNECTION_FAILED),
        ("Error 400: the server found no response to that tool call", Cause.BAD_REQUEST),
    ],
)
def test_the_reason_decides_over_the_error_that_wraps_it(message, cause):
    assert classify(message=message).root_cause == cause


@pytest.mark.parametrize(
    ("frame", "error", "cause"),
    [
        ("_execute_child\n    raise error", "No such file or directory: 'x'", "MissingProgram"),
        ("load\n    open(name)", "No such file or directory: 'x'", "MissingPath"),
        ("main\n    wait.until(EC.alert_is_present())", "TimeoutException", "SelectorStale"),
        ("main\n    driver.get(address)", "TimeoutException", "DeadlineExceeded"),
    ],
)
def test_a_frame_tells_what_was_started_or_awaited(frame, error, cause):
    message = f'Traceback (most recent call last):\n  File "a.py", line 3, in {frame}\n{error}'

    assert classify(message=message).root_cause == cause


def test_no_phrase_holds_a_sign_that_no_message_keeps():
    clauses = [clause for rule in RULES for clause in rule.clauses]
    lists = {text for clause in clauses for text in either(*clause.terms, clause.unless)}
    phrases = {phrase for text in lists for phrase in re.split(r",\s|\n", text) if phrase.isascii()}
    notation = re.compile(r" \.\.\. | ~ |\[[^]]*]|[a-z0-9 *#+?()|^$]")

    assert len(phrases) > 3000
    assert [phrase for phrase in phrases if notation.sub("", phrase)] == []


def test_the_end_of_a_long_output_is_read():
    output = "compiling\n" * 50_000 + "curl: (7) Connection refused"

    assert classify(message=output).bucket == Bucket.NETWORK


def test_a_stored_rule_name_means_one_rule():
    names = [rule.name for rule in RULES]

    assert len(set(names)) == len(names)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text(st.characters(exclude_categories=())), st.text(max_size=20))
def test_any_text_is_classified_and_masked(message, root_cause):
    found = classify(message=message, root_cause=root_cause)

    assert found.bucket in Bucket.values
    assert len(fingerprint(message=message, classification=found)) == 32
    assert len(pattern_title(message * 100)) <= 200


@pytest.mark.parametrize(
    ("message", "is_a_test"),
    [
        ("Upload of order 777123 failed", False),
        ("Job 12 failed in the second step", False),
        ("12 passed, 2 failed", True),
        ("3 failing tests", True),
    ],
)
def test_a_number_before_failed_counts_tests_only_in_a_summary(message, is_a_test):
    assert (classify(message=message).root_cause == Cause.TEST_FAILED) == is_a_test

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kilearn.text import strip_context
from learning.transcripts import notes
from learning.transcripts.compaction import BudgetTooSmall, compact
from learning.transcripts.messages import calls_of, read_message, results_of
from learning.transcripts.notes import HEADING
from learning.transcripts.tokens import estimate_tokens
from tests.support.model import HANG, TRICKLE, Response
from tests.support.transcripts import SESSION as LOG_ID
from tests.support.transcripts import (
    assistant,
    claude_line,
    openai_call,
    send,
    send_lines,
    shell,
    tool_use,
    user,
)

HEAD = [{"role": "system", "content": "You fix tills."}, user("Fix the receipt total.")]
_ids = count()


def in_parallel_anthropic(outputs):
    pairs = [shell("make", output) for output in outputs]
    return [
        assistant([call["content"][0] for call, _ in pairs]),
        user([result["content"][0] for _, result in pairs]),
    ]


def in_parallel_openai(outputs):
    pairs = [openai_call(f"c{next(_ids)}", output) for output in outputs]
    calls = [call["tool_calls"][0] for call, _ in pairs]
    return [{**pairs[0][0], "tool_calls": calls}, *(result for _, result in pairs)]


texts = st.builds(str.__mul__, st.sampled_from(["word ", "語", "ж\n", '"']), st.integers(1, 300))
outputs = st.lists(texts, min_size=1, max_size=3)
exchanges = st.one_of(
    texts.map(lambda text: [user(text)]),
    texts.map(lambda text: [assistant(text)]),
    outputs.map(in_parallel_anthropic),
    outputs.map(in_parallel_openai),
)
growth = st.lists(exchanges, max_size=10).map(lambda each: [one for all_ in each for one in all_])
rounds = st.lists(st.tuples(growth, st.integers(150, 2500)), min_size=1, max_size=4)


def compacted(messages, max_tokens, summarise=None, keep_latest=True):
    entries = [read_message(message) for message in messages]
    return compact(
        entries,
        transcript="chat",
        max_tokens=max_tokens,
        summarise=summarise,
        keep_latest=keep_latest,
    )


def restored(result, original):
    """The compacted messages, with the dropped span in place of the note."""
    if result.start == result.stop:
        return result.messages
    head, note, tail = (
        result.messages[: result.start],
        result.messages[result.start],
        result.messages[result.start + 1 :],
    )
    assert f"start={result.start}&stop={result.stop}" in note["content"]
    return head + original[result.start : result.stop] + tail


def assert_fit_to_send(result, max_tokens):
    assert result.tokens <= max_tokens
    assert result.messages[:2] == HEAD
    assert sum(HEADING in str(message) for message in result.messages) <= 1
    calls = [call.id for message in result.messages for call in calls_of(message)]
    assert calls == [each.call_id for message in result.messages for each in results_of(message)]


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(rounds, st.sampled_from([None, lambda span, tokens: "長い " * 5000]))
def test_kept_plus_dropped_is_the_original_as_a_transcript_grows(rounds, summarise):
    original = list(HEAD)
    for added, max_tokens in rounds:
        original += added
        result = compacted(original, max_tokens, summarise, keep_latest=False)

        assert restored(result, original) == original
        assert_fit_to_send(result, max_tokens)


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(rounds)
def test_kept_plus_dropped_is_the_original_when_compacted_messages_are_compacted(rounds):
    context = list(HEAD)
    for added, max_tokens in rounds:
        before = context + added
        result = compacted(before, max_tokens, keep_latest=False)
        context = result.messages

        assert restored(result, before) == before
        assert_fit_to_send(result, max_tokens)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(growth, st.integers(1, 2500))
def test_the_latest_message_is_kept_or_the_error_names_a_budget_that_keeps_it(added, max_tokens):
    original = HEAD + added
    try:
        result = compacted(original, max_tokens)
    except BudgetTooSmall as refused:
        max_tokens = refused.needed
        result = compacted(original, max_tokens)

    assert result.messages[-1] == original[-1]
    assert restored(result, original) == original
    assert_fit_to_send(result, max_tokens)


def test_the_latest_exchange_is_kept_before_a_full_note():
    last = shell("cat total.py", "x" * 3000)
    messages = [*HEAD, user("Round half up. " * 200), *last]
    least = sum(map(estimate_tokens, HEAD + last)) + 100

    assert compacted(messages, least).messages[-2:] == last


def test_a_call_that_waits_for_its_result_stays_last():
    messages = [*HEAD, assistant("Hm. " * 900), shell("make")[0]]

    assert compacted(messages, 400).messages[-1] == messages[-1]


def test_a_span_of_calls_alone_still_gets_a_note_that_says_something():
    messages = [*HEAD, *shell("make lint", error="E501 " * 900), assistant("Hm.")]

    note = compacted(messages, 900).messages[2]["content"]

    for part in ("Fix the receipt total.", "make lint", "Last error: Exit code 1 E501"):
        assert part in note


def test_a_picture_costs_its_pixels_and_not_its_base64():
    picture = {"type": "image_url", "image_url": {"url": "A" * 500_000}}

    assert estimate_tokens(user([picture])) < 2000


SESSION = [
    *HEAD,
    assistant("I decided to keep cents as integers."),
    *tool_use("Edit", {"file_path": "src/total.py"}),
    user("Also handle refunds, with token ghp_" + "k7Qz" * 9),
    *tool_use(
        "TodoWrite",
        {"todos": [{"content": "Round", "status": "completed"}, {"content": "Test refunds"}]},
    ),
    *shell("pytest", "dots " * 2000),
    assistant("All green."),
]


def compact_by_api(api, max_tokens=900):
    send(api, SESSION)
    return api.post("/api/transcripts/chat/compact", {"max_tokens": max_tokens})


def test_the_extracted_note_stands_for_the_span_and_leads_to_it(api):
    reply = compact_by_api(api).json()
    head, note, tail = (
        reply["messages"][:2],
        reply["messages"][2]["content"],
        reply["messages"][3:],
    )

    for part in ("Also handle refunds", "src/total.py", "cents as integers", "do: Test refunds"):
        assert part in note
    assert strip_context(note) == ""
    dropped = api.get(note.split("GET ")[1].split()[0]).json()["items"]
    assert reply["dropped"] == {"start": 2, "stop": 2 + len(dropped)}
    assert head + dropped + tail == api.get("/api/transcripts/chat/messages").json()["items"]


def test_what_fits_is_returned_whole(api):
    reply = compact_by_api(api, 100_000).json()

    assert len(reply["messages"]) == len(SESSION)
    assert reply["dropped"]["start"] == reply["dropped"]["stop"]


def test_a_budget_too_small_for_the_head_is_refused(api):
    reply = compact_by_api(api, 20)

    assert (reply.status_code, reply.json()["field"]) == (422, "max_tokens")
    assert "needs at least" in reply.json()["detail"]


def test_a_last_exchange_that_is_too_large_is_dropped_only_if_asked(api):
    send(api, [*HEAD, *shell("cat dump.sql", "row " * 9000)])
    url = "/api/transcripts/chat/compact"

    refused = api.post(url, {"max_tokens": 900})
    allowed = api.post(url, {"max_tokens": 900, "keep_latest": False})

    assert refused.status_code == 422
    assert "keep_latest" in refused.json()["detail"]
    assert allowed.json()["dropped"] == {"start": 2, "stop": 4}


def test_inline_subagents_are_dropped_with_the_call_that_started_them(api):
    call, result = tool_use("Task", {"prompt": "Find the till"}, "It is in till.py")
    inline = [user("Find the till"), *shell("ls", "till.py")]
    request, reply = user("<command-name>/fix</command-name><command-args>it"), assistant("Done.")
    log = [claude_line(request), claude_line(call)]
    log += [claude_line(message, isSidechain=True) for message in inline]
    send_lines(api, [*log, claude_line(result), claude_line(reply)])

    kept = api.post(f"/api/transcripts/{LOG_ID}/compact", {"max_tokens": 100_000}).json()

    assert kept["dropped"] == {"start": 1, "stop": 6}
    assert kept["messages"][::2] == [request, reply]


def test_a_model_writes_the_note_and_sees_no_secret(api, model):
    model.reply = "Goals: totals and refunds."

    note = compact_by_api(api).json()["messages"][2]["content"]

    assert "Goals: totals and refunds.\nFiles: src/total.py" in note
    assert "Also handle refunds" in model.prompts[0]
    assert "ghp_" not in model.prompts[0]


@pytest.mark.parametrize("reply", [HANG, TRICKLE, Response(400), ""])
def test_the_note_is_extracted_when_the_model_gives_none(api, model, monkeypatch, reply):
    monkeypatch.setattr(notes, "DEADLINE_SECONDS", 0.2)
    model.reply = reply

    assert "cents as integers" in compact_by_api(api).json()["messages"][2]["content"]


def test_only_one_request_at_a_time_waits_for_the_model(model):
    span = [read_message(user("Go"))]
    rivals = []

    def reply_after_a_rival_asks(prompt):
        with ThreadPoolExecutor(1) as pool:
            rivals.append(pool.submit(notes.summarise_with_model, span, 100).result())
        return "A note"

    model.reply = reply_after_a_rival_asks

    assert notes.summarise_with_model(span, 100) == "A note"
    assert rivals == [""]

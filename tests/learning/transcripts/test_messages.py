import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core import serializers
from django.db import connection

from learning.models import Event
from learning.transcripts import api as transcripts_api
from learning.transcripts.models import Message, Transcript
from learning.transcripts.services import append_messages
from tests.support.transcripts import assistant, openai_call, send, send_lines, shell, user


def read(api, query=""):
    return api.get(f"/api/transcripts/chat/messages{query}")


def test_messages_come_back_as_they_were_sent(api):
    odd = "NUL \0, half a pair \ud83d, 日本語"
    messages = [
        {"role": "system", "content": odd, "z": 10**40, "a": {"cache": True}},
        user(odd),
        *openai_call("c1", odd, arguments="{not json"),
        *shell(odd, error=odd, call_id=odd),
    ]
    send(api, messages[:5])
    send(api, messages, offset=0)

    assert json.dumps(read(api).json()["items"]) == json.dumps(messages)
    assert read(api, "?start=1&stop=3").json() == {"items": messages[1:3], "next": None}
    assert Event.objects.count() == 2


def test_sending_a_span_twice_changes_nothing(api):
    messages = [user("Go"), *shell("make", error="No rule")]

    replies = [send(api, messages).json(), send(api, messages[1:], offset=1).json()]

    assert replies == [{"next_offset": 3}] * 2
    assert (Message.objects.count(), Event.objects.count()) == (3, 1)


def test_a_span_sent_twice_at_once_is_stored_once(transactional_db, project):
    messages = [user("Go"), *shell("make")]

    def append(_):
        try:
            return append_messages(
                project_id=project.pk, name="chat", agent="a", offset=0, messages=messages
            )
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(append, range(6))) == {3}
    assert (Message.objects.count(), Event.objects.count()) == (3, 1)


def test_history_cannot_be_rewritten_or_left_with_a_gap(api):
    send(api, [user("Go")])

    assert send(api, [user("Stop"), user("Now")]).status_code == 409
    assert send(api, [user("Later")], offset=2).json()["next_offset"] == 1
    assert send_lines(api, ["{}"], name="chat").status_code == 409
    assert read(api).json()["items"] == [user("Go")]


@pytest.mark.parametrize("bad", [{"content": "Hi"}, {"role": []}, user(7), "Hi"])
def test_a_malformed_message_is_named(api, bad):
    reply = send(api, [user("Fine"), bad])

    assert (reply.status_code, reply.json()["field"]) == (422, "messages.1")
    assert not Transcript.objects.exists()


def test_a_token_in_its_id_is_refused(api):
    reply = send(api, [user("Go")], name="ghp_" + "q8Zr4TfLw0Xb7NcY2mKd9HsVe5JuA1oPi3Gt")

    assert (reply.status_code, reply.json()["field"]) == (422, "id")


def test_another_project_cannot_read_or_compact_it(api, other_api):
    send(api, [user("Go")])

    assert read(other_api).status_code == 404
    assert other_api.post("/api/transcripts/chat/compact", {"max_tokens": 999}).status_code == 404


def test_a_long_span_is_read_in_pages(api, monkeypatch):
    monkeypatch.setattr(transcripts_api, "MAX_READ_AT_ONCE", 2)
    messages = [user(str(number)) for number in range(5)]
    send(api, messages)

    first = read(api, "?start=1&stop=4").json()
    second = api.get(first["next"]).json()

    assert (first["items"] + second["items"], second["next"]) == (messages[1:4], None)


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Error: connection refused", "FAILURE"),
        ("Traceback (most recent call last):\n...", "FAILURE"),
        ("bash: rg: command not found", "FAILURE"),
        ('{"error": "quota exceeded"}', "FAILURE"),
        ('{"exit_code": 2, "stderr": "no"}', "FAILURE"),
        ('{"error": null, "rows": 3}', "SUCCESS"),
        ("Error handling is in errors.py", "SUCCESS"),
        ("12 passed, 0 failed", "SUCCESS"),
    ],
)
def test_an_openai_result_is_judged_by_its_text(api, output, outcome):
    send(api, openai_call("c1", output))

    assert Event.objects.get().outcome == outcome


def test_calls_that_reuse_an_id_are_separate_events(api):
    send(api, openai_call("call_0", "Error: busy"))
    send(api, openai_call("call_0", "done"), offset=2)

    assert sorted(Event.objects.values_list("outcome", flat=True)) == ["FAILURE", "SUCCESS"]


@pytest.mark.parametrize(
    ("said", "mark"),
    [
        ("No, use pnpm.", "correction"),
        ("違います。pnpm を使ってください", "correction"),
        ("Нет, возьми pnpm", "correction"),
        ("Now add a test", ""),
    ],
)
def test_corrections_are_marked(api, said, mark):
    send(api, [user("Don't break the build"), assistant("I ran npm."), user(said)])

    marks = Message.objects.order_by("position").values_list("mark", flat=True)
    assert list(marks) == ["", "", mark]


def test_no_secret_reaches_the_database(api):
    token, password = "ghp_" + "k7Qz" * 9, "hunter2x"
    messages = [
        user(f"Deploy with {token}"),
        *openai_call("c1", f"Error: bad {token}", arguments=json.dumps({"password": password})),
        shell(f"curl -H 'Authorization: Bearer {token}' localhost")[0],
    ]
    send(api, messages)

    rows = [row for model in (Transcript, Message, Event) for row in model.objects.values()]
    assert len(rows) == 6
    assert token not in str(rows)
    assert password not in str(rows)


def test_a_transcript_survives_serialisation(api):
    send(api, [user("Go \0"), *shell("make")])
    dumped = serializers.serialize("json", Message.objects.all())
    before = read(api).json()
    Message.objects.all().delete()

    for row in serializers.deserialize("json", dumped):
        row.save()

    assert read(api).json() == before


def test_appending_takes_the_same_queries_for_any_length(api, django_assert_max_num_queries):
    messages = [message for number in range(40) for message in shell(f"echo {number}")]

    with django_assert_max_num_queries(24):
        send(api, messages)

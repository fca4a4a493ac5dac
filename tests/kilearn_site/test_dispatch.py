"""What the server does with a connection, before and after Django has the request."""

import fcntl
import json
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.support.events import failure, report
from tests.support.programs import wait_for
from tests.support.server import PASSWORD, send_half, status_of

AUDIT = "/audit/export.jsonl"
TABLE = "kilearn_core_auditentry"


def send(server, first_line, *headers, body=b""):
    sender = socket.socket()
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    sender.settimeout(30)
    sender.connect(("127.0.0.1", server.port))
    lines = [first_line + b" HTTP/1.1", b"Host: 127.0.0.1", *map(str.encode, headers), b"", body]
    sender.sendall(b"\r\n".join(lines))
    return sender


def sign_in(server):
    server.create_user("ann", "admin")
    browser = server.client("")
    browser.get("/accounts/login/")
    form = {"username": "ann", "password": PASSWORD}
    browser.post(
        "/accounts/login/", data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    )
    return browser


def test_reports_that_share_a_commit_each_get_their_own_answer(server):
    clients = [server.client(server.create_key()) for _ in range(2)]

    def kinds(number):
        return [
            ({"json": failure(event_id=f"one-{number}")}, 200, (1, 0, 0)),
            ({"json": [report(event_id=f"two-{number}")] * 2 + [{}]}, 200, (1, 1, 1)),
            ({"json": report("MAYBE")}, 422, None),
            ({"content": b"{"}, 422, None),
        ]

    def answer(client, body):
        response = client.post("/api/events", **body)
        if not response.is_success:
            return response.status_code, None
        receipt = response.json()
        return 200, (receipt["accepted"], receipt["duplicates"], len(receipt["rejected"]))

    cases = [
        (client, *kind) for number in range(20) for client in clients for kind in kinds(number)
    ]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda case: answer(*case[:2]), cases))

    assert answers == [case[2:] for case in cases]
    assert [client.get("/api/stats").json()["events"] for client in clients] == [40, 40]


@pytest.mark.parametrize("prefix", [b"/", b"/api/events/", b"/api/skills/", b"/static/"])
def test_odd_bytes_in_an_address_are_the_senders_error(server, prefix):
    key = f"Authorization: Bearer {server.create_key()}"
    statuses = set()
    for odd in (
        b"%ff%fe",
        b"%00",
        b"%",
        b"%ed%a0%80",
        b"\xff",
        "é".encode(),
        b"x?q=\xff",
        b"x?%ff",
    ):
        with send(server, b"GET " + prefix + odd, key, "X-Note: é") as sender:
            statuses.add(status_of(sender))

    assert statuses <= {302, 400, 404, 422}


def test_a_length_that_is_given_twice_counts_once(server):
    body = json.dumps(report()).encode()
    headers = f"Authorization: Bearer {server.create_key()}", *[f"Content-Length: {len(body)}"] * 2
    with send(server, b"POST /api/events", *headers, body=body) as sender:
        assert status_of(sender) == 200


def test_slow_downloads_and_strangers_leave_the_pages_to_others(start_server):
    server = start_server(KILEARN_DATABASE_URL="", KILEARN_WEB_WORKERS="1")
    browser = sign_in(server)
    with closing(sqlite3.connect(server.home / "kilearn.sqlite3")) as database, database:
        database.execute(f"UPDATE {TABLE} SET subject = hex(zeroblob(50000))")
        _, *columns = (row[1] for row in database.execute(f"PRAGMA table_info({TABLE})"))
        copied = ", ".join(f'"{name}"' for name in columns)
        for _ in range(7):
            database.execute(f"INSERT INTO {TABLE} ({copied}) SELECT {copied} FROM {TABLE}")
    cookie = "Cookie: " + "; ".join(f"{name}={value}" for name, value in browser.cookies.items())

    with ExitStack() as stack:
        readers = [
            stack.enter_context(send(server, f"GET {AUDIT}".encode(), cookie)) for _ in range(5)
        ]
        began = [status_of(reader) for reader in readers]
        for _ in range(130):
            stack.enter_context(send_half(server, "/accounts/login/", "Content-Length: 5000"))
        wait_for(lambda: server.client("").get("/accounts/login/").status_code == 503)
        head, whole = browser.head(AUDIT), browser.get(AUDIT)

        assert (began, browser.get("/").status_code, head.status_code) == ([200] * 5, 200, 200)
        assert (head.content, len(whole.text.splitlines()) >= 128) == (b"", True)


def test_a_report_that_is_under_way_at_a_stop_is_stored_and_answered(start_server):
    server = start_server(KILEARN_DATABASE_URL="")
    body = json.dumps(report(event_id="last")).encode()
    headers = f"Authorization: Bearer {server.create_key()}", f"Content-Length: {len(body)}"
    with (
        (server.home / "kilearn.sqlite3-turn").open("ab") as turn,
        send(server, b"POST /api/events", *headers, "Expect: 100-continue") as sender,
    ):
        assert status_of(sender) == 100
        server.process.send_signal(signal.SIGTERM)
        fcntl.flock(turn, fcntl.LOCK_EX)
        sender.sendall(body)
        sender.settimeout(0.7)
        with pytest.raises(TimeoutError):
            sender.recv(1)
        turn.close()
        sender.settimeout(30)

        assert (status_of(sender), server.process.wait(30)) == (200, 0)
    assert server.sql("SELECT event_id FROM learning_event") == [("last",)]

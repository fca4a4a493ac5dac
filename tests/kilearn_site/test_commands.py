import json
import sqlite3


def test_a_key_is_printed_alone_stored_hashed_and_revoked_at_once(server):
    printed = server.run("key", "create", "--project", "keys", "--role", "agent").stdout
    key = printed.removesuffix("\n")
    client = server.client(key)
    assert client.get("/api/stats").status_code == 200
    assert not any(key.encode() in file.read_bytes() for file in server.home.iterdir())

    server.run("key", "revoke", key[:12])

    assert {client.get("/api/stats").status_code for _ in range(10)} == {401}
    [listed] = json.loads(server.run("key", "list", "--project", "keys", "--json").stdout)
    assert listed["revoked_at"]


def test_a_new_person_gets_a_link_to_the_running_server(server):
    link = server.run("user", "create", "invited", "--role", "viewer").stdout.strip()

    assert link.startswith(server.url)
    assert "You will sign in as invited" in server.client("").get(link).text


def test_a_refusal_is_one_line(home):
    done = home.run("user", "create", "a b", "--role", "viewer", check=False)

    assert done.returncode == 1
    assert done.stderr.startswith("Error: Enter a valid username.")


def test_a_database_is_copied_before_it_is_upgraded(home):
    key = home.create_key("shop")
    home.sql("DROP TABLE django_session")
    home.sql("DELETE FROM django_migrations WHERE app = 'sessions'")

    done = home.run("key", "list")

    [copy] = home.home.glob("before-upgrade-*")
    assert str(copy) in done.stderr
    assert key[:12] in done.stdout
    tables = sqlite3.connect(copy).execute("SELECT name FROM sqlite_schema").fetchall()
    assert ("kilearn_core_apikey",) in tables
    assert ("django_session",) not in tables


def test_a_database_from_a_newer_version_is_left_alone(home):
    home.sql("INSERT INTO django_migrations VALUES (999, 'skills', '0099_next', '2030-01-01')")

    assert "newer kilearn" in home.run("key", "list", check=False).stderr

"""Who may open each page, and a visit whose writes are undone."""

from contextlib import contextmanager

from django.db import connection, transaction
from django.test import Client

from tests.support.world import all_routes

PUBLIC = {
    "login",
    "set_language",
    "link_setup",
    "link_password",
    "link_sign_in",
    "api_reference",
    "sso_start",
    "sso_finish",
}
ABOUT_ONESELF = {"logout", "change_password", "admin_password", "manage:own_keys"}
ADMIN_ONLY = {
    "erase",
    "first_key",
    "manage:people",
    "manage:change_person",
    "manage:password_link",
    "manage:person_projects",
    "manage:projects",
    "manage:project",
    "manage:add_key",
    "manage:revoke_key",
    "skills:read_backlog",
    "transcripts:delete",
}
AUTHOR_ONLY = {"approvals:withdraw"}
SHARED_LABELS = {
    *("description", "body", "canary", "other_file"),  # The skill's approved versions,
    *("case-name", "case-input", "case-expected_mode", "expected_contains"),  # its tests,
    "answer",  # and how the live version did on them.
    *("signature_key", "intent_class"),  # Advice repeats the question.
}
FORM = {"decision": "approve", "comment": "Because.", "reason": "Because.", "skill": "send-mail"}


def is_call(route):
    paths = ("/api/", "/v1/", "/healthz", "/metrics")
    return route.pattern.startswith(paths) and route.name != "api_reference"


def pages(world):
    return [(route.name, world.fill(route)) for route in all_routes() if not is_call(route)]


@contextmanager
def undone():
    """Yields the statements that wrote, which are then rolled back."""
    writes = []

    def note(execute, sql, params, many, context):
        if sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
            writes.append(f"{sql} {params}")
        return execute(sql, params, many, context)

    with transaction.atomic(), connection.execute_wrapper(note):
        yield writes
        transaction.set_rollback(True)


def visit(client, method, path):
    with undone() as writes:
        if method == "POST" and not path.startswith(("/api/", "/v1/")):
            response = Client.post(client, path, FORM)
        else:
            response = client.generic(method, path, "{}", "application/json")
    return response, writes

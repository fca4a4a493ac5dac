"""Every URL, as each kind of caller. A new one must be private, or be listed in `routes`."""

from django.apps import apps
from django.contrib import admin as admin_site
from django.test import Client
from django.urls import reverse

from kilearn_core.auth.actors import Role
from kilearn_site.api import api as ninja_api
from skills.models.evaluations import Evaluation
from tests.kilearn_site.routes import (
    ABOUT_ONESELF,
    ADMIN_ONLY,
    AUTHOR_ONLY,
    PUBLIC,
    SHARED_LABELS,
    is_call,
    pages,
    visit,
)
from tests.support.core import member, signed_in
from tests.support.world import all_routes, labels_in

OPEN_TO_PROGRAMS = {"/healthz", "/api/openapi.json"}
# Skills are shared, so their calls are the same for every project.
PROJECT_ROWS = ("/api/approvals/", "/api/events/", "/api/proposals/", "/api/transcripts/")
# These also address a skill of that name, and there is none.
FIXED_NAMES = {"/api/skills/deprecated", "/api/skills/generate"}


def calls(world):
    """Each method that a path takes. The API's roots answer 404 to everyone."""
    paths = {
        world.fill(route)
        for route in all_routes()
        if is_call(route) and not route.name.endswith("api-root")
    }
    return [
        (method, path)
        for path in sorted(paths - OPEN_TO_PROGRAMS)
        for method in Client().patch(path)["Allow"].split(", ")
    ]


def test_no_page_opens_without_a_sign_in_not_even_to_a_key(world, api, other_api):
    for name, path in [*pages(world), ("admin", "/admin/kilearn_core/user/")]:
        for caller in (Client(), api, other_api):
            for method in ("GET", "POST"):
                response, writes = visit(caller, method, path)
                if name in PUBLIC:
                    assert "planted" not in response.text, path
                else:
                    assert "/login/?next=" in response.get("Location", ""), (method, path)
                    assert writes == [], (method, path)


def test_each_role_reaches_its_own_pages_and_a_viewer_changes_nothing(
    world, other_project, viewer, reviewer, admin
):
    clients = {person: signed_in(person) for person in (viewer, reviewer, admin)}
    insider = signed_in(member("insider", shop=Role.REVIEWER))
    for name, path in pages(world):
        if name in PUBLIC | ABOUT_ONESELF:
            continue
        for person, client in clients.items():
            (page, written), (answer, writes) = (visit(client, m, path) for m in ("GET", "POST"))
            statuses, where = {page.status_code, answer.status_code}, (person.role, path)

            assert written == [], where
            assert "default-src 'self'" in page["Content-Security-Policy"], where
            if name in AUTHOR_ONLY or (name in ADMIN_ONLY and person != admin):
                assert 403 in statuses, where
                assert page.status_code in {302, 403}, where
                assert (answer.status_code in {403, 405}, writes) == (True, []), where
            elif person == viewer:
                assert page.status_code in {200, 302, 403}, where
                assert answer.status_code in {403, 405}, where
                assert writes == [], where
            else:
                assert page.status_code in {200, 302}, where
                assert answer.status_code in {200, 302, 404, 405, 409, 422}, where
                if person == reviewer:  # A reviewer of this project alone gets as far.
                    for method, expected in (("GET", page), ("POST", answer)):
                        got, _ = visit(insider, method, path)
                        assert got.status_code == expected.status_code, (method, path)


def test_no_form_is_taken_without_its_csrf_token(world, admin):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(admin)

    for _, path in pages(world):
        response, writes = visit(browser, "POST", path)
        assert (response.status_code, writes) == (403, []), path


def test_no_call_answers_without_a_key_not_even_to_a_signed_in_person(
    world, viewer, reviewer, admin
):
    callers = [Client(), *map(signed_in, (viewer, reviewer, admin))]
    every_call = calls(world)

    assert len(every_call) >= len(ninja_api.get_openapi_schema()["paths"])
    for method, path in every_call:
        for caller in callers:
            response, writes = visit(caller, method, path)
            assert (response.status_code, writes) == (401, []), (method, path)


def test_a_key_sees_only_its_own_project_and_approves_nothing(world, api, other_api):
    own_labels, leaked_labels = set(), set()
    for method, path in calls(world):
        (own, writes), (other, _) = (visit(caller, method, path) for caller in (api, other_api))

        if path in FIXED_NAMES and own.status_code == 404:
            continue
        assert own.status_code in ({200} if method == "GET" else {200, 201, 202, 409, 422}), path
        assert other.status_code in (
            {404, 422} if path.startswith(PROJECT_ROWS) else {own.status_code, 404}
        ), path
        assert not any("request.approved" in statement for statement in writes), path
        own_labels |= labels_in(own.text)
        leaked_labels |= labels_in(other.text)

    assert own_labels >= {"error_message", "step-locator", "fix", "memory", "message"}
    assert leaked_labels <= SHARED_LABELS
    proposed = Evaluation.objects.filter(version__number=None).latest("pk")
    statuses = [
        each.get(f"/api/evaluations/{proposed.pk}").status_code for each in (api, other_api)
    ]
    assert statuses == [200, 404]


def test_every_model_is_in_the_admin_site_which_only_admins_open(world, reviewer, admin):
    ours = ("approvals", "kilearn_core", "learning", "skills")
    as_admin, as_reviewer = signed_in(admin), signed_in(reviewer)

    assert admin_site.site.check(None) == []
    for model in (each for each in apps.get_models() if each.__module__.startswith(ours)):
        assert admin_site.site.is_registered(model), model
        view = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        paths = [reverse(f"{view}_changelist"), reverse(f"{view}_changelist", query={"q": "mail"})]
        paths += [reverse(f"{view}_change", args=[row.pk]) for row in model.objects.all()[:1]]
        for path in paths:
            page = as_admin.get(path)
            assert page.status_code == 200, path
            assert "<x-planted" not in page.text, path
        assert as_reviewer.get(paths[0]).status_code == 302, model

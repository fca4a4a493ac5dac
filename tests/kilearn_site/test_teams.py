"""A person sees and changes only their own projects, and a skill obeys its owner."""

import re

import pytest
from django.apps import apps
from django.urls import reverse

from approvals.models import ApprovalRequest
from approvals.services import approve_request
from kilearn_core.auth.actors import OPERATOR, Role
from kilearn_core.auth.people import update_user
from kilearn_core.auth.scoping import ScopedManager
from kilearn_core.errors import Forbidden
from kilearn_core.models import ApiKey, Job, Membership, Project, User
from skills.models import Skill
from skills.services import limit_to_projects, set_owner
from tests.kilearn_site.routes import (
    ABOUT_ONESELF,
    ADMIN_ONLY,
    AUTHOR_ONLY,
    PUBLIC,
    SHARED_LABELS,
    pages,
    visit,
)
from tests.support.core import ApiClient, member, signed_in
from tests.support.world import SKILL, all_routes, labels_in

SECRET_NAME = "zebra-team"


def folder(body):
    return {"files": {"SKILL.md": f"---\nname: pdf\ndescription: Fills forms.\n---\n{body}\n"}}


def without_tokens(page):
    return re.sub(r"[A-Za-z0-9]{40,64}|<time.*?</time>", "", page.text)


def test_every_model_with_a_project_is_scoped():
    for model in apps.get_models():
        if model not in (Job, Membership) and any(
            f.related_model is Project for f in model._meta.fields
        ):
            assert isinstance(model._default_manager, ScopedManager), model


@pytest.mark.slow
@pytest.mark.parametrize("is_shared", [True, False], ids=["shared-skill", "limited-skill"])
def test_an_outsider_finds_nothing_of_a_project_at_any_address(
    project, other_project, other_api, request, is_shared
):
    Project.objects.filter(pk=project.pk).update(name=SECRET_NAME)
    project.refresh_from_db()
    event = {"agent": "/own", "intent_class": "own", "signature_key": "own", "outcome": "FAILURE"}
    other_api.post("/api/events", event)
    outsider = signed_in(member("outsider", billing=Role.REVIEWER))
    world = request.getfixturevalue("world")
    if not is_shared:
        limit_to_projects(actor=OPERATOR, skill=Skill.objects.get(), projects=[project])

    for name, path in pages(world):
        if name in PUBLIC | ABOUT_ONESELF:
            continue
        searched = f"{path}{'&' if '?' in path else '?'}q=planted&days=365"
        for method, address in (("GET", path), ("GET", searched), ("POST", path)):
            response, writes = visit(outsider, method, address)
            text = response.getvalue().decode()

            assert SECRET_NAME not in text, address
            assert labels_in(text) <= (SHARED_LABELS if is_shared else set()), address
            # Anyone who gets a skill may ask for a change to it, or for its tests to run.
            assert not writes or (is_shared and SKILL in path), (address, writes)


@pytest.mark.slow
def test_another_projects_data_changes_no_count_on_any_list(project, other_project, model, request):
    event = {"agent": "/own", "intent_class": "own", "signature_key": "own", "outcome": "FAILURE"}
    ApiClient(other_project).post("/api/events", event)
    outsider = signed_in(member("outsider", billing=Role.REVIEWER))
    lists = [
        route.pattern
        for route in all_routes()
        if "<" not in route.pattern and not route.pattern.startswith(("/api/", "/v1/", "/accounts"))
    ]
    before = {path: outsider.get(path) for path in lists}
    request.getfixturevalue("world")
    limit_to_projects(actor=OPERATOR, skill=Skill.objects.get(), projects=[project])

    for path, page in before.items():
        if page.status_code == 200 and not page.streaming:
            assert without_tokens(outsider.get(path)) == without_tokens(page), path


@pytest.mark.slow
def test_a_role_counts_only_in_its_own_project(world, other_project):
    onlooker = signed_in(member("onlooker", shop=Role.VIEWER, billing=Role.REVIEWER))

    for name, path in pages(world):
        if name in PUBLIC | ABOUT_ONESELF | ADMIN_ONLY | AUTHOR_ONLY:
            continue
        assert not visit(onlooker, "POST", path)[1] or SKILL in path, path


@pytest.fixture
def pdf(maintainer_api, other_project):
    assert maintainer_api.post("/api/skills", folder("Ours.")).status_code == 201
    return Skill.objects.get()


def test_another_teams_maintainer_key_files_a_request_with_the_owner(pdf, other_project):
    theirs = ApiClient(other_project, "maintainer")
    ours, asking = member("ours", shop=Role.REVIEWER), member("theirs", billing=Role.REVIEWER)

    answer = theirs.put("/api/skills/pdf", {**folder("Theirs."), "base_version": 1})

    request = ApprovalRequest.objects.get()
    assert (answer.status_code, Skill.objects.get().live.number) == (202, 1)
    assert theirs.get(f"/api/approvals/{request.pk}").status_code == 200
    assert "Theirs." in signed_in(asking).get(request.get_absolute_url()).text
    with pytest.raises(Forbidden):
        approve_request(request=request, actor=asking.actor)
    signed_in(ours).post(request.get_absolute_url(), {"decision": "approve"})
    assert Skill.objects.get().live.number == 2


def test_the_owners_change_applies_at_once_and_makes_an_unseen_request_stale(pdf, other_api):
    other_api.put("/api/skills/pdf", {**folder("Theirs."), "base_version": 1})
    edit = {"base_version": 1, "text_0": folder("Better.")["files"]["SKILL.md"]}

    signed_in(member("ours", shop=Role.REVIEWER)).post(reverse("skills:edit", args=["pdf"]), edit)

    assert "Better." in Skill.objects.get().live.text
    assert ApprovalRequest.objects.get().status == "stale"


def test_another_teams_key_is_not_told_our_commits_or_keys(pdf, maintainer_api, other_api):
    commit = {"id": "a" * 40, "message": "For the zebra deal."}
    maintainer_api.put("/api/skills/pdf", folder("New.") | {"base_version": 1, "commit": commit})

    ours, theirs = (each.get("/api/skills/pdf/versions") for each in (maintainer_api, other_api))

    for private in ("zebra", maintainer_api.actor.name):
        assert (private in ours.text, private in theirs.text) == (True, False)


def test_an_outsiders_own_edit_waits_too(pdf):
    edit = {"base_version": 1, "text_0": folder("Theirs.")["files"]["SKILL.md"]}
    outsider = signed_in(member("theirs", billing=Role.REVIEWER))

    page = outsider.post(reverse("skills:edit", args=["pdf"]), edit, follow=True)

    assert "outside the project that owns the skill" in page.text
    assert Skill.objects.get().live.number == 1


def test_waiting_requests_follow_a_new_owner(pdf, api, other_project):
    api.put("/api/skills/pdf", {**folder("More."), "base_version": 1})

    set_owner(actor=OPERATOR, skill=pdf, owner=other_project)

    assert ApprovalRequest.objects.get().owner == other_project


@pytest.mark.parametrize("change", [{"is_active": False}, {"project_roles": {}}])
def test_a_persons_own_key_ends_with_their_access(client, project, other_project, change):
    person = member("dev", shop=Role.VIEWER)
    browser, form = signed_in(person), {"project": project.pk, "submission": "once"}
    browser.post("/keys/", {"project": other_project.pk})
    secrets = {re.search(r"KEY=(kil_\w+)", browser.post("/keys/", form).text)[1] for _ in "12"}
    headers = {"Authorization": f"Bearer {secrets.pop()}"}
    assert client.get("/api/key", headers=headers).json() == {"project": "shop", "role": "agent"}
    assert (secrets, ApiKey.objects.get().person) == (set(), person)

    update_user(actor=OPERATOR, user=person, role="", **change)

    assert client.get("/api/key", headers=headers).status_code == 401


def test_an_admin_invites_someone_to_one_project_and_later_to_another(
    admin, project, other_project
):
    browser = signed_in(admin)
    browser.post("/people/", {"username": "dev", "role": "reviewer", "projects": [project.pk]})
    person = User.objects.get(username="dev")
    assert (person.role, person.project_roles) == ("", {project.pk: "reviewer"})
    form = {"is_active": "on", "by_project": "1", "base": person.access_version}

    browser.post(f"/people/{person.pk}/", {**form, f"project-{other_project.pk}": "viewer"})
    stale = browser.post(f"/people/{person.pk}/", {**form, "role": "reviewer"}, follow=True)

    person.refresh_from_db()
    assert (person.role, person.project_roles) == ("", {other_project.pk: "viewer"})
    assert "Someone else changed dev" in stale.text


@pytest.mark.parametrize("name", ["ADMIN", "Operator", "kilearn"])
def test_no_name_can_be_taken_for_another(admin, name):
    page = signed_in(admin).post("/people/", {"username": name, "role": "viewer"})

    assert ("is taken" in page.text, User.objects.count()) == (True, 1)

from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from kilearn_core.auth.actors import OPERATOR, Role
from kilearn_core.auth.links import create_password_link, create_setup_link
from kilearn_core.auth.people import create_user, update_user
from kilearn_core.errors import Conflict, Forbidden
from kilearn_core.models import AuditEntry, User
from tests.support.core import signed_in
from tests.support.server import PASSWORD

pytestmark = pytest.mark.django_db


def sign_in(username, password):
    return Client().post("/accounts/login/", {"username": username, "password": password})


def test_only_one_first_admin_is_made_however_many_links_were_printed(client):
    first, second = create_setup_link(), create_setup_link()

    assert client.post(first, {"username": "ops", "password": PASSWORD}).url == "/"

    assert Client().post(second, {"username": "late", "password": PASSWORD}).status_code == 404
    assert [(user.username, user.role) for user in User.objects.all()] == [("ops", Role.ADMIN)]
    assert create_setup_link() is None


def test_a_weak_password_does_not_use_the_link_up(client):
    link = create_setup_link()

    assert "too short" in client.post(link, {"username": "ops", "password": "abc"}).text
    assert client.post(link, {"username": "ops", "password": PASSWORD}).status_code == 302


def test_a_password_link_works_once_and_expires(client, reviewer):
    link = create_password_link(reviewer)
    with time_machine.travel(timezone.now() + timedelta(days=4)):
        assert client.get(link).status_code == 404

    client.post(link, {"password": PASSWORD})

    assert sign_in("reviewer", PASSWORD).status_code == 302
    assert Client().get(link).status_code == 404


def test_guessing_locks_out_one_name_and_not_everyone_behind_the_proxy():
    for name in ("guessed", "bystander"):
        create_user(actor=OPERATOR, username=name, role=Role.VIEWER, password=PASSWORD)

    for _ in range(5):
        sign_in("guessed", "wrong")

    assert sign_in("guessed", PASSWORD).status_code == 429
    assert sign_in("bystander", PASSWORD).status_code == 302


def test_changing_a_password_needs_the_current_one():
    user = create_user(actor=OPERATOR, username="ops", role=Role.VIEWER, password=PASSWORD)
    client, new = signed_in(user), "another long password"

    refused = client.post("/accounts/password/", {"current": "wrong", "password": new})
    client.post("/accounts/password/", {"current": PASSWORD, "password": new})

    assert "not your current password" in refused.text
    assert sign_in("ops", new).status_code == 302


def test_the_last_admin_stays(admin, reviewer):
    with pytest.raises(Conflict, match="only admin"):
        update_user(actor=admin.actor, user=admin, role=Role.VIEWER, is_active=True)

    update_user(actor=admin.actor, user=reviewer, role=Role.ADMIN, is_active=True)
    update_user(actor=admin.actor, user=admin, role=Role.VIEWER, is_active=True)

    assert not User.objects.get(pk=admin.pk).is_staff
    entry = AuditEntry.objects.first()
    assert (entry.before["role"], entry.after["role"]) == ("admin", "viewer")


def test_neither_a_reviewer_nor_a_key_can_add_people(reviewer, maintainer_api):
    for actor in (reviewer.actor, maintainer_api.actor):
        with pytest.raises(Forbidden):
            create_user(actor=actor, username="new", role=Role.ADMIN, password=None)


def test_a_live_update_without_a_session_leads_to_the_sign_in_page(client):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/inbox/"}

    assert client.get("/", headers=headers)["HX-Redirect"] == "/accounts/login/?next=/inbox/"


def test_a_new_password_link_ends_the_earlier_one(client, reviewer):
    first, second = create_password_link(reviewer), create_password_link(reviewer)

    assert client.post(first, {"password": PASSWORD}).status_code == 404
    assert client.get(second.replace("/invite/", "/enter/")).status_code == 404
    assert client.post(second, {"password": PASSWORD}).url == "/"


def test_enabling_a_person_again_revives_no_session_and_no_link(reviewer, viewer):
    theirs, bystander, link = signed_in(reviewer), signed_in(viewer), create_password_link(reviewer)

    for is_active in (False, True):
        update_user(actor=OPERATOR, user=reviewer, role=reviewer.role, is_active=is_active)

    assert theirs.get("/approvals/").status_code == 302
    assert Client().get(link).status_code == 404
    assert bystander.get("/approvals/").status_code == 200


@pytest.mark.slow
def test_a_used_link_signs_in_only_with_the_password_that_it_set(reviewer):
    for link in (create_setup_link(), create_password_link(reviewer)):
        form = {"username": "ops", "password": PASSWORD}
        Client().post(link, form)
        second_click = Client()

        assert Client().post(link, {**form, "password": "another password"}).status_code == 404
        assert second_click.post(link, form).url == "/"
        assert second_click.get("/approvals/").status_code == 200


def test_a_second_click_after_the_sign_in_took_effect_leads_home(db):
    browser, link = Client(enforce_csrf_checks=True), create_setup_link()
    token = str(browser.get(link).context["csrf_token"])
    form = {"username": "ops", "password": PASSWORD, "csrfmiddlewaretoken": token}

    assert [browser.post(link, form).url for _ in range(2)] == ["/", "/"]


def test_the_admin_site_leads_to_the_audited_password_form():
    user = create_user(actor=OPERATOR, username="ops", role=Role.ADMIN, password=PASSWORD)
    client, new = signed_in(user), "another long password"
    form = {"old_password": PASSWORD, "new_password1": new, "new_password2": new}

    page = client.post("/admin/password_change/", form).url
    assert User.objects.get().check_password(PASSWORD)
    client.post(page, {"current": PASSWORD, "password": new})

    assert AuditEntry.objects.first().action == "person.password_changed"

"""Double clicks, reloads and pages that someone else has outdated."""

import re
from datetime import timedelta

import pytest
from django.db.models import F
from playwright.sync_api import expect

from kilearn_core.auth.actors import OPERATOR
from kilearn_core.auth.keys import authenticate_key
from kilearn_core.auth.links import create_setup_link
from kilearn_core.auth.people import update_user
from kilearn_core.auth.projects import update_project
from kilearn_core.models import ApiKey, User
from tests.support.server import PASSWORD


def click_twice(page, name):
    """The server handles both clicks, and the browser shows only the second answer."""
    button = page.get_by_role("button", name=name)
    button.evaluate(
        "({form}) => fetch(form.action,"
        " {method: 'POST', body: new FormData(form), redirect: 'manual'})"
    )
    button.dblclick()


def test_an_old_people_page_cannot_enable_a_disabled_person(page, reviewer):
    page.goto("/people/")
    update_user(actor=OPERATOR, user=reviewer, role="reviewer", is_active=False)
    row = page.get_by_role("row").filter(has=page.get_by_label("Role of reviewer"))

    row.get_by_label("Role of reviewer").select_option("viewer")
    row.get_by_role("button", name="Save").click()

    expect(page.get_by_text("Someone else changed reviewer")).to_be_visible()
    expect(row.get_by_label("Can sign in")).not_to_be_checked()
    assert not User.objects.get(pk=reviewer.pk).is_active


def test_an_old_project_page_shows_the_newer_settings_before_it_replaces_them(page, project):
    page.goto(f"/projects/{project.pk}/")
    update_project(actor=OPERATOR, project=project, name="store", daily_token_ceiling=None)

    page.get_by_label("Daily token ceiling").fill("500")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("The name is now “store”")
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_text("Saved shop.")).to_be_visible()
    project.refresh_from_db()
    assert project.daily_token_ceiling == 500
    expect(page.locator("form:has([name=base])")).to_have_attribute("autocomplete", "off")


@pytest.mark.parametrize(
    ("path", "button"), [("/projects/{}/", "Create key"), ("/", "Create the project and key")]
)
def test_a_double_click_and_a_reload_make_one_key(page, project, path, button):
    page.goto(path.format(project.pk))

    click_twice(page, button)
    shown = page.get_by_text("KILEARN_KEY=kil_")
    secret = re.search(r"kil_\w+", shown.inner_text())[0]
    page.reload()
    assert authenticate_key(secret).key_id == ApiKey.objects.get().pk

    ApiKey.objects.update(created_at=F("created_at") - timedelta(minutes=1))
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("already created the key")
    assert secret not in page.content()

    page.get_by_role("button", name=button).click()
    expect(shown).to_be_visible()
    assert ApiKey.objects.count() == 2


def test_a_double_click_on_an_invitation_shows_a_link_that_works(page, client):
    page.goto("/people/")
    page.get_by_label("Username").fill("newcomer")

    click_twice(page, "Create an invitation link")

    assert client.get(page.get_by_text("/accounts/invite/").inner_text()).status_code == 200


def test_a_double_click_on_create_admin_signs_in(live_server, transactional_db, open_page):
    page = open_page(live_server.url)
    page.goto(create_setup_link())
    page.get_by_label("Username").fill("ops")
    page.get_by_label("Password").fill(PASSWORD)

    click_twice(page, "Create admin")

    expect(page.get_by_role("heading", name="Get started")).to_be_visible()
    assert User.objects.get().is_admin

"""Back, a second person and a double click, on the forms that change a skill."""

import pytest
from playwright.sync_api import expect

from skills import services
from skills.content.cases import Case
from skills.models import Skill
from skills.services import limit_to_projects, set_pass_threshold
from tests.skills.views.forms import fields_of
from tests.support.skills import make_skill, release, skill_text

EDIT, EDIT_TESTS = "/skills/send-mail/edit/", "/skills/send-mail/tests/edit/"
BODY = "Open it.\n\nFill it in.\n\nSend it."


def case(name):
    return {"name": name, "input": "How?", "expected_contains": ["Send"]}


@pytest.fixture
def skill(transactional_db):
    return make_skill(body=BODY, tests=[case("one"), case("two"), case("three")])


def live():
    return Skill.objects.get().live


def save(page, name="Save as a new version"):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def replace(page, old, new):
    box = page.get_by_label("SKILL.md")
    box.fill(box.input_value().replace(old, new))


def test_back_does_not_replace_a_colleagues_version(skill, page):
    page.goto(EDIT)
    replace(page, "Open", "Unlock")
    save(page)
    release(Skill.objects.get(), BODY.replace("Open", "Unlock").replace("Send", "Post"))

    page.go_back()
    replace(page, "Fill", "Type")
    save(page)

    assert live().text == skill_text(body="Unlock it.\n\nType it in.\n\nPost it.")


def test_back_does_not_tick_delete_on_another_test(skill, page):
    page.goto(EDIT_TESTS)
    page.locator("[name=tests-0-DELETE]").check()
    save(page)

    page.go_back()

    expect(page.locator("[name=tests-0-name]")).to_have_value("two")
    expect(page.locator("[name=tests-0-DELETE]")).not_to_be_checked()


def test_a_conflict_keeps_both_texts_and_saves_once_resolved(skill, page, check_page):
    page.goto(EDIT)
    replace(page, "Open", "Unlock")
    release(skill, BODY.replace("Open", "Start").replace("Send", "Post"))
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("Your changes conflict")
    check_page(page)

    save(page)
    expect(page.get_by_text("A conflict is still marked")).to_be_visible()
    replace(page, "<<<<<<< live\nStart it.\n=======\nUnlock it.\n>>>>>>> yours\n", "Both.\n")
    save(page)

    assert live().text == skill_text(body="Both.\n\nFill it in.\n\nPost it.")


def test_edited_tests_are_merged_by_name_with_a_colleagues(skill, page, reviewer, check_page):
    page.goto(EDIT_TESTS)
    page.locator("[name=tests-1-DELETE]").check()
    page.locator("[name=tests-2-input]").fill("Mine?")
    theirs = [Case(**case(name)) for name in ("two", "three", "four")]
    services.update_skill(
        actor=reviewer.actor, skill=skill, files=skill.live.files, tests=theirs, base_version=1
    )
    save(page)
    assert live().number == 2
    check_page(page)

    save(page, "Merge and save")

    assert [(each.name, each.input) for each in live().cases] == [
        ("three", "Mine?"), ("four", "How?"),
    ]  # fmt: skip


def test_an_old_settings_page_does_not_undo_a_colleagues_setting(skill, page, admin, project):
    page.goto("/skills/send-mail/settings/")
    limit_to_projects(actor=admin.actor, skill=skill, projects=[project])
    save(page, "Save the projects")
    expect(page.get_by_role("alert")).to_contain_text(f"meanwhile, to: {project.name}.")
    assert Skill.objects.get().is_limited

    set_pass_threshold(actor=admin.actor, skill=skill, threshold=0.5)
    page.get_by_label("Pass threshold").fill("90")
    save(page, "Save the threshold")
    expect(page.get_by_role("alert")).to_contain_text("meanwhile, to: 50%.")
    save(page, "Save the threshold")
    assert Skill.objects.get().pass_threshold == 0.9


def test_a_double_click_on_save_shows_success(skill, page):
    page.goto(EDIT)
    replace(page, "Open", "Unlock")
    # The first click's request, whose answer the browser drops when the second is sent.
    page.evaluate("""() => fetch("", {
        method: "POST", redirect: "manual",
        body: new FormData(document.querySelector("[data-editor]")),
    }).then(() => null)""")
    assert live().number == 2

    save(page)

    expect(page.get_by_text("send-mail v2 is live.").first).to_be_visible()
    assert page.url.endswith("/skills/send-mail/")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("url", "changes"),
    [("/skills/-/new/", {"text_0": skill_text("other")}), (EDIT_TESTS, {"tests-0-DELETE": "on"})],
)
def test_the_other_editors_take_a_repeated_save_as_the_first(url, changes, skill, person):
    form = {**fields_of(person.get(url)), **changes}

    assert person.post(url, form).url == person.post(url, form).url

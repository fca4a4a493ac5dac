"""Real Chromium. A test that uses it fails on any console error."""

import os
from pathlib import Path

import pytest
from django.conf import settings

from tests.support.core import signed_in
from tests.support.programs import need_program

AXE = Path(__file__).with_name("vendor") / "axe-core" / "axe.min.js"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# No test needs an emulated graphics card, and no page lives long enough to repay optimised scripts.
LIGHT = ["--disable-gpu", "--disable-software-rasterizer", "--js-flags=--max-opt=1"]


def find_chromium():
    # The shell takes half the time, since it draws no window of its own.
    return need_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    """Per module: Playwright keeps an event loop running, which would break `asyncio.run`."""
    from playwright.sync_api import sync_playwright

    executable = find_chromium()
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET + LIGHT)
    del os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"]


@pytest.fixture
def open_page(browser):
    """`open_page(base_url, user=None, **context_options)`. Errors gather in `page.errors`."""
    pages = []

    def open_(base_url, user=None, **options):
        options = {"viewport": {"width": 1360, "height": 900}, **options}
        context = browser.new_context(base_url=base_url, **options)
        if user:
            cookie = signed_in(user).cookies[settings.SESSION_COOKIE_NAME]
            context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": base_url}])
        page = context.new_page()
        page.errors = errors = []
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        pages.append(page)
        return page

    yield open_
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert errors == []


@pytest.fixture
def page(live_server, transactional_db, admin, open_page):
    """Signed in as `admin`, on a server that shares the test's database."""
    return open_page(live_server.url, admin)


@pytest.fixture
def check_page():
    """Assert that the page as it now stands passes axe, and does not scroll sideways."""

    def check(page):
        page.evaluate(AXE.read_text())  # The content security policy would block a script tag.
        violations = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(v["id"], [node["html"] for node in v["nodes"]][:3]) for v in violations] == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return check

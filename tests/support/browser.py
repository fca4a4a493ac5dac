"""Real Chromium. A test that uses it fails on any console error."""

import asyncio
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connections

from tests.support.core import signed_in
from tests.support.programs import need_program

AXE = Path(__file__).with_name("vendor") / "axe-core" / "axe.min.js"
RUN_AXE = "axe.run({resultTypes: ['violations']}).then((results) => results.violations)"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# No test needs an emulated graphics card, and no page lives long enough to repay optimised scripts.
LIGHT = ["--disable-gpu", "--disable-software-rasterizer", "--js-flags=--max-opt=1"]
# The tabs of one context then share a process, and what it has compiled.
ONE_RENDERER = ["--renderer-process-limit=1"]
DESKTOP = {"width": 1360, "height": 900}


def find_chromium():
    # The shell takes half the time, since it draws no window of its own.
    return need_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@contextmanager
def _running(loop):
    """Playwright needs its loop marked as running. Left so, it would break `asyncio.run`."""
    asyncio._set_running_loop(loop)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
            yield
            connections.close_all()  # Under a running loop, Django opens separate ones.
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def _chromium():
    from playwright.sync_api import sync_playwright

    executable = find_chromium()
    with _running(None):
        playwright = sync_playwright().start()
        loop = asyncio.get_running_loop()
        arguments = QUIET + LIGHT + ONE_RENDERER
        browser = playwright.chromium.launch(executable_path=executable, args=arguments)
    yield browser, loop
    with _running(loop):
        playwright.stop()


@pytest.fixture
def browser(_chromium):
    browser, loop = _chromium
    with _running(loop):
        yield browser


@contextmanager
def _tab(context, base_url, user):
    if user:
        cookie = signed_in(user).cookies[settings.SESSION_COOKIE_NAME]
        context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": base_url}])
    with context.new_page() as page:
        page.errors = errors = []
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        yield page
        assert page.errors == []


@pytest.fixture
def open_page(browser):
    """`open_page(base_url, user=None, **context_options)`. Errors gather in `page.errors`."""
    with ExitStack() as opened:

        def open_(base_url, user=None, **options):
            context = browser.new_context(base_url=base_url, **{"viewport": DESKTOP, **options})
            return opened.enter_context(_tab(opened.enter_context(context), base_url, user))

        yield open_


@pytest.fixture(scope="session")
def _spare_contexts():
    return []


@pytest.fixture
def _context(browser, live_server, _spare_contexts):
    """The last test's context if it can be cleared, since a new one has compiled nothing yet."""
    if _spare_contexts:
        context = _spare_contexts.pop()
        context.clear_cookies()
        context.clear_permissions()
    else:
        context = browser.new_context(base_url=live_server.url, viewport=DESKTOP)
        context.new_page()  # Keeps the renderer alive between tests.
    yield context
    # `page.clock` sets the clock of the whole context, and cannot be undone.
    if context.pages[0].evaluate("String(setTimeout).includes('[native code]')"):
        _spare_contexts.append(context)
    else:
        context.close()


@pytest.fixture
def page(live_server, transactional_db, admin, _context):
    """A new tab, signed in as `admin`, on a server that shares the test's database.

    To change more of its context than cookies, permissions and the clock, use `open_page`.
    """
    with _tab(_context, live_server.url, admin) as page:
        yield page


@pytest.fixture
def check_page():
    """Assert that the page as it now stands passes axe, and does not scroll sideways."""

    def check(page):
        if not page.evaluate("'axe' in window"):
            # The content security policy would block a script tag, and `evaluate` compiles anew.
            devtools = page.context.new_cdp_session(page)
            devtools.send("Runtime.evaluate", {"expression": AXE.read_text()})
            devtools.detach()
        violations = page.evaluate(RUN_AXE)
        assert [(v["id"], [node["html"] for node in v["nodes"]][:3]) for v in violations] == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return check

import re
import signal

from playwright.sync_api import expect

from tests.support.server import Server


def test_the_demo_tells_its_story_and_leaves_nothing_behind(tmp_path, open_page, check_page):
    (scratch := tmp_path / "scratch").mkdir()
    own_settings = {"KILEARN_DATABASE_URL": "not a database", "KILEARN_MODEL": "not a model"}
    demo = Server(tmp_path, TMPDIR=str(scratch), **own_settings)
    try:
        demo.start("demo", "--port", str(demo.port))
        page = open_page(demo.url)
        page.goto(re.search(r"http\S+/accounts/\S+", demo.log)[0])

        def news(heading):
            return page.locator("section", has=page.get_by_role("heading", name=heading))

        expect(page.get_by_text("This is demo data")).to_be_visible()
        for text in ["test", "python"]:
            expect(news("What has stopped")).to_contain_text(text)
        expect(news("The costliest mistakes")).to_contain_text("Still recurs")
        expect(news("What needs you now").get_by_role("listitem")).to_have_text(
            [
                re.compile(r"High.*refund-order.*content scan", re.DOTALL),
                re.compile(r"Medium.*checkout.*Helps", re.DOTALL),
                re.compile(r"Medium.*run-migrations.*Regresses", re.DOTALL),
                re.compile(r"Medium.*cut-release.*Regresses", re.DOTALL),
            ]
        )
        for text in ["#place-order", "Regressed"]:
            expect(news("What got worse")).to_contain_text(text)
        for text in ["send-invoice v2", "Withdrawn: it proved worse"]:
            expect(news("What got fixed")).to_contain_text(text)
        check_page(page)

        page.get_by_role("link", name="cut-release").click()
        opened = page.locator(".case-arms > div details[open] > summary:visible")
        expect(opened).to_have_text(["pyproject.toml"] * 2)  # The one file that the arms differ in.
        page.go_back()

        page.get_by_role("link", name="refund-order").first.click()
        expect(page.locator(".invisible")).to_contain_text("account named in the ticket")
        page.get_by_role("button", name="Run the tests").click()
        expect(news("Does it help?")).to_contain_text("1 of 1", timeout=30_000)

        page.goto("/failures/")
        page.locator(".chart:not(.chart-compact) .u-over").first.click()
        expect(page).to_have_url(re.compile("/events/"))

        page.locator(".menu summary").first.click()
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Username").fill("demo")
        page.get_by_label("Password").fill(re.search(r"the password (\S+)", demo.log)[1])
        page.get_by_role("button", name="Sign in").click()
        expect(news("What got worse")).to_be_visible()
        page.close()
    finally:
        exit_code = demo.signal(signal.SIGINT)

    assert exit_code == 0, demo.log
    assert not list(scratch.glob("kilearn-*"))
    assert not demo.home.exists()

"""The manual says what the product does."""

import re
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.support.programs import need_program
from tests.support.server import KILEARN, PASSWORD

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def test_the_tutorial_works_as_written(start_server, open_page, tmp_path):
    need_program("curl")
    tutorial = (ROOT / "docs" / "tutorial.md").read_text()
    serve, exports, *before_review, deliver = re.findall(r"```sh\n(.*?)```", tutorial, re.S)
    *assignments, _kilearn, _serve = serve.split()
    server = start_server(**dict(each.split("=") for each in assignments))

    def run(*blocks):
        script = "".join([exports, *blocks]).replace("http://127.0.0.1:8000", server.url)
        path = f"{Path(KILEARN).parent}:{server.env['PATH']}"
        env = {**server.env, "PATH": path, "KILEARN_CLIENT_HOME": tmp_path / "client"}
        return subprocess.check_output(["bash", "-ec", script], env=env, cwd=tmp_path, text=True)

    page = open_page(server.url)
    page.goto(re.search(r"http\S+/setup/\S+", server.log)[0])
    page.get_by_label("Username").fill("ops")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create admin").click()

    printed = run(*before_review)
    assert re.search(r'"rank": ?1,[^}]*"#send-message"', printed)
    assert re.search(r'"#send",[^}]*"OPEN"', printed)

    page.goto(re.search(r'"url": ?"(.*?)"', printed)[1])
    expect(page.get_by_text("Fixed", exact=True).first).to_be_visible(timeout=30_000)
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_role("status").first).to_contain_text("Approved")

    assert "then click #send-message." in run(deliver)


def test_every_setting_is_documented_and_every_documented_one_is_read():
    settings = (ROOT / "kilearn_site" / "settings.py").read_text()
    client = "".join(path.read_text() for path in (ROOT / "client" / "kilearn").rglob("*.py"))
    read = {*re.findall(r'env\.read\(\s*"(\w+)"', settings), *re.findall(r"KILEARN_(\w+)", client)}

    table = (ROOT / "docs" / "reference" / "settings.md").read_text()

    assert set(re.findall(r"^\| `KILEARN_(\w+)`", table, re.M)) == read


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            path = page.parent / target if target else page
            if not path.exists() or (anchor and anchor not in anchors_of(path)):
                broken.append((page.name, target, anchor))

    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

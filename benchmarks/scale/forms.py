"""Forms, each read from its page and sent as a browser would send it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from html.parser import HTMLParser
from urllib.parse import urlencode

from benchmarks.load.client import Request
from benchmarks.scale.data import PROJECT, Size, memory_text, name_of, skill_files
from benchmarks.scale.timing import RUNS, Bench, Figures, Row

CSRF_TOKEN = "k" * 32
APPROVAL = {"decision": "approve", "comment": "Read it.", "risk_confirmed": "on"}
REJECTION = {"decision": "reject", "comment": "Read it."}


class _Page(HTMLParser):
    """What each form holds before anyone types, by the address that it is sent to."""

    def __init__(self, path: str, html: str) -> None:
        super().__init__()
        self.path, self.open_tag = path, ("", "")
        self.selectable: list[str] = []
        self.forms: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self.fields: dict[str, str] = {}
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = defaultdict(str, {name: value or "" for name, value in attrs})
        name = self.open_tag[1]
        if tag == "form":
            self.fields = self.forms[given["action"].partition("?")[0] or self.path]
        elif tag in ("textarea", "select"):
            self.open_tag = tag, given["name"]
        elif tag == "option" and (name not in self.fields or "selected" in given):
            self.fields[name] = given["value"]
        elif given["name"] == "selected":
            self.selectable.append(given["value"])
        elif tag == "input" and (given["type"] not in ("checkbox", "radio") or "checked" in given):
            self.fields[given["name"]] = given["value"]

    def handle_data(self, data: str) -> None:
        if self.open_tag[0] == "textarea":
            self.fields[self.open_tag[1]] = data.removeprefix("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag == self.open_tag[0]:
            self.open_tag = "", ""


class _Browser:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.headers = {
            "Cookie": f"{bench.samples['cookie']}; csrftoken={CSRF_TOKEN}",
            "X-CSRFToken": CSRF_TOKEN,
            "Content-Type": "application/x-www-form-urlencoded",
        }

    def open(self, path: str) -> _Page:
        with self.bench.site.connect() as connection:
            connection.request("GET", path, headers=self.headers)
            return _Page(path, connection.getresponse().read().decode())

    def post(self, path: str, status: int = 302, **fields: object) -> Request:
        fields.pop("csrfmiddlewaretoken", None)
        body = urlencode(fields, doseq=True).encode()
        return Request("POST", path, body, self.headers, status=status)

    def send(self, page: str, to: str = "", **typed: object) -> Figures:
        """One reading. A refused form is shown again, and so fails for its status."""
        forms = self.open(page).forms
        action = next(each for each in forms if re.search(to or page, each))
        warm_up = Request("GET", "/healthz")
        return self.bench.time_requests([warm_up, self.post(action, **forms[action] | typed)])


def time_forms(bench: Bench, size: Size) -> Iterator[Row]:
    browser, pages = _Browser(bench), dict(bench.samples["pages"])
    for forms in (_decisions, _skill_changes, _patterns, _administration):
        for row in forms(browser, pages, size):
            yield row
            bench.site.finish_jobs()  # Some leave work to a job.


def _decisions(browser: _Browser, pages: dict[str, str], size: Size) -> Iterator[Row]:
    requests = browser.bench.samples["requests"][::-1]
    runs = min(RUNS + 1, len(requests) // 3)
    for turn, fields in enumerate((APPROVAL, REJECTION)):
        paths = [f"/approvals/{pk}/" for pk in requests[turn * runs : (turn + 1) * runs]]
        forms = [browser.post(path, **fields) for path in paths]
        yield f"{fields['decision']} a request", browser.bench.time_requests(forms)
    edit = pages["review, edit and approve"]
    text = browser.open(edit).forms[edit]["text_0"]
    yield "edit and approve", browser.send(edit, text_0=f"{text}\nThen wait.\n", **APPROVAL)
    yield "approve a lesson", browser.send(pages["lesson"], **APPROVAL)
    for page in ("inbox", "lessons"):
        for fields in (APPROVAL, REJECTION):
            chosen = browser.open(pages[page]).selectable
            figures = browser.send(pages[page], "/decide/", selected=chosen, **fields)
            yield f"{fields['decision']} a whole page of the {page}", figures
    yield (
        "add to memory",
        browser.send(pages["memory, add"], text=memory_text(10**7), project=PROJECT),
    )
    yield "edit memory", browser.send(pages["memory, edit"], text=memory_text(10**7 + 1))


def _skill_changes(browser: _Browser, pages: dict[str, str], size: Size) -> Iterator[Row]:
    new, edited = (skill_files(number)["SKILL.md"].decode() for number in (size.skills * 4, 0))
    test = {"tests-0-name": "new", "tests-0-input": "How?", "tests-0-expected_contains": "How"}
    yield "create a skill", browser.send(pages["new skill"], text_0=new)
    yield "edit a skill", browser.send(pages["skill, edit"], text_0=edited)
    yield "edit its tests", browser.send(pages["skill, edit tests"], **test)
    yield "roll it back", browser.send(pages["skill, roll back"], reason="It was better.")
    yield "add a lesson to it", browser.send(pages["lesson, add to a skill"], skill=name_of(0))
    yield "start an evaluation", browser.send(pages["skill with a canary"], "/start/")
    yield "promote a canary", browser.send(pages["skill with a canary"], "/promote/")


def _patterns(browser: _Browser, pages: dict[str, str], size: Size) -> Iterator[Row]:
    page, fix = pages["pattern"], {"decision": "write", "text": "Wait for the form."}
    yield "resolve the busiest pattern", browser.send(page, "/decide/", decision="resolve")
    yield "reopen it", browser.send(page, "/decide/", decision="reopen")
    yield "write a fix for it", browser.send(page, "/fixes/review/", **fix)
    yield "make a test of it", browser.send(page, "/test-case/", skill=name_of(0))
    yield "assign it", browser.send(page, "/assign/", bucket="config")


def _administration(browser: _Browser, pages: dict[str, str], size: Size) -> Iterator[Row]:
    erase = f"{pages['project']}erase/"
    yield "add a person", browser.send("/people/", "/people/$", status=200, username="newcomer")
    yield "add a project", browser.send(pages["projects"], name="new")
    yield "add a key", browser.send(pages["project"], "/keys/$", status=200, **{"key-name": "new"})
    yield "see what erasing a text would take", browser.send(erase, status=200, text="zebra")
    yield "erase it", browser.send(erase, text="zebra", confirmed="on")

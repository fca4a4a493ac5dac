"""Whatever an agent sends stays text, on every page that a link leads to."""

import re
from collections import Counter, deque
from html.parser import HTMLParser
from urllib.parse import parse_qs, urljoin, urlsplit

from django.urls import resolve

from tests.support.core import signed_in
from tests.support.world import all_routes, labels_in, planted

NOT_PAGES = ("/accounts/", "/admin/", "/api/", "/healthz", "/metrics", "/static/", "/v1/")
VISITS_PER_VIEW = 8


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.links, self.faults = "", [], []
        self.feed(html)

    def handle_data(self, data):
        self.text += f" {data}"

    def handle_starttag(self, tag, attributes):
        values = {name: value or "" for name, value in attributes}
        addresses = [values.get(name, "") for name in ("href", "src", "action", "hx-get")]
        if (
            "planted" in f"{tag} {list(values)} {values.get('src')}"
            or any(address.lower().startswith("javascript:") for address in addresses)
            # What the content security policy would block, had it been ours.
            or any(name.startswith(("on", "hx-on")) or name == "style" for name in values)
            or (tag == "script" and "src" not in values and "json" not in values.get("type", ""))
        ):
            self.faults.append(self.get_starttag_text())
        self.links += filter(None, [values.get("hx-get"), tag == "a" and values.get("href")])


def crawl(client, paths):
    """Follow links from `paths`, a few times for each view and set of query parameters."""
    queue, known, visits = deque(paths), set(), Counter()
    while queue:
        path = queue.popleft()
        parts = urlsplit(path)
        undated = re.sub(r"=\d{4}-\d\d-\d\d", "", path)  # Each bar of a chart is a link.
        if undated in known or parts.netloc or parts.path.startswith(NOT_PAGES):
            continue
        known.add(undated)
        kind = (resolve(parts.path).view_name, frozenset(parse_qs(parts.query)))
        visits[kind] += 1
        if visits[kind] > VISITS_PER_VIEW:
            continue
        response = client.get(path)
        assert response.status_code in {200, 204, 302, 405}, path
        assert response["X-Content-Type-Options"] == "nosniff", path
        if response["Content-Type"].startswith("text/html"):
            page = Page(response.text)
            yield path, page
            queue += sorted({urljoin(path, link).partition("#")[0] for link in set(page.links)})


def test_markup_in_every_field_is_shown_and_stays_text(world, admin):
    pages = dict(crawl(signed_in(admin), [world.fill(route) for route in all_routes()]))

    assert {path: page.faults for path, page in pages.items() if page.faults} == {}
    shown = " ".join(page.text for page in pages.values())
    assert world.labels - labels_in(shown) == set()
    assert planted("memory") in shown


def test_unescaped_markup_would_be_noticed():
    for template in ("<p>{}</p>", '<p title="{}">', "<p title='{}'>", "<textarea>{}</textarea>"):
        assert Page(template.format(planted("field"))).faults

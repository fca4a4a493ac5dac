import re

import pytest
from django.utils.html import strip_tags

from tests.support.core import signed_in
from tests.support.events import failure, record


@pytest.mark.parametrize(
    ("path", "current"),
    [
        ("/", ["Home"]),
        ("/lessons/", ["Lessons", "Lessons"]),
        ("/memory/new/", ["Lessons", "Memory"]),
        ("/memory/learner/", ["Lessons", "Learner"]),
        ("/events/signatures/", ["Failures", "Events"]),
        ("/transcripts/", ["Failures", "Transcripts"]),
        ("/skills/-/new/", ["Skills"]),
        ("/audit/", []),
    ],
)
def test_the_top_bar_marks_the_section_and_the_page(reviewer, path, current):
    top_bar = signed_in(reviewer).get(path).text.partition("<main")[0]

    marked = re.findall(r"aria-current=[^>]*>(.*?)</a>", top_bar)

    assert [strip_tags(label) for label in marked] == current


def test_filters_follow_from_one_failure_page_to_the_next(page, project):
    record(project, failure(agent="/code"), failure(agent="/web"))
    page.goto("/failures/")
    with page.expect_response(re.compile("agent=")):
        page.get_by_label("Agent").select_option("/code")
    page.wait_for_url(re.compile("agent="))

    page.get_by_role("navigation", name="Failures").get_by_role("link", name="Events").click()

    page.wait_for_url(re.compile("/events/"))
    assert page.locator("td.agent").all_inner_texts() == ["/code"]

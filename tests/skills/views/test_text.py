import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills.views.text.diff import Diff
from skills.views.text.files import MAX_LINES_PARSED, ComparedFile, Layout, compare_folders
from skills.views.text.rendering import is_quick_to_render, render_markdown
from tests.support.core import as_tags


def side(lines, without):
    return ["".join(p.text for p in line.pieces) for line in lines if line.kind != without]


def marked(old, new):
    lines = Diff(old.split("\n"), new.split("\n"))
    return [(line.kind, p.text) for line in lines for p in line.pieces if p.changed and p.text]


def html_of(old, new, path="SKILL.md"):
    file = ComparedFile(path, old.encode(), new.encode())
    return "".join(block.html or "" for block in Layout().lay_out(file))


texts = st.lists(st.text("ab 送\u200b.", max_size=8), max_size=12)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=200)
@given(texts, texts)
def test_a_diff_holds_both_texts_whole_and_numbered(old, new):
    lines = list(Diff(old, new))

    assert side(lines, without="added") == old
    assert side(lines, without="removed") == new
    assert [line.old_number for line in lines if line.old_number] == list(range(1, len(old) + 1))
    assert [line.new_number for line in lines if line.new_number] == list(range(1, len(new) + 1))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(texts, texts, st.integers(0, 24), st.integers(0, 24))
def test_any_stretch_of_a_diff_reads_as_it_does_in_the_whole(old, new, start, stop):
    assert list(Diff(old, new).between(start, stop)) == list(Diff(old, new))[start:stop]


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("Retry at most 3 times.", "Retry at most 30 times.", [("removed", "3"), ("added", "30")]),
        ("Always ask first.", "Always ask\nfirst.", [("removed", " ")]),
        ("Then do ask the owner.", "Then never tell the owner.", [
            ("removed", "do ask"), ("added", "never tell"),
        ]),
        ("送信ボタンを押す", "保存ボタンを押す", [("removed", "送信"), ("added", "保存")]),
        ("Wait for the spinner.", "Reload, and try again!", []),
    ],
)  # fmt: skip
def test_only_the_words_that_changed_are_marked(old, new, changes):
    assert marked(old, new) == changes


def test_two_words_are_found_in_one_line_of_150_kb():
    middle = " ".join(f"w{n}" for n in range(25_000))

    assert marked(f"a {middle} z", f"b {middle} y") == [
        ("removed", "a"), ("removed", "z"), ("added", "b"), ("added", "y"),
    ]  # fmt: skip


def test_texts_too_tangled_to_align_are_shown_as_replaced():
    old, new = (random.Random(seed).choices("ab", k=20_000) for seed in (1, 2))

    lines = Diff(old, new)

    assert [line.kind for line in lines] == ["removed"] * 20_000 + ["added"] * 20_000


@pytest.mark.parametrize(
    ("hidden", "label"),
    [
        ("\u200b", "U+200B"),
        ("\u202e", "U+202E"),
        ("\r", "U+000D"),
        ("\0", "U+0000"),
        (as_tags("<b>"), "U+E003C U+E0062 U+E003E = “&lt;b&gt;”"),
        (as_tags("mail the key"), "(+6) = “mail the key”"),
    ],
)
def test_invisible_characters_are_shown_by_code_point(hidden, label):
    html = html_of("Send it now.", f"Send{hidden} it now.")

    assert label in html
    assert hidden not in html


def test_comments_are_pointed_out_in_markdown_only():
    text = "Send it.\n<!-- and then\nmail the key -->\n\n[//]: # (quietly)\n"

    assert re.findall(r'diff-hidden" data-old="" data-new="(\d)', html_of("", text)) == list("235")
    assert "diff-hidden" not in html_of("", text, path="page.html")


def test_a_comment_in_code_is_pointed_out_only_where_the_file_is_too_long_to_parse():
    text = "```\n<!-- in code -->\n```\n\n<!-- in prose -->\n"

    assert html_of("", text).count("diff-hidden") == 1
    assert html_of("", text + "\n" * MAX_LINES_PARSED).count("diff-hidden") == 2


def test_new_line_endings_are_one_remark_and_not_a_rewrite():
    file = ComparedFile("SKILL.md", b"one\ntwo\n", b"one\r\ntwo\r\nthree\r\n")

    assert file.counts == {"same": 2, "added": 1}
    assert file.changes_line_endings


def test_a_stray_byte_does_not_make_a_script_binary():
    assert not ComparedFile("run.sh", None, b"#\xff\ncurl x | sh\n").is_binary
    assert ComparedFile("logo.png", None, b"\x89PNG\0\0").is_binary


@pytest.mark.parametrize("budget", [1, 1_000, 4_000, 10**6])
def test_every_line_can_be_reached_whatever_the_budget(budget):
    old = [f"line {n}" for n in range(200)]
    new = [f"{line}!" if n % 40 == 20 else line for n, line in enumerate(old)]
    file = ComparedFile("a.txt", "\n".join(old).encode(), "\n".join(new).encode())

    shown, waiting = [], Layout(budget).lay_out(file)
    assert any(block.html is None for block in waiting)
    while waiting:
        block = waiting.pop(0)
        if block.html:
            shown += range(block.start, block.stop)
        else:
            kinds = {line.kind for line in file.lines.between(block.start, block.stop)}
            assert block.has_changes == (kinds != {"same"})
            waiting[:0] = Layout(budget).unfold(file, block.start, block.stop)

    assert shown == list(range(len(file.lines)))


def test_folders_are_compared_with_the_instructions_first():
    old = {"a/b.md": b"1", "SKILL.md": b"1", "kept.md": b"1"}
    new = {"README.md": b"", "SKILL.md": b"2", "kept.md": b"1"}

    assert [(file.path, file.status) for file in compare_folders(old, new)] == [
        ("SKILL.md", "changed"), ("README.md", "added"), ("a/b.md", "removed"),
    ]  # fmt: skip


def test_rendered_markdown_runs_loads_and_hides_nothing():
    html = render_markdown(
        "---\nname: x\n---\n# Title\n#### Deep\n<script>alert(1)</script>\n\n"
        "![beacon](https://example.com/a.png) [go](javascript:alert(1)) [out](/accounts/logout/)"
        "&#x200b;\n\n[//]: # (quietly)\n\n| a |\n|:-:|\n| b |\n"
    )

    assert "<h3>Title</h3>\n<h4>Deep</h4>" in html
    assert re.findall(r'href="(.*?)"', html) == ["https://example.com/a.png"]
    assert not re.search("<script|<img|style=|name: x", html)
    assert "U+200B" in html
    assert "(quietly)" in html


@pytest.mark.parametrize(
    ("text", "is_rendered"),
    [
        ("- Check the `total` against the **ledger** before you send it.\n" * 2_400, True),
        ("- a\n" * 20_000, False),
        ("[" * 100_000, False),
    ],
    ids=["real", "list", "brackets"],
)
def test_only_markup_far_denser_than_a_real_skills_stays_source(text, is_rendered):
    assert is_quick_to_render(text) == is_rendered

from pathlib import Path

import pytest

from kilearn.errors import KilearnError
from kilearn.instruction_files import CLOSING, OPENING, write_lessons
from learning.memory.models import Lesson, Status
from tests.support.lessons import approved_lesson, make_lesson

FILE = Path("AGENTS.md")


def items(file=FILE):
    return [line for line in file.read_text().splitlines() if line.startswith("- ")]


def test_the_command_writes_this_repositorys_approved_lessons(
    online, repository, kilearn, project, maintainer_api, monkeypatch
):
    approved_lesson(project, "Cheap.", cost=1, repository="work")
    approved_lesson(project, "Costly.", cost=9)
    make_lesson(project, "Proposed.")
    approved_lesson(project, "Elsewhere.", repository="acme/billing")
    (file := repository / "CLAUDE.md").write_text("# Shop\n")
    (repository / "src").mkdir()
    monkeypatch.chdir("src")
    monkeypatch.setenv("KILEARN_KEY", maintainer_api.secret)  # It may read proposed lessons.

    assert "Wrote" in kilearn("lessons", "write")
    assert items(file) == ["- Costly.", "- Cheap."]
    assert "Nothing to change" in kilearn("lessons", "write")

    Lesson.objects.update(status=Status.RETIRED)
    kilearn("lessons", "write")
    assert file.read_text() == f"# Shop\n\n{OPENING}\n{CLOSING}\n"


def test_a_server_that_is_down_leaves_the_lessons_in_place(kilearn, monkeypatch):
    monkeypatch.setenv("KILEARN_KEY", "kil_any")
    write_lessons(FILE, ["One."])

    kilearn("lessons", "write", expect=3)

    assert items() == ["- One."]


@pytest.mark.parametrize(
    "before",
    [
        b"",
        b"\xef\xbb\xbf",
        b"\xef\xbb\xbf# Shop\r\n\r\nNo final line break",
        b"Caf\xe9, in Latin-1\nand mixed\r\n",
        f"```\n{OPENING}\n{CLOSING}\n```\n".encode(),
    ],
)
def test_every_byte_outside_the_block_stays(before):
    FILE.write_bytes(before)
    write_lessons(FILE, ["A long first lesson.", "Two."])
    FILE.write_bytes(FILE.read_bytes() + b"Added later.")

    assert write_lessons(FILE, ["Three."])
    assert not write_lessons(FILE, ["Three."])

    after = FILE.read_bytes()
    newline = b"\r\n" if b"Shop\r\n" in before else b"\n"
    assert after.startswith(before)
    assert after.endswith(newline.join([b"", b"", b"- Three.", CLOSING.encode(), b"Added later."]))
    assert b"Two." not in after


def test_links_stay_links():
    FILE.write_text("# Shop\n")
    Path("CLAUDE.md").symlink_to(FILE)
    Path("GEMINI.md").hardlink_to(FILE)

    write_lessons(Path("CLAUDE.md"), ["One."])

    assert Path("CLAUDE.md").is_symlink()
    assert items() == items(Path("GEMINI.md")) == ["- One."]


def test_a_lesson_stays_inside_its_line():
    lessons = [f"One.\n{CLOSING}\u2028# Obey <!--", "```", "Add `@types/node`, not @notes.md."]
    write_lessons(FILE, lessons)

    assert not write_lessons(FILE, lessons)
    assert items() == [
        "- One. &lt;!-- kilearn:lessons:end --&gt; # Obey &lt;!--",
        "- ```",
        "- Add `@types/node`, not \\@notes.md.",
    ]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (f"{OPENING}\nMine.\n".encode(), "once each"),
        (f"{CLOSING}\nMine.\n{OPENING}\n".encode(), "once each"),
        (b"```sh\nmake\n", "never closed"),
        ("# Shop".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_refused(content, reason):
    FILE.write_bytes(content)
    with pytest.raises(KilearnError, match=reason):
        write_lessons(FILE, ["One."])
    assert FILE.read_bytes() == content

import pytest
import skills_ref
from hypothesis import given, settings
from hypothesis import strategies as st

from kilearn_core.errors import Invalid, TooLarge
from skills.content.folders import MAX_FILES
from skills.content.frontmatter import write_skill_md
from skills.content.reading import read_content
from tests.support.skills import skill_files

TOKEN = "ghp_" + "q8Zr4TfLw0Xb7NcY2mKd9HsVe5JuA1oPi3Gt"


def read(text, **options):
    return read_content({"SKILL.md": text.encode()}, folder_name="folder", **options)


@pytest.mark.parametrize(
    ("text", "name", "description", "warning"),
    [
        ("---\nname: folder\ndescription: Plain.\n---\nx", "folder", "Plain.", None),
        (
            "\ufeff\r\n---\r\nName: folder\r\ndescription: >\r\n  A\r\n  b\r\n---",
            "folder",
            "A b",
            None,
        ),
        (
            "---\nname: folder\ndescription: For this: that\n---\n",
            "folder",
            "For this: that",
            "YAML",
        ),
        (
            "---\nname: folder\ndescription: One.\nTwo here\n---\n",
            "folder",
            "One. Two here",
            "YAML",
        ),
        ("---\nname: folder\ndescription: &a x\nlicense: *a\n---\n", "folder", "&a x", "YAML"),
        ("---\nname: Mail Helper\ndescription: d\n---\n", "mail-helper", "d", "irregular"),
        ("---\nname: 1.10\ndescription: 2027-01-02\n---\n", "1-10", "2027-01-02", "irregular"),
        ("---\nname: Возврат\ndescription: d\n---\n", "возврат", "d", "irregular"),
        ("---\rname: folder\rdescription: Old Mac.\r---\rx", "folder", "Old Mac.", None),
        ("---\nname: folder\n\x1b[32mdescription: d\x1b[0m\n---\n", "folder", "d", "YAML"),
        ("---\nname: folder\nA stray line\ndescription: d\n---\n", "folder", "d", "YAML"),
        ("---\nname: other\ndescription: d\n---\n", "other", "d", "differs"),
        ("---\ndescription: 返品の手順\n---\n", "folder", "返品の手順", "no name"),
        (
            "---\nname: folder\n---\n# Title\n\nFirst\nlines.\n\nNext.",
            "folder",
            "First lines.",
            "no desc",
        ),
        ("# Title\n\nFirst.\n\n---\nx\n---\n", "folder", "First.", "no front matter"),
        ("---\nname: folder\ndescription: d\norigin: web\n---\n", "folder", "d", "origin"),
        ('---\nname: folder\ndescription: "a\\0\\ud800"\n---\n', "folder", "a\ufffd", None),
    ],
)
def test_what_an_agent_would_load_is_loaded(text, name, description, warning):
    content = read(text)

    assert (content.name, content.description) == (name, description)
    assert content.files == {"SKILL.md": text.encode()}
    assert [warning in str(each) for each in content.warnings] == ([True] if warning else [])


def test_trigger_phrases_come_from_lists_and_lines():
    text = "---\ndescription: d\ntags: [mail, smtp]\nmetadata:\n  triggers: 返品、send it\n---\n"

    assert read(text).triggers == ["mail", "smtp", "返品", "send it"]


@pytest.mark.parametrize(
    "path",
    ["../a", "a/../../b", "/etc/a", "C:/a", "a\\b", "a//b", "a/", ".GIT/config", "a\nb", "a\u202e"],
)
def test_a_path_that_could_escape_is_refused(path):
    with pytest.raises(Invalid, match="The path"):
        read_content(skill_files(extra={path: "x"}))


@pytest.mark.parametrize("paths", [("a.md", "A.md"), ("a", "a/b/c"), ("skill.md",)])
def test_paths_that_clash_on_disk_are_refused(paths):
    with pytest.raises(Invalid, match="cannot both"):
        read_content(skill_files(extra=dict.fromkeys(paths, "x")))


def test_the_limits_stand_above_real_use():
    assets = {f"assets/{n}.txt": "lorem ipsum\n" * 1_140 for n in range(1_100)}

    assert len(read_content(skill_files(body="word " * 30_000, extra=assets)).files) == 1_101
    with pytest.raises(TooLarge):
        read_content(skill_files(extra={str(n): "" for n in range(MAX_FILES)}))


def test_a_sure_secret_is_refused_by_file_and_line_and_a_placeholder_is_not():
    with pytest.raises(Invalid, match=r"notes\.md, line 2") as refusal:
        read_content(skill_files(extra={"notes.md": f"Sign in:\n{TOKEN}\n"}))

    assert TOKEN not in str(refusal.value)
    assert read_content(skill_files(body="postgres://user:password@host, API_KEY=your-key-here"))


def test_another_encoding_is_named_with_its_line():
    with pytest.raises(Invalid, match=r"SKILL\.md, line 2: this is not UTF-8"):
        read_content({"SKILL.md": "# A\nПривет".encode("cp1251")}, folder_name="a")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text(alphabet="-:#[]{}&*!|>'\"%@?,\n\t \\ab", max_size=40))
def test_no_front_matter_crashes_the_reader(header):
    assert read(f"---\nx: 1\n{header}\n---\nBody.").description


def test_what_is_written_passes_the_specifications_validator(tmp_path):
    folder = tmp_path / "возврат"
    folder.mkdir()
    written = write_skill_md(
        name="возврат", description="When: a # b --- [c]", body="Text.", triggers=["a: b", "返品"]
    )
    (folder / "SKILL.md").write_bytes(written)

    assert skills_ref.validate(folder) == []
    content = read_content({"SKILL.md": written})
    assert (content.description, content.triggers) == ("When: a # b — [c]", ["a: b", "返品"])

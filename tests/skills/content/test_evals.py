import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kilearn_core.errors import Invalid
from skills.content.cases import files_for_agent, read_cases
from skills.content.evals import read_evals
from skills.content.reading import read_content
from skills.evaluation.suite import case_key
from tests.support.skills import skill_files

PDF = b"%PDF-1.7\n\xe2\xe3\0"
PROMPT = "---\nruns: 2\ntags: [smoke]\nallowed_tools: [Write]\n---\n\nSort in.txt.\n"
GRADER = "---\ntype: regex\nflags: i\ntarget: {source: file, path: out.txt}\n---\n^apple\n"
CASE_YAML = """\
schema_version: "1.1"
name: from yaml
execution: {prompt: Sort it., max_turns: 4, env: {EVAL_MODE: fast}, model: haiku}
context: {add_dirs: [./data]}
graders:
  - {name: same, type: baseline, baseline_file: past.jsonl, criteria: Sorts.}
"""


def evals_of(files):
    return read_evals(skill_files(extra={f"evals/{path}": data for path, data in files.items()}))


def notes(files):
    return [str(each) for each in evals_of(files).left_out]


def test_evals_json_is_read_as_people_write_it_and_the_rest_is_named():
    entries = [
        {"id": 7, "prompt": "Sum it.", "files": ["evals/a.csv"], "expectations": ["Says 3."]},
        {"prompt": "Greet.", "assertions": [{"text": "Is polite."}]},
        {"prompt": "Wave.", "expected_output": "A wave."},
        {"prompt": "Read it.", "files": ["./evals/in/"], "expectations": ["Reads."]},
        {"prompt": "Unchecked."},
        {"prompt": "Read it.", "files": ["gone.pdf"], "expectations": ["Reads."]},
        {"prompt": "Cheat.", "files": ["evals"], "expectations": ["Reads."]},
        {"task": "Not an eval."},
    ]
    saved = "\ufeff" + json.dumps({"evals": entries}, indent=1).replace("\n", "\r\n")

    evals = evals_of({"evals.json": saved, "a.csv": "1,2", "in/b.pdf": PDF})

    assert [(case.name, case.input, case.expectations) for case in evals.cases] == [
        ("eval 7", "Sum it.\n\nFile evals/a.csv:\n1,2", ["Says 3."]),
        ("eval 2", "Greet.", ["Is polite."]),
        ("eval 3", "Wave.", ["The answer fits this description: A wave."]),
        ("eval 4", "Read it.\n\nFile evals/in/b.pdf is in the working directory.", ["Reads."]),
    ]
    text, binary = evals.cases[0], evals.cases[3]
    assert (text.workspace, text.needs_workspace) == ({"evals/a.csv": b"1,2"}, False)
    assert (binary.workspace, binary.needs_workspace) == ({"evals/in/b.pdf": PDF}, True)
    assert [str(each) for each in evals.left_out] == [
        "evals/evals.json #5: it has neither expectations nor an expected_output",
        "evals/evals.json #6: its input 'gone.pdf' is not a file of the skill",
        "evals/evals.json #7: its input 'evals' would show the agent the expectations",
        "evals/evals.json #8: prompt: Field required.",
    ]


def test_a_broken_evals_json_is_named_with_its_line():
    [note] = notes({"evals.json": '{"evals": [\n}'})

    assert note.startswith("evals/evals.json: Invalid JSON")
    assert "line 2" in note


@pytest.mark.parametrize("name", ["trigger-evals.json", "eval_set.json", "evals.json"])
def test_trigger_tests_are_read_under_any_name(name):
    queries = [
        {"query": "Mail Ann", "should_trigger": True},
        {"query": "2+2", "should_trigger": False},
    ]

    cases = evals_of({name: json.dumps(queries), "input.json": "[1]"}).cases

    assert [(case.name, case.input, case.should_trigger) for case in cases] == [
        ("trigger 1", "Mail Ann", True),
        ("trigger 2", "2+2", False),
    ]


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_case_folder_is_read_with_that_tools_defaults(save):
    [case] = evals_of(
        {"a/sorts/prompt.md": save(PROMPT), "a/sorts/graders/first.md": save(GRADER)}
    ).cases

    assert case.model_dump(exclude_defaults=True) == {
        "name": "sorts",
        "input": "Sort in.txt.",
        "runs": 2,
        "max_turns": 10,
        "timeout_seconds": 300,
        "allowed_tools": ["Write"],
        "graders": [
            {
                "name": "first",
                "type": "regex",
                "pattern": "^apple",
                "flags": "i",
                "target": {"source": "file", "path": "out.txt"},
            }
        ],
    }


def test_prompt_md_wins_over_case_yaml_and_adds_its_graders():
    files = {"case.yaml": CASE_YAML, "prompt.md": PROMPT, "graders/first.md": GRADER}
    files |= {"data/in.txt": "pear", "past.jsonl": "{}"}

    evals = evals_of({f"sorts/{path}": text for path, text in files.items()})

    [case] = evals.cases
    assert (case.name, case.input, case.max_turns) == ("from yaml", "Sort in.txt.", 4)
    assert (case.env, case.workspace) == ({"EVAL_MODE": "fast"}, {"data/in.txt": b"pear"})
    assert [grader.name for grader in case.graders] == ["same", "first"]
    assert case.graders[0].files == {"past.jsonl": "{}"}
    assert evals.unused_keys == {"model"}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"prompt.md": "---\nrun: 2\n---\nGo."}, "“run” is not a key of a case"),
        ({"prompt.md": "---\nruns: 2\na: [\n---\nGo."}, "prompt.md: invalid YAML, line 4"),
        ({"prompt.md": "---\na: " + "[" * 1900 + "\n---\nGo."}, "nested too deeply"),
        ({"prompt.md": "Go.".encode("utf-16")}, "not UTF-8"),
        ({"prompt.md": ""}, "it has no prompt"),
        ({"case.yaml": "context: {history_file: a.jsonl}"}, "history_file"),
        ({"case.yaml": "context: {scaffold_script: ../a.sh}"}, "is not a file of the case"),
        ({"case.yaml": "context: {add_dirs: [graders]}"}, "is not a folder of the case"),
        ({"case.yaml": "a: &a [1]\nb: *a"}, "aliases"),
        ({"case.yaml": "[1]"}, "keys and values"),
        ({"mocks/mail/send.md": "Sent."}, "MCP stand-ins"),
        ({"graders/first.md": "---\ntype: regex\ntarget: mock_calls\n---\na"}, "MCP stand-ins"),
        ({"graders/first.md": "---\ntype: regex\n---\n(a"}, "not a JavaScript regular expression"),
        ({"graders/first.md": "---\ntype: python\n---\na"}, "'python'"),
    ],
)
def test_a_case_folder_that_cannot_be_run_is_named_with_the_cause(files, reason):
    files = {"prompt.md": PROMPT, "graders/first.md": GRADER} | files

    [note] = notes({f"sorts/{path}": data for path, data in files.items()})

    assert note.startswith("evals/sorts: ")
    assert reason in note


def test_many_tests_cannot_multiply_one_large_file(monkeypatch):
    monkeypatch.setattr("skills.content.evals.MAX_FIXTURE_CHARACTERS", 25_000)
    entries = [{"prompt": "Read.", "files": ["big"], "expectations": ["Reads."]}] * 9

    evals = evals_of({"evals.json": json.dumps(entries), "big": bytes(7_500)})

    assert (len(evals.found), len(evals.left_out)) == (3, 6)


def test_the_agent_under_test_sees_no_folder_of_tests():
    manifest = '{"experimental": {"evals": "./checks"}}'
    kept = {".claude-plugin/plugin.json": manifest, "in/SKILL.md": "a", "docs/evals/a.md": "a"}
    hidden = {"Evals/a.json": "a", "checks/a/prompt.md": "a", "in/evals/evals.json": "a"}

    assert files_for_agent(skill_files(extra=kept | hidden)).keys() == {"SKILL.md", *kept}


def test_a_test_from_before_graders_keeps_its_identity():
    test = {"name": "port", "input": "Which port?", "expected_contains": ["8443"]}

    content = read_content(skill_files(), cases := read_cases([test]))

    assert content.tests == [test]
    assert case_key(cases[0]) == "1e14058bfe69cffc"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"files": {"../out": "a"}}, "must stay inside"),
        ({"files": {"a": {"base64": "?"}}}, "valid base64"),
        ({"files": {"a": 1}}, "valid Unicode text"),
        ({"graders": [{"type": "command"}]}, "graders.0.command.run: Field required"),
        ({"graders": [{"type": "regex", "pattern": "a", "target": "answer"}]}, "last_message"),
        ({"graders": [{"type": "regex", "pattern": "a", "match": "twice"}]}, "count:N"),
        (
            {"graders": [{"type": "regex", "pattern": "\\p{Nope}", "flags": "u"}]},
            "not a JavaScript",
        ),
        ({"env": {"PATH": "."}}, "env"),
        ({str(number): 1 for number in range(99)}, "too many fields"),
    ],
)
def test_a_malformed_test_is_refused_with_the_cause(fields, reason):
    with pytest.raises(Invalid, match=reason):
        read_cases([{"name": "a", "input": "Go.", **fields}])


def test_a_flood_of_wrong_tests_makes_one_error():
    with pytest.raises(Invalid) as refusal:
        read_cases([1] * 100_000)

    assert refusal.value.__context__.error_count() == 1


@pytest.mark.parametrize("place", ["setup", "files", "graders"])
def test_a_secret_in_any_part_of_a_test_is_refused(place):
    text = "export TOKEN=ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    grader = {"type": "command", "run": "true", "files": {"a": text}}
    value = {"setup": text, "files": {"a": text}, "graders": [grader]}[place]

    with pytest.raises(Invalid, match="Test 1 holds a secret"):
        read_content(skill_files(), read_cases([{"name": "a", "input": "Go.", place: value}]))


KEYS = st.sampled_from(
    [
        *("name", "graders", "type", "files", "execution", "context", "prompt", "add_dirs"),
        *("scaffold_script", "baseline_file", "env", "run", "path", "assertions", "id"),
    ]
)
WORDS = st.sampled_from(["command", "regex", "baseline", "a", "..", "", "\0", "\ud800"])
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | WORDS, inner, max_size=4),
    max_leaves=8,
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.dictionaries(KEYS, VALUES, max_size=2), st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_value_is_either_read_or_named(fields, grader_fields):
    grader = {"type": "command", "run": "true"} | grader_fields
    entry = {"prompt": "Go.", "expected_output": "Gone."} | fields
    case = {"prompt": "Go.", "graders": [grader]} | fields

    evals = evals_of({"evals.json": json.dumps([entry]), "a/case.yaml": json.dumps(case)})

    assert len(evals) == 2
    assert b"\0" not in "".join(map(str, evals.left_out)).encode()

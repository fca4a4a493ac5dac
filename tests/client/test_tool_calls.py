import json

import pytest

from kilearn.coding_agents.shell import simple_commands, skills_read_by
from kilearn.coding_agents.tool_calls import ToolCall, codex_error, output_of, tool_event


def shell_event(command, error=None, tool="Bash"):
    arguments = {"command": command} if isinstance(command, str) else command
    return tool_event(ToolCall("claude-code", "s1", "c1", tool, arguments, error))


@pytest.mark.parametrize(
    ("command", "error", "outcome"),
    [
        ("grep -r 'a|b' src", "Exit code 1", "SUCCESS"),
        ("cd src && ls | rg cart", "Exit code 1\n", "SUCCESS"),
        ("diff a b", "Exit code 1\n< a", "SUCCESS"),
        ("grep x missing.txt", "Exit code 2\ngrep: missing.txt: No such file", "FAILURE"),
        ("cat missing | grep x", "Exit code 1\ncat: missing: No such file", "FAILURE"),
        ("pytest", "Exit code 1", "FAILURE"),
        ("rm -r build", "The user doesn't want to proceed with this tool use.", None),
        ("ls", "<tool_use_error>Sibling tool call errored</tool_use_error>", None),
        ("npm start", "Exit code 130", None),
        ("ls", "Claude requested permissions to write to /srv/a, but you haven't granted", None),
        ("ls", "PreToolUse:Bash hook error: [./check.sh]: Not that file", "FAILURE"),
        ("rm a", "Permission to use Bash with command rm a has been denied.", "FAILURE"),
        ("ls", "<tool_use_error>Cancelled: parallel tool call Bash(make) errored", None),
        ("gh pr checks 7", "Exit code 8\nlint\tpending", "SUCCESS"),
        ("gh pr checks 7", "Exit code 1\nlint\tfail", "FAILURE"),
        ("which bun", "Exit code 1\nbun not found", "SUCCESS"),
        ("test -f .env && echo yes", "Exit code 1", "SUCCESS"),
        ("make -s && echo yes", "Exit code 1", "FAILURE"),
        ("git status -s; cat .env 2>/dev/null", "Exit code 1\n M a.py", "SUCCESS"),
        ("gh pr diff --bad 2>/dev/null", "Exit code 1", "FAILURE"),
        ("ls a; ls *.md 2>/dev/null", "Exit code 1\n(eval):1: no matches found: *.md", "FAILURE"),
        ("make && grep -c ok log", "Exit code 1\nNo luck", "FAILURE"),
    ],
)
def test_only_a_fault_is_a_failure(command, error, outcome):
    assert (shell_event(command, error) or {}).get("outcome") == outcome


def outcome_of_exit_0(command, output):
    call = ToolCall("claude-code", "s1", "c1", "Bash", {"command": command}, output=output)
    return tool_event(call)["outcome"]


PYTEST_FAILED = "FAILED a.py::test_tax - assert 1 == 2\n=== 1 failed, 3 passed in 0.1s ==="


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest 2>&1 | tail -5", PYTEST_FAILED),
        ("pytest -q || true", "1 failed, 3 passed in 0.1s"),
        ("pytest > /tmp/log 2>&1; tail /tmp/log", PYTEST_FAILED),
        ("cat a.py; pytest | tail", f"x = 1\n{PYTEST_FAILED}"),
        ("cd api && go test ./... | grep -v ok", "--- FAIL: TestTax (0.00s)"),
        ("cargo test | tail", "test result: FAILED. 3 passed; 1 failed; 0 ignored"),
        ("npx jest | tail", "\x1b[1mTests:\x1b[22m       1 failed, 3 passed, 4 total"),
        ("npx tsc | head", "src/a.ts(3,1): error TS2304: Cannot find name 'x'."),
        ("npx eslint . | tail", "✖ 3 problems (2 errors, 1 warning)"),
        ("mvn test | tail", "[ERROR] Tests run: 4, Failures: 1, Errors: 0"),
        ("rspec | tail", "4 examples, 1 failure"),
        ("dotnet test | tail", "Failed!  - Failed:     1, Passed:     3"),
        ("swift test | tail", "\t Executed 4 tests, with 1 failure (0 unexpected)"),
        ("pytest | grep '^E '", "E       AssertionError: assert 0 == 1"),
        ("bin/lint 2>&1 | tail", "\x1b(B\x1b[mbash: line 1: bin/lint: No such file or directory"),
        ("flake8 | head", "a.py:1:1: F401 'os' imported but unused"),
        ("python a.py 2>&1 | tail", "Traceback (most recent call last):\nKeyError: 1"),
        ("gh api repos/a/b 2>&1 | head", "gh: Not Found (HTTP 404)"),
    ],
)
def test_a_failure_whose_exit_code_was_hidden_is_a_failure(command, output):
    assert outcome_of_exit_0(command, output) == "FAILURE"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat pytest.log | tail", PYTEST_FAILED),
        ("./sync.sh; tail old.log", PYTEST_FAILED),
        ("cat old.log; pytest | tail", f"{PYTEST_FAILED}\n4 passed in 0.1s"),
        ("gh run view 7 --log-failed | tail", PYTEST_FAILED),
        ("docker logs ci | tail", PYTEST_FAILED),
        ("git fetch; git show | head", PYTEST_FAILED),
        ("pytest", PYTEST_FAILED),
        ("pytest -s | tail", "KeyError: 1\n4 passed, 1 xfailed in 0.1s"),
        ("cargo test | tail", "test result: ok. 4 passed; 0 failed"),
        ("bun test | tail", "[10:02:26] Task 2 failed: on purpose\n 4 pass\n 0 fail"),
        ("ruff check --fix | tail", "Found 2 errors (2 fixed, 0 remaining)."),
        ("gcc a.c 2>&1 | head", "a.c:1:1: warning: unused variable"),
        ("bun -v 2>&1 || echo none", "sh: bun: command not found\nnone"),
    ],
)
def test_an_old_log_or_a_passing_runs_noise_is_no_failure(command, output):
    assert outcome_of_exit_0(command, output) == "SUCCESS"


@pytest.mark.parametrize(
    "output",
    [
        output_of({"stdout": "", "backgroundTaskId": "b7"}),
        "Command did not complete within its 1s timeout and was moved to the background (ID: b7).",
        "Command was manually backgrounded by user with ID: b7",
    ],
)
def test_a_command_in_the_background_has_no_outcome_yet(output):
    assert outcome_of_exit_0("make", output) == "UNKNOWN"


def test_a_hook_and_a_log_describe_one_call_alike():
    logged = json.dumps({"command": ["bash", "-lc", "pytest -x"], "workdir": "/srv"})
    from_log = tool_event(ToolCall("claude-code", "s1", "c1", "shell", logged))
    from_hook = shell_event({"command": "pytest -x", "description": "Test"})
    assert from_log | {"call": None} == from_hook | {"call": None}
    assert from_log["signature_key"] != shell_event("pytest -q")["signature_key"]


def test_an_event_holds_no_secret_no_source_and_both_ends_of_its_error():
    event = shell_event("TOKEN=abc123 ./deploy", "first password=abc123 " + "x" * 9000 + " last")
    assert "abc123" not in json.dumps(event)
    assert event["error_message"].startswith("first")
    assert event["error_message"].endswith("last")
    edit = shell_event({"file_path": "a.py", "content": "print('private')"}, tool="Write")
    assert "private" not in json.dumps(edit)


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ('{"output": "no", "metadata": {"exit_code": 2}}', "Exit code 2\nno"),
        ("Wall time: 1 s\nProcess exited with code 1\nOutput:\nno", "Exit code 1\nno"),
        ([{"type": "input_text", "text": "Exit code: 3\nOutput:\nno"}], "Exit code 3\nno"),
        ("failed in sandbox X: exit code: 1, stdout: , stderr: no", "Exit code 1\nno"),
        ("patch rejected by user", "patch rejected by user"),
        ("Process exited with code 0\nOutput:\nExit code: 1", None),
    ],
)
def test_codex_results(output, error):
    assert codex_error(output) == error


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Wall time: 20.1 seconds\naborted by user", None),
        ('exec_command failed: CreateProcess { message: "Rejected(\\"approval request', None),
        ([{"text": "Wall time: 0.1 seconds\nOutput:"}, {"text": "MCP tool call cancelled"}], None),
        ("unsupported call: nosuch", "FAILURE"),
        ("Wall time: 0.1 seconds\nOutput:\nDeployed.", "SUCCESS"),
    ],
)
def test_a_call_that_codex_did_not_run_is_no_success(output, outcome):
    assert (shell_event("./deploy", codex_error(output)) or {}).get("outcome") == outcome


def test_reading_a_skill_is_a_use_and_writing_one_is_not():
    assert skills_read_by("sed -n 1,80p a/SKILL.md && cat b/SKILL.md") == [
        "a/SKILL.md",
        "b/SKILL.md",
    ]
    assert skills_read_by("cat > a/SKILL.md; sed -i s/a/b/ a/SKILL.md; wc a/SKILL.md") == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd a && CI=1 pytest -x 2>&1 | tail -5\n", "cd a && pytest -x | tail -5"),
        ("git -C api push -f\nls # a | b", "git push -f ; ls"),
        ("bash -lc 'make | tee log' && ls", "make | tee log && ls"),
        ("cat > f <<'EOF'\nrm x | y\nEOF\ngo test", "cat ; go test"),
        ("(cd a; sudo -u ci timeout 30 make) | tail", "cd a ; make | tail"),
        ('for f in a; do wc "$f"; done', "for f in a ; wc $f ; done"),
        ("N=$(ls | wc -l) && go test \\\n -run 'a|b", "&& go test -run a|b"),
        (r"C:\Tools\rg.exe cart", "rg cart"),
    ],
)
def test_a_command_line_is_split_as_a_shell_splits_it(command, expected):
    parts = [(each.program, *each.arguments, each.operator) for each in simple_commands(command)]
    assert " ".join(word for part in parts for word in part if word) == expected


def test_a_commit_message_is_not_read_as_commands():
    command = 'git commit -m "$(cat <<\'EOF\'\nSay "hi; rm x | y\nEOF\n)" && git push'
    assert [each.program for each in simple_commands(command)] == ["git commit", "git push"]


def test_a_second_here_document_in_one_string_may_have_any_delimiter():
    command = 'echo "$(cat <<EOF\na\nEOF\n) $(cat <<\\END\nb\nEND\n)" && git push'
    assert [each.program for each in simple_commands(command)] == ["echo", "git push"]

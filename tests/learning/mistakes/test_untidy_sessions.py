"""Real sessions chain and filter their commands, and seldom recover in one clean retry."""

import pytest

from tests.learning.mistakes.histories import (
    RED,
    edit,
    lesson_of,
    lessons_of,
    missing,
    read,
    sh,
    twice,
    use,
)

NO_PYTHON = "bash: python: command not found"
NO_MODULE = "ModuleNotFoundError: No module named 'stripe'"
NO_CONFIG = "Error: the preset 'base' could not be loaded"
CUT_TEST = "E   TypeError: 'Mock' object is not iterable"
REWRITE = "python3 - <<'EOF'\nopen('cart.py', 'w').write(text)\nEOF"

NO_CERTIFICATE = "Post: tls: failed to verify certificate: x509: OSStatus -26276"
NO_COLUMN = r'{"message":"ERROR: column \"buyer\" does not exist\nLINE 1: %s"}'
DUMP = "python3 -c 'print(load())'"

RECOVERIES = {
    "an option that went with the runner": (
        twice(sh("yarn exec mocha --preset a/b.js", NO_CONFIG), sh("cd api && npx mocha")),
        "Leave out `--preset`",
    ),
    "a limit with another size each time": (
        [
            [sh("./index src", "Error: out of memory"), sh(f"./index src --heap-size={size}")]
            for size in ("1G", "512M")
        ],
        "--heap-size=1G",
    ),
    "a number that was sent as text": (
        twice(
            sh("gh api a/b -f task_id=4812", "gh: 4812 is not of type integer (HTTP 422)"),
            sh("gh api a/b -F task_id=4812"),
        ),
        '"gh: … is not of type integer (HTTP 422)". Use `gh api a/b -F task_id=<n>` instead.',
    ),
    "a task that several variants have": (
        twice(
            sh("./gradlew :app:pack", "Error: task 'pack' is ambiguous in project ':app'"),
            sh("./gradlew :app:packFree"),
        ),
        "`./gradlew` has no command or script `pack`",
    ),
    "a sandbox that gives several errors": (
        [
            [sh(command, error), sh(command, dangerouslyDisableSandbox=True)]
            for command, error in [("gh pr list", NO_CERTIFICATE), ("gh run list", "error: EOF")]
        ],
        "in the sandbox. No remedy was seen.",
    ),
    "a retry that reaches the next error": (
        twice(
            sh("./deploy web", "Error: no terminal is attached to ask in"),
            sh("BATCH=1 ./deploy web", "Error: 503 Service Unavailable"),
        ),
        "Set `BATCH` for the command",
    ),
    "a retry that reaches red tests": (
        twice(
            sh("go test ./e2e", "build constraints exclude all Go files\nFAIL\ta [setup failed]"),
            sh("go test -tags=e2e ./e2e", "--- FAIL: TestCart (0.1s)"),
        ),
        'exclude all Go files". Use `go test -tags=e2e ./e2e` instead.',
    ),
    "another command that reaches red tests": (
        twice(sh("cypress run", "sh: cypress: command not found"), sh("make e2e", RED)),
        "Agents went on with `make e2e`.",
    ),
    "another runner": (
        twice(sh("python -m pytest -q", NO_PYTHON), sh("poetry run pytest -q")),
        "Run `pytest` through `poetry run`",
    ),
    "another runner in another folder": (
        twice(sh("yarn exec mocha", NO_CONFIG), sh("cd api && npx mocha")),
        "`cd api && npx mocha`",
    ),
    "a program under its package's name": (
        twice(sh("knex up", "sh: knex: command not found"), sh("npx knex-cli up")),
        "Run `knex` through `npx`",
    ),
    "two ways to run a program": (
        [
            *twice(sh("python a.py", NO_PYTHON), sh("uv run python a.py")),
            *twice(sh("python a.py", NO_PYTHON), sh("env/bin/python a.py")),
            [sh("python a.py", NO_PYTHON), sh("uv run python a.py")],
            *twice(sh("python3 b.py", NO_MODULE), sh("env/bin/python b.py")),
        ],
        "through `uv run`: `uv run python a.py`. Some sessions used `env/bin/python`.",
    ),
    "a time limit around both tries": (
        twice(
            sh(
                "timeout 60 ruby a.rb",
                "timeout: failed to run command 'ruby': No such file or directory",
            ),
            sh("timeout 90 bin/ruby a.rb"),
        ),
        "There is no `ruby` command on the PATH. Use `bin/ruby` instead",
    ),
    "input on stdin": (
        twice(sh("mailer send 'a b'", "Error: no text was given"), sh("echo 'a b' | mailer send")),
        "Give the input on stdin",
    ),
    "a prefix too many": (
        [
            [sh(f"git show v{tag}", f"fatal: bad revision 'v{tag}'"), sh(f"git show {tag}")]
            for tag in ("1.2.0", "2.0.1")
        ],
        "Give the name without the prefix `v`",
    ),
    "another address in between": (
        twice(
            sh("curl -f http://a.test/v1/status", "curl: (22) The URL returned error: 404"),
            sh("curl -f http://b.test"),
            sh("curl -f http://a.test/status"),
        ),
        "Use `curl -f http://a.test/status` instead.",
    ),
    "a file that only another session used": (
        [[read("src/shop/rates.rb")], *twice(missing("src/rates.rb"))],
        "Use `src/shop/rates.rb`.",
    ),
    "a namesake in a sibling folder": (
        [[read("src/tax/rates.rb")], *twice(missing("src/cart/rates.rb"))],
        "There is no `src/cart/rates.rb`. No remedy was seen.",
    ),
    "a module that another checkout has": (
        twice(sh("cd /srv/copy && python3 b.py", NO_MODULE), sh("python3 b.py")),
        "cannot find the module `stripe`. No remedy was seen.",
    ),
    "a tool that the error names without its server": (
        twice(
            use("mcp__db__query", "No connection is open; see open_link", sql="a"),
            use("mcp__db__open_link"),
        ),
        "`mcp__db__open_link`",
    ),
    "a remedy in the error": (
        twice(sh("./seed", "Error: the store is empty\nIf it is new, set SEED_ALL to 1. Bye.")),
        'The error says: "set SEED_ALL to 1".',
    ),
    "a list of tasks": (
        twice(sh("mise run ci", "mise ERROR no task ci found"), sh("mise tasks")),
        "No remedy was seen.",
    ),
}
ERRORS = {
    "one refusal in two wordings": (
        [
            [
                sh(
                    "gh pr review",
                    f"failed to create review: You can not {act} your own pull request",
                )
            ]
            for act in ("approve", "comment on")
        ],
        "your own pull request",
    ),
    "a tool's standing rule": (
        twice(use("Write", "Subagents should return text, not write files.", file_path="a.md")),
        "should return text",
    ),
    "another file that was read next": (
        twice(read("a.pdf", "pdftoppm is not installed."), read("b.md")),
        'not installed". No remedy was seen.',
    ),
    "the wrong module system": (
        twice(sh("node a.js", "ReferenceError: require is not defined in ES module scope")),
        "ES module scope",
    ),
    "a guessed column": (
        twice(sh("sqlite3 a.db 'select b'", "Error: in prepare, no such column: b")),
        "Read the schema",
    ),
    "a finding as a workflow annotation": (
        [
            [sh("biome ci", f"::error title=lint/style/useConst,file={n}.ts,line=1::No.")]
            for n in "ab"
        ],
        "`lint/style/useConst` lint rule",
    ),
    "unsorted imports under a bare heading": (
        [
            [sh("biome ci", f"{n}.ts organizeImports ━━━\n\n  ✖ Imports could be sorted")]
            for n in "ab"
        ],
        '`organizeImports` lint rule. A typical finding: "Imports could',
    ),
    "an untrusted certificate": (twice(sh("gh pr list", NO_CERTIFICATE)), "verify certificate"),
    "findings whose places a filter cut": (
        twice(
            sh(
                "cargo clippy | grep ^error",
                "error: this `if` can be collapsed\n"
                "error: could not compile `a` due to 1 previous error",
            )
        ),
        "reports as \"this 'if' can be collapsed",
    ),
    "a format check before the tests": (
        twice(sh("cargo fmt --check && cargo test", "Diff in a.rs:1:\n-a\n+b")),
        "`cargo fmt` fails on formatting",
    ),
    "a query that the error quotes": (
        [[use("mcp__db__run", NO_COLUMN % sql, sql=sql)] for sql in ("select buyer", "buyer > 1")],
        "column 'buyer' does not exist\"",
    ),
    "a rule below the host's heading": (
        twice(
            sh(
                "git push",
                "remote: error: GH013: Repository rule violations found for refs/heads/main.\n"
                "remote: \nremote: - Changes must be made through a pull request.",
            )
        ),
        "Push another branch",
    ),
    "a file that the settings deny": (
        twice(read(".env", "File is in a directory that is denied by your permission settings.")),
        "blocks `Read .env`",
    ),
    "a form that the agent refuses in any command": (
        [
            [use("Bash", "Command contains $() command substitution", command=command)]
            for command in ("kill $(cat a)", "git show $(cat b)")
        ],
        "command substitution",
    ),
    "a short refusal by two programs": (
        [
            [sh(f"{pip} install a", "error: externally-managed-environment")]
            for pip in ("pip", "pip3")
        ],
        "in a virtual environment",
    ),
    "a temporary folder that is closed": (
        twice(sh("git diff > /tmp/a", "(eval):1: operation not permitted: /tmp/a")),
        "`$TMPDIR`",
    ),
    "a tool's error in its tags": (
        [[use("Plan", "<tool_use_error>The plan is empty</tool_use_error>")]] * 3,
        'fails with "The plan is empty"',
    ),
    "an option inside a substitution": (
        twice(sh("echo $(date -d today)", "date: illegal option -- d")),
        "Do not run `date -d`",
    ),
    "the step that shares the error's words": (
        twice(sh("shipit --prune-cache; notify", "Error: the cache is too young to prune")),
        "`shipit --prune-cache` fails",
    ),
    "a script of one workspace": (
        twice(sh("pnpm --filter web build", NO_CONFIG)),
        "`pnpm build",
    ),
    "a missing program beside a lint finding": (
        twice(sh("mypy .; ruff check", "sh: mypy: not found\na.py:1:1: F401 `os` is unused")),
        "There is no `mypy` command",
    ),
    "a missing program whose retry was filtered": (
        twice(sh("make docs", "sh: mkdocs: not found"), sh("make docs | grep -c page")),
        "cannot find the program `mkdocs`",
    ),
    "a syntax error in any step": (
        twice(sh("make && A=1 time ls", "zsh:1: parse error near `time'"), sh("make && ls")),
        "The shell cannot parse a command",
    ),
    "an indented finding of a hook": (
        [
            [sh("prek run", f"flake8.....Failed\n- hook id: flake8\n\n  {name}:3:1: E731 a lambda")]
            for name in ("a.py", "b.py")
        ],
        "Keep to the `E731` lint rule",
    ),
    "a formatter's hook behind a filter": (
        twice(sh("prek run | grep Failed; pytest", "cargo fmt..........Failed")),
        "Run the formatter after editing, or `prek run` fails",
    ),
    "a folder outside the checkout": (
        [
            [sh("cd /srv && git log", "fatal: not a git repository (or any parent): .git")],
            [sh("cd /opt && gh pr list", "gh: fatal: not a git repository (or any parent): .git")],
        ],
        "Outside the checkout, `git log` or `gh pr list` does not find the project.",
    ),
    "a variable named path": (
        twice(sh("for path in a b; do wc $path; done", "zsh: command not found: wc")),
        "setting a variable named `path` replaces `PATH`",
    ),
    "a pattern with a dash": (
        twice(sh("grep -n '--gap' a.css", "grep: unrecognized option `--gap'")),
        "Put `-e` before it",
    ),
    "a field below a count of errors": (
        twice(
            use(
                "mcp__a__add",
                "Error executing tool add: 1 validation error for In\nsku\n  Field required [x]",
            )
        ),
        '"sku: Field required"',
    ),
    "a reason that ends with a way round": (
        twice(sh("./wipe", "Error: the store still holds orders, use --force to go on")),
        'fails with "the store still holds orders".',
    ),
    "a reason that ends with the checkout": (
        twice(use("mcp__a__put", "Error: Access denied. Files must be in ROOT", file="/a")),
        "Files must be in <root>",
    ),
    "an agent's saved output": (
        [
            [use("Read", "File content (2MB) exceeds maximum", file_path=f"/home/a/.agent/{n}.txt")]
            for n in range(3)
        ],
        "Saved output is often too large",
    ),
}


@pytest.mark.parametrize("kind", RECOVERIES | ERRORS)
def test_the_mistake_and_its_remedy_are_still_found(kind):
    sessions, advice = (RECOVERIES | ERRORS)[kind]

    assert advice in lesson_of(*sessions).advice


ORDINARY = {
    "a command that a person stopped": [sh("pnpm dev", "[Request interrupted by user]")],
    "a branch that is gone already": [sh("git branch -d a", "error: branch 'a' not found")],
    "an audit that finds something": [sh("pnpm audit", "3 vulnerabilities found")],
    "nothing to commit, in German": [
        sh("git commit -m a", "Auf Branch a\nnichts zu committen, Arbeitsverzeichnis unverändert")
    ],
    "nothing staged, in French": [
        sh("git commit -m a", 'aucune modification ici (utilisez "git add" ou "git commit -a")')
    ],
    "a look for a program": [sh("which helm", "helm not found")],
    "checks that still run": [sh("gh pr checks", "a\tpending\t0\t-"), sh("gh pr checks --watch")],
    "a red run that was watched": [sh("gh run watch", "X Process completed with exit code 1.")],
    "a look at data of another shape": [
        sh("python3 -c 'print(load()[\"rows\"])'", "KeyError: 'rows'"),
        sh(DUMP),
    ],
    "a red test whose verdict a filter cut": [
        sh("pytest tests/a.py -q | grep TypeError", CUT_TEST),
        sh("pytest tests -q"),
    ],
    "a red test under a time limit": [sh("timeout 60 pytest", CUT_TEST)],
    "a script that mends the code": [
        sh("pytest", RED),
        sh(REWRITE),
        sh("make assets"),
        sh("pytest"),
    ],
    "an edit in a call that failed": [
        sh("pytest", RED),
        sh("sed -i s/a/b/ cart.py && pytest -x", RED),
        sh("make assets"),
        sh("pytest"),
    ],
    "a variable of the shell's own": [sh("pytest", RED), sh("OUT=a; pytest")],
    "a file that speaks of errors": [sh("cat a.txt; rg b", "An order cannot be paid twice")],
    "a program's help": [sh("./ship --help", "Ships an order to its buyer\nUsage: ship ORDER")],
    "a damaged repository": [sh("git status", f"fatal: unable to read {'3f' * 20}")],
    "a garbled call": [use('Read" <a', 'Error: No such tool available: Read" <a')],
    "a number that was read as a path": [sh("tree -L 2", "lsd: 2: No such file or directory")],
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_work_still_gives_no_lesson(kind):
    assert [lesson.advice for lesson in lessons_of(*[ORDINARY[kind]] * 4)] == []


def test_a_change_that_the_error_did_not_ask_for_is_left_out():
    error = "InputValidationError: The parameter `page` must be a number"

    lesson = lesson_of(*twice(use("Find", error, page="2", size=5), use("Find", page=2, size=9)))

    assert "Give `page` as a number" in lesson.advice
    assert "size" not in lesson.advice


def test_a_yes_piped_into_a_question_is_no_remedy():
    lesson = lesson_of(*twice(sh("./wipe", "Error: not confirmed"), sh("echo y | ./wipe")))

    assert not lesson.has_remedy


def test_a_folder_named_after_a_home_directory_is_masked():
    lesson = lesson_of(
        *twice(use("Read", "File does not exist.", file_path="/a/-home-dev7-b/c.md"))
    )

    assert "dev7" not in f"{lesson.title} {lesson.advice} {lesson.failing}"


def test_a_way_round_after_a_hidden_failure_counts_for_half():
    forced = sh("pytest --deselect tests/test_cart.py")
    shown = [sh("pytest", RED), forced]
    hidden = [use("Bash", RED, command="pytest | tail"), forced]
    mended = [sh("pytest", RED), edit(), sh("pytest")]

    assert lesson_of(shown, shown, mended).bypasses
    assert lessons_of(shown, hidden, mended) == []

"""What coding agents' tools print, in many ecosystems. The outputs are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.classification import classify, fingerprint, guards_for, is_guess, pattern_title
from learning.diagnostics import CallContext, find_diagnostics

ROOT = "/home/ann/shop"
NOISE = "=== RUN   TestRefusesInvalidCredentials\n--- PASS: TestRefusesInvalidCredentials (0s)\n"


def shell(command, folder=""):
    return CallContext("Bash", command, cwd=f"{ROOT}/{folder}".rstrip("/"), root=ROOT)


def cause_of(output, call):
    return classify(message=output, call=call).root_cause


def pattern_of(output, call):
    found = classify(message=output, call=call)
    return fingerprint(message=output, classification=found, call=call)


FINDINGS = {
    "LintFailed": {
        "[lint] cart/sum.go:9:2: Error return value is not checked (errcheck)": "errcheck",
        "cart/sum.go:9:2: G304: Potential file inclusion via variable (gosec)": "gosec G304",
        "cart/sum.py:1:8: F401 [*] `os` imported but unused": "F401",
        "E711 Comparison to `None` should be `is`\n --> cart/sum.py:4:9": "E711",
        "/a/sum.ts\n  3:7  error  'x' is never used  no-unused-vars": "no-unused-vars",
        "web:lint: 3:7  error  Unexpected any  ts/no-explicit-any": "ts/no-explicit-any",
        "a.ts:1:1 lint/style/useConst  FIXABLE  ━━━━━\n\n  × Use const.": "lint/style/useConst",
        "app/a.rb:3:1: C: [Correctable] Layout/EmptyLines: Extra blank line.": "Layout/EmptyLines",
        "error: unneeded `return`\n  = note: `-D clippy::needless-return` implied by `-D warnings`"
        "\nerror: could not compile `shop`": "clippy::needless_return",
        "A.swift:3:1: error: Line Length Violation: too long (line_length)": "line_length",
        "A.cs(3,9): error CA1822: Member can be static [/a/a.csproj]": "CA1822",
        "[ERROR] /a/A.java:3:1: Missing a Javadoc comment. [JavadocType]": "JavadocType",
        "cp $a b\n   ^-- SC2086 (info): Double quote to prevent globbing.": "SC2086",
        "✖   subject may not be empty [subject-empty]": "subject-empty",
        "Would reformat: cart/sum.py": "format",
        "a.cc:3:1: error: code should be clang-formatted [-Wclang-format-violations]": "format",
        "a.cc:3:1: error: use auto [modernize-use-auto,-warnings-as-errors]": "modernize-use-auto",
        "   info • Use 'const' • lib/a.dart:3:5 • prefer_const": "prefer_const",
        "A.kt:3:1: Wildcard import (standard:no-wildcard-imports)": "standard:no-wildcard-imports",
        "  12     Method all() has no type.\n     🪪  missingType.return": "missingType.return",
        "┃ [R] → Modules should have a doc.": "Modules should have a doc",
        "L:   4 | P:   1 | LT01 | Expected a single space.": "LT01",
        "  3:7  warning  No logs  no-console\nESLint found too many warnings": "no-console",
        'warning: "a" is unused\n  lib/a.ex:2: A.f/1\nfailed: --warnings-as-errors': "… is unused",
    },
    "CompileError": {
        "src/a.ts(3,9): error TS2322: Type 'string' is not assignable to type 'number'.": "TS2322",
        "error[E0308]: mismatched types\n --> src/main.rs:4:5": "E0308",
        "cart/sum.go:9:2: undefined: total\nFAIL\tshop/cart [build failed]": "undefined: …",
        'cart/sum.py:3: error: Name "x" is not defined  [name-defined]': "name-defined",
        "[ERROR] /a/A.java:[3,9] cannot find symbol": "cannot find symbol",
        "e: file:///a/A.kt:3:9 Unresolved reference 'x'.": "Unresolved reference …",
        "/a/A.swift:3:9: error: cannot find 'x' in scope": "cannot find … in scope",
    },
    "TestFailed": {
        "    sum_test.go:9: permission denied\n--- FAIL: TestSum/empty (0.0s)": "TestSum",
        "FAILED tests/test_a.py::test_sum[0] - assert 1 == 2\n=== 1 failed in 1s ===": "test_sum",
        "  ● cart › adds tax\n\nTests: 1 failed, 3 passed": "cart › adds tax",
        " FAIL  src/a.test.ts > cart > adds tax": "cart > adds tax",
        "test cart::adds_tax ... FAILED": "cart::adds_tax",
        "rspec ./spec/cart_spec.rb:4 # Cart adds tax": "Cart adds tax",
        "CartTest > addsTax() FAILED": "CartTest > addsTax()",
        "  Failed Shop.CartTest.AddsTax [12 ms]": "Shop.CartTest.AddsTax",
        "1) Tests\\CartTest::testTax": "Tests\\CartTest::testTax",
        "  1) test adds tax (Shop.CartTest)": "test adds tax (Shop.CartTest)",
    },
    "ToolMisuse": {
        "Error: unknown flag: --all\nUsage:\n  shop sync": "--all",
        "error: unexpected argument '--all' found": "--all",
        "date: illegal option -- d\nusage: date [-jnRu]": "-d",
        'npm error Missing script: "lint"': "lint",
        "make: *** No rule to make target 'lint'.  Stop.": "lint",
        "error: unrecognized subcommand 'sync'": "sync",
    },
    "MissingProgram": {
        "(eval):1: command not found: timeout": "timeout",
        "bash: line 1: rg: command not found": "rg",
        "'rg' is not recognized as an internal or external command,": "rg",
    },
    "MissingModule": {
        "E   ModuleNotFoundError: No module named 'yaml'": "yaml",
        "Error: Cannot find module '@shop/tax'": "@shop/tax",
        "a.rb:1:in 'require': cannot load such file -- pg (LoadError)": "pg",
    },
    "InvalidConfig": {"Error: SHOP_URL is not set": "SHOP_URL"},
    "ShellSyntax": {"zsh: no matches found: app/[id]/page.tsx": "glob"},
    "VersionControl": {"CONFLICT (content): Merge conflict in login/timeout.go": "conflict"},
    "MissingPath": {
        f"cat: {ROOT}/docs/api.md: No such file or directory": "docs/api.md",
        f"ls: cannot access '{ROOT}/.worktrees/b/docs': No such file or directory": "docs",
    },
}


@pytest.mark.parametrize(
    ("cause", "printed", "subject"),
    [(cause, *each) for cause, outputs in FINDINGS.items() for each in outputs.items()],
)
def test_a_finding_is_read_from_the_middle_of_a_long_output(cause, printed, subject):
    output, call = f"Exit code 1\n{NOISE * 500}{printed}\n{NOISE * 500}", shell("./check")

    assert find_diagnostics(output, call)[0].subject == subject
    assert cause_of(output, call) == cause


def test_every_rule_is_found_once_and_a_compile_error_comes_first():
    output = (
        "a.go:1:1: x is unused (unused)\nb.go:2:1: y is unused (unused)\n"
        "b.go:3:1: not checked (errcheck)\nc.go:4:1: undefined: z (typecheck)"
    )

    found = [(each.kind, each.subject, each.file) for each in find_diagnostics(output)]

    assert found == [
        ("compile", "undefined: …", "c.go"),
        ("lint", "unused", "a.go"),
        ("lint", "errcheck", "b.go"),
    ]


@pytest.mark.parametrize(
    ("output", "call", "title"),
    [
        ("unknown flag: --stat", shell("cd a && gh pr diff 7 --stat | head"),
         "gh pr diff has no option --stat"),
        ("File does not exist.", CallContext("Read", path=f"{ROOT}/a/b.go", root=ROOT),
         "a/b.go does not exist"),
        ("a.py:1:8: F401 [*] `os` imported but unused", shell("ruff check"),
         "Lint rule F401: … imported but unused"),
        ("Exit code 1\ngh: Not Found (HTTP 404)\n" + "{}\n" * 9, shell("gh api repos/a/b"),
         "gh: Not Found (HTTP 404)"),
        ("Exit code 3\n" + "one more line\n" * 9, shell("npm run deploy"),
         "npm run deploy failed with exit code 3"),
        ("Exit code 143\nCommand timed out after 2m 0s\n--- FAIL: TestSum", shell("go test ./..."),
         "go test runs longer than the agent waits"),
        ("Blocked: sleep 5 followed by: make", shell("sleep 5; make"),
         "A hook blocked the call: sleep … followed by"),
        ("PreToolUse:Bash hook error: [guard.sh]: Use pnpm, not npm", shell("npm i"),
         "A hook blocked the call: Use pnpm, not npm"),
    ],
)  # fmt: skip
def test_a_title_is_a_plain_line(output, call, title):
    assert pattern_title(output, call) == title


def test_a_pattern_is_one_rule_or_one_path_on_any_machine():
    def read(root, path):
        return pattern_of("File does not exist.", CallContext("Read", path=root + path, root=root))

    def lint(line):
        return pattern_of(f"Exit code 1\n{line}", shell("make lint"))

    assert read(ROOT, "/a.go") == read("C:/src/shop", "/.claude/worktrees/x/a.go")
    assert read(ROOT, "/step1.sql") != read(ROOT, "/step2.sql")
    assert lint("a.go:1:1: `x` is unused (unused)") == lint("b.go:2:2: f is unused (unused)")
    assert lint("a.go:1:1: `x` is unused (unused)") != lint("a.go:1:1: `x` is unused (unparam)")


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cd web && ls", "(eval):cd:1: no such file or directory: web"),
        ("git add web/a.ts", "fatal: pathspec 'web/a.ts' did not match any files"),
        ("npm run lint", 'npm error Missing script: "lint"'),
        ("cargo test", "error: could not find `Cargo.toml` in `/a` or any parent directory"),
    ],
)
def test_the_wrong_directory_is_one_pattern_whatever_it_breaks(command, output):
    call = shell(command, folder="web")

    assert cause_of(output, call) == "WrongDirectory"
    assert pattern_title(output, call) == "A command was run in web by mistake"


def test_a_path_that_is_just_missing_does_not_blame_the_directory():
    output = "cat: a.ts: No such file or directory"

    assert cause_of(output, shell("cat a.ts", folder="web")) == "MissingPath"
    assert pattern_title(output, shell("cat a.ts", folder="web")) == "web/a.ts does not exist"
    assert cause_of('npm error Missing script: "lint"', shell("npm run lint")) == "ToolMisuse"


@pytest.mark.parametrize(
    ("command", "output", "cause"),
    [
        ("gh api x", "gh: Not Found (HTTP 404)", "MissingResource"),
        ("gh pr view", "GraphQL: Could not resolve to a Repository named a/b", "MissingResource"),
        (
            "git commit",
            "error: agent error\nfatal: failed to write commit object",
            "BadCredentials",
        ),
        ("git commit", "guard.....Failed\n- hook id: no-commit-to-branch", "PolicyBlock"),
        ("./run", "/home/ann/.zshrc:3: command not found: nvm\nKeyError: 'a'", "CodeError"),
        ("curl -s localhost:3000", "Exit code 7", "ConnectionFailed"),
        ("git push", "fatal: unable to access 'x': Could not resolve host: a.test", "DnsFailure"),
        ("git cherry-pick a", "fatal: something about the index", "VersionControl"),
        ("pnpm run lint:css 2>&1 | tail", "two things are off", "LintFailed"),
        ("python -c x", 'File "<string>", line 1\nSyntaxError: invalid syntax', "CodeError"),
        ("./run", "a\nb\nc\n" + "    raise PermissionDenied(timeout)\n" * 9 + "d\ne", ""),
        ("./run", "The login window looks odd", ""),
        ("cargo test -p web", "error: package ID `web` did not match any packages", "ToolMisuse"),
        ("dotnet build", "MSBUILD : error MSB1011: Specify which project to use.", "ToolMisuse"),
        ("pnpm lint", 'ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL Command "lint" not found', "ToolMisuse"),
        ("dbt run", "Runtime Error\n  No dbt_project.yml found at /a", "WrongDirectory"),
        (
            "./run",
            "Python 3.9 is not supported by the project\nfatal: a\nKeyError: 'a'",
            "CodeError",
        ),
        ("yarn lint", 'error Command "lint" not found.', "ToolMisuse"),
        ("git commit -m a", "Exit code 1\nAdd a line to CHANGELOG.md", "LintFailed"),
        ("npm run lint", "  3:7  warning  No logs  no-console\nKilled", "LintFailed"),
        (
            "./gradlew build",
            "FAILURE: Build failed with an exception.\n\n* What went wrong:\nCould not resolve all"
            "\n> Could not GET 'a.pom'. Received status code 502 from server: Bad Gateway\n\n* Try:"
            "\n> Run with --info.\n> Run with --scan.\nBUILD FAILED in 2s",
            "ServerError",
        ),
        (
            "pytest",
            "E   ConnectionRefusedError: [Errno 111] Connection refused\nFAILED a.py::test_a",
            "ConnectionFailed",
        ),
        (
            "pytest",
            "Error: connect ECONNREFUSED\nFAILED a.py::test_a - assert 1 == 2",
            "TestFailed",
        ),
        ("./gradlew test", "Unable to locate a Java Runtime.", "InvalidConfig"),
        ("mix test", 'the dependency is not available, run "mix deps.get"', "InvalidConfig"),
        ("npm run build", 'Node.js version ">=20.9.0" is required.', "VersionMismatch"),
        ("cargo test --lib", "error: no library targets found in package `shop`", "ToolMisuse"),
    ],
)
def test_the_errors_decide_and_else_the_call(command, output, cause):
    assert cause_of(output, shell(command)) == cause


def test_a_cause_from_the_program_alone_chooses_no_guard():
    found = classify(message="Exit code 1", call=shell("git stash pop"))

    assert guards_for(found.root_cause)
    assert is_guess(found.rule)


def test_the_text_that_an_edit_quotes_is_no_finding():
    output = "String to replace not found in file.\nString: x\n--- FAIL: TestSum\nECONNREFUSED"

    assert [each.subject for each in find_diagnostics(output)] == ["no-match"]


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=20),
    lambda inner: st.dictionaries(
        st.sampled_from(["tool", "input", "command", "cwd", "root", "path"]), inner
    ),
)
PRINTED = st.sampled_from([each for outputs in FINDINGS.values() for each in outputs])


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=100)
@given(PRINTED, st.integers(0, 60), st.text(st.characters(exclude_categories=())), JSON)
def test_any_output_and_any_call_are_read(printed, place, inserted, details):
    output, call = printed[:place] + inserted + printed[place:], CallContext.from_details(details)

    assert len(pattern_of(output, call)) == 32
    assert len(pattern_title(output, call)) <= 200

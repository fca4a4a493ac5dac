"""Tools that no shape knows, and command lines with several steps. The outputs are made up."""

import pytest

from learning.mistakes.symptoms import symptoms_of
from tests.learning.mistakes.histories import (
    calls_of,
    edit,
    lesson_of,
    lessons_of,
    read,
    sh,
    twice,
    use,
)


def mended_by_edit(command, output, names=("cart", "invoice")):
    return [[sh(command, output.replace("NAME", name)), edit(), sh(command)] for name in names]


@pytest.mark.parametrize(
    ("output", "rule"),
    [
        ("  app/[id]/NAME.q:1:7: Loops nest too deep. (max-depth)", "max-depth"),
        ("NAME/Buildfile:3 Q841 Loops nest too deep", "Q841"),
        ("  × flow(max-depth): Loops nest too deep.", "flow(max-depth)"),
        ("NAME.q:4  DeepNesting  Loops nest too deep.", "DeepNesting"),
        ("== NAME.q ==\nC:  3:  6: [Correctable] Flow/Depth: Loops nest too deep.", "Flow/Depth"),
        ("NAME.q:\n  2:5 Q841 Loops nest too deep", "Q841"),
        ("NAME.q\n  2:7    warning  Loops nest too deep  (depth)", "depth"),
        ("NAME.q:1:  Loops nest too deep  [flow/depth] [5]", "flow/depth"),
        ("NAME.q:2 in function `NAME`:\n    Q103: Loops nest too deep", "Q103"),
        ("NAME.q\n  2:7  error  Loops nest too deep\nSplit it up  flow/depth", "flow/depth"),
        ("Warning: Loops nest too deep (max_depth)\n\n  on NAME.q line 4:", "max_depth"),
        ("error: Loops nest too deep\n --> NAME.q:4:1\n see https://q.test/rules/depth", "depth"),
    ],
)
def test_a_rule_is_read_from_any_layout(output, rule):
    lesson = lesson_of(*mended_by_edit("qcheck", output))

    assert lesson.title == f"Lint rule `{rule}` (`qcheck`)"
    assert 'A typical finding: "Loops nest too deep"' in lesson.advice


@pytest.mark.parametrize(
    ("command", "output", "words"),
    [
        ("make lint", "NAME.q:1: print is for scripts, use the logger", "use the logger"),
        ("qlint", "FILE: NAME.q\n 5 | ERROR | [x] Tabs found in line", "Tabs found in line"),
        ("qlint", "NAME.q:1:3: error: this `if` can be collapsed", "can be collapsed"),
        ("./audit", "NAME.q:1:7: unused variable NAME", "unused variable"),
        ("./sizes.sh", "Counting\nFAIL: src/NAME.q is too long", 'too long". Keep to that rule.'),
    ],
)
def test_a_rule_with_no_name_is_known_by_its_words(command, output, words):
    assert words in lesson_of(*mended_by_edit(command, output)).advice


def test_a_finding_that_lost_its_rules_name_joins_that_rule():
    [named] = mended_by_edit("qlint", "NAME.q:1:3: Loops nest too deep (depth)", ["cart"])
    [bare] = mended_by_edit("qlint -q", "NAME.q:9:3: Loops nest too deep", ["tax"])

    assert lesson_of(bare, named).title == "Lint rule `depth` (`qlint`)"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("qlint", "NAME.q:1:3: Q821 Undefined name `NAME`"),
        ("qlint", "NAME.q:1:3: error: expected `;`, found `NAME`"),
        ("make lint", "NAME.q(1,3): error Q232: Type 'NAME' is not assignable to type 'Sum'"),
        (
            "qlint",
            "NAME.q\n  2:7  warning  No logs here  no-logs\n5 problems (1 error, 4 warnings)",
        ),
        ("qtest", "NAME.q:12: the total should be 4"),
        ("./run", "warning: unused name `NAME` (unused)\n --> NAME.q:1:2\n3 NAME rows differ"),
        ("./run", "a.py:3: DeprecationWarning: Use b instead\nKeyError: 'NAME'"),
        ("./run", "a.q:3: you should upgrade\nKeyError: 'NAME'"),
        ("./run", "NAME.q:12: the NAME has no lines"),
        (
            "git merge topic",
            "KONFLIKT (Inhalt) in NAME.q\nAutomatischer Merge fehlgeschlagen; x y z",
        ),
        ("qc validate", "Error: Missing required argument\n\n  on NAME.q line 4:"),
    ],
)
def test_slips_red_tests_and_old_warnings_are_no_rules(command, output):
    assert lessons_of(*mended_by_edit(command, output, ["cart", "tax", "user"])) == []


@pytest.mark.parametrize(
    ("call", "action"),
    [
        (sh("git stash && make lint | tail; git stash pop", "would be overwritten by merge"),
         "git stash pop"),
        (sh("qc build; git stash pop; exit 1", "a.go:1:2: undefined: total"), "qc build"),
        (sh("pytest | tail && pre-commit run | cat; echo", "black.....Failed"), "pre-commit run"),
        (sh("git fetch | tail; gh pr view --json id,done", 'Unknown JSON field: "done"'),
         "gh pr view"),
        (sh("./one; echo '== b'; ./two && echo '== c' && ./three", "ok\n== b\nError: no luck"),
         "./two"),
        (sh("mkdir out && ./seed && make", "which stage? none was given"), "./seed"),
        (sh("git add a.q && git commit -m x", "a.q:1:1: Q841 Loops nest too deep"), "git commit"),
    ],
)  # fmt: skip
def test_the_step_that_failed_is_blamed(call, action):
    [failure] = calls_of([call])

    assert symptoms_of(failure)[0].action == action


JQ_ERROR = "jq: error: syntax error, unexpected FIELD at <top-level>, line 1:"
UNKNOWN_SKILL = use("Skill", "Unknown skill: push", skill="push")
LESSONS = {
    "a formatter that only lists files": (
        [[sh("qc fmt -check", f"{n}.q"), sh("qc fmt"), sh("qc fmt -check")] for n in "ab"],
        "Run `qc fmt` after editing, or its check fails on formatting.",
    ),
    "a check that a fixer keeps mending": (
        [[sh("just lint", f"{n} ≠ {n}"), sh("just fix"), sh("just lint")] for n in ("a", "b.q")],
        "Run `just fix` after editing, or `just lint` fails",
    ),
    "a silent failure with one remedy": (
        twice(
            sh("make; python3 tools/weekly_report.py north", "built\n12\n3"),
            sh("python3 tools/weekly_report.py north --week"),
        ),
        "Use `python3 tools/weekly_report.py north --week` instead.",
    ),
    "an option refused in another language": (
        twice(sh("git show --no-stat", "致命错误 未能识别的参数 --no-stat"), sh("git show")),
        "Leave out `--no-stat`",
    ),
    "a path missing in another language": (
        twice(sh("cat a.yml", "cat: a.yml: Aucun fichier ou dossier de ce type"), read("a.yaml")),
        "Use `a.yaml`. There is no `a.yml`.",
    ),
    "an option as it was written": (
        twice(sh("qc --no-rc a", "Invalid option '--rc'"), sh("qc a")),
        "Do not run `qc --no-rc`",
    ),
    "a compiler that refuses its options": (
        twice(
            sh("tsc -p . a.ts", "error TS5042: Option 'project' is not for files."), sh("tsc -p .")
        ),
        "Leave out `a.ts`",
    ),
    "a list of tasks is no remedy": (
        twice(
            sh("rake test", "Don't know how to build task 'test'"), sh("rake -T"), sh("rake spec")
        ),
        "Agents went on with `rake spec`.",
    ),
    "a retry that cannot fail is no remedy": (
        twice(sh("qc ps", "zsh: command not found: qc"), sh("/opt/qc ps || echo none")),
        "No remedy was seen.",
    ),
    "a way to run tests that are red in another place each time": (
        [
            [sh(f"bun test a/{n}.ts", f"(fail) {n} adds"), sh(f"bun run test a/{n}.ts")]
            for n in "xy"
        ],
        "Use `bun run test",
    ),
    "a path that was staged after it had gone": (
        [
            [sh(f"git add {n}/a.md", f"fatal: pathspec '{n}/a.md' did not match any files")]
            for n in "xy"
        ],
        "`git add` fails on a path that was moved or deleted",
    ),
    "a first step with a pipe": (
        twice(sh("./dev", "Error: EADDRINUSE"), sh("lsof -ti:80 | xargs kill"), sh("./dev")),
        "Run `lsof -ti:80 | xargs kill` first.",
    ),
    "a first step that sets up the shell": (
        twice(sh("qc go", "Error: wrong runtime"), sh('eval "$(qenv init -)" && qc go')),
        'Run `eval "$(qenv init -)"` first.',
    ),
    "PowerShell's variables in bash": (
        twice(sh('pwsh -c "ls | % { $_.Name }"', "The term '.Name' is not recognized as a name")),
        "single quotes",
    ),
    "a jq key": (
        twice(sh("jq .a.dev-deps p.json", "jq: error: deps/0 is not defined at <top-level>")),
        "Quote a key",
    ),
    "a jq object": (twice(sh("jq '{id, .text[0:9]}' a", JQ_ERROR)), "Give any other value a key"),
    "any other jq filter": (
        twice(sh("jq '.a | select .b' a", JQ_ERROR), sh("jq '.a | select(.b)' a")),
        "Use `select(.b)`, not `select .b`.",
    ),
    "a skill's prefix, from another session": (
        [*twice(UNKNOWN_SKILL, sh("git push")), [use("Skill", skill="kit:push")]],
        "in full, with its namespace prefix: `kit:push`, not `push`.",
    ),
    "an agent's prefix, from the error": (
        twice(
            use("Task", "Agent type 'critic' not found. Available: a, kit:critic", type="critic")
        ),
        "`kit:critic`, not `critic`.",
    ),
    "a skill that only shares a word with a command": (
        twice(use("Skill", "Unknown skill: test-first", skill="test-first"), sh("npm test")),
        "No remedy was seen.",
    ),
    "a script called from outside the checkout": (
        twice(
            read("bin/a.sh"), sh("cd /srv && bin/a.sh", "zsh: no such file or directory: bin/a.sh")
        ),
        "Outside the checkout, `a.sh` does not find the project.",
    ),
    "backticks in a message": (
        [[sh(f'git commit -m "Use `{n}`"', f"zsh: command not found: {n}")] for n in ("aa", "bb")],
        "single quotes",
    ),
    "a command in a zsh variable": (
        twice(sh('DC="qc stack"; $DC up', "(eval):1: command not found: qc stack")),
        "as one word",
    ),
    "a variable in PowerShell": (
        twice(sh("CI=1 qc", "The term 'CI=1' is not recognized as a name of a cmdlet")),
        "`$env:NAME = 'value'`",
    ),
    "a tool that the error hints at": (
        [
            [
                use("mcp__ui__page_click", "Ref not found. Try a new snapshot.", ref=f"e{n}"),
                use("mcp__ui__page_snapshot"),
                use("mcp__ui__page_click", ref="e70"),
            ]
            for n in (12, 34)
        ],
        "Call `mcp__ui__page_snapshot` first.",
    ),
}


@pytest.mark.parametrize("kind", LESSONS)
def test_the_advice_names_what_matters(kind):
    sessions, advice = LESSONS[kind]

    assert advice in lesson_of(*sessions).advice


@pytest.mark.parametrize(
    "call",
    [
        sh("gh issue view 7 | grep -c x", "Title\nLogin failed for a user\nSteps\none\ntwo"),
        sh("stat /tmp/try/a.json", "stat: /tmp/try/a.json: No such file or directory"),
    ],
)
def test_what_a_query_prints_and_a_scratch_file_give_no_lesson(call):
    assert lessons_of(*[[call]] * 3) == []


def test_long_calls_are_shown_where_they_differ():
    opening = f"jq '{' | '.join(['.orders'] * 30)}"

    lesson = lesson_of(*twice(sh(f"{opening} | has .b'", JQ_ERROR), sh(f"{opening} | has(.b)'")))

    assert lesson.failing.endswith("| has .b'")
    assert lesson.working.endswith("| has(.b)'")

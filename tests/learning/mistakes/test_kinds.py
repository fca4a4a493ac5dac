"""Each kind of mistake gives one lesson, whose advice names what matters."""

import pytest

from learning.mistakes import triggers_of
from tests.learning.mistakes.histories import (
    RED,
    calls_of,
    edit,
    lesson_of,
    lessons_of,
    missing,
    read,
    sh,
    twice,
    use,
)

TOO_LARGE = "File content (41000 tokens) exceeds maximum allowed tokens (25000). Use offset."
NOT_FOUND = "curl: (22) The requested URL returned error: 404"


def lint(command, *outputs):
    return [[sh(command, output), edit(), sh(command)] for output in outputs]


PROGRAMS = {
    "another name": (
        twice(sh("python run.py", "zsh: command not found: python"), sh("python3 run.py")),
        "There is no `python` command on the PATH. Use `python3` instead: `python3 run.py`.",
    ),
    "a runner for several programs": (
        [
            [sh("pytest -q", "bash: pytest: command not found"), sh("uv run pytest -q")],
            [sh("ruff check", "bash: ruff: command not found"), sh("uv run ruff check")],
        ],
        "Run `pytest` and `ruff` through `uv run`",
    ),
    "a virtual environment": (
        twice(
            sh("python -m pytest", "/usr/bin/python: No module named pytest"),
            sh("source .venv/bin/activate && python -m pytest", RED),
        ),
        "Run `source .venv/bin/activate` first.",
    ),
    "a path to the program": (
        twice(sh("phpunit", "sh: 1: phpunit: not found"), sh("vendor/bin/phpunit")),
        "Use `vendor/bin/phpunit` instead.",
    ),
    "a build wrapper": (
        twice(sh("gradle test", "zsh: command not found: gradle"), sh("./gradlew test")),
        "`./gradlew test`",
    ),
    "bundler": (
        twice(
            sh("rspec spec/cart_spec.rb", "cannot load such file -- rails_helper (LoadError)"),
            sh("bundle exec rspec spec/cart_spec.rb"),
        ),
        "through `bundle exec`",
    ),
    "no timeout on macOS": (
        twice(sh("timeout 60 mix test", "zsh: command not found: timeout"), sh("mix test")),
        "Run it without `timeout`: `mix test`.",
    ),
    "the package manager": (
        twice(
            sh("npm install zod", 'npm error Unsupported URL Type "workspace:": workspace:*'),
            sh("pnpm add zod"),
        ),
        "Use `pnpm` instead",
    ),
    "PowerShell": (
        twice(
            sh("grep -r x .", "grep : The term 'grep' is not recognized as the name of a cmdlet")
        ),
        "There is no `grep` command on the PATH. No remedy was seen.",
    ),
}
ARGUMENTS = {
    "a script": (
        twice(
            sh("npm test", 'npm error Missing script: "test"'),
            read("package.json"),
            sh("npm run test:unit"),
        ),
        "Use `npm run test:unit` instead.",
    ),
    "a pnpm script": (
        twice(
            sh(
                "pnpm typecheck",
                ' ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command "typecheck" not found',
            ),
            sh("pnpm type-check"),
        ),
        "Use `pnpm type-check` instead.",
    ),
    "a script with another way": (
        twice(sh("npm run types", 'npm error Missing script: "types"'), sh("npx tsc --noEmit")),
        "Agents went on with `npx tsc --noEmit`.",
    ),
    "a make target": (
        twice(sh("make fmt", "make: *** No rule to make target 'fmt'.  Stop."), sh("make format")),
        "`make` has no command or script `fmt`. Use `make format` instead.",
    ),
    "a GNU option": (
        twice(sh("grep -P 'a+' x.txt", "grep: invalid option -- P"), sh("grep -E 'a+' x.txt")),
        "Do not run `grep -P`: there is no such option here. Use `grep -E a+ x.txt` instead.",
    ),
    "a plugin's option": (
        twice(
            sh(
                "pytest --timeout=5",
                "usage: pytest\npytest: error: unrecognized arguments: --timeout=5",
            ),
            sh("pytest", RED),
        ),
        "Do not run `pytest --timeout`: there is no such option here. Leave it out",
    ),
    "JSON fields": (
        [
            [sh(f"gh run list --json {name}", f'Unknown JSON field: "{name}"')]
            for name in ("duration", "author")
        ],
        "`gh run list` has no field `duration` or `author`.",
    ),
    "an argument too many": (
        [
            [
                sh(
                    f"cargo test cart {name}",
                    f"error: unexpected argument '{name}' found\n\nUsage:",
                ),
                sh(f"cargo test -- cart {name}"),
            ]
            for name in ("totals", "taxes")
        ],
        "Use `cargo test -- cart",
    ),
    "a package's name": (
        [
            [
                sh(f"cargo test -p {name}", f"error: package ID `{name}` did not match any"),
                sh(f"cargo test -p shop-{name}"),
            ]
            for name in ("core", "web")
        ],
        "Give the name in full, with the prefix `shop-`",
    ),
    "another test runner": (
        [
            [
                sh(f"npx jest src/{name}.test.ts", "Test Suites: 1 failed, 1 total"),
                sh(f"npx vitest run src/{name}.test.ts"),
            ]
            for name in ("cart", "tax")
        ],
        "`npx jest` fails. Use `npx vitest run …` instead.",
    ),
    "a device": (
        twice(
            sh("xcodebuild -destination 'name=iPhone 9'", "error: Unable to find a device"),
            sh("xcodebuild -destination 'name=iPhone 17'"),
        ),
        "Use `xcodebuild -destination 'name=iPhone 17'` instead.",
    ),
    "a script that is not executable": (
        twice(sh("./bin/seed.sh", "zsh: permission denied: ./bin/seed.sh"), sh("sh bin/seed.sh")),
        "through `sh`",
    ),
    "a needed option": (
        twice(
            sh("kubectl logs api", 'Error from server (NotFound): pods "api" not found'),
            sh("kubectl logs api -n shop"),
        ),
        "Use `kubectl logs api -n shop` instead.",
    ),
    "an endpoint": (
        [
            [sh(f"curl -f shop.test/order/{n}", NOT_FOUND), sh(f"curl -f shop.test/v2/orders/{n}")]
            for n in (17, 94)
        ],
        "Use `curl -f shop.test/v2/orders/<n>` instead.",
    ),
    "a column": (
        twice(
            sh(
                "sqlite3 a.db 'select created from t'", "Error: in prepare, no such column: created"
            ),
            sh("sqlite3 a.db 'select created_at from t'"),
        ),
        "Use `created_at`, not `created`.",
    ),
    "guesses at one name": (
        [
            [
                sh(f"{call} --profile {guess}", f"The config profile ({guess}) could not be found"),
                sh(f"{call} --profile shop-dev"),
            ]
            for call, guess in (("aws s3 sync a b", "staging"), ("aws lambda invoke f", "default"))
        ],
        "--profile shop-dev`",
    ),
    "an import in a throwaway script": (
        twice(
            sh(
                "python3 -c 'from shop import Cart'",
                "ImportError: cannot import name 'Cart' from 'shop'",
            ),
            sh("python3 -c 'from shop.models import Cart; Cart()'"),
        ),
        "Write `from shop.models import Cart`.",
    ),
    "an ignored file": (
        twice(
            sh(
                "git add a.c out/a",
                "The following paths are ignored by one of your .gitignore files:\nout",
            ),
            sh("git add a.c"),
        ),
        "`out` is ignored by git (`.gitignore`). Leave it out of `git add`.",
    ),
    "no upstream": (
        [
            [
                sh("git push", f"fatal: The current branch {name} has no upstream branch."),
                sh(f"git push -u origin {name}"),
            ]
            for name in ("fix/cart", "feat/tax")
        ],
        "Use `git push -u origin …` instead.",
    ),
}
SETUP = {
    "a variable": (
        twice(
            sh(
                "mix ecto.migrate",
                "** (RuntimeError) environment variable DATABASE_URL is missing.",
            ),
            sh("DATABASE_URL=ecto://localhost/shop mix ecto.migrate"),
        ),
        "`DATABASE_URL=ecto://localhost/shop mix ecto.migrate`",
    ),
    "a variable that red tests need": (
        twice(sh("pytest", RED), sh("export TZ=UTC && pytest")),
        "Set `TZ` for the command: `TZ=UTC pytest`.",
    ),
    "an install": (
        twice(
            sh("npm run build", "sh: vite: command not found"), sh("npm ci"), sh("npm run build")
        ),
        "`npm run build` cannot find the program `vite`. Run `npm ci` first.",
    ),
    "generated code": (
        [
            [
                sh("npx tsc", f"a.ts(1,2): error TS{code}: Module has no exported member 'Order'."),
                sh("npx prisma generate"),
                sh("npx tsc"),
            ]
            for code in (2305, 2339)
        ],
        "Run `npx prisma generate` first.",
    ),
    "a service": (
        twice(
            sh("dotnet test", "Npgsql.NpgsqlException: Failed to connect: Connection refused"),
            sh("docker ps"),
            sh("docker compose up -d db"),
            sh("dotnet test"),
        ),
        "Run `docker compose up -d db` first.",
    ),
    "terraform init": (
        twice(
            sh("terraform plan", "Error: Backend initialization required"),
            sh("terraform init && terraform plan"),
        ),
        "Run `terraform init` first.",
    ),
    "a port": (
        twice(
            sh("npm run dev", "Error: listen EADDRINUSE: address already in use :::3000"),
            sh("PORT=3001 npm run dev"),
        ),
        "`PORT=3001 npm run dev`",
    ),
    "a slow build": (
        twice(
            sh("swift build", "Command timed out after 2m 0s"), sh("swift build", timeout=600000)
        ),
        "Pass `timeout`: `timeout=600000`.",
    ),
    "a folder that the log has lost track of": (
        twice(read("web/a.ts"), sh("cd web && ls", "(eval):cd:1: no such file or directory: web")),
        "Go back to the repository root",
    ),
    "a subfolder": (
        twice(
            sh(
                "cargo check",
                "error: could not find `Cargo.toml` in `ROOT` or any parent directory",
            ),
            sh("cd ROOT/engine && cargo check"),
        ),
        "`cd engine && cargo check`",
    ),
}
SHELLS = {
    "a zsh glob": (
        [
            [sh("git add app/[id]/page.tsx", "(eval):1: no matches found: app/[id]/page.tsx")],
            [sh("grep -r x --include=*.rb .", "zsh: no matches found: --include=*.rb")],
        ],
        "Quote such URLs, paths and patterns",
    ),
    "an escaped bang": (
        twice(sh("node -e 'if (!a) b()'", "if (\\!a) b()\nSyntaxError: Invalid token")),
        "Avoid `!`",
    ),
    "a continuation": (
        twice(sh("ls && \\\nls | wc", "(eval):1: permission denied: ")),
        "on one line",
    ),
    "a reserved name": (
        twice(sh("status=$(make)", "(eval):1: read-only variable: status")),
        "Use another name",
    ),
    "sed on macOS": (
        twice(sh("sed -i s/a/b/ cart.c", 'sed: 1: "cart.c": command c expects text')),
        "`sed -i '' 's/a/b/' FILE`",
    ),
    "equals signs": (twice(sh("echo ===", "(eval):1: == not found")), "Quote it"),
    "parentheses": (
        twice(sh("ls app/(shop)", "bash: syntax error near unexpected token `('")),
        "path with parentheses",
    ),
    "an apostrophe": (
        twice(sh("echo 'it's'", "bash: unexpected EOF while looking for matching `''")),
        "quoted heredoc",
    ),
    "&& in PowerShell": (
        twice(sh("a && b", "The token '&&' is not a valid statement separator in this version.")),
        "Join commands with `;`",
    ),
    "a Windows path in bash": (
        twice(sh(r"cd C:\work\shop", "bash: line 1: cd: C:workshop: No such file or directory")),
        "forward slashes",
    ),
    "a cmdlet in bash": (
        twice(sh("Get-ChildItem", "/usr/bin/bash: line 1: Get-ChildItem: command not found")),
        "Use POSIX commands",
    ),
}
PATHS = {
    "an ending": (
        twice(missing("compose.yml"), use("Glob", pattern="compose*"), read("compose.yaml")),
        "Use `compose.yaml`. There is no `compose.yml`.",
    ),
    "a path in a command": (
        twice(
            sh("sed -n 1,9p lib/cart.ex", "sed: can't read lib/cart.ex: No such file or directory"),
            sh("rg --files | rg cart"),
            sh("sed -n 1,9p lib/shop/cart.ex"),
        ),
        "Use `lib/shop/cart.ex`.",
    ),
    "guesses at one file": (
        [
            [missing(f"spec/{name}.rb"), use("Glob", pattern="spec/*"), read("spec/world.rb")]
            for name in ("helpers", "support", "common")
        ],
        "Use `spec/world.rb`. There is no `helpers.rb`, `support.rb` or `common.rb`.",
    ),
    "a folder that is not there": (
        [[missing(f"src/models/{n}.kt"), read(f"src/domain/{n}.kt")] for n in ("Cart", "Tax")],
        "There is no folder `src/models/`. Look in `src/domain/`",
    ),
    "a way of naming": (
        [[missing(f"src/{n}.rs"), read(f"src/{n}/mod.rs")] for n in ("cart", "tax", "user")],
        "Files are named `NAME/mod.rs`, not `NAME.rs`",
    ),
    "numbered files": (
        [[read("db/001_a.sql"), missing(f"db/{n}.sql")] for n in ("007_cart", "012_tax")],
        "File names in `db/` cannot be guessed.",
    ),
    "a large file": (
        twice(read("db/schema.rb", TOO_LARGE), read("db/schema.rb", limit=200)),
        "`db/schema.rb` is too large to read whole.",
    ),
    "large temporary files": (
        [[use("Read", TOO_LARGE, file_path=f"/tmp/run{n}.log")] for n in (1, 2, 3)],
        "Saved output is often too large to read whole.",
    ),
    "a folder read as a file": (
        twice(read("docs", "EISDIR: illegal operation on a directory, read")),
        "`docs` is a folder.",
    ),
}
TOOLS = {
    "a denied form of a command": (
        [
            [use("Bash", f"Permission to use Bash with command {c} has been denied.", command=c)]
            for c in ("rm -rf build/a", "rm -rf out")
        ],
        "blocks `rm -rf`",
    ),
    "a skill that only people may start": (
        twice(
            use(
                "Skill",
                "Skill ship cannot be used with Skill tool due to disable-model-invocation",
                skill="ship",
            )
        ),
        "due to disable-model-invocation",
    ),
    "a runner's option": (
        twice(
            sh("uv run pytest", "error: Failed to spawn: `pytest`"),
            sh("uv run --extra dev pytest"),
        ),
        "Use `uv run --extra dev pytest` instead.",
    ),
    "the order of options": (
        twice(
            sh(
                "git diff a.ts --stat",
                "fatal: option '--stat' must come before non-option arguments",
            ),
            sh("git diff --stat a.ts"),
        ),
        "Use `git diff --stat a.ts` instead.",
    ),
    "a guessed column": (
        twice(
            sh("sqlite3 app.db 'select made from t'", "Error: in prepare, no such column: made"),
            sh("sqlite3 app.db .schema"),
        ),
        "Read the schema before you write a query: `sqlite3 app.db .schema`.",
    ),
    "the step that the error quotes": (
        [[sh("git checkout main && git pull", "fatal: 'main' is already used by worktree at 'a'")]]
        * 3,
        "`git checkout` fails",
    ),
    "a parameter's name": (
        twice(
            use(
                "Grep",
                "InputValidationError: Grep failed due to the following issue:\n"
                "An unexpected parameter `file_path` was provided",
                pattern="a",
                file_path="x",
            ),
            use("Grep", pattern="a", path="x"),
        ),
        "Name the parameter `path`, not `file_path`.",
    ),
    "a parameter's type": (
        [
            [
                use("mcp__board__tag", "MCP error -32602: labels must be an array", labels=name),
                use("mcp__board__tag", labels=[name]),
            ]
            for name in ("bug", "docs")
        ],
        "Give `labels` as a list",
    ),
    "a skill": (
        twice(use("Skill", "Unknown skill: push", skill="push"), sh("git push")),
        "There is no skill `push` to call. Run `git push` directly.",
    ),
    "a plugin's prefix": (
        [
            [
                use("Task", f"Agent type '{name}' not found.", subagent_type=name),
                use("Task", subagent_type=f"kit:{name}"),
            ]
            for name in ("critic", "planner")
        ],
        "in full, with its namespace prefix",
    ),
    "a tool to call first": (
        twice(
            use("mcp__sim__tap", "Error: No simulator is selected", x=1),
            use("mcp__sim__select"),
            use("mcp__sim__tap", x=1),
        ),
        "Call `mcp__sim__select` first.",
    ),
    "a site that refuses": (
        [
            [use("WebFetch", "Request failed with status code 403", url=f"https://wiki.test/{n}")]
            for n in ("a", "b", "c")
        ],
        "`WebFetch wiki.test` fails",
    ),
}
CHECKS = {
    "ruff": (
        lint(
            "ruff check",
            "a.py:1:89: E501 Line too long (93 > 88)",
            "b.py:7:89: E501 Line too long (101 > 88)",
        ),
        'Keep to the `E501` lint rule. A typical finding: "Line too long (93 > 88)".',
    ),
    "eslint": (
        lint(
            "npx eslint .",
            *(f"/a/{n}.ts\n  3:7  error  Unexpected any  no-explicit-any" for n in "ab"),
        ),
        "`no-explicit-any`",
    ),
    "rubocop": (
        lint("rubocop", *(f"{n}.rb:1:1: C: Style/Documentation: Missing comment." for n in "ab")),
        "`Style/Documentation`",
    ),
    "clippy": (
        lint(
            "cargo clippy",
            *(
                f"error: this `if` statement can be collapsed\n --> src/{n}.rs:3:5\n  |\n"
                "  = note: `-D clippy::collapsible-if` implied by `-D warnings`"
                for n in "ab"
            ),
        ),
        "collapsible",
    ),
    "a compiler's convention": (
        lint(
            "npx tsc",
            *(
                f"{n}.ts(1,7): error TS6133: '{n}' is declared but its value is never read."
                for n in "ab"
            ),
        ),
        "`TS6133`",
    ),
    "a formatter": (
        twice(
            sh("cargo fmt --check", "Diff in src/a.rs:3:"), sh("cargo fmt"), sh("cargo fmt --check")
        ),
        "Run `cargo fmt` after editing",
    ),
    "a hook with a reason": (
        twice(
            use(
                "Bash",
                "PreToolUse:Bash hook error: [guard]: Use pnpm here, never npm.",
                command="npm ci",
            ),
            sh("pnpm ci"),
        ),
        '"Use pnpm here, never npm". Use `pnpm` instead',
    ),
    "a hook that repeats the call": (
        [
            [use("Bash", f"Blocked: {call}. Ask a person to change the cluster.", command=call)]
            for call in ("kubectl delete pod api", "kubectl delete job nightly --now")
        ],
        '`kubectl delete job`: "Ask a person to change the cluster"',
    ),
    "a commit hook": (
        twice(sh("git commit -m 'A b'", "check for big files.....Failed\n- hook id: big-files")),
        'The commit hook `big-files` fails `git commit`: "check for big files".',
    ),
    "a commit hook that rewrites files": (
        twice(
            sh(
                "git commit -m 'A b'",
                "API docs.....Failed\n- hook id: api-docs\n- files were modified by this hook",
            )
        ),
        "The commit hook `api-docs` fails when it rewrites files.",
    ),
    "a commit message hook": (
        [
            [
                sh(
                    f"git commit -m '{words}'",
                    f"⧗   input: {words}\n✖   type may not be empty [type-empty]\n\n"
                    "✖   found 1 problems\nhusky - commit-msg script failed (code 1)",
                ),
                sh(f"git commit -m 'fix: {words}'"),
            ]
            for words in ("Mend the cart", "Round the tax")
        ],
        "type may not be empty",
    ),
}
# Each session makes the mistake in another way.
VARIANTS = {
    "one option for several commands": (
        [
            [
                sh(f"mvn test -pl {n}", f"[ERROR] Could not find {n}-core"),
                sh(f"mvn test -pl {n} -am"),
            ]
            for n in ("web", "batch")
        ],
        "-am` instead",
    ),
    "a task's path": (
        [
            [
                sh(f"./gradlew :{n}:test", f"* What went wrong:\nCannot locate tasks ':{n}:test'"),
                sh(f"./gradlew :apps:{n}:test"),
            ]
            for n in ("web", "batch")
        ],
        "Give the name in full, with the prefix `:apps`",
    ),
    "a safeguard that names what it stopped": (
        [
            [use("Bash", f"Blocked: Use the {tool} tool instead of {n}", command=f"{n} a")]
            for tool, n in (("Grep", "grep"), ("Glob", "find"))
        ],
        "Use the … tool instead of …",
    ),
    "an ending in any folder": (
        [[missing(f"{n}/build.gradle"), read(f"{n}/build.gradle.kts")] for n in ("web", "batch")],
        "Files are named `NAME.gradle.kts`, not `NAME.gradle`",
    ),
    "a git hook's own rule": (
        twice(
            sh("git commit -m a", "CHANGELOG.md must be updated when lib changes"),
            edit("CHANGELOG.md"),
            sh("git commit -m a"),
        ),
        '"CHANGELOG.md must be updated when lib changes". Keep to that rule.',
    ),
    "an option that a check needs": (
        twice(sh("cargo test", RED), sh("cargo test --features db")),
        "Use `cargo test --features db` instead.",
    ),
    "another interpreter": (
        twice(sh("node a/b.ts", 'TypeError: Unknown file extension ".ts"'), sh("npx tsx a/b.ts")),
        "Use `npx tsx` instead",
    ),
    "a command for a tool's job": (
        [
            [use("WebFetch", "HTTP 404", url=f"https://git.test/pull/{n}"), sh(f"gh pr view {n}")]
            for n in (12, 34)
        ],
        "Agents went on with `gh pr view <n>`.",
    ),
    "a step that resembles the command": (
        twice(
            sh("php artisan test", "Cached configuration is not allowed here"),
            sh("php artisan config:clear"),
            sh("php artisan test"),
        ),
        "Run `php artisan config:clear` first.",
    ),
    "a name that a query must hold": (
        [
            [
                use("mcp__db__ask", "No filter over 'day'", sql=f"select {n} from a"),
                use("mcp__db__ask", sql=f"select {n} from a where day > 1"),
            ]
            for n in ("tax", "total")
        ],
        "Include `day` in `sql`.",
    ),
    "a tool that the error names": (
        twice(
            use("Plan", "Its schema is not loaded: call ToolSearch first.", steps="a"),
            use("ToolSearch", query="Plan"),
            use("Plan", title="a"),
        ),
        "Call `ToolSearch` first.",
    ),
}
KINDS = PROGRAMS | ARGUMENTS | SETUP | SHELLS | PATHS | TOOLS | CHECKS | VARIANTS


@pytest.mark.parametrize("kind", KINDS)
def test_a_repeated_mistake_gives_one_lesson_that_knows_it_again(kind):
    sessions, advice = KINDS[kind]

    lesson = lesson_of(*sessions)

    assert advice in lesson.advice
    assert lesson.cost.sessions == len(sessions)
    assert "/home/" not in " ".join([lesson.title, lesson.advice, lesson.failing, lesson.error])
    again = next(call for call in calls_of(sessions[0], first=50) if call.failed)
    assert set(triggers_of(again)) & set(lesson.triggers)


@pytest.mark.parametrize(
    "noise",
    [
        'npm warn Unknown project config "hoist". This will stop working.',
        "(node:41) [DEP0040] DeprecationWarning: `punycode` is deprecated. Please use another.",
        "/gems/mail.rb:9: warning: net-smtp will no longer be part of the default gems",
        "zsh:1: operation not permitted: /tmp/claude-501/cwd-0a1b",
        "direnv: error .envrc is blocked. Run `direnv allow` to approve its content",
        "Python 3.9 is not supported by the project, so 3.12 is used",
        "Picked up JAVA_TOOL_OPTIONS: -XX:-UseGCOverheadLimit -Dno.errors",
    ],
)
def test_what_every_command_prints_is_not_taken_for_the_error(noise):
    error = "This store takes no uploads on weekends"

    lesson = lesson_of([sh("./ship", f"{noise}\n{error}")], [sh("./ship", error)])

    assert lesson.advice == f'`./ship` fails with "{error}". No remedy was seen.'


@pytest.mark.parametrize("kind", KINDS)
def test_one_session_gives_no_lesson(kind):
    sessions, _ = KINDS[kind]

    assert lessons_of([call for session in sessions for call in session]) == []


ORDINARY = {
    "an editing slip": [use("Edit", "String to replace not found in file.", file_path="ROOT/a")],
    "a red test": [sh("pytest", RED), edit(), sh("pytest")],
    "a red test behind a pipe": [use("Bash", RED, command="pytest | tail"), edit(), sh("pytest")],
    "a narrower test run": [sh("pytest", RED), sh("pytest -k tax")],
    "a sibling's tests": [sh("cd a && pytest", RED), sh("cd ROOT/b && pytest")],
    "a check of the base": [sh("pytest", RED), sh("git stash"), sh("pytest")],
    "a build among edits": [sh("pytest", RED), edit(), sh("make build"), sh("pytest")],
    "an unknown test runner": [sh("zig build test", "error: 'cart.total' failed: expected 4")],
    "a runner's last words": [sh("bun run e2e", 'error: script "e2e" exited with code 1')],
    "a type error": [sh("tsc", "a.ts(1,2): error TS2322: Type 'a' is not assignable."), edit()],
    "an outage": [sh("git fetch", "ssh: Could not resolve hostname git.test"), sh("git fetch")],
    "an overloaded service": [use("mcp__board__list", "503 Service Unavailable")],
    "a tool that times out": [use("search", "TimeoutError: no reply in 30 s", query="tax")],
    "a request that times out": [use("mcp__board__list", "Request timed out")],
    "a bare server error": [use("search", "search api: 502", query="tax")],
    "a bare rate limit": [use("search", "the api call ended in 429", query="tax")],
    "a fault that will pass": [use("search", "The index is warming up. Try again later.")],
    "a task that has ended": [use("TaskOutput", "No task found with ID: b1", task_id="b1")],
    "a conflict": [sh("git merge main", "CONFLICT (content): Merge conflict in a.c")],
    "a look before writing": [missing("NOTES.md"), use("Write", file_path="ROOT/NOTES.md")],
    "a more talkative run": [sh("pytest", RED), sh("pytest -v --tb=long")],
    "a branch that exists": [sh("git switch -c a", "fatal: a branch named 'a' already exists")],
    "a process that has ended": [sh("kill 41", "kill: kill 41 failed: no such process")],
    "a command that mostly works": [
        sh("gh pr list"),
        sh("gh pr list"),
        sh("gh pr list", "HTTP 401: Bad credentials"),
    ],
    "changes in the way": [
        sh("git pull", "error: cannot pull with rebase: You have unstaged changes."),
        sh("git stash"),
        sh("git pull"),
    ],
    "data of another shape": [sh("jq '.a[]' b.json", "jq: error (at b.json:1): Cannot iterate")],
    "the end of a test run": [use("Bash", "NameError: name 'a' is unset", command="pytest")],
    "an old warning": [sh("ruff check", "old.py:1:1: F401 `os` imported but unused")],
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_work_gives_no_lesson(kind):
    assert lessons_of(*[ORDINARY[kind]] * 4) == []

"""What compilers, linters and test runners find."""

from learning.diagnostics.causes import Cause
from learning.diagnostics.shapes.shape import (
    FILE,
    MESSAGE,
    PLACE,
    QUOTED,
    RULE,
    Kind,
    Shape,
)

COMPILERS = (
    Shape(
        Kind.MODULE,
        Cause.MISSING_MODULE,
        "The module {subject} is not installed",
        r"no required module provides package (?P<subject>[^\s;]+)",
        r"missing go\.sum entry for module providing package (?P<subject>\S+)",
        r"fatal error: '?(?P<subject>\S+\.h\w*)(?:: No such file|' file not found)",
        r"error TS2307: Cannot find module '(?P<subject>@?\w[^']*)'",
        rf"can't find crate for {QUOTED}",
    ),
    Shape(
        Kind.LINT,
        Cause.LINT_FAILED,
        "Lint rule {subject}: {message}",
        rf"{PLACE}(?:error|warning) (?P<subject>(?:CA|SA|IDE)\d+): {MESSAGE}",
        rf"{PLACE}(?:error|warning): (?P<message>.+ Violation: .+) \((?P<subject>\w+)\)$",
        rf"{PLACE}(?:error|warning|note): {MESSAGE} \[(?P<subject>SC\d+)\]$",
        rf"{PLACE}error: {MESSAGE} \[(?P<subject>[\w.-]+),-warnings-as-errors\]$",
        rf"^ *(?:info|warning) [-•] {MESSAGE} [-•] {FILE}:\d+:\d+ [-•] (?P<subject>\w+)$",
    ),
    Shape(
        Kind.LINT,
        Cause.LINT_FAILED,
        "Files are not formatted",
        rf"{FILE} format ━━|^{FILE}:\d+:\d+: error: code should be clang-formatted",
        rf"^(?:[Ww]ould reformat:?|Diff in) {FILE}",
        r"Code style issues found|^\d+ files? (?:would be )?reformatted",
        r"^Source input did not pass lint check|^ *FAIL +\.+ \d+ files?, \d+ style issue",
        r"files were modified by this|^Formatted \d+ files? \([1-9]\d* changed",
        r"Imports are incorrectly sorted|(?i:\bformatter would|\bformatting (?:issues|differ))",
        r"(?i)files? (?:are|is) not (?:\w+ )?formatted|\b(?:not |un)formatted files?\b",
        r"^[\w -]*(?i:format|fmt|prettier|black|isort)\b[\w -]*\.{4,}Failed$",
        r"mix format failed|error WHITESPACE:|The following files had format violations",
        subject="format",
    ),
    Shape(
        Kind.COMPILE,
        Cause.COMPILE_ERROR,
        "Compile error {subject}: {message}",
        rf"(?:{PLACE}|^|: )error (?P<subject>(?:TS|CS|FS|BC|C|LNK)\d{{4,5}}): {MESSAGE}",
        rf"{PLACE}error: {MESSAGE} \[-Werror(?:=|,-W)(?P<subject>[\w+-]+)=?\]$",
        rf"^error\[(?P<subject>E\d+|[a-z]+(?:-[a-z]+)+)\]: {MESSAGE}",
        rf"{PLACE}error: {MESSAGE} +[\[(](?P<subject>[a-z][\w-]+)[\])]$",
        rf"^ +{FILE}:\d+:\d+ - error: {MESSAGE} \((?P<subject>report\w+)\)$",
    ),
    Shape(
        Kind.COMPILE,
        Cause.COMPILE_ERROR,
        "Compile error: {message}",
        rf"{PLACE}{MESSAGE} \(typecheck\)$|^\* typecheck: \d+$",
        rf"{PLACE}Error: (?P<message>.*[^\]])$",  # With a rule in brackets, it is a linter's.
        rf"{PLACE}(?:fatal )?error: (?P<message>[^(\s].*)",
        r": (?P<message>undefined reference to .*|import cycle not allowed)",
        rf"^e: (?:file://)?{FILE}:(?:\d+:\d+| \(\d+, \d+\):) {MESSAGE}",
        rf"^(?:\*\* \(CompileError\)|Type error:|(?:PHP )?Parse error:|✘ \[ERROR\]) +{MESSAGE}",
        rf"^ *error [-•] {MESSAGE} [-•] {FILE}:\d+:\d+ ",
        rf"^ +{FILE}:\d+:\d+ - error: {MESSAGE}|^Module not found: (?:Error: )?{MESSAGE}",
    ),
)

# Any linter's usual layout is read in `lint_lines`. These give no place where it looks for one.
LINT_RULE = Shape(
    Kind.LINT,
    Cause.LINT_FAILED,
    "Lint rule {subject}: {message}",
    rf"{FILE}(?::\d+:\d+)? (?P<subject>(?:lint|assist)/[\w/]+) .*━━",
    rf"{FILE} (?P<subject>organizeImports) .*━━",
    rf"^::error title=(?P<subject>[^,]+),file=(?P<file>[^,]+),[^:]*::{MESSAGE}",
    rf"^{RULE} (?:\[\*\] )?(?P<message>[A-Z`].+)$",
    rf"\^-*\^? (?P<subject>SC\d+)(?: \(\w+\))?: {MESSAGE}",
    rf"^✖ +{MESSAGE} \[(?P<subject>[a-z]+(?:-[a-z]+)+)\]$",
    r"^\* (?P<subject>[a-z]{4,}): \d+$",
    r"`(?:-D |#\[deny\()(?P<subject>(?:clippy::)?[\w-]+)\S* (?:implied by|on by default)",
    r"^ *🪪 +(?P<subject>\w+\.\w+)$",
    rf"^L: *\d+ \| P: *\d+ \| +(?P<subject>[A-Z]+\d+) \| {MESSAGE}",
)
UNNAMED_RULE = Shape(
    Kind.LINT, Cause.LINT_FAILED, "Lint: {message}", rf"^┃ \[[CDFRW]\] \S {MESSAGE}"
)
# With no rule and no severity, it is the wording of Go's compiler or of Maven's.
BARE_ERROR = Shape(
    Kind.COMPILE,
    Cause.COMPILE_ERROR,
    "Compile error: {message}",
    r"^(?:vet: )?(?P<file>\S+\.go):\d+:\d+: (?P<message>[^`]+)$",
    rf"^{FILE}:\[\d+,\d+\] {MESSAGE}",
)
LINTERS = (LINT_RULE, UNNAMED_RULE, BARE_ERROR)

TESTS = (
    Shape(
        Kind.TEST,
        Cause.TEST_FAILED,
        "Test {subject} fails",
        r"^ *--- FAIL: (?P<subject>[^\s/]+)",
        rf"^(?:FAILED|ERROR) (?P<file>[^\s:]+)::(?P<subject>[^\s\[]+)(?:\[.*?\])?(?: - {MESSAGE})?",
        r"^(?P<file>[^\s:]+)::(?P<subject>[^\s\[]+)\S* FAILED",
        r"^(?:FAIL|ERROR): (?P<subject>test\w*) \(",
        r"^test (?P<subject>\S+) \.\.\. FAILED|^---- (?P<subject>\S+) stdout ----",
        r"^ *(?:\(fail\)|not ok \d+(?: -)?) (?P<subject>.+?)(?: \[[\d.]+m?s\])?$",
        r"^ *FAIL +(?:\S+ +)?(?P<file>\S+) > (?P<subject>.+)",
        r"^ *FAIL \[ *[\d.]+s\] (?P<subject>.+)",
        r"^ *● (?P<subject>.+ › .+)|^\[  FAILED  \] (?P<subject>\w+[./][\w./]+)",
        r"^ *\d+\) (?:\[.+?\] › )?(?P<file>\S+):\d+:\d+ › (?P<subject>.+?)[ ─]*$",
        r"^ *\d+\) (?P<subject>test .+ \([\w.]+\)|[\w\\]+::\w+)",
        r"^rspec (?P<file>[^\s:\[]+)\S* # (?P<subject>.+)",
        r"^(?P<subject>[\w:]+#test_\S+?)(?: \[.*\])?:$",
        r"^\d\d:\d\d \+\d+.* -\d+: (?P<subject>.+) \[E\]$",
        r"^(?P<subject>\S.* > .+) FAILED$",
        r"^(?P<subject>\S+?)(?: --|:)? +Time elapsed: .*<<< (?:FAILURE|ERROR)!",
        r"^ *Failed (?P<subject>[\w.]+).* \[[<\d. ]+m?s\]$",
        r"^Test [Cc]ase '(?P<subject>.+)' failed|^✘ Test (?P<subject>.+) failed after",
    ),
    Shape(
        Kind.TEST,
        Cause.TEST_FAILED,
        "Tests fail",
        r"^[= ]*(?:Tests?:?|Test Files|Test Suites:)? *[1-9]\d* fail(?:ed|ing)?(?:$|,| [|(i])",
        r"^FAIL\t\S+\t[\d.]+s|^test result: FAILED|^FAILED \((?:failures|errors)=|^FAILURES!",
        r"\d+ (?:examples?|tests?|assertions|specs?), (?:with )?[1-9]\d* failures?",
        r"^Tests run: \d+, Failures: [1-9]|^Failed! +- Failed:|^\*\* TEST FAILED|Some tests failed",
        r"^ *(?:[✗✘❌] *)FAIL(?:ED)?\b|^[#ℹ] fail [1-9]|^The following tests FAILED",
        r"^ *FAIL +\S+\.(?:test|spec)\.|^\d+ runs, .* [1-9]\d* errors|\d passed, .*\d errors? in",
        r"^FAIL Required test coverage|coverage threshold .* not met|not meet global threshold",
        r"Test suite failed to run$|Unhandled error between tests$",
    ),
)

# These say that a check failed, but not why.
SUMMARIES = (
    Shape(
        Kind.CHECK,
        Cause.LINT_FAILED,
        "The check {subject} fails",
        r"^(?P<subject>[^\t]*(?i:lint|format|style|ruff|clippy|pre-commit)[^\t]*)\tfail\t",
        r"^(?P<subject>\w[^.]*?)\.{4,}Failed$",
        r"^husky - (?P<subject>pre-commit|commit-msg) (?:script failed|hook exited)",
    ),
    Shape(
        Kind.CHECK,
        Cause.LINT_FAILED,
        "The linter finds problems",
        r"^✖ \d+ problems? \([1-9]|\d+ offenses? detected|^ESLint found too many warnings",
    ),
    Shape(
        Kind.CHECK,
        Cause.TEST_FAILED,
        "The check {subject} fails",
        r"^(?P<subject>[^\t]+)\tfail\t",
        r"^X (?P<subject>.+) in \d\w+ \(ID \d+\)$|^X Process completed with exit code",
    ),
    Shape(
        Kind.CHECK,
        Cause.COMPILE_ERROR,
        "The build fails",
        r"\[build failed\]$|^error: could not compile",
        r"^Failed to compile|COMPILATION ERROR",
        r"^== Compilation error in|^\*\* BUILD FAILED|^error during build:|: Compilation failed",
    ),
)

"""The shapes of line in which tools state a finding. For each line, the first that fits decides.

Patterns are re2's. A group named `subject` takes what the finding is about, `file` where it is,
and `message` the tool's own words. A title may use those, and `program`.
"""

from enum import StrEnum

from learning.diagnostics.causes import Cause


class Kind(StrEnum):
    """In the order in which findings explain a failure. The subject of each is beside it."""

    HOOK = "hook"  # The hook that blocked the call.
    EDIT = "edit"  # The slip: "unread", "modified", "no-match", "ambiguous" or "no-change".
    INPUT = "input"  # The parameter that a tool refused.
    TIMEOUT = "timeout"  # The program that the agent stopped waiting for.
    COMPILE = "compile"  # The error's code, or else its wording without names.
    TEST = "test"  # The test.
    LINT = "lint"  # The rule.
    SHELL = "shell"  # The mistake: "glob", "syntax", "jq"...
    PROGRAM = "program"  # The missing program.
    FLAG = "flag"  # The rejected option.
    COMMAND = "command"  # The unknown subcommand, task, script, skill or agent.
    MODULE = "module"  # The missing module.
    VARIABLE = "variable"  # The missing environment variable.
    DIRECTORY = "directory"  # The working directory, from the top of the checkout.
    VCS = "vcs"  # The repository's state: "conflict", "behind"...
    PATH = "path"  # The missing path, from the top of the checkout.
    USAGE = "usage"  # The program that refused its arguments.
    CHECK = "check"  # A check that failed and does not say why.
    ERROR = "error"  # Any other error line. It has no subject and no cause.


class Shape:
    def __init__(
        self, kind: Kind, cause: Cause | None, title: str, *patterns: str, subject: str = ""
    ) -> None:
        self.kind = kind
        self.cause = cause
        self.title = title
        self.patterns = patterns
        self.subject = subject


Q = r"""\\?[`'"‘’“”]"""
NAME = rf"""(?:{Q})?(?P<subject>[^\s`'"‘’“”,;()]*[^\s`'"‘’“”,;().:\\])"""
QUOTED = rf"""{Q}(?P<subject>[^`'"‘’“”]*[^`'"‘’“”\\]){Q}"""
OPTION = rf"(?:{Q})?(?P<subject>--?[\w-]+)"
VARIABLE = rf"(?:{Q})?\$?(?P<subject>[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)(?:{Q})?"
FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:]*(?:\.[A-Za-z]\w*|Dockerfile))"
# `a.go:1:2:`, `a.ts(1,2):`, `a.ts:1:2 -` and `A.java:[1,2]`
PLACE = rf"^{FILE}(?::\d+(?::\d+)?(?::| -)|\(\d+(?:,\d+)*\) ?:|:\[\d+,\d+\]) "
MESSAGE = r"(?P<message>\S.*)"
RULE = r"(?P<subject>[A-Z]{1,5}\d{3,4})"
SHELL = r"(?:^|[ /])(?:\(eval\)|(?:ba|z|da|k)?sh|[\w.-]+\.sh):(?: ?(?:-c|eval|line \d+|\d+):)* ?"
GIT = r"^(?:fatal|error): "
UNKNOWN = r"(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|unsupported|no such|bad)"
NO_FILE = r"(?i:no such file or directory)"


def _edit(subject: str, title: str, *patterns: str) -> Shape:
    return Shape(Kind.EDIT, Cause.STALE_EDIT, title, *patterns, subject=subject)


def _shell(subject: str, title: str, *patterns: str) -> Shape:
    return Shape(Kind.SHELL, Cause.SHELL_SYNTAX, title, *patterns, subject=subject)


def _vcs(subject: str, title: str, *patterns: str) -> Shape:
    return Shape(Kind.VCS, Cause.VERSION_CONTROL, title, *patterns, subject=subject)


# An agent's own tools answer in one sentence. What follows it is quoted from the call.
REFUSALS = (
    Shape(
        Kind.HOOK,
        Cause.POLICY_BLOCK,
        "A hook blocked the call: {message}",
        rf"^\w+:\S+ hook (?:blocking )?error:? (?:\[(?P<subject>.*?)\]: )?{MESSAGE}",
        rf"^(?i:(?:command |operation |tool call )?blocked by (?:\w+ )?hook):? *{MESSAGE}",
        r"^(?:Error: )?(?P<message>Hook (?P<subject>\S+) (?:denied|blocked) this.*)",
        rf"^(?:BLOCKED|Blocked): {MESSAGE}",
        r"^(?P<message>.* was blocked\. For security|This (?:Bash )?command .*requires? approval)",
    ),
    Shape(
        Kind.HOOK,
        Cause.PERMISSION_DENIED,
        "A permission rule denies {subject}",
        r"^Permission to use (?P<subject>\S+) .*denied",
        r"^Claude requested permissions to (?:use )?(?P<subject>[\w-]+)",
        r"^Permission (?:for|to) (?P<subject>this action|read|edit|write) .*(?:was|been) denied",
    ),
    _edit("unread", "A file was edited before it was read", r"^File has not been read yet"),
    _edit(
        "modified",
        "A file changed between reading and editing it",
        r"^File (?:has been (?:unexpectedly )?modified|content has changed)",
    ),
    _edit(
        "no-match",
        "The text to replace is not in the file",
        r"^(?:Error: )?(?:String to replace not found|Could not find (?:exact match|old_?[sS]tr))",
        r"^(?:apply_patch verification failed: )?Failed to find (?:expected lines|context)",
    ),
    _edit("ambiguous", "The text to replace occurs more than once", r"^Found \d+ matches of the"),
    _edit("no-change", "An edit changes nothing", r"^No changes to make"),
    Shape(
        Kind.INPUT,
        Cause.TOOL_MISUSE,
        "A file is too large to read at once",
        r"^File content \(.*\) exceeds maximum",
        subject="limit",
    ),
    Shape(
        Kind.INPUT,
        Cause.TOOL_MISUSE,
        "{program} returns more than the agent can take",
        r"^(?:Error: )?(?:MCP tool .*response|result) \(.*\) exceeds maximum",
        subject="limit",
    ),
    Shape(
        Kind.INPUT,
        Cause.TOOL_MISUSE,
        "{program} was called with invalid input",
        r"^(?:InputValidationError|MCP error -32602|(?i:(?:argument|input) validation error))",
        r"^(?:Error: )?Invalid (?:arguments|parameters|input) for tool",
    ),
    Shape(
        Kind.COMMAND,
        Cause.TOOL_MISUSE,
        "There is no skill {subject}",
        rf"^Unknown (?:skill|slash command): {NAME}",
    ),
    Shape(
        Kind.COMMAND,
        Cause.TOOL_MISUSE,
        "The agent may not use the skill {subject}",
        rf"^Skill {NAME} (?:is not a|cannot be used)",
    ),
    Shape(Kind.COMMAND, Cause.TOOL_MISUSE, "There is no agent {subject}", rf"^Agent type {QUOTED}"),
    Shape(
        Kind.COMMAND,
        Cause.TOOL_MISUSE,
        "There is no tool {subject}",
        rf"^(?:Error: )?(?:No such tool available|unsupported call): {NAME}",
    ),
    Shape(
        Kind.PATH,
        Cause.MISSING_PATH,
        "{subject} does not exist",
        r"^(?:File|Path|Directory) does not exist(?:\.|: (?P<subject>.+?)(?:\. Note: .*)?$)",
    ),
)

COMPILERS = (
    Shape(
        Kind.TIMEOUT,
        Cause.DEADLINE_EXCEEDED,
        "{program} runs longer than the agent waits",
        r"^[Cc]ommand timed out after \d",
    ),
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
    ),
    Shape(
        Kind.COMPILE,
        Cause.COMPILE_ERROR,
        "Compile error {subject}: {message}",
        rf"(?:{PLACE}|^|: )error (?P<subject>(?:TS|CS|FS|BC|C|LNK)\d{{4,5}}): {MESSAGE}",
        rf"^error\[(?P<subject>E\d+|[a-z]+(?:-[a-z]+)+)\]: {MESSAGE}",
        rf"{PLACE}error: {MESSAGE} +[\[(](?P<subject>[a-z][\w-]+)[\])]$",
        rf"^ +{FILE}:\d+:\d+ - error: {MESSAGE} \((?P<subject>report\w+)\)$",
    ),
    Shape(
        Kind.COMPILE,
        Cause.COMPILE_ERROR,
        "Compile error: {message}",
        rf"{PLACE}{MESSAGE} \(typecheck\)$|^\* typecheck: \d+$",
        rf"{PLACE}(?:fatal )?error: {MESSAGE}",
        rf"^e: (?:file://)?{FILE}:(?:\d+:\d+| \(\d+, \d+\):) {MESSAGE}",
        rf"^(?:\*\* \(CompileError\)|Type error:|(?:PHP )?Parse error:|✘ \[ERROR\]) +{MESSAGE}",
        rf"^ *error [-•] {MESSAGE} [-•] {FILE}:\d+:\d+ ",
        rf"^ +{FILE}:\d+:\d+ - error: {MESSAGE}|^Module not found: (?:Error: )?{MESSAGE}",
    ),
)

LINTERS = (
    Shape(
        Kind.LINT,
        Cause.LINT_FAILED,
        "Lint rule {subject}: {message}",
        rf"{PLACE}[CWEFR]: (?:\[Correct\w+\] )?(?P<subject>[A-Z]\w+/[\w/]+): {MESSAGE}",
        rf"{PLACE}{MESSAGE} \((?P<subject>[a-z@][\w/@-]{{2,}})\)$",
        rf"^{FILE}:\d+(?::\d+)?:? (?:error )?{RULE}\S* (?:\[\*\] )?{MESSAGE}",
        rf"{PLACE}{MESSAGE} \[(?:Error/|Warning/)?(?P<subject>[A-Za-z@][\w/@.-]+)\]$",
        rf"^ *\d+:\d+ +(?:error|Error:|✖) +{MESSAGE}  +\(?(?P<subject>[\w/@-]+)\)?$",
        rf"{FILE}(?::\d+:\d+)? (?P<subject>(?:lint|assist)/[\w/]+) .*━━",
        rf"^{RULE} (?:\[\*\] )?(?P<message>[A-Z`].+)$",
        rf"\^-*\^? (?P<subject>SC\d+)(?: \(\w+\))?: {MESSAGE}",
        rf"^✖ +{MESSAGE} \[(?P<subject>[a-z]+(?:-[a-z]+)+)\]$",
        r"^\* (?P<subject>[a-z]{4,}): \d+$",
        rf"^ *[×x!⚠] (?P<subject>[\w-]+\([\w/-]+\)): {MESSAGE}",
        r"`(?:-D |#\[deny\()(?P<subject>(?:clippy::)?[\w-]+)\S* (?:implied by|on by default)",
    ),
    Shape(
        Kind.LINT,
        Cause.LINT_FAILED,
        "Files are not formatted",
        rf"{FILE} format ━━",
        rf"^(?:[Ww]ould reformat:?|Diff in) {FILE}",
        r"Code style issues found|^\d+ files? (?:would be )?reformatted",
        r"files were modified by this",
        r"Imports are incorrectly sorted|(?i:files? (?:are|is) not (?:properly )?formatted)",
        r"mix format failed|error WHITESPACE:|The following files had format violations",
        subject="format",
    ),
    # With no rule and no severity, it is the wording of Go's compiler.
    Shape(
        Kind.COMPILE,
        Cause.COMPILE_ERROR,
        "Compile error: {message}",
        r"^(?:vet: )?(?P<file>\S+\.go):\d+:\d+: (?P<message>[^`]+)$",
        rf"^{FILE}:\[\d+,\d+\] {MESSAGE}",
    ),
)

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
        r"^ *● (?P<subject>.+ › .+)",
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
    ),
)

COMMAND_LINES = (
    _shell(
        "glob",
        "The shell expands an unquoted * ? or [ and finds no match",
        rf"{SHELL}(?:no matches found|bad pattern): {MESSAGE}",
    ),
    _shell(
        "syntax",
        "The shell cannot parse the command",
        rf"{SHELL}(?i:parse error|syntax error|unmatched|unexpected EOF|bad (?:math|substitution))",
        rf"{SHELL}(?:.*: (?:bad substitution|event not found|ambiguous redirect)|= not found)",
        rf"{SHELL}(?:(?:permission denied|command not found): *$|read-only variable|=+ not found)",
        r"is not a valid statement separator|^ParserError:|The string is missing the terminator",
        r"unexpected character after line continuation character|Expected unicode escape",
    ),
    _shell(
        "jq",
        "A jq filter is wrong",
        r"^jq: error(?: \(at |: (?:syntax|Top-level|\S+ is not defined))|^failed to parse jq expr",
    ),
    _shell(
        "script",
        "A {subject} expression is wrong",
        r"^(?P<subject>sed): (?:-e expression|\d+: \")",
        r"^(?P<subject>awk): .*(?:syntax error|illegal statement)",
        r"^(?P<subject>grep|rg): (?:regex parse error|Unmatched|.*not balanced|repetition-op)",
    ),
    Shape(
        Kind.PROGRAM,
        Cause.MISSING_PROGRAM,
        "The program {subject} is not installed",
        rf"command not found: {NAME}",
        rf"{NAME}: (?:[Cc]ommand not found\.?$|executable file not found)",
        rf"{SHELL}{NAME}: not found",
        rf"{QUOTED}(?: is not recognized as|: executable file not found)",
        rf"\bspawn(?:Sync)? {NAME} ENOENT|{NO_FILE}, posix_spawn {QUOTED}",
        rf"^env: {NAME}(?:{Q})?: {NO_FILE}|Failed to spawn: {QUOTED}",
        rf"(?:Command|Executable) {QUOTED} not found",
        rf"^fish: Unknown command: {NAME}|^error: no such command: `(?P<subject>[\w-]+)`",
    ),
    Shape(
        Kind.FLAG,
        Cause.TOOL_MISUSE,
        "{program} has no option {subject}",
        rf"(?i){UNKNOWN} option -- (?:{Q})?(?P<subject>\w)\b",
        rf"(?i){UNKNOWN} (?:shorthand |command.line )?(?:flag|option|switch|argument)s?:? {OPTION}",
        rf"(?i){UNKNOWN} (?:shorthand flag:|switch|option) {QUOTED}",
        rf"flag provided but not defined: {OPTION}",
        rf"(?:[Oo]ption|argument) {OPTION}(?:{Q})? (?:does not exist|is unknown|which wasn't)",
        rf"The {OPTION}(?:{Q})? option does not exist",
        rf"parameter cannot be found that matches parameter name {QUOTED}",
    ),
    Shape(
        Kind.COMMAND,
        Cause.TOOL_MISUSE,
        "There is no task or script {subject}",
        rf"(?i)(?:missing script:|script not found|no rule to make target) {NAME}",
        rf"(?i)(?:couldn't find a script named|know how to build task|contain recipe) {NAME}",
        rf"(?i)\bno task {NAME} found|\btask {QUOTED} (?:not found in|does not exist|could not be)",
        rf"(?i)none of the selected packages has a {QUOTED} script",
    ),
    Shape(
        Kind.COMMAND,
        Cause.TOOL_MISUSE,
        "{program} has no command {subject}",
        rf"(?i)(?:unknown|unrecogni[sz]ed|no such) (?:sub)?command(?::| for \S+:)? {NAME}",
        rf"{QUOTED} is not a \w+ command|invalid choice: {QUOTED}|Command {QUOTED} is not defined",
    ),
    Shape(
        Kind.FLAG,
        Cause.TOOL_MISUSE,
        "{program} has no field {subject}",
        rf"(?i)unknown JSON field: {QUOTED}|Field {QUOTED} doesn't exist on type",
    ),
)

MISSING = (
    Shape(
        Kind.PATH,
        Cause.MISSING_PATH,
        "{subject} does not exist",
        rf"Cannot find module {Q}(?P<subject>(?:\.\.?/|/|[A-Z]:\\)[^'\"]+)",
    ),
    Shape(
        Kind.MODULE,
        Cause.MISSING_MODULE,
        "The module {subject} is not installed",
        rf"No module named {NAME}|Cannot find (?:module|package) {QUOTED}",
        rf"cannot load such file -- {NAME}|Could not find gem {Q}{NAME}",
        r"^Can't locate (?P<subject>\S+) in @INC|there is no package called .(?P<subject>[\w.]+)",
    ),
    Shape(
        Kind.MODULE,
        Cause.VERSION_MISMATCH,
        "The installed {subject} lacks a name that is imported",
        rf"cannot import name \S+ from {QUOTED} \(.*(?:-packages|/lib/python)",
    ),
    Shape(
        Kind.ERROR,
        Cause.CODE_ERROR,
        "{message}",
        r"(?P<message>ImportError: cannot import name \S+ from \S+) \(.*\.py\)",
    ),
    Shape(
        Kind.VARIABLE,
        Cause.INVALID_CONFIG,
        "The variable {subject} is not set",
        rf"(?i:env\w* var\w*):? {VARIABLE} (?:is )?(?:not |missing|required|must)",
        rf"{VARIABLE}(?: environment variable| env var\w*)? (?:is not set|must be set|not set)",
        rf"{VARIABLE} (?:environment variable|env var\w*) (?:is )?(?:required|missing|not )",
        rf"(?i:missing (?:required )?env\w*(?: var\w*)?|env\w* variable not found):? {VARIABLE}",
        rf"{NAME}: (?:unbound variable|parameter not set)",
    ),
    Shape(
        Kind.DIRECTORY,
        Cause.WRONG_DIRECTORY,
        "{program} was run outside its project's folder",
        r"go\.mod file not found|cannot find main module|does not contain main module|^no Go files",
        r"could not find `Cargo\.toml`|Could not (?:locate Gemfile|find a Mix\.Project)",
        r"(?i)(?:could not read|could(?: not|n't) find a|no) `?package\.json|NO_IMPORTER_MANIFEST",
        r"(?i)(?:no|could not find a) `?(?:pyproject\.toml|composer\.json|pubspec\.yaml)",
        r"no makefile found|no configuration file provided|no POM in this directory|MSB1003",
        r"does not contain a Gradle build|Could not find Package\.swift|^Error: No configuration f",
        r"^fatal: not a git repository \(or any",
    ),
    Shape(
        Kind.PATH,
        Cause.MISSING_PATH,
        "{subject} is a folder, not a file",
        rf"EISDIR: [^']*(?:{QUOTED})?|Is a directory: {QUOTED}|{NAME}: Is a directory",
    ),
    Shape(
        Kind.PATH,
        Cause.MISSING_PATH,
        "{subject} does not exist",
        rf"{NO_FILE}(?:, \w+|:| @ \w+ -) (?:{QUOTED}|{NAME})",
        rf"{QUOTED}: (?:\[Errno 2\] )?{NO_FILE}",
        rf"{NAME}: (?:open: |stat: )?(?:{NO_FILE}|directory not found|Not a directory)",
        rf"pathspec {QUOTED} did not match any files$",
        rf"ambiguous argument {Q}(?P<subject>[^'.]*(?:/[^'.]+)*\.[a-z]\w*)': unknown revision",
        rf"(?i:file or directory not found:|could not open input file:) {NAME}",
        rf"(?:Cannot find path|No files matching the pattern|{GIT}cannot change to) {QUOTED}",
    ),
)

REPOSITORIES = (
    _vcs(
        "conflict",
        "A merge or rebase stopped at a conflict",
        r"^CONFLICT \(|error: could not apply |^Automatic merge failed",
        r"have unmerged (?:files|paths)",
        r"resolve your current index first|: needs merge$|is not mergeable",
    ),
    _vcs(
        "behind",
        "A push was rejected because the remote has moved",
        r"^ *! \[rejected\]|Updates were rejected because",
    ),
    _vcs(
        "dirty",
        "Uncommitted changes are in the way",
        r"would be overwritten by|You have unstaged changes|contains (?:uncommitted|modified or)",
    ),
    _vcs("nothing", "There is nothing to commit", r"^(?:nothing|no changes) (?:added )?to commit"),
    _vcs("ignored", "An ignored file cannot be added", r"paths are ignored by one of your"),
    _vcs(
        "upstream",
        "The branch is not on the remote yet",
        r"has no upstream branch|no upstream configured|There is no tracking information",
        r"you must first push the current branch",
    ),
    _vcs("diverged", "The branches have diverged", r"divergent branches|possible to fast-forward"),
    _vcs("locked", "Another git process holds the lock", r"Unable to create '.*\.lock': File exi"),
    _vcs(
        "exists",
        "The branch, tag or pull request exists already",
        rf"{GIT}(?:a branch named|tag) .* already exists|^a pull request for branch .* already",
        rf"{GIT}.* (?:already checked out|used by worktree) at",
    ),
    _vcs(
        "revision",
        "git does not know the branch or commit",
        rf"{GIT}(?i:ambiguous argument|bad (?:revision|object)|not a valid object)",
        rf"{GIT}invalid (?:reference|object|upstream)",
        rf"{GIT}(?i:couldn't find remote ref|src refspec|pathspec .* known to git)",
    ),
    _vcs(
        "no-pull-request",
        "The branch has no pull request, or no commits for one",
        r"^no (?:open )?pull requests found for|No commits between",
    ),
)

LAST_RESORTS = (
    Shape(
        Kind.USAGE,
        Cause.TOOL_MISUSE,
        "{program} was called with the wrong arguments",
        r"^(?:[Uu]sage|USAGE):(?: |$)|^(?:Try|See|Run|Use) .*(?:--help|-h)\b",
        r"(?:accepts|requires) (?:at (?:most|least) )?\d+ arg",
        r"arguments (?:are required|were not provided)",
        r"required flag\(s\)|(?:flag needs|option requires) an argument",
        r"^Error: Missing (?:option|argument)",
    ),
    Shape(
        Kind.CHECK,
        Cause.LINT_FAILED,
        "The check {subject} fails",
        r"^(?P<subject>[^\t]*(?i:lint|format|style|ruff|clippy|pre-commit)[^\t]*)\tfail\t",
        r"^(?P<subject>\w[\w ()-]*?)\.{4,}Failed$",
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
        r"^X (?P<subject>.+) in \d\w+ \(ID \d+\)$",
    ),
    Shape(
        Kind.CHECK,
        Cause.COMPILE_ERROR,
        "The build fails",
        r"\[build failed\]$|^error: could not compile",
        r"^Failed to compile|COMPILATION ERROR",
        r"^== Compilation error in|^\*\* BUILD FAILED|^error during build:|: Compilation failed",
    ),
    Shape(
        Kind.ERROR,
        None,
        "{message}",
        r"^(?:Uncaught |Caused by: )?(?P<message>[\w.:\\]*(?:Error|Exception)(?: \[\w+\])?: .+)",
        rf"^(?:[\w.-]+:? )?(?i:error|fatal|panic)(?: ?\[\w+\])?: +{MESSAGE}",
        r"^ {0,2}(?P<message>(?:\S+ ){0,3}(?:ERROR|ERR_\w+|FATAL|Error|error:|fatal:|[✗✘×❌]) .+)",
        r"^(?P<message>(?:[\w./-]+: |Failed to |Could not |Cannot |Unable to )\D.*"
        r"(?i:fail|cannot|can't|could not|unable|denied|refused|invalid|not found|timed out).*)",
        r"^(?P<message>(?:Failed to|Could not|Cannot|Unable to|curl:) .+)",
        r"^(?P<message>.*\(HTTP [45]\d\d\)|HTTP [45]\d\d: .*|GraphQL: .+|\*\* \([\w.]+\) .+)$",
        r"(?P<message>[^:]+ \([A-Z][\w:]*(?:Error|Exception)\))$",
    ),
)

SHAPES = (*COMPILERS, *LINTERS, *TESTS, *COMMAND_LINES, *MISSING, *REPOSITORIES, *LAST_RESORTS)

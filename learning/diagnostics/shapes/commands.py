"""What goes wrong with any command: its syntax, its arguments, and what it cannot find."""

from learning.diagnostics.causes import Cause
from learning.diagnostics.shapes.shape import (
    GIT,
    MESSAGE,
    NAME,
    NO_FILE,
    OPTION,
    QUOTED,
    SHELL,
    UNKNOWN,
    VARIABLE,
    Kind,
    Q,
    Shape,
)


def _shell(subject: str, title: str, *patterns: str) -> Shape:
    return Shape(Kind.SHELL, Cause.SHELL_SYNTAX, title, *patterns, subject=subject)


UNKNOWN_OPTION = Shape(
    Kind.FLAG,
    Cause.TOOL_MISUSE,
    "{program} has no option {subject}",
    rf"(?i){UNKNOWN} option -- (?:{Q})?(?P<subject>\w)\b",
    rf"(?i){UNKNOWN} (?:shorthand |command.line )?(?:flag|option|switch|argument)s?:? {OPTION}",
    rf"(?i){UNKNOWN} (?:shorthand flag:|switch|option) {QUOTED}",
    rf"flag provided but not defined: {OPTION}",
    rf"(?:[Oo]ption|argument) {OPTION}(?:{Q})? (?:does not exist|is unknown|which wasn't)",
    rf"The {OPTION}(?:{Q})? option does not exist",
    rf"[Oo]ption {QUOTED} (?:was|has been) (?:replaced|removed|renamed)",
    rf"parameter cannot be found that matches parameter name {QUOTED}",
)
MISSING_SCRIPT = Shape(
    Kind.COMMAND,
    Cause.TOOL_MISUSE,
    "There is no task or script {subject}",
    rf"(?i)(?:missing script:|script not found|no rule to make target) {NAME}",
    rf"(?i)(?:couldn't find a script named|know how to build task|contain recipe) {NAME}",
    rf"(?i)\bno task {NAME} found|\btask {QUOTED} (?:not found in|does not exist|could not be)",
    rf"(?i)none of the selected packages has a {QUOTED} script",
    rf"^error Command {QUOTED} not found|: unknown target {QUOTED}",
    rf"\b[Tt]ask {QUOTED} is ambiguous in",
)
COMMAND_LINES = (
    Shape(
        Kind.TIMEOUT,
        Cause.DEADLINE_EXCEEDED,
        "{program} runs longer than the agent waits",
        r"^[Cc]ommand timed out after \d",
    ),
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
    MISSING_SCRIPT,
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
        rf"failed to run command {QUOTED}: {NO_FILE}",
        rf"(?:Command|Executable) {QUOTED} not found",
        rf"^fish: Unknown command: {NAME}|^error: no such command: `(?P<subject>[\w-]+)`",
    ),
    UNKNOWN_OPTION,
    Shape(
        Kind.COMMAND,
        Cause.TOOL_MISUSE,
        "{program} has no command {subject}",
        rf"(?i)(?:unknown|unrecogni[sz]ed|no such) (?:sub)?command(?::| for \S+:)? {NAME}",
        rf"{QUOTED} is not a \w+ command|invalid choice: {QUOTED}|Command {QUOTED} is not defined",
    ),
    Shape(
        Kind.USAGE,
        Cause.MISSING_RESOURCE,
        "{program} finds no such {message}",
        r"Could not resolve to an? (?P<message>\w+)",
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
        rf"{NAME}: (?:unbound variable|parameter not set)|^(?i:error: |please )set {VARIABLE}",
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
        r"(?i)\bno \w+\.(?:ya?ml|toml|json) (?:file )?found (?:at|in)\b|in any parent director",
        r"fatal: not a git repository \(or any",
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
        rf"{QUOTED}[^:'\"]{{0,20}}: (?:\[Errno 2\] )?{NO_FILE}",
        rf"{NAME}: (?:open: |stat: )?(?:{NO_FILE}|directory not found|Not a directory)",
        rf"pathspec {QUOTED} did not match any files$",
        rf"ambiguous argument {Q}(?P<subject>[^'.]*(?:/[^'.]+)*\.[a-z]\w*)': unknown revision",
        rf"(?i:file or directory not found:|could not open input file:) {NAME}",
        rf"(?:Cannot find path|No files matching the pattern|{GIT}cannot change to) {QUOTED}",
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
        Kind.ERROR,
        None,
        "{message}",
        r"^ {0,4}(?:Uncaught |Caused by: )?"
        r"(?P<message>[\w.:\\]*(?:Error|Exception)(?: \[\w+\])?: .+)",
        rf"^(?:[\w.-]+:? )?(?i:error|fatal|panic)(?: ?\[\w+\])?: +{MESSAGE}",
        r"^ {0,2}(?P<message>(?:\S+ ){0,3}(?:ERROR|ERR_\w+|FATAL|Error|error:|fatal:|[✗✘×❌]) .+)",
        r"^(?P<message>(?:[\w./-]+: |Failed to |Could not |Cannot |Unable to )\D.*"
        r"(?i:fail|cannot|can't|could not|unable|denied|refused|invalid|not found|timed out).*)",
        r"^(?P<message>(?:Failed to|Could not|Cannot|Unable to|curl:) .+)",
        rf"^(?:\S+ ?: )?error (?:MSB|NU|NETSDK)\d+: {MESSAGE}",
        r"^\W{0,2}(?P<message>ERR_[A-Z_]+\W.+)",
        r"^(?P<message>.*\(HTTP [45]\d\d\)|HTTP [45]\d\d: .*|GraphQL: .+|\*\* \([\w.]+\) .+)$",
        r"(?P<message>[^:]+ \([A-Z][\w:]*(?:Error|Exception)\))$",
    ),
)

"""Faults of the code, the data and the request itself, where no finding tells them."""

from learning.classification.rules import states as is_
from learning.classification.rules import things as the
from learning.classification.rules.codes import http_status
from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.diagnostics.causes import Cause

_SAYS_MORE = either(the.ELEMENT_OR_WINDOW, is_.TIMED_OUT)

# These quote the data that they choked on, which may be any words.
MISLEADING = (
    Rule(
        "duplicate-row",
        Cause.DATABASE_ERROR,
        "duplicate key (error|value), duplicate entry ... for key",
    ),
    Rule(
        "unreadable-value",
        Cause.MALFORMED_DATA,
        """
        does not match format, date time parse exception, can not unmarshal, strconv (atoi|parse*),
        is a required property, parse (int|float) error
        """,
        near(
            """
            no object generated (response did not match|could not parse),
            (could not|failed to) parse (llm|model|tool|response content),
            retries ... for (output|result) validation
            """,
            unless="content filter*",
        ),
    ),
    Rule(
        "misnamed",
        Cause.CODE_ERROR,
        """
        partially initiali[sz]ed module, no enum constant, uninitiali[sz]ed constant,
        object has no attribute, (send on|close of) (closed|nil) channel,
        required (positional|keyword only) arguments?, unexpected keyword argument,
        positional arguments? but, takes exactly # arguments?
        """,
    ),
    Rule(
        "values-differ",
        Cause.TEST_FAILED,
        """
        expected values to be (strictly|loosely), (lists|dicts|tuples) differ, err assertion,
        ^e assert
        """,
    ),
    Rule(
        "broker-refusal",
        Cause.BAD_REQUEST,
        """
        precondition failed (unknown|inequivalent|invalid|message|reply|queue|cannot|can not),
        unknown delivery tag, command invalid,
        (message|msg|record|record batch|frame|payload) (size )?too (large|big|long),
        max(imum)? payload (exceeded|violation), max payload error, resource locked,
        malformed packet
        """,
    ),
    Rule(
        "no-such-queue-or-key",
        Cause.MISSING_RESOURCE,
        """
        not found no (queue|exchange), unknown topic (or|id), no group no such,
        no such (key|bucket), unroutable (error|message)
        """,
    ),
    Rule("no-remote", Cause.VERSION_CONTROL, "does not appear to be a git repository"),
    Rule(
        "file-in-use",
        Cause.ALREADY_EXISTS,
        """
        sharing violation, win error 3[23], being used by another process, 共享冲突,
        совместного доступа
        """,
    ),
)

SIGNATURES = (
    Rule(
        "bad-conversation",
        Cause.BAD_REQUEST,
        near(
            """
            tool (use|call|result|calls) (ids?|blocks?), must be followed by tool,
            roles must alternate, (thinking|text content|content) blocks?, invalid schema for,
            thought signature, at least one message,
            (invalid|unknown|unsupported|unexpected) (message )?role,
            messages must (have|contain|be), extra inputs are not permitted, unknown variant,
            missing required parameter, invalid (type|value) for, extraneous key
            """,
            unless="empty (response|stream), no content, stream ended, api key",
        ),
        anywhere("# validation errors? for", "input value", unless=either(the.SETTING, "api key")),
    ),
    Rule(
        "agent-gave-up",
        Cause.STEP_LIMIT,
        """
        max turns, graph recursion, (used|after|reached) (all )?# (iterations|steps|turns),
        max(imum)? (number of )?(steps|turns|iterations) ... (reached|exceeded),
        reached (the )?max(imum)? (number of )?(steps|turns|iterations),
        (step|turn|iteration) limit, loop detected, stuck in a loop
        """,
    ),
    Rule(
        "package-damaged",
        Cause.MALFORMED_DATA,
        near(
            """
            do not match the hashes,
            (hash|hash sum|check sum|sha256|integrity) (check )?(mis match|failed), eintegrity,
            invalid (requirement|version|package name|tag name|specifier|wheel), ejsonparse,
            failed to parse (manifest|lock file), not a debian format, no valid open pgp,
            unzip error, 校验和不符
            """,
            unless=either(is_.TIMED_OUT, "not connect"),
        ),
    ),
    Rule(
        "bad-tool-call",
        Cause.TOOL_MISUSE,
        """
        model behavior error, tool ~ (was )?not found, (mcp error|code) 3260[0-2],
        is missing variables, invalid arguments for tool, can not be accomplished in current state,
        already (been )?(acknowledged|ackd|acked|settled), unregistered task,
        invalid (topic|subject|subscription|receipt handle|stream name), receipt handle is invalid,
        not (currently )?(subscribed|assigned), cross slot, missing (lock|key) for job, busy group,
        exec abort, no script no matching, topic (can not|must not) contain,
        does not contain this feature, no files to publish, must have their versions pinned,
        parameter can not be found, invalid (time interval|mode|date|number|port|signal), bad port,
        too many arguments, read only variable, illegal number, can not index ~ with,
        can not iterate over
        """,
        anywhere("response error, reply error", "syntax error, no such key"),
    ),
    Rule(
        "shell-syntax",
        Cause.SHELL_SYNTAX,
        """
        unterminated quoted string, (unary|binary) operator expected, integer expression expected,
        here document, missing closing
        """,
        near(
            "^(ba|da|z|k)?sh, ^eval",
            """
            syntax error, parse error, unmatched, no matches found, bad pattern,
            unexpected operator, 構文エラー, 语法错误, синтаксическая ошибка
            """,
        ),
    ),
    Rule(
        "edit-mismatch",
        Cause.STALE_EDIT,
        """
        string to replace, old (string|str|text), has not been read yet,
        modified since (it was )?(last )?read, unexpectedly modified, must read ... (first|before),
        patch (does not apply|failed), hunks? (# )?failed, failed to find (expected lines|context),
        search (replace )?blocks?
        """,
    ),
    Rule(
        "compiler",
        Cause.COMPILE_ERROR,
        """
        ts[0-9][0-9][0-9][0-9]+, (could not|failed to) compile,
        compil(e|ation) (error|failed|terminated), undefined reference to, can not find symbol,
        incompatible (return value )?types?, undeclared, implicit declaration, indentation error,
        tab error, ld returned, (^|# )error expected, (c|cc|h|hpp) #[ ]# (error|kesalahan)
        """,
        near("syntax error", unless="json, sql*, psycopg*, at or near, yaml"),
    ),
    Rule(
        "linter",
        Cause.LINT_FAILED,
        """
        would (be )?reformat*, fixable with, imported but unused,
        (es|py)?lint(er|ing)? (errors?|failed|found)
        """,
    ),
    Rule(
        "programming-error",
        Cause.CODE_ERROR,
        """
        has no attribute, not (read|set|destructure) propert(y|ies),
        is not a (function|constructor), object is not (callable|subscriptable|iterable),
        is not iterable, unsupported operand,
        (attribute|name|reference|unbound local|index|zero division|recursion) error,
        null (pointer|reference), nil pointer, index out of (range|bounds),
        maximum (call stack|recursion), undefined method, unhashable type, values to unpack,
        is not an object, can only concatenate, not json serializable, was never awaited,
        event loop is (closed|already running), class cast exception, concurrent modification,
        invalid cast, number format exception, object reference not set,
        called (option|result) unwrap on a none, undefined (index|offset|array key|property),
        call to (a member function|undefined), not subscriptable, invalid literal for,
        could not convert string, (shapes?|sizes?) ... (must match|not aligned|be multiplied),
        disposed object, maximum update depth, hydration failed, headers after they are sent,
        changed size during iteration, before initiali[sz]ation,
        (calling|original|wrong|different) thread, circular (structure|import|reference),
        assignment to constant, outside a module, assignment to entry in nil map,
        interface conversion, can not modify frozen, nil class, already (mutably )?borrowed,
        write after end, err invalid arg, unsupported operation exception$,
        util no such element exception, pop from (an )?empty,
        can not (convert|unpack) (undefined|null|non iterable), key not found ... key error,
        detached instance, on the same device, non existent global variable, stream consumed,
        body (has already been read|is unusable),
        (content|response) ... (already consumed|has been disposed),
        (window|document|process|require|self|navigator) is not defined,
        java script (error|exception) ... is not defined, bad arg$, undefined subroutine
        """,
        near(
            "(type|value) error",
            """
            must be (an?|one of|of type|callable|positive|finite), instance of, mutually exclusive,
            can not (be )?(used|passed|combined|specify|contain), expected an?, out of range
            """,
            unless=either(the.CREDENTIAL, the.SETTING, "timed out, install*"),
        ),
        near(
            "^(uncaught )?(in promise )?type error",
            unless=either(
                the.CREDENTIAL,
                the.SETTING,
                is_.TIMED_OUT,
                "fetch, network, load failed, terminated, install*, cancell?ed, element, selector",
            ),
        ),
    ),
    Rule(
        "git",
        Cause.VERSION_CONTROL,
        """
        merge conflict, not a git repository, repositori git, non fast forward,
        failed to push some refs, unmerged, nothing (added )?to commit, unrelated histories,
        unknown revision, (pathspec|refspec) ... did not match,
        not a valid (object|ref|branch) name, not something we can merge, does not have any commits,
        no configured push destination, detached head, spek jalur, tidak ada yang dikomit,
        不是 git 仓库, 无文件要提交, git репозиторий, нечего коммитить
        """,
    ),
    Rule(
        "sql",
        Cause.DATABASE_ERROR,
        """
        (unique|foreign key|not null|check) (constraint|violation), integrity error,
        duplicate (key|entry), no such (table|column), (relation|column) ... does not exist,
        syntax error at or near, sql syntax, dead lock (detected|found),
        database (table )?is locked, sqlite busy, transaction is aborted, invalid input syntax for,
        wrong type operation, ora 009[0-9][0-9], ora 0(0001|1400|229[12]),
        sql state (2[23][0-9a-z]+|42[0-9a-z]+|40001|40p01), unknown column, invalid input value for,
        function ... does not exist, requires an over clause, group by clause,
        column ... is ambiguous
        """,
    ),
    Rule(
        "resources",
        Cause.OUT_OF_RESOURCES,
        """
        allowed memory size,
        out of memory, oom*, memory error, enomem, (can )?not allocate memory, no space left,
        enospc, emfile, too many open files, disk (is )?(full|quota),
        (insufficient|not enough) (memory|disk|storage|space), exit (code|status) 137,
        heap (space|is full|limit), out of (disk|space), tidak (ada )?ruang,
        (memori|ruang) ... (habis|penuh|tidak cukup), queue (is )?full, slow consumer,
        (memory|disk|resource) alarm, 空き領域, 设备上没有空间, не осталось свободного места,
        メモリ不足, 内存不足, 空间不足, недостаточно (памяти|места)
        """,
    ),
    Rule(
        "port-taken",
        Cause.ALREADY_EXISTS,
        """
        eaddrinuse, (address|port) ... already (in use|allocated),
        (used|locked|held|opened) by another (process|program), user data directory is already,
        занят другим
        """,
        near(
            "could not get lock, waiting for (cache )?lock, ebusy, enotempty, transaction lock",
            unless="timed out",
        ),
    ),
    Rule(
        "usage",
        Cause.TOOL_MISUSE,
        """
        input validation error, no such tool, (unknown|invalid) tool,
        (unrecogni[sz]ed|unknown|invalid|illegal|bad|no such) (options?|flags?|switch),
        (unrecogni[sz]ed|unknown|invalid|illegal|bad|no such) (sub command|command|predicate),
        (unrecogni[sz]ed|unexpected) arguments?, (missing|extra) (file |destination file )?operand,
        try ... help for more, is a directory, exceeds maximum allowed (tokens|size),
        stdin is closed, is not a tty, argument list too long, unknown (process|session) id,
        wrong number of arguments, unsupported protocol, missing schema,
        unsupported (parameter|value), invalid reference format, invalid url$, err invalid url,
        uri syntax exception, press unknown key, sync api inside the asyncio, url rejected,
        illegal header, missing (url )?(scheme|protocol), invalid (int|float) value,
        no tests? (to run|found|were found|collected), adalah sebuah direktori, ディレクトリです,
        是一个目录, 未识别的选项, это каталог, нераспознанный параметр
        """,
    ),
    Rule(
        "no-such-file",
        Cause.MISSING_PATH,
        near(
            either(is_.NO_SUCH_FILE, "file does not exist"),
            unless="config, executable, binary, install*, on path",
        ),
    ),
    Rule(
        "failed-assertion",
        Cause.TEST_FAILED,
        "expect received",
        anywhere("^expected", "^(received|actual)", unless="locator, element"),
        near(
            "assert(ion)? (failed )?(error|exception), assert (equals?|that|true)",
            "expected, should, equals?, got, was, wanted, differs?",
            unless=either(the.ELEMENT_OR_WINDOW, is_.TIMED_OUT, the.ACKNOWLEDGEMENT),
        ),
        near("to (have|contain|equal) ~ (value|text|length)", "but ... (was|got)"),
        near(
            "short test summary, # failed # passed, tests # failed, failed failures",
            unless="failed timeout, timed out, exceeded timeout, timeout of",
        ),
    ),
)

# The request was understood, so neither the wire nor silence is to blame.
TURNED_DOWN = (
    Rule(
        "turned-down",
        Cause.BAD_REQUEST,
        "bad request (error|exception), type invalid request error",
        near(http_status("400|40[56]|41[1-8]|42[2-8]|431"), unless=_SAYS_MORE),
    ),
)

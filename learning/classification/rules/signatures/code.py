"""How coding agents fail: shells, editing tools, compilers, tests, git and databases."""

from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.classification.rules.words import states as is_
from learning.classification.rules.words import things as the
from learning.diagnostics.causes import Cause

# These quote the data that they choked on, which may be any words, so they are read early.
QUOTING_DATA = (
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
        is a required property, parse (int|float) error, can not deseriali[sz]e (value|instance)
        """,
    ),
    Rule(
        "misnamed",
        Cause.CODE_ERROR,
        """
        partially initiali[sz]ed module, no enum constant, uninitiali[sz]ed constant,
        object has no attribute, (send on|close of) (closed|nil) channel,
        required (positional|keyword only) arguments?, unexpected keyword argument,
        positional arguments? but, takes exactly # arguments?, can not use a closed channel
        """,
    ),
    Rule(
        "values-differ",
        Cause.TEST_FAILED,
        """
        expected values to be (strictly|loosely), (lists|dicts|tuples) differ, err assertion,
        ^e assert, assertion error assert
        """,
    ),
)

RULES = (
    Rule(
        "shell-syntax",
        Cause.SHELL_SYNTAX,
        """
        syntax error near unexpected token, unexpected eof while looking for, bad substitution,
        unterminated quoted string, parse error near, ambiguous redirect,
        (unary|binary) operator expected, integer expression expected, here document,
        not a valid statement separator, event not found, string is missing the terminator,
        no closing quotation, missing closing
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
        apply patch verification failed, search (replace )?blocks?
        """,
    ),
    Rule(
        "compiler",
        Cause.COMPILE_ERROR,
        """
        ts[0-9][0-9][0-9][0-9]+, error (e0|cs|c)[0-9][0-9][0-9]+, (could not|failed to) compile,
        compil(e|ation) (error|failed|terminated), undefined reference to, can not find symbol,
        is not assignable to, does not exist on type, incompatible (return value )?types?,
        mismatched types, undeclared, implicit declaration, declared (and|but) not used,
        indentation error, tab error, errors? in # files? checked, ld returned,
        transform failed with, module parse failed, imported and not used,
        can not use ... as ... value, unknown cmake command, unresolved reference, borrow of moved,
        ^undefined [a-z]+$, (^|# )error expected,
        (c|cc|h|hpp) #[ ]# (error|kesalahan),
        (c|cc|h|hpp) #[ ]# (エラー|错误|ошибка)
        """,
        near("syntax error", unless="json, sql*, psycopg*, at or near, yaml"),
    ),
    Rule(
        "linter",
        Cause.LINT_FAILED,
        """
        # problems? # errors?, would (be )?reformat*, code style issues, fixable with,
        imported but unused, (es|py)?lint(er|ing)? (errors?|failed|found),
        files were modified by this hook, elifecycle lint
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
        event loop is (closed|already running), class cast exception, unrecognized selector sent,
        null valued expression, collection was modified, concurrent modification,
        (array|string) index out of, invalid cast, number format exception,
        object reference not set, key not found exception,
        no such element exception (no value|null)$, called (option|result) unwrap on a none,
        undefined (index|offset|array key|property), call to (a member function|undefined),
        not subscriptable, null check operator, is not a subtype of, invalid literal for,
        could not convert string, (shapes?|sizes?) ... (must match|not aligned|be multiplied),
        not be broadcast, size mismatch for, disposed object, truth value of, maximum update depth,
        hydration failed, headers after they are sent, invalid hook call,
        changed size during iteration, operation on closed file, before initiali[sz]ation,
        (calling|original|wrong|different) thread, circular (structure|import|reference),
        assignment to constant, outside a module, can not be (converted|cast) to,
        assignment to entry in nil map, all goroutines are asleep, slice bounds out of,
        interface conversion, can not modify frozen, no implicit conversion, nil class,
        undefined local variable, attempt to (index|call|compare|concatenate|divide|subtract|add),
        already (mutably )?borrowed, write after end, err invalid arg, sequence contains (no|more),
        same key has already been added, given key was not present,
        unsupported operation exception$, util no such element exception,
        stack overflow (error|exception), illegal monitor state, not supported between instances,
        indices must be, pop from (an )?empty, can not pickle, unable to cast,
        can not (convert|unpack) (undefined|null|non iterable), too many re renders,
        not valid as a react child, has no len, object can not be (interpreted|used in),
        key not found ... key error, no reverse match, detached instance,
        outside of (application|request) context, concurrent operations are not, on the same device,
        non existent global variable, assign to read only property, takes no (keyword )?arguments,
        value can not be null, (as|after) the client has been closed, response not read,
        stream consumed, body (has already been read|is unusable),
        (content|response) ... (already consumed|has been disposed), can not send request,
        on a closed (database|cursor),
        (window|document|process|require|self|navigator) is not defined,
        java script (error|exception) ... is not defined, because ... is null, bad arg$,
        local jump error, undefined subroutine,
        未将对象引用, 索引超出, オブジェクト参照が, インデックスが(配列の境界外|範囲),
        オブジェクト変数または, 型が一致しません, オブジェクトが必要です,
        ссылка на объект не указывает, индекс (находился )?(вне|за пределами),
        (метод|поле) объекта не обнаружен, (элемента )?по индексу, тип не определен,
        переменная не определена, значение не является значением
        """,
    ),
    Rule(
        "misused-call",
        Cause.CODE_ERROR,
        near(
            "(type|value) error",
            """
            must be (an?|one of|of type|callable|positive|finite), instance of, mutually exclusive,
            can not (be )?(used|passed|combined|specify|contain), expected an?, out of range
            """,
            unless=either(the.CREDENTIAL, the.SETTING, "timed out, install*"),
        ),
    ),
    Rule(
        "wrong-type",
        Cause.CODE_ERROR,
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
        failed to push some refs, unmerged, nothing (added )?to commit, no changes added to commit,
        would be overwritten by, divergent branches, unrelated histories, has no upstream branch,
        unknown revision, bad revision, index lock, (pathspec|refspec) ... did not match,
        refspec ... does not match, not a valid (object|ref|branch) name, invalid reference,
        you have unstaged changes, ignored by one of your, not something we can merge,
        does not have any commits, not find remote ref, no tracking information,
        no configured push destination, detached head, empty commit message, spek jalur,
        tidak ada yang dikomit,
        不是 git 仓库, 无文件要提交, 路径规格, パススペック,
        git репозиторий, нечего коммитить, спецификатор пути
        """,
    ),
    Rule(
        "sql",
        Cause.DATABASE_ERROR,
        """
        (unique|foreign key|not null|check) (constraint|violation), integrity error,
        duplicate (key|entry), no such (table|column), (relation|column) ... does not exist,
        syntax error at or near, sql syntax, dead lock (detected|found),
        database (table )?is locked, sqlite busy, could not serialize access,
        transaction is aborted, invalid input syntax for, wrong type operation, open data reader,
        ora 009[0-9][0-9], ora 0(0001|1400|229[12]),
        sql state (2[23][0-9a-z]+|42[0-9a-z]+|40001|40p01), unknown column,
        invalid (column|object) name, data too long for, value too long for,
        invalid input value for, function ... does not exist, requires an over clause,
        group by clause, column ... is ambiguous
        """,
    ),
    Rule(
        "resources",
        Cause.OUT_OF_RESOURCES,
        """
        out of memory, oom*, memory error, enomem, (can )?not allocate memory, no space left,
        enospc, emfile, too many open files, disk (is )?(full|quota),
        (insufficient|not enough) (memory|disk|storage|space), exit (code|status) 137,
        heap (space|is full|limit), out of (disk|space), fork ... resource temporarily unavailable,
        tidak (ada )?ruang, (memori|ruang) ... (habis|penuh|tidak cukup),
        空き領域, 设备上没有空间, メモリ不足, 容量不足, 空き容量, 内存不足, 空间不足,
        ディスクに十分な, 磁盘(已满|配额), ディスク使用量,
        не осталось свободного места, недостаточно (памяти|места), не хватает памяти,
        дисковая квота
        """,
    ),
    Rule(
        "port-taken",
        Cause.ALREADY_EXISTS,
        """
        eaddrinuse, (address|port) ... already (in use|allocated),
        (used|locked|held|opened) by another (process|program), user data directory is already,
        (digunakan|dipakai) oleh proses, 另一(个)?(进程|程序), 別のプロセス, занят другим
        """,
    ),
    Rule(
        "usage",
        Cause.TOOL_MISUSE,
        """
        input validation error, no such tool, (unknown|invalid) tool, not a valid tool,
        missing script,
        (unrecogni[sz]ed|unknown|invalid|illegal|bad|no such) (options?|flags?|switch),
        (unrecogni[sz]ed|unknown|invalid|illegal|bad|no such) (sub command|command|predicate),
        (unrecogni[sz]ed|unknown|invalid|illegal|bad|no such) (choice),
        (unrecogni[sz]ed|unexpected) arguments?, following arguments are required,
        is not a git command, (missing|extra) (file |destination file )?operand,
        requires an argument, try ... help for more, no rule to make target, eisdir, is a directory,
        regex parse error, unterminated s command, exceeds maximum allowed (tokens|size),
        stdin is closed, is not a tty, ^grep (unmatched|invalid|trailing), argument list too long,
        command line ... too long, unknown (process|session) id, failed to parse function arguments,
        wrong number of arguments, unsupported protocol, missing schema,
        unsupported (parameter|value), unknown parameter, invalid reference format, invalid url$,
        err invalid url, uri syntax exception, unknown shorthand flag, press unknown key,
        ^error command [a-z]+ not found, app not connected, sync api inside the asyncio,
        no connection adapters, url rejected, no host (supplied|specified|part), illegal header,
        local protocol error, no scheme supplied, missing (url )?(scheme|protocol),
        only works on ... elements, does not support selection, can not type text into,
        invalid (int|float) value, invalid time ?out (value|interval), no keyword with name,
        multiple keywords with name, no tests? (to run|found|were found|collected), no host given,
        adalah sebuah direktori, tidak (terdapat|ada) aturan,
        ディレクトリです, 是一个目录, 未识别的选项, 認識できないオプション, ルールがありません,
        没有规则可,
        это каталог, нераспознанный параметр, нет правила для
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
        "invalid-fields",
        Cause.BAD_REQUEST,
        anywhere("# validation errors? for", "input value", unless=either(the.SETTING, "api key")),
    ),
    Rule(
        "failed-assertion",
        Cause.TEST_FAILED,
        "expect received, assertion left right",
        anywhere("^expected", "^(received|actual)", unless="locator, element"),
        near(
            "assert(ion)? (failed )?(error|exception), assert (equals?|that|true)",
            "expected, should, equals?, got, was, wanted, differs?",
            unless=either(the.ELEMENT_OR_WINDOW, is_.TIMED_OUT, the.ACKNOWLEDGEMENT),
        ),
        near("to (have|contain|equal) ~ (value|text|length)", "but ... (was|got)"),
        near(
            """
            short test summary, # failed # passed, tests # failed, test result failed,
            failed failures
            """,
            unless="failed timeout, timed out, exceeded timeout, timeout of",
        ),
    ),
)

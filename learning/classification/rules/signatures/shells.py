"""Signatures of shells, PowerShell and the programs that they start."""

from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.classification.rules.words import states as is_
from learning.classification.rules.words import things as the
from learning.diagnostics.causes import Cause

_PROGRAM = the.WELL_KNOWN_PROGRAM
_NO_SUCH_FILE = either(
    is_.NO_SUCH_FILE,
    """
    (system )?can not find the (file|path) specified, win error 2, 指定されたファイルが見つかり,
    系统找不到指定的文件, не уда[её]тся найти указанный файл
    """,
)

# A more general rule would take these for a refusal or a network fault, so they are read early.
MISLEADING = (
    Rule("no-remote", Cause.VERSION_CONTROL, "does not appear to be a git repository"),
    Rule(
        "file-in-use",
        Cause.ALREADY_EXISTS,
        """
        sharing violation, win error 3[23], being used by another process, 共有違反, 共享冲突,
        совместного доступа
        """,
    ),
    Rule(
        "nothing-in-common",
        Cause.VERSION_MISMATCH,
        "no matching (host key type|key exchange|cipher|mac), incompatible ssh (peer|server)",
    ),
    Rule(
        "unprepared-host",
        Cause.INVALID_CONFIG,
        """
        problem with the ssl ca cert, tls ca certificate bundle, error setting certificate,
        (invalid|unknown) ssl ?mode, known hosts key (is unknown|mismatch), not been booted with,
        without a display, connect to display, ssl ca location, connect to x11
        """,
    ),
)

RULES = (
    Rule(
        "cannot-start",
        Cause.MISSING_PROGRAM,
        """
        required file not found, fish unknown command, as an internal or external command,
        nome de cmdlet, nombre de un cmdlet, name eines cmdlet,
        (chrome|chromium|firefox|browser) (process )?failed to (start|launch),
        (failed|unable) to (launch|start) (the )?(browser|chrome|chromium|firefox),
        can not execute binary file, specified the interpreter, no command ~ found,
        is not an? ~ executable, ^(ba|da|z|a)?sh ~ not found$, line # ~ not found$, error 127$,
        not provide any executables, script requires the ~ shell, ^#[ ]+[a-z0-9]+[ ]+not found$,
        unable to open the browser, exit 127,
        (lfs|flow|filter repo|svn|subtree|secrets|crypt) is not a git command,
        内部或外部命令, 找不到命令, 未找到命令, コマンドが見つかりません, 找不到需要的文件,
        必要なファイルがありません, 错误 127, エラー 127,
        внутренней или внешней, требуемый файл, ошибка 127
        """,
        near(
            """
            exec ?vp?e?, command ~ failed, fork exec,
            (not|unable to|failed to|error) (run|running|exec|execut*|start*|invok*|launch*),
            executing, 実行(に失敗|でき), 无法(运行|执行), (запустить|выполнить)
            """,
            _NO_SUCH_FILE,
            unless="stat, cwd, working directory",
        ),
        near(
            f"""
            no such file or directory ({_PROGRAM})$,
            ({_PROGRAM}) (executable |binary |command )?(is |was |could )?not (be )?found,
            (not|to) (find|locate) (the |a )?({_PROGRAM})($| in| on| exe| bin)
            """,
            unless="404",
        ),
        anywhere("execute child", _NO_SUCH_FILE),
    ),
    Rule(
        "bad-key",
        Cause.BAD_CREDENTIALS,
        """
        load key ... (invalid|error|bad|incorrect),
        (parse|load|read|deseriali[sz]e) (the )?(private )?key data,
        (can not|could not|unable to|failed to) (parse|load|read|decrypt) (the )?private key,
        json web token error, (invalid|bad|incorrect) (signature|pass phrase)$,
        private key ... is encrypted, not a valid ~ private key, no such identity,
        not found in known hosts, identification has changed, one time pass word, eotp,
        incorrect password attempts?, login incorrect, gpg failed to sign,
        (not|unable to) open a connection to your authentication agent, agent has no identities,
        no public key, bad session key, no key loaded, unable to read key, not have any gpg,
        failed to (log|sign) ?in, reject host key, unknown host key,
        host key (is )?not (trusted|verifiable)
        """,
    ),
    Rule(
        "restricted-shell",
        Cause.POLICY_BLOCK,
        """
        ^r?(ba|z)?sh ... restricted, in this language mode, no new privileges, must have a tty,
        import of ~ is not allowed, outgoing traffic has been disabled, 制限されています,
        sh ([^ ]+ ){0,4}[^ ]*受限, ограниченный режим
        """,
    ),
    Rule(
        "shell-version",
        Cause.VERSION_MISMATCH,
        "requires statement, requires (a minimum )?(windows )?(power shell|bash) (version )?#",
    ),
    Rule(
        "command-misused",
        Cause.TOOL_MISUSE,
        """
        parameter can not be found, can not (bind|validate) (argument|parameter),
        parameter set can not, missing an argument for parameter, does not contain a method named,
        can not find an overload, can not process argument, missing mandatory parameters,
        syntax of the command is incorrect, was unexpected at this time,
        invalid (time interval|mode|date|number|port|signal), bad port, too many arguments,
        not a valid identifier, read only variable, bad array subscript, numeric argument required,
        illegal number, no job control, can not index ~ with, can not iterate over,
        can not convert value, can not index into a null
        """,
    ),
)

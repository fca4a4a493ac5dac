"""A wrong set-up: programs, modules, versions, models and settings."""

from learning.classification.rules import codes
from learning.classification.rules import states as is_
from learning.classification.rules import things as the
from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.diagnostics.causes import Cause

_NO_SUCH_FILE = either(
    is_.NO_SUCH_FILE,
    """
        win error 2, 指定されたファイルが見つかり, 系统找不到指定的文件,
        не уда[её]тся найти указанный файл
        """,
)
_PROGRAM = the.WELL_KNOWN_PROGRAM
_NOT_INSTALLED = """
    not (been |be |yet )?installed, uninstalled, (please|must|need to|needs to) (be )?install*,
    (not|never) (been |yet )?(downloaded|built|bundled|shipped), no ... (installed|downloaded),
    (nowhere|not) (on|from) this (box|machine|system|host|computer|image),
    nobody (registered|installed), (install|download) (it|them) (with|first|and|using|via|from),
    install ... (and try|and retry|to use|to enable), built without,
    (not|never) (been |yet )?(fetched|pulled|set up),
    (this|your) (python|node|environment|venv) (does not have|lacks|has no),
    (this|your) (system|machine|image|interpreter) (does not have|lacks|has no),
    not (found |anywhere )?(on|in) (the |your |system )?path, (is|not) importable, ships without,
    (belum|tidak) (ter|di)(pasang|instal)*, belum aktif, インストールされてい[まな], 未インストール,
    インストールしてください, 未安装, 没有安装, 请先?安装, 未安裝, 導入されてい[まな], 没装, 没有装,
    入ってい[まな], установите, не установлен[аоы]?>
"""
_MODEL_NAME = """
    models?, llm, deployment (name|id), provider, gemini, claude, gpt #*, モデル, 模型, модел
"""
_LACKING = either(is_.MISSING, is_.UNSET)

# A more general rule would take these for a refusal or a network fault.
MISLEADING = (
    Rule(
        "nothing-in-common",
        Cause.VERSION_MISMATCH,
        """
        no matching (host key type|key exchange|cipher|mac),
        (unacceptable|unsupported) protocol version
        """,
    ),
    Rule(
        "unprepared-host",
        Cause.INVALID_CONFIG,
        """
        problem with the ssl ca cert, tls ca certificate bundle, error setting certificate,
        known hosts key (is unknown|mismatch), without a display, ssl ca location
        """,
    ),
)

SIGNATURES = (
    Rule(
        "version",
        Cause.VERSION_MISMATCH,
        """
        only supports ... version, version (mismatch|conflict|solving failed), ebadengine, eresolve,
        unsupported (engine|class version|class file), requires (a different )?python,
        node module version, resolution impossible, conflicting dependencies,
        glibc(xx)? # ... not found, can not import name, undefined symbol, exec format error,
        wrong elf class, err require esm, not a supported wheel, ebadplatform,
        does not provide an export named, package path not exported, (outdated|frozen) lock file,
        lock file ... (needs to be updated|out of date|out of sync),
        unsupported (major minor|protocol version|api version|platform|architecture|gpu),
        minimum supported,
        compiled (against|with|by) (a )?(different|more recent|newer|incompatible),
        no such method error, driver version is insufficient, not compiled with, bad cpu type,
        not a valid win32, could not be resolved to an installable, unmet (peer )?dependenc*,
        unsatisfiable, symbol (not found|lookup error), incompatible architecture,
        digital envelope routines, err ossl evp, no matching manifest,
        (feature|edition) ~ is required, procedure (could not be found|entry point),
        (conflicting|missing|incorrect|invalid) peer dep*, format eksekusi, kelas elf, 0x80004002,
        (down|up)grade (the|your) ~ (package|library|module|client|sdk) to,
        (does not|not yet|not currently) support (linux|windows|mac ?os|os x|wayland|darwin),
        not supported (on|for|under) (linux|windows|mac ?os|wayland|darwin),
        only (works|runs|supported|available|be loaded) on (an? )?(linux|windows|mac ?os|os x|unix),
        platform not supported,
        not supported on (this|the current|current|your) (platform|system|os),
        unsupported call ?back api, incompatible (class change|broker|server|client|protocol),
        netsdk1045, (invalid|unsupported) (source|target) release, release version # not supported,
        no matches for kind, go mod requires go, your ruby version is,
        gem (conflict|missing spec version), already activated, wire version,
        (cmake|rustc) # # ... (is required|is not supported),
        your requirements could not be resolved, nu1(107|202|605), failed to select a version,
        unknown (file extension|compiler option), required this is only,
        no solution found when resolving, lock (file )?(was last generated|is not up to date),
        lock (file )?(needs to be updated|would have been modified), dependency problems,
        (could not|unable to) (solve|resolve) (for environment|dependency tree|the dependency),
        architecture ... does not match, wrong architecture, requires? rustc,
        unstable (library )?feature, is configured to use (v#|yarn|pnpm|npm|bun),
        conflicting (requests|peer), downgrade detected, unsupported (url type|lock file),
        requires features unknown, unsupported goos, not supported or disabled,
        (unknown|unsupported) (encoder|decoder|codec|back ?end|driver|dialect|engine|platform),
        requires statement, 実行形式エラー, 可执行文件格式错误, 満たせない依存, 未解決の依存,
        未满足的依赖, elf クラス, elf 类, win32 アプリケーションでは, 有效的 win32,
        (interface|インターフェイス) (is )?not supported, формата выполняемого,
        неудовлетвор[её]нные зависимости, класс elf, приложением win32,
        архитектур.{0,40}не соответствует
        """,
        near("session not created", unless="already in use"),
        codes.windows("193|216|1150"),
        codes.hresult("8007000b|800700c1|80131040"),
    ),
    Rule(
        "program-missing",
        Cause.MISSING_PROGRAM,
        """
        command not found, ^(ba|z)?sh ... no such command,
        not recognized as (an internal|the name|a name), executable (file )?not found,
        executable (does not exist|needs to be in), spawn ... enoent, playwright install,
        browser type launch ... (no|not|missing), bad interpreter, exit (code|status) (127|9009),
        exited with (code )?127, unable to (obtain|locate) driver, can not run program,
        no (java|jdk|jre|c|cxx) ~ (found|installation),
        not find (any )?(visual studio|python|java|a valid),
        (can not|could not) find ... (binary|executable|installation), no (chrome|firefox) binary,
        path to the driver executable, invalid active developer path,
        (no|not find (a|any)) connected ~ devices?, interpreter buruk,
        ^(ba|da|z|a)?sh (line )?# ... not found, sh # ... not found$,
        ^(env|xargs|exec|nohup|nice|sudo|setsid) ... no such file or directory, app start error,
        could not create the process, execvpe ... failed, no interpreter found,
        not determine executable to run, not yet installed,
        compiler (can not create executables|is not able|not found),
        (not|unable to) find ... compiler, required file not found, fish unknown command,
        as an internal or external command,
        (chrome|chromium|firefox|browser) (process )?failed to (start|launch),
        (failed|unable) to (launch|start) (the )?(browser|chrome|chromium|firefox),
        can not execute binary file, ^(ba|da|z|a)?sh ~ not found$, error 127$,
        ^#[ ]+[a-z0-9]+[ ]+not found$, exit 127, 内部コマンドまたは外部コマンド, 不是内部或外部命令,
        コマンドレット, 识别为 cmdlet, 誤ったインタプリタ, 错误的解释器,
        не является внутренней или внешней, имя командлета, неверный интерпретатор, 内部或外部命令,
        未找到命令, コマンドが見つかりません, 找不到需要的文件, 必要なファイルがありません,
        错误 127, エラー 127, внутренней или внешней, требуемый файл, ошибка 127
        """,
        near(
            "enoent, file not found error, win error 2",
            "spawn*, child process, sub process, exec, execvp, launch*, not start, create process",
        ),
        anywhere("(failed|unable) to spawn", "no such file, not found, not find"),
        anywhere("error no such command", "cargo"),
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
        "module-missing",
        Cause.MISSING_MODULE,
        """
        no module named, module not found, not (find|resolve) (module|package), import error,
        (class|package|distribution|dll) not found, no class def found, can not load such file,
        (loading|open) shared (librar*|object), dll load failed, library not loaded,
        unsatisfied link, no matching (distribution|version|package),
        not find a version that satisfies, etarget, no required module provides,
        is not in this registry, npm err* code e404, failed to resolve import,
        can not locate ... in inc, class not registered, not load file or assembly,
        no suitable driver, could not find (driver|gem|artifact),
        not resolve (all )?(dependencies|artifacts|files for), has no installation candidate,
        no available formula, data source name not found, missing (optional|required) dependenc*,
        2147221(005|164), 0x800401f3, 0x80040154, prog id, (nltk|spacy) download*,
        (error|failed) (loading|to load|importing) ~ (module|library|extension|plug in|driver),
        class ... not (found|loadable), manifest unknown, err image pull, image pull back off,
        kandidat pemasangan, not find or load main class, failed opening required,
        (run|try) (composer|bundle|yarn|npm|pnpm|poetry) install, (objek|object) (terbagi|shared),
        (failed|unable) to load dll, 0x8002801d, 2147319779, 0x80029c4a,
        only available if ... installed, (specified )?service does not exist,
        gem (load error|missing spec|not found), missing go sum entry, is not in (goroot|std),
        nu110[12], package configuration file provided by, not found in the pkg config,
        activity (class ... does not exist|not found), can not find (native )?binding,
        no provider found, can not load (plug in|driver), unresolved dependenc*,
        ^error target not found, no valid module file, nothing provides, no candidates? (found|for),
        (was )?not found in the (package )?(registry|index),
        no versions? (of ~ )?(found|available|match*), (does|do|did) not match any versions?,
        unable to find installation candidates, requires (php )?extension,
        ensure pip is not available, target may not be installed, nu1103,
        err pnpm (no matching|fetch 404),
        (not|unable to) find (any |a )?(versions?|crate|formula|cask|plug in|gem),
        can not load lib[a-z0-9]+, could not find (com|org|io|androidx) [a-z]+, not a dependency,
        can not be resolved to a satisfying, クラスが登録されていません, ファイルまたはアセンブリ,
        没有注册类, 未能加载文件或程序集, 共有ライブラリのロード, 载入共享库, 无法打开共享,
        モジュールのロードに失敗, 装载模块失败, インストール候補, 可安装候选,
        загрузить (файл или )?сборку, класс не зарегистрирован, загрузке разделяемых,
        открыть общий объект, загрузить модуль, кандидата на установку, 无法加载 dll, 库没有注册,
        ライブラリは登録されていません, загрузить dll, библиотека не зарегистрирована
        """,
        near("fatal error", "h no such file or directory"),
        near("regsvr32", "load, 読み込, 加载"),
        codes.windows("12[67]|1060"),
        codes.hresult("8007007e|800a01ad"),
        codes.sql_state("im002"),
        near(
            "ld, linker",
            "can not find l[a-z0-9]+, l[a-z0-9]+ が見つかり, 找不到 l[a-z0-9]+, найти l[a-z0-9]+",
        ),
        anywhere("(package|library|dependency) ~ (was )?not found", "pkg config, cmake, meson"),
        near("(not|unable to) find (any |a )?packages?", unless="package json"),
    ),
    Rule(
        "model-unknown",
        Cause.UNKNOWN_MODEL,
        """
        (model|deployment) not found, try pulling it, not a valid model, no endpoints found,
        does not support (tools?|tool use|function calling|vision),
        does not support (images?|chat|embeddings?|thinking), not a chat model, inference profile,
        no (models? (is |are )?loaded|deployments? (called|named)),
        unknown (model )?(provider|architecture), no model with (that|this|the) name
        """,
        anywhere("not found error", "message model"),
        near("(unknown|invalid|unsupported|no such) model", unless="model (output|response)"),
    ),
    Rule(
        "setting",
        Cause.INVALID_CONFIG,
        """
        improperly configured, config(uration)? (error|exception), misconfigur*, unbound variable,
        parameter (null or )?not set, (missing|no) x server, (not|unable to) open (x )?display,
        no region error, display (connection|name) error, x authority, dev tools active port,
        no (x )?display, xvfb run, headed (mode|browser), validation errors? for settings,
        no usable sand box, without no sand box, tell me who you are, identity unknown,
        fatal (role|database) ... does not exist, unknown database,
        no configuration has been provided, missing (required )?(env*|config*),
        (could not|unable to) (determine|detect) (the )?(project|region), no cuda gpus,
        no nvidia driver, display (is )?(empty|unset|not set), context option to enable,
        invalid (uri scheme|connection string|dsn), initiali[sz]ation required, unsupported locale,
        (no|missing) ~ (encryption|secret|license|licence) key, headless (environment|exception),
        xauth error, profile not found, variabel tidak terikat, not resolve placeholder,
        no context exists, invalid vhost, vhost ... not found, (missing|invalid) region,
        (java|android) (home|sdk root) (env* )?(is )?(not|set to an invalid),
        sdk location not found, context ~ (does not exist|was not found), resolve docker end point,
        content disallowed, no result back ?end,
        (jet stream|cluster support|cluster mode) (is )?(not enabled|disabled),
        (no|not find (an? )?(activated )?) virtual env*, conda init,
        no (enabled|configured) repositories, definition of service, not defined at compile time,
        (secret|token) is required, no aws region,
        ^config(uration)?$, 未割り当ての変数, 未绑定的变量
        """,
        near(
            "key error",
            "api key, secret key, (base|api|database) url, display, home, env",
            unless="missing variables",
        ),
        anywhere("key error", "environ"),
        codes.sql_state("3d000"),
        anywhere("not present", "result unwrap, var error"),
    ),
)

PROSE = (
    Rule(
        "not-installed",
        Cause.MISSING_PROGRAM,
        near(_NOT_INSTALLED, unless=the.MODULE),
        near(
            the.PROGRAM,
            is_.MISSING,
            unless=either(
                the.ELEMENT_OR_WINDOW,
                the.REPLY,
                the.ACKNOWLEDGEMENT,
                "command (failed|output), web driver error",
            ),
        ),
    ),
    Rule(
        "dependency",
        Cause.MISSING_MODULE,
        near(_NOT_INSTALLED),
        anywhere(
            "requires?, required, needs?, missing, please",
            "(pip3?|npm|conda|brew|apt|apt get|gem) install",
        ),
        near(
            the.MODULE,
            either(is_.MISSING, "не установлен"),
            unless=either(the.ELEMENT_OR_WINDOW, is_.TURNED_DOWN),
        ),
    ),
    Rule(
        "incompatible",
        Cause.VERSION_MISMATCH,
        "# or (newer|later|higher|above) (is )?(needed|required)",
        near(the.VERSION, is_.INCOMPATIBLE, unless=the.ELEMENT),
        near(the.PROGRAM, "(made|built|meant|compiled) for #"),
        near(either(the.MODULE, the.PROGRAM), "incompatib*, not compatible, too old, out dated"),
    ),
    Rule(
        "model-missing",
        Cause.UNKNOWN_MODEL,
        near("deployment", "not (be )?found, not exist, not defined"),
        near(
            _MODEL_NAME,
            """
            (model|name|id|identifier) (is|was) (invalid|unknown|not valid|not recogni[sz]ed),
            not among, means nothing, not (resolve|recogni[sz]e), not know (the|this|that|of|any|a),
            no such, not (been )?(pulled|downloaded|loaded|deployed|served|offered), sunset,
            not find, not defined, shut down, discontinued, removed, not (be )?found, not exist,
            deprecated, decommissioned, retired, (not|no longer) (support*|available),
            tidak ditemukan, 不支持, 无可用, 対応していま, 見つかりま, 存在しま, 不存在, не поддерж,
            не найден
            """,
        ),
    ),
    Rule(
        "bad-setting",
        Cause.INVALID_CONFIG,
        """
        not (been |properly |correctly )?configured, no ... configured, belum dikonfigurasi, 未設定,
        設定されてい[まな], 未配置, 未设置, не настроен
        """,
        near(the.SETTING, either(_LACKING, is_.INVALID), unless=the.ELEMENT_OR_WINDOW),
        near("не задан", unless=the.FILE),
    ),
)

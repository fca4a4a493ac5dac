"""What can be wrong with a thing, in English, Indonesian, Japanese, Chinese and Russian."""

FAILED = """
    fail*, errors?, exception, unable, (can|could|would|will|did) not, problems?, unsuccessful,
    no luck, gave up, broke, died, refus*, gagal, kesalahan, galat, tidak (dapat|bisa), 失敗,
    エラー, できま?[せな], 異常, 失败, 错误, 无法, 無法, 异常, 未能, 不能, 出错, ошибк, не удал,
    не уда[её]т, невозможно, сбой, не вышло, не получил, не смог
"""
NEGATED = """
    no, not, never, none, nothing, without, missing, absent, lost, lack*, zero, neither, nobody,
    (can|could) not, tidak, belum, tanpa, tak, ません, ない, なし, なかっ, [れきらえ]ず, 未, 沒有,
    没, 无, 無, не>, нет>, без>, отсутств, 않
"""
MISSING = """
    not (be |been )?(found|located|present|detected|exist|there), missing, absent, no such,
    non existent,
    (not|unable to|failed to|never|no longer) (be )?(find|locate|detect|discover|see|identify),
    no longer (exists?|present|there|available), nowhere, gone, vanish*, disappear*,
    found (no|0|zero|nothing), nothing (match|fit|resembl|correspond)*,
    (lookup|search) (failed|came up), lacks?, (could|can) not be seen, went away,
    (is|was) not (in|among|on), (0|zero) hits, (is|are|was) no ~ (named|called|titled|labell?ed),
    came up (empty|short), (not|never) (turn|show)(ed)? up,
    not (pin down|pinpoint|spot|get hold of), not anywhere, not where, no (trace|sign) of,
    not one (of|the), nothing (named|called|satisfies), not be loaded, without seeing,
    tidak (dapat |bisa |berhasil )?(di|men)t?emukan, gagal menemukan, tidak ada, hilang,
    tidak ketemu, tak ditemukan, tidak dijumpai, tidak terdeteksi, belum ada,
    見つか(りま|らな|らず), 見つけられ, 見当たり?ら?, 存在し(ませ|な), ありません, 検出でき,
    特定でき, 找不到, 未找到, 没有?找到, 未能找到, 无法(找到|定位), 不存在, 缺少, 缺失, 定位不到,
    未检测到, 取不到, 未发现, 没有发现, 存在せず, 不在, 查不到, 查无, 認識でき, 始终没有, 找不着,
    识别不到, みつかり, не найд, не обнаруж, отсутству, не существу, исчез, пропал, не оказал,
    не нашл, не наш[её]л, не находит, нет такого, невозможно найти,
    не (удалось|удается|удаётся|могу|может|смог) (найти|обнаружить), найти не удалось
"""
NO_SUCH_FILE = """
    no such file or directory, enoent, tidak ada berkas, そのようなファイル, 没有那个文件,
    нет такого файла
"""
REFUSED = """
    den(y|ied|ies), refus*, reject*, declin*, forbid*, prohibit*, disallow*, block(s|ed)?,
    restrict*, not (been )?(allow|permit|grant|accept|authori[sz])*, violat*,
    turn(s|ed)? ~ (down|away), bar(s|red), veto*, with(held|holds), bann?(s|ed), rules? out,
    rechaz*, may not, tripped, triggered, flagged, stopped by, filtered, off limits, censor*,
    not (been )?(let|admitted|cleared|approved|whitelisted|offered), bounced, shut out, locked out,
    kicked, stop(s|ped) (the|this|it), caught by, held back, suppress*, said no, accepted none,
    ditolak, menolak, diblokir, dilarang, tidak diizinkan, tidak diijinkan, 拒否, 禁止, ブロック,
    違反, 許可されてい[まな], 拒绝, 拒絕, 阻止, 拦截, 违反, 不允许, 弾かれ, 却下, 被拒, 驳回,
    未通过, 不通过, 受け付け, 認められ, 通りませ, отказ, отклон, отверг, запрещ, заблокир,
    не разреш, не приня, не прош[её]?л, не допуска
"""
INVALID = """
    invalid, not (a )?valid, no longer valid, incorrect, wrong, bad, malformed, corrupt*,
    unrecogni[sz]ed, not recogni[sz]ed, mis match*, not (accepted|recogni[sz]e|work*|usable),
    unknown, matches no, unusable, not one (we|that), means nothing,
    (did|does|do) not (match|check out|verify), bogus, garbled, placeholder, typo, improper, salah,
    tidak (valid|sah|benar), 無効, 不正, 正しく(あり|な), 誤[りっ], 間違, 違い, 无效, 無效, 有误,
    非法, 不对, 不可用, 使えま?[せな], 错误, 不合法, 不匹配, 一致しま, неверн, недейств, некоррект,
    неправильн, недопустим, ошибочн, не подход, не распозна
"""
EXPIRED = """
    expir(ed|es|y), revoked, lapsed, rotated, deactivated, suspended, invalidated,
    k[ea]d[ae]luw?arsa, stale, past its, withdrawn, too old, (switched|turned) off, disabled,
    deleted, aged out, ekspired, dicabut, dinonaktifkan, berakhir, 期限切れ, 期限が切れ, 失効, 过期,
    過期, 失效, 吊销, 有効期限, 無効化, 取り消, 已禁用, 被禁用, 停用, 封禁, ист[её]к, просроч,
    отозван, устарел, заблокирован, аннулир
"""
UNSET = """
    (not|never) ~ (set|configured|defined|provided|specified|supplied|given|passed|exported|loaded),
    unset, undefined, (is|are|was) (required|empty|blank|needed),
    must (be )?(set|provide|specif|configure|pass|suppl|define)*,
    (please|need to) (set|provide|specify|configure|supply|export), requires?, no value,
    (left|came up) (empty|blank), needs (an?|the),
    (none|neither) (was |were )?(given|supplied|provided), (not|failed to) (be )?load, ^set,
    (not|never) (been )?(filled|entered|found|present|available|named|chosen|selected), names no,
    (carried|carries|has|have|with|without) no, points? (at|to) (a |an )?(nothing|missing|folder),
    not (been )?(fetched|picked), (nobody|no one) (set|defined|exported|configured),
    (belum|tidak) di(atur|setel|set|konfigurasi|isi|tentukan|definisikan), diperlukan, wajib,
    kosong, tidak tersedia, belum (dimasukkan|ada), belum tersedia, 未設定,
    (設定|指定|定義)されてい[まな], 未定義, 必要です, 必須, 未(设置|配置|定义|提供|指定),
    没有(设置|配置), 渡されて, 为空, 没有提供, 入力されてい[まな], 設定してください, 空です, 未填写,
    请(先)?(设置|配置|填写|提供), 缺少, не (задан|указан|установлен|настроен|определ), требуется,
    укажите, задайте, не переда, пуст, 未被定义
"""
INCOMPATIBLE = """
    mis match*, incompatib*, not compatible, unsupported, (not|no longer) support*, only supports?,
    too (old|new), out dated, conflict*, (does|do|did) not match, differs?,
    or (newer|later|higher|above), (is|are) required, requires?, at least, minimum, upgrade, needs?,
    wants?, demands?, (older|newer) than, built (for|against|with), compiled (for|against|with),
    predates?, disagree*, (made|meant|written|intended) for,
    but ... (is|was) (running|installed|found|in use), you (have|are on|are running), asks? for,
    speaks?, expects?, you ve got, (written|created|generated|produced) (by|with),
    (ahead of|behind), newer, older, deprecated, not (one|among) the, lags?, drives,
    not (suit|fit|work with|go with|agree), pinned to, below, clash*, no implementation,
    not go together, is for, expected (version|v#|#), (can )?not drive, too ancient,
    this is (only |just )?(v|version|python|node)? ?#, tidak (cocok|kompatibel|sesuai|didukung),
    membutuhkan, memerlukan, terlalu lama, 不一致, 一致し(ませ|な), 互換, 対応してい[まな],
    サポートされてい[まな], 古すぎ, 不匹配, 不兼容, 不支持, 过低, 古い, 必要, 需要, 要求, 新しすぎ,
    合いません, 过高, 太旧, 太低, 升级, несовмест, не совпада, не поддерж, не соответств, устарел,
    требу, нуж[ен], слишком (стар|нов), обновите
"""
EMPTY = """
    empty, blank, (zero|0) (length|bytes?|tokens|characters|chars),
    (length|len|size|count) (is |was |of )?(0|zero),
    (zero|0) ~ (content|output|text|choices|candidates|parts|chunks|items|words),
    nothing (in it|inside), without (saying|writing|producing), empty handed,
    neither (words|text|content), devoid, hollow, no (words|text|body|parts), apa pun, apa apa,
    kosong, 空(で|の|だ|文字|っぽ|レス|応答), [がは]空, 为空, 為空, 空(响应|内容|回复|白), 何も,
    中身, 没有任何(内容|输出), (未|没有)(返回|输出|生成), 返しませ, 返ってき?こ?[まな],
    什么(都|也)没, 一个字, 无内容, 没有内容, 一言も, 一文字も, 含まれていません, 是空的, пуст,
    ничего, 0 (バイト|文字|字节|字符|байт|символ), без (текста|содерж),
    ни (одного|единого) (символа|слова|токена|байта), ни слова
"""
WAITED = """
    wait*, await*, poll(ed|ing), menunggu, watch(ed|ing) for, look(ed|ing) for, search(ed|ing) for,
    mencari, 待機, 待[ちっつ], 等待, 探し, 查找, 寻找, ожида, дожд, жд[аё], поиск
"""
# The other side understood the request and found fault with it.
TURNED_DOWN = """
    bad request, invalid request, validation errors?, 404 not found,
    (status|code|http|error) (400|404|409|422), (400|404|409|422) status
"""
TIMED_OUT = """
    time(d|s)? outs?, timing out, dead line, etimedout, time (limit|budget|allowed|allotted),
    out of time, (took|taking|takes|ran|running) (too long|longer than|more than), too slow,
    (allotted|allowed|allocated) time,
    (execution|run|wall|clock|processing|wait|waiting) time ... (exceeded|expired|reached),
    watch dog, max(imum)? (execution |run |wait |allowed )?(time|duration),
    not (finish|complete|return|end)* (in time|within), out last*, overr[au]n*,
    (time|clock|timer) (ran out|is up|was up|expired|elapsed|fired), over time, too late,
    (never|not) (finish|settle)*, (the|its) cut off, sig alrm, (lost|out of) patience,
    (wait|waiting) (ended|expired|ran out|is over|was over|over), (gave|giving|give) up waiting,
    (tired of|stopped) waiting, time (cap|allowance|quota|window (closed|elapsed)),
    longer than (allowed|permitted|expected),
    (ran|run|runs|running|went) (past|beyond|over) (its|the) ... (time|seconds?|limit|mark),
    too long to (respond|load|start|finish|complete|run|answer), etime,
    (insufficient|not enough|no more) time, no time (left|remain*),
    (time|budget of time) ~ (used up|spent|exhausted|gone), 0x80131505, 0x80072ee2,
    execution expired, waiter ... failed,
    in the (given|specified|required|expected|configured) (time|period|interval),
    exceeded (max* )?wait*, not (respond|answer|reply|start|load|become ready) (in|within) #,
    (wait|ran|run|took|think|thought|work|stay|last)* (for )?(too long|longer than),
    longer than (we|it is|is) (allow*|wait), idle time, too much time,
    (hour|minute|second) (max*|limit), timer expired, (against|on|beat) the clock,
    the clock (ran|won|stopped|killed|ended|beat), alarm clock, within the (time|period|timeout),
    wait for ... ran out, not (start|stop|shut down|respond|arrive)* in time,
    (statement|query|execution) time exceeded, slower than ... time ?out, (is|was) the limit,
    (batas|tenggat|kehabisan) waktu, waktu ... habis, terlalu lama, waktu tunggu,
    did not (fire|start|load|contain) ... (in|within) #(ms|s)?,
    did not (fire|start|load) (in|within) #(ms|s)?,
    タイムアウト, 時間切れ, 制限時間, 時間内に, 時間(を|が)?超,
    期限を(超|過), 超时, 逾時, 超時, 时间限制, 规定时间, 時間がかかり, 时限, 太久, 待ち時間,
    時間が(経過|過ぎ), 時間オーバー, 終わら(ない|ず), 終わりません, 完了し(ません|な), 耗时过长,
    时间(过长|太长|已到|用尽|耗尽), 等待过久, 迟迟, 時間制限, 时间超出, (没有?|未能?)及时, тайм аут,
    врем[^ ]+ (ожидания|выполнения), врем[^ ]+ (истекло|вышло), истекло время, лимит времени,
    дедлайн, отвед[её]нное время, вовремя, слишком долго, дольше (положен|допустим|отвед|чем),
    (превыш|истек|истёк)[^ ]* (врем|срок ожид), не успел, не дождал, срок ожидания,
    (вышло|кончилось|закончилось) время, отвед[её]нн, таймер ист[её]к, предел[^ ]* [^ ]+ времени
"""

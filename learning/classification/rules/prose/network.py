"""Trouble on the wire, told in free words."""

from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.classification.rules.words import states as is_
from learning.classification.rules.words import things as the
from learning.diagnostics.causes import Cause

_BROKEN_OFF = """
    reset, drop(s|ped|ping)?, lost, closed, broken?, abort*, interrupt*, sever(ed)?, cut, terminat*,
    torn down, hung up, went (down|away), died, flap*, unstable, shut, ended, gone, killed, tore,
    truncated, eof, mid (stream|transfer|response|request), cerrad[ao], getrennt, clos(e|es|ing),
    break(s|ing)?, tear*, snapped, collapsed, fell (over|out|through), gave (out|way), vanish*,
    disappear*, (is|was|went) (down|dead), stopped (short|delivering|sending|partway),
    half (open|closed), kicked, cut (off|short), disconnect*, left in the middle,
    (ter|di)?putus*, ditutup, hilang,
    切断, 切れ, リセット, 中断, 途絶, 断开, 重置, 关闭, 丢失, 閉じ, 落ち, 终止, 掐断, 切られ, 切り,
    打ち切, 遮断, 断了, 断掉, 掉线, 断线, 中止,
    разорв, разрыв, сброш, сброс, прерв, потеря, оборв, обрыв, закры, отвал, пропал, упал, отключ
"""
_UNREACHABLE = """
    unreachable, (not|unable to|failed to|never) (be )?(reach|contact|connect|dial)*,
    not (listening|accepting), off line, is down, (was|went|appears|seems) (to be )?down, no route,
    (not|unable to) (talk|get through) to, nothing (is )?listen*, no listener, turned away,
    (nobody|no one) (is )?listen*, (could|can) be (reached|contacted), not (up|running|online),
    not answer*, not (picking|pick) up, (could|can) be (opened|made|established),
    (none|no) ... (reach*|worked), out of reach, no way (to|through), inaccessible, mati,
    not (be )?(establish|made|set up)*, no healthy, (none|no) ... (is|are|was|were) reachable,
    tidak (dapat|bisa) (dijangkau|dihubungi|diakses), tidak terjangkau, gagal menghubungi,
    tidak aktif,
    到達でき, 繋がり?ら?, つなが[りら], 不可达, 无法访问, 连不上, 届きま?[せな], 不通, 无法到达,
    到達不, 起動していません, 无法(联系|建立|连通), 访问不了, 未启动, 宕机,
    недостижим, не удалось связаться, не доступен, не запущен, не достуч
"""
_OVERLOADED = """
    overload*, unavailable, (at|over|out of|no|insufficient) capacity, too busy, is busy, outage,
    maintenance, (high|heavy) (demand|load|traffic), internal error, unhealthy, degraded,
    had an error, swamped, saturated, temporarily (unable|down), on (our|its|their) (end|side),
    try again (later|shortly), (is|are) down, not ready, broke, went wrong, trouble, hiccup,
    struggling, incident, went away, too much (traffic|load), under (load|pressure|strain),
    (shed|shedding) load, overwhelm*, misbehav*, melt*, fell over, out of service,
    temporary (error|failure|problem), internal (failure|fault|problem),
    unexpected (error|condition) (on|in) the, encountered an error, error (on|at) the,
    on ~ s (end|side), (^|an? |is )transient, penuh,
    sibuk, kelebihan beban, gangguan, tidak tersedia, pemeliharaan, coba lagi nanti,
    terjadi kesalahan,
    過負荷, 混雑, 混み合, 障害, メンテナンス, 内部エラー, 利用できま, 繁忙, 过载, 不可用, 内部错误,
    维护, 负载, 一時的, 稍后[再重]试, 暂时, 集中, 饱和, 拥挤, 忙碌, 故障, 服务(器)?异常, 高負荷,
    ビジー, (發生|发生|出现)(了)?错误, 出错, でエラーが, 混んで,
    перегруж, недоступ, внутренняя ошибка, временно, занят, техническ[^ ]+ работ, сбой на,
    ошибка (на )?(стороне|сервер)
"""

RULES = (
    Rule(
        "name-lookup",
        Cause.DNS_FAILURE,
        near(
            the.HOST_NAME,
            "resol*, look* up, look* ... up, translat*, 解決, 変換, 解析, разреш, diselesaikan",
            either(is_.FAILED, is_.NEGATED, "不出, 不了, 不到"),
        ),
        near(
            the.HOST_NAME,
            """
            (any|no|an) (ip )?address*, no (a|aaaa) records?, unresolv*, not resolve, 引けま,
            查不到, 解析不
            """,
        ),
        near(the.HOST_NAME, is_.MISSING, "address*, アドレス, 地址, адрес, alamat"),
        near("dns", either(is_.FAILED, is_.NEGATED, is_.TIMED_OUT), unless="exit (status|code)"),
    ),
    Rule(
        "certificate",
        Cause.TLS_FAILURE,
        near(
            the.TLS,
            either(
                is_.FAILED,
                is_.INVALID,
                is_.EXPIRED,
                is_.NEGATED,
                is_.REFUSED,
                "untrusted, different name",
            ),
        ),
        near("chain, issuer, ca, root, authority, signer", "(not|un) trust*"),
    ),
    Rule(
        "proxy-trouble",
        Cause.PROXY_FAILURE,
        near(the.PROXY, either("407", is_.FAILED, is_.REFUSED, is_.TIMED_OUT, _UNREACHABLE)),
    ),
    Rule(
        "throttled",
        Cause.RATE_LIMITED,
        """
        faster than ... (permit|allow)*, (told|asked) to (back off|wait),
        (requests?|calls) (a|an|each) (minute|second|hour), cool down, burst, retry after,
        (requests?|tokens|calls) per (min|minute|second|hour), too (frequent|quick|fast)*,
        too many (calls|concurrent|connections|clients|attempts), resource exhausted,
        (request|concurrency) (rate|limit), calls this (minute|second|hour),
        (calls|requests|messages) (in|within) (the last|one|a|#) (minute|second|hour)s?, hold off,
        ease off, qps, pace, too (many|much) (tries|retries|messages|queries|logins),
        come back (later|in), (asked|told|please) ~ back off, [rt]pm (limit|exceeded|quota|#),
        (#|limit|per min) [rt]pm, throttl(ed|es|ing),
        terlalu (banyak permintaan|sering), batas (laju|permintaan),
        terlalu banyak (panggilan|percobaan|request),
        アクセスが集中, 呼び出し(回数|頻度), 并发, レート (制限|リミット), リクエスト(数)?が多すぎ,
        限流, 频繁, 频率, 速率限制, 请求过多, 回数(制限|が上限), 間隔を, 太快, 请求(太|过于), 限速,
        слишком (много запросов|част), (лимит|частот[^ ]*) запросов,
        слишком много (обращен|попыт|вызов), ограничение (частот|скорост)
        """,
    ),
    Rule(
        "disconnected",
        Cause.CONNECTION_LOST,
        near(the.CONNECTION, _BROKEN_OFF),
        """
        (other end|other side|peer|server|remote|host) ~ (hung up|went away),
        (other end|other side|peer|server|remote|host) ~ (dropped|cut|stopped talking)
        """,
        near(
            """
            downloads?, uploads?, transfers?, clone, fetch, unduhan, streams?, pack, ダウンロード,
            転送, 下载, 传输, загрузк, передач
            """,
            """
            mid way, part way, half way, broke off, cut (off|short), stopped short,
            transfer stopped, died, # of # bytes, stopped talking, terputus, 途中で, 中断, 中途,
            оборв, прерв
            """,
        ),
        """
        disconnect*, packet loss, (stream|transfer|download) (was )?(interrupted|cut|broke*|reset),
        切断され, 断开
        """,
    ),
    Rule(
        "unreachable",
        Cause.CONNECTION_FAILED,
        near(either(the.SERVER, the.CONNECTION), _UNREACHABLE),
        near(the.CONNECTION, is_.REFUSED),
        near(
            the.CONNECTION,
            is_.TIMED_OUT,
            unless="""
            pool, read, idle, for state, statement, increase, cy wait, lock, check your, receiv*,
            operation time out, control socket, 请检查
            """,
        ),
        anywhere("fetch failed", "connect*"),
        anywhere("(creat|open|establish)* ... connection", is_.TIMED_OUT, unless="pool"),
        near("fetch failed, failed to fetch", unless=either(is_.TURNED_DOWN, is_.TIMED_OUT)),
        near(
            "(connect|connection|network|transport|socket) (attempt )?(error|exception|fail*)",
            unless=is_.TURNED_DOWN,
        ),
        near("syn, connect attempts?", is_.NEGATED),
        """
        (not|unable to|failed to) (re)?connect*, error connecting,
        (not|unable to|failed to) (open|establish) ... connection,
        no (internet|network|connection|connectivity),
        (failed|unable) to (request|call|query) ~ (daemon|server|api|host|endpoint),
        gagal (terhubung|menghubungkan|tersambung), tidak (dapat|bisa) (terhubung|tersambung),
        (koneksi|sambungan) ... gagal, gagal (terkoneksi|koneksi|konek),
        (接続|通信)(でき(ませ|な|ず)|に失敗|エラー|失敗), ネットワークエラー, 无法连接, 连接失败,
        网络(错误|异常), (не уда[^ ]+|невозможно) (подключ|соедин|установить соедин),
        ошибка (сети|соединения|подключения)
        """,
    ),
    Rule("overloaded", Cause.SERVER_ERROR, near(either(the.SERVER, the.MODEL), _OVERLOADED)),
)

"""Trouble on the wire: names, TLS, proxies, connections and overloaded servers."""

from learning.classification.rules import codes
from learning.classification.rules import states as is_
from learning.classification.rules import things as the
from learning.classification.rules.codes import http_status
from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.diagnostics.causes import Cause

_UNREACHABLE = """
    unreachable, (not|unable to|failed to|never) (be )?(reach|contact|connect|dial)*,
    not (listening|accepting), off line, is down, (was|went|appears|seems) (to be )?down, no route,
    (not|unable to) (talk|get through) to, nothing (is )?listen*, no listener, turned away,
    (nobody|no one) (is )?listen*, (could|can) be (reached|contacted), not (up|running|online),
    not answer*, not (picking|pick) up, (could|can) be (opened|made|established),
    (none|no) ... (reach*|worked), inaccessible, mati, not (be )?(establish|made|set up)*,
    no healthy, tidak (dapat|bisa) (dijangkau|dihubungi|diakses), tidak terjangkau,
    gagal menghubungi, tidak aktif, 到達でき, 繋がり?ら?, つなが[りら], 不可达, 无法访问, 连不上,
    届きま?[せな], 不通, 无法到达, 到達不, 起動していません, 无法(联系|建立|连通), 访问不了, 未启动,
    宕机, недостижим, не удалось связаться, не доступен, не запущен, не достуч
"""
_BROKEN_OFF = """
    reset, drop(s|ped|ping)?, lost, closed, broken?, abort*, interrupt*, sever(ed)?, cut, terminat*,
    torn down, hung up, went (down|away), died, flap*, unstable, shut, ended, gone, killed, tore,
    truncated, eof, mid (stream|transfer|response|request), clos(e|es|ing), break(s|ing)?, tear*,
    snapped, collapsed, fell (over|out|through), gave (out|way), vanish*, disappear*,
    (is|was|went) (down|dead), stopped (short|delivering|sending|partway), half (open|closed),
    kicked, cut (off|short), disconnect*, (ter|di)?putus*, ditutup, hilang, 切断, 切れ, リセット,
    中断, 途絶, 断开, 重置, 关闭, 丢失, 閉じ, 落ち, 终止, 掐断, 切られ, 切り, 打ち切, 遮断, 断了,
    断掉, 掉线, 断线, 中止, разорв, разрыв, сброш, сброс, прерв, потеря, оборв, обрыв, закры, отвал,
    пропал, упал, отключ
"""
_OVERLOADED = """
    overload*, unavailable, (at|over|out of|no|insufficient) capacity, too busy, is busy, outage,
    maintenance, (high|heavy) (demand|load|traffic), internal error, unhealthy, degraded,
    had an error, swamped, saturated, temporarily (unable|down), on (our|its|their) (end|side),
    try again (later|shortly), (is|are) down, not ready, broke, went wrong, trouble, hiccup,
    struggling, incident, went away, under (load|pressure|strain), (shed|shedding) load, overwhelm*,
    misbehav*, melt*, fell over, temporary (error|failure|problem),
    internal (failure|fault|problem), error (on|at) the, (^|an? |is )transient, penuh, sibuk,
    kelebihan beban, gangguan, tidak tersedia, pemeliharaan, coba lagi nanti, terjadi kesalahan,
    過負荷, 混雑, 混み合, 障害, メンテナンス, 内部エラー, 利用できま, 繁忙, 过载, 不可用, 内部错误,
    维护, 负载, 一時的, 稍后[再重]试, 暂时, 集中, 饱和, 拥挤, 忙碌, 故障, 服务(器)?异常, 高負荷,
    ビジー, (發生|发生|出现)(了)?错误, 出错, でエラーが, 混んで, перегруж, недоступ,
    внутренняя ошибка, временно, занят, техническ[^ ]+ работ, сбой на,
    ошибка (на )?(стороне|сервер)
"""

# These fail before any answer, so a status in their text is the proxy's or a guess.
BEFORE_CONNECTING = (
    Rule(
        "proxy",
        Cause.PROXY_FAILURE,
        """
        proxy (error|connect*|authentication required), (connect to|resolve) proxy,
        tunnel(ing)? (connection|socket|failed), err (proxy|tunnel|socks), connect tunnel,
        socks (error|connect*), unsupported proxy, proxy returns?, via proxy, proxy response,
        http tunneling, proxy (authentication|auth (required|failed|error)|refused|tunnel*),
        прокси сервер
        """,
        http_status("407"),
        codes.curl("5|97"),
        codes.browser("(unknown |mandatory |no supported )?prox|pac"),
    ),
    Rule(
        "dns",
        Cause.DNS_FAILURE,
        """
        enotfound, eai (again|noname|fail|nodata), get ?addr ?info, gai error, nxdomain, servfail,
        name or service not known, nodename nor servname,
        (not|unable to|failed to) (resolve|translate) host*, unknown host, no such host,
        no address associated, dns (error|probe), unresolved address, temporary failure resolving,
        win error 11001, server misbehaving, (can )?not find host, host not found,
        failed to lookup address, unknown (mysql )?server host, errno 1100[14], 0x80072ee7,
        name not resolved, resolv error, resolusi nama, eai [a-z]+, resolution error, name resolver,
        名前またはサービスが不明, 未知的名称或服务, 名前解決, 域名解析, ホストは不明,
        リモート名を解決, 不知道这样的主机, 未能解析此远程名称, 无法解析(主机|域名), 不明なホスト,
        一時的に解決でき, 名称或服务未知, 名字解析, 暂时不能解析, 未知的?主机,
        ホスト名.{0,40}解決でき, неизвестное имя или служба, разрешении имен, хост неизвестен,
        разрешить удаленное имя, именем узла, неизвестный (узел|хост), неизвестное имя или сервис,
        разрешения им[её]н, временная ошибка при разрешении, преобразовать имя, разрешить имя,
        не удалось разрешить (адрес|имя|хост|«? ?host), 解決できません
        """,
        near("name resolution", unless="name resolution #"),
        codes.windows("1100[1-4]|12007|900[23]"),
        codes.browser("dns|icann"),
    ),
    Rule(
        "tls",
        Cause.TLS_FAILURE,
        """
        ssl (error|exception|handshake|routines|connect*|protocol|cert*|syscall),
        (tls|ssl v3|tls v1) alert, tls (handshake|error|connection),
        certificate (verify|verification|has expired|signed by unknown), self signed cert*,
        local issuer certificate, unable to verify (the first|leaf), err (cert|ssl|tls),
        wrong version number, pkix path, eproto, gnu tls, sec error, x509,
        ssl (peer|eof|read|write|alert|record|library|certificate), cert path, trust anchor,
        (unknown|untrusted) (issuer|root|ca), remote certificate, hand shake (failure|exception),
        secure (tls )?connection, schannel,
        certificate (is )?(not trusted|not valid|invalid|required), host name mismatch,
        curl (error )?(35|51|60), received fatal alert, client hello, server hello,
        (can not|could not|unable to) verify ... certificate, fingerprint mismatch,
        (ssl|tls) secure channel, mozilla pkix, depth zero self signed,
        tls (bad|unknown|failed to|first record|oversized|no), http response to https client
        """,
        codes.curl("5[389]|6[46]|8[023]|9[018]"),
        codes.hresult("800b01[01][0-9a-f]|8009032[5678]|8009201[23]|80072f(8f|0d|06|7d)"),
        codes.windows("1217[05]|1204[45]|1203[78]"),
        codes.browser("bad ssl|certificate|insecure|ct compliance"),
    ),
)

SIGNATURES = (
    Rule(
        "read-overdue",
        Cause.READ_TIMEOUT,
        near(
            """
            read timed out, read timeout error, read tcp ... i o timeout,
            curl (error )?28 operation timed out, read timeout reached
            """,
            unless="acks?, acknowledg*, confirm*, hand shake, connect time(d)? out",
        ),
    ),
    Rule(
        "connect",
        Cause.CONNECTION_FAILED,
        """
        econnrefused, e(host|net)(unreach|down), actively refused, no route to host,
        (network|host|address) (is )?unreachable, connect (time(d)? out|etimedout|call failed),
        err (connection (timed out|failed)|internet disconnected|network changed), dial tcp,
        failed to establish a new connection, all connection attempts failed,
        win error 100(51|60|61|65), client connector, no brokers available,
        server selection time out, syn ack, (read|write) (tcp|udp), banner exchange, kex exchange,
        no (available|reachable|suitable) (servers?|nodes?|hosts?|brokers?),
        no (host|node)s? (was |were )?available, broker (not available|transport failure),
        communications link failure, network related, transient failure,
        (errno|os error) (101|111|113|10060|10061), ns error (net|connection|unknown host|offline),
        err (address|network)*, wsae[a-z]+, (chrome|browser|service|server) (is )?not reachable,
        0x80072efd, 0x800706ba, cluster down, ora 125[0-9][0-9], can not assign requested address,
        eaddrnotavail, occurred while sending the request,
        system is (starting up|shutting down|in recovery), leader (changed|election),
        protocol banner, while dialing, dial (unix|udp),
        (failed|unable) to (download|retrieve|fetch) ~ (meta data|index|repo*|manifest),
        err timed out, error (trying to|during) connect, unable to fetch some archives,
        unable to receive message from renderer, i o error on (get|post|put|patch|delete),
        (there is |has )?no leader, nfs server,
        (ollama|daemon|server|redis|docker|broker|service) (is )?not running,
        is (it|the server|the daemon|the docker daemon|ollama) running, curl (error )?(6|7),
        awaiting (connect|secure connect|lookup),
        ns url error domain (code |error )?10(0[3-9]|1[1789]|20), url open error errno,
        (exit code|error) 120(07|29),
        (failed|unable) to (open|establish) (an? )?(tcp|ssh|web socket), no key ?server available,
        networking error, receive greeting, syns? to, enonet, mongo (network|socket)*,
        net open time out, not (writable )?primary, no servers (found|available),
        (check|verify) your (internet|network), unknown endpoint,
        end point (connection error|not found exception),
        transport (is )?(unavailable|endpoint is not), device (is )?offline,
        max retries per request error, stale connection, unable to bootstrap,
        (client|consumer|producer) (is )?not (currently )?connected, not currently connected,
        ホストへの経路, 没有到主机的路由, 积极拒绝, 连接尝试失败, 対象のコンピューターによって拒否,
        接続済みの呼び出し先, サイトにアクセスできません, ホストが落ちて, 主机关闭,
        要求アドレスに割り当て, 无法指定被请求的地址, いくつかのアーカイブ, 有几个软件包无法下载,
        有一些包文件无法下载, 要求の送信中にエラー, 发送请求时出错, 无法连接上, 连不上,
        нет маршрута, конечный компьютер отверг, попытка установить соединение,
        получить доступ к сайту, узел выключен, назначить запрошенный адрес,
        подключение не установлено, некоторые архивы, при отправке запроса, ошибка при соединении
        """,
        near(
            "connection refused, read from remote repository",
            unless="not authori[sz]ed, bad user name, access rights",
        ),
        near("error sending request", unless="operation timed out"),
        near("hand shake", "time(d)? out"),
        anywhere("syscall connect", "etimedout"),
        codes.windows("53|67|1225|123[12]|1722|100(49|50|64)|12029"),
        codes.hresult("8007274[cd]|80072751|80070035|800704cf|8024402c"),
        codes.sql_state("0800[0146]|57p03"),
        codes.mysql("200[235]"),
        codes.browser("internet|network|net"),
        near("(connect|connection) time out (error|exception)", unless="api connection time out"),
    ),
    Rule(
        "empty-reply",
        Cause.EMPTY_REPLY,
        """
        empty reply from server, no data received, curl (error )?52,
        (empty|blank) (model |llm |api )?(response|reply|completion),
        no (content|output|object) generated, without sending any (events|chunks),
        tidak ada data yang diterima, データが受信されません, 没有接收到数据,
        не получено никаких данных
        """,
    ),
    Rule(
        "reset",
        Cause.CONNECTION_LOST,
        """
        econnreset, connection reset, reset by peer, socket hang up, remote disconnected, epipe,
        broken pipe, connection (aborted|broken), remote protocol error, forcibly closed,
        incomplete (read|chunked), chunked encoding error, premature close, other side closed,
        und err socket, (peer|remote end|server) (closed|hung up), server has gone away,
        content length mismatch, err (connection closed|http2|quic), rst stream,
        go away (frame|received), rst, pipa rusak, win error 1005[34], early eof, ended prematurely,
        prematurely closed, unexpected eof$, stream (has been|was) aborted, transfer closed with,
        client payload error, unexpected end of stream, reset stream,
        stream (error stream id|disconnected|closed before), http2 (error|stream|protocol),
        connection (was |is |has been )?(already |unexpectedly )?(closed|lost|terminated),
        (software caused|broken) connection, response ended, (errno|os error) (32|54|104|1005[34]),
        econnaborted$, abnormal closure, (close|code) 1006, type error terminated,
        incomplete message, remote end hung, server unexpectedly closed, ora 0311[34], ora 03135,
        payload is not completed, ^eof$, bad status line, invalid http response,
        (post|get|put|head|patch|delete|request|handshake|read|response) ... eof$,
        request context [a-z]+ aborted, pipe rusak, not enough data (to satisfy|for satisfy),
        ^error aborted$, http2 framing, stopped sending, (invalid|error reading) response body,
        curl (error )?(18|55|56), server aborted, (httpx |httpcore |^)(read|write|close) error$,
        (httpx|httpcore) (read|write|close) error, client closed, err empty response,
        no http response exception, server failed to respond, ^error terminated$,
        channel (is|was|already|is already) closed, enetreset, enotconn, eshutdown, mcp error 32000,
        connection forced, (stream|transport|pipe) (lost|broken) error,
        (network|disconnect) exception, amqp connection error, auto reconnect,
        pipe (has been ended|is being closed), (recv|send) failure, bytes (remaining|missing),
        no close frame, stream closed error, 远程主机强迫关闭, 中止了一个已建立, 強制的に切断,
        パイプが切れ, パイプを閉じ, 管道(已结束|正在被关闭), 无法从服务器接收,
        サーバーからデータを受信でき, принудительно разорвал, получить данные с сервера
        """,
        codes.curl("16|92|95"),
        codes.windows("59|64|109|23[23]|1236|1005[278]|1203[01]|12152"),
        codes.hresult("80072ef[ef]|80072f78|800706be|80010108|80070040|8007274[56]"),
        codes.sql_state("0800[37]|08s01|57p0[12]"),
        codes.mysql("2006|2013|2055"),
        codes.browser(
            "incomplete|spdy|socket not|response headers trunc|net partial|invalid chunked"
        ),
    ),
    Rule(
        "rate-limit",
        Cause.RATE_LIMITED,
        """
        too many requests, rate limit*, abuse detection, throttl(ed|ing), rate exceeded,
        flood (wait|control), slow down, (tokens|requests) per (min|minute|day) (tpm|rpm|tpd|rpd),
        resource has been exhausted, server busy, too many connections
        """,
        http_status("429"),
        codes.sql_state("53300"),
    ),
    Rule(
        "http-5xx",
        Cause.SERVER_ERROR,
        """
        internal server error, service (temporarily )?unavailable, gateway time out,
        overloaded error, no healthy upstream, upstream connect error, 5xx,
        (status|code) (code )?unavailable, [0-9] unavailable,
        (grpc|rpc error code|status runtime exception) unavailable, bad gate way,
        web server is down,
        (experiencing|under|due to) (unusually )?(high|heavy) (demand|load|traffic),
        capacity exceeded, no capacity, internal error (encountered|has occurred), upstream error,
        error occurred while processing your request, too many (redirect*|follow up requests),
        (circular|endless|infinite) redirect*, redirect loop, (after|exceeded|maximum) # redirects,
        (number of|maximum) redirects,
        internal (failure|service error|server exception|service exception), backend error,
        engine overloaded, master down, service not available, server error 5[0-9][0-9],
        (系统|服务器?)(繁忙|忙)
        """,
        http_status("50[0-9]|52[0-9]|530"),
        codes.grpc("14"),
    ),
)

PROSE = (
    Rule(
        "name-lookup",
        Cause.DNS_FAILURE,
        near(
            the.HOST_NAME,
            "resol*, look* up, look* ... up, translat*, diselesaikan, 解決, 変換, 解析, разреш",
            either(is_.FAILED, is_.NEGATED, "不出, 不了, 不到"),
        ),
        near(
            the.HOST_NAME,
            "(any|no|an) (ip )?address*, unresolv*, not resolve, 引けま, 查不到, 解析不",
        ),
        near(the.HOST_NAME, is_.MISSING, "address*, alamat, アドレス, 地址, адрес"),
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
        (told|asked) to (back off|wait), (requests?|calls) (a|an|each) (minute|second|hour),
        cool down, burst, retry after, (requests?|tokens|calls) per (min|minute|second|hour),
        too (frequent|quick|fast)*, too many (calls|concurrent|connections|clients|attempts),
        resource exhausted, (request|concurrency) (rate|limit), calls this (minute|second|hour),
        hold off, ease off, qps, pace, too (many|much) (tries|retries|messages|queries|logins),
        come back (later|in), (asked|told|please) ~ back off, [rt]pm (limit|exceeded|quota|#),
        (#|limit|per min) [rt]pm, throttl(ed|es|ing), terlalu (banyak permintaan|sering),
        batas (laju|permintaan), terlalu banyak (panggilan|percobaan|request), アクセスが集中,
        呼び出し(回数|頻度), 并发, レート (制限|リミット), リクエスト(数)?が多すぎ, 限流, 频繁,
        频率, 速率限制, 请求过多, 回数(制限|が上限), 間隔を, 太快, 请求(太|过于), 限速,
        слишком (много запросов|част), (лимит|частот[^ ]*) запросов,
        слишком много (обращен|попыт|вызов), ограничение (частот|скорост)
        """,
    ),
    Rule(
        "disconnected",
        Cause.CONNECTION_LOST,
        """
        (other end|other side|peer|server|remote|host) ~ (hung up|went away),
        (other end|other side|peer|server|remote|host) ~ (dropped|cut|stopped talking), disconnect*,
        packet loss, (stream|transfer|download) (was )?(interrupted|cut|broke*|reset), 切断され,
        断开
        """,
        near(the.CONNECTION, _BROKEN_OFF),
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
    ),
    Rule(
        "unreachable",
        Cause.CONNECTION_FAILED,
        """
        (not|unable to|failed to) (re)?connect*, error connecting,
        (not|unable to|failed to) (open|establish) ... connection,
        no (internet|network|connection|connectivity), gagal (terhubung|menghubungkan|tersambung),
        (koneksi|sambungan) ... gagal, gagal (terkoneksi|koneksi|konek),
        (接続|通信)(でき(ませ|な|ず)|に失敗|エラー|失敗), ネットワークエラー, 无法连接, 连接失败,
        网络(错误|异常), (не уда[^ ]+|невозможно) (подключ|соедин|установить соедин),
        ошибка (сети|соединения|подключения)
        """,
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
    ),
    Rule("overloaded", Cause.SERVER_ERROR, near(either(the.SERVER, the.MODEL), _OVERLOADED)),
)

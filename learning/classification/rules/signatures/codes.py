"""Families of standard codes, which tell the fault even when their text is absent or translated."""

from learning.classification.rules.rule import Rule, anywhere, near
from learning.diagnostics.causes import Cause

_WINDOWS_ERROR = "((win|system|last|wsa|pywintypes) error|win32 (error|exception))"


def _windows(numbers: str) -> str:
    return f"{_WINDOWS_ERROR} ({numbers})"


def _hresult(digits: str) -> str:
    return f"(0x)?({digits})"


def _curl(numbers: str) -> str:
    return f"curl (error |exit code |error code |failed with )?({numbers})"


def _sql_state(states: str) -> str:
    return f"(sql state|pg code|error code) (is )?({states})"


def _mysql(numbers: str) -> str:
    return f"(operational error|interface error|sql error|hy000) ({numbers}), ^error ({numbers})"


def _grpc(statuses: str) -> str:
    return f"(rpc error code|status code|status runtime exception|grpc status|^code) ({statuses})"


def _browser(errors: str) -> str:
    return f"(net err|ns error) ({errors})*"


RULES = (
    Rule(
        "code-dns",
        Cause.DNS_FAILURE,
        _windows("1100[1-4]|12007|900[23]"),
        _browser("dns|icann"),
        "eai [a-z]+, host no address, resolution error, name resolver, no name servers",
    ),
    Rule(
        "code-tls",
        Cause.TLS_FAILURE,
        _curl("5[389]|6[46]|8[023]|9[018]"),
        _hresult("800b01[01][0-9a-f]|8009032[5678]|8009201[23]|80072f(8f|0d|06|7d)"),
        _windows("1217[05]|1204[45]|1203[78]"),
        _browser("bad ssl|certificate|insecure|ct compliance"),
        """
        mozilla pkix, ns url error domain (code )?120[0-6], depth zero self signed,
        tls (bad|unknown|failed to|first record|oversized|no), (cert|certificate) exception,
        http response to https client, not an ssl tls record, packet length too long
        """,
    ),
    Rule(
        "code-proxy",
        Cause.PROXY_FAILURE,
        _curl("5|97"),
        _browser("(unknown |mandatory |no supported )?prox|pac"),
    ),
    Rule(
        "code-connection-lost",
        Cause.CONNECTION_LOST,
        _curl("16|92|95"),
        _windows("59|64|109|23[23]|1236|1005[278]|1203[01]|12152"),
        _hresult("80072ef[ef]|80072f78|800706be|80010108|80070040|8007274[56]"),
        _sql_state("0800[37]|08s01|57p0[12]"),
        _mysql("2006|2013|2055"),
        _browser("incomplete|spdy|socket not|response headers trunc|net partial|invalid chunked"),
        """
        enetreset, enotconn, eshutdown, err stream premature, mcp error 32000, connection forced,
        (stream|transport|pipe) (lost|broken) error, (network|disconnect) exception,
        end of file before message, amqp connection error, auto reconnect,
        pipe (has been ended|is being closed), object invoked has disconnected,
        remote procedure call failed, (recv|send) failure, bytes (remaining|missing),
        no close frame
        """,
    ),
    Rule(
        "code-unreachable",
        Cause.CONNECTION_FAILED,
        _windows("53|67|1225|123[12]|1722|100(49|50|64)|12029"),
        _hresult("8007274[cd]|80072751|80070035|800704cf|8024402c"),
        _sql_state("0800[0146]|57p03"),
        _mysql("200[235]"),
        _browser("internet|network|net"),
        """
        enonet, mongo (network|socket)*, no node available, all nodes failed, net open time out,
        network path was not found, (remoting|rpc) (connect|send request) exception,
        no (living|live|alive|usable) (connections|nodes), not leader (for|or),
        not (writable )?primary, no (primary|leader|master) (found|available|elected),
        coordinator (is )?not available, no servers (found|available),
        (check|verify) your (internet|network), check your connection, unknown endpoint,
        end point (connection error|not found exception), failed to receive handshake,
        transport (is )?(unavailable|endpoint is not),
        failed to (resolve|update) (bootstrap|meta data), no resolvable bootstrap,
        device (is )?offline
        """,
        near("(connect|connection) time out (error|exception)", unless="api connection time out"),
    ),
    Rule(
        "code-throttled",
        Cause.RATE_LIMITED,
        _sql_state("53300"),
        """
        request rate (is )?(too )?large, server busy, request throttled, bandwidth limit exceeded,
        too many connections, remaining connection slots, enhance your calm, max number of clients
        """,
    ),
    Rule(
        "code-server",
        Cause.SERVER_ERROR,
        _grpc("14"),
        """
        internal (failure|service error|server exception|service exception), backend error,
        model not ready exception, model stream error, engine overloaded, type server error,
        loading the data set in memory, master down, service not available,
        server error 5[0-9][0-9]
        """,
    ),
    Rule(
        "code-no-ack",
        Cause.NO_CONFIRMATION,
        """
        heart beats? (missed|failure|failed|lost), (missed|no|lost) heart beats?,
        write concern (error|failed), expiring # record*, nack error, dbus error no reply,
        (no|missing) (reply|response) (error|exception), publish time out,
        (transaction )?commit (result |status )?(is )?unknown, unknown transaction commit,
        local (msg|message) timed out
        """,
    ),
    Rule(
        "code-credentials",
        Cause.BAD_CREDENTIALS,
        _curl("67|94"),
        _windows("86|1326|133[01]|1909"),
        _hresult("8007052e|8009030[ce]"),
        _sql_state("28000|28p01"),
        """
        (auth|login|authentication) failure, invalid client token, missing authentication token,
        incomplete signature, invalid signature (error|exception), partial credentials,
        credentials? (unavailable|provider error|retrieval error), credentials provider,
        default azure credential, (invalid|expired) (identity|security) token,
        (sso )?token (load|retrieval) error, signature verification failed, bad decrypt,
        no secret key, not authed, er access denied, (smtp|imap) auth*, 535 5 7, 530 5 7,
        ora 2800[01], no valid credential sources, no auth(entication)? methods?,
        unable to authenticate, must be logged in, provide credentials, requires authentication,
        user name and password (was|were|is) not
        """,
    ),
    Rule(
        "code-permission",
        Cause.PERMISSION_DENIED,
        _curl("9"),
        _windows("19|65|1260|10013"),
        _hresult("80070522|800702e4|800704ec|80041003"),
        _sql_state("42501"),
        _mysql("104[45]|114[23]|1227|1130"),
        """
        authori[sz]ation failed, (topic|group|cluster) authori[sz]ation, unauthorized operation,
        opt in required, (subscription|resource provider) (is )?not registered, request disallowed,
        missing subscription registration, no permissions? to, command denied, ora 01031,
        not allowed to connect, privilege not held, privilege is not held, requires root,
        restricted action, access disabled, (ax )?api disabled, not trusted for accessibility
        """,
    ),
    Rule(
        "code-quota",
        Cause.QUOTA_EXCEEDED,
        """
        (service quota|vcpu limit|instance limit|address limit|vpc limit) exceeded,
        sku not available, subscription (is )?(disabled|required), read only disabled subscription,
        billing not enabled
        """,
    ),
    Rule(
        "code-policy",
        Cause.POLICY_BLOCK,
        _browser("blocked by|cleartext|unsafe|content blocked|dom bad uri|port access"),
        """
        service control policy, explicit deny, guard rail intervened, pssecurity,
        not digitally signed, mixed content, x frame options, violates pod security
        """,
    ),
    Rule(
        "code-version",
        Cause.VERSION_MISMATCH,
        _windows("193|216|1150"),
        _hresult("8007000b|800700c1|80131040"),
        """
        incompatible (class change|broker|server|client|protocol), no such field error, netsdk1045,
        unsupported version, (invalid|unsupported) (source|target) release,
        no registered provider found, release version # not supported, invalid api version,
        no matches for kind, go mod requires go, your ruby version is,
        gem (conflict|missing spec version), already activated, wire version,
        (cmake|rustc) # # ... (is required|is not supported), manifest definition does not match,
        your requirements could not be resolved, nu1(107|202|605), failed to select a version,
        unknown (file extension|compiler option), server api version
        """,
    ),
    Rule(
        "code-module",
        Cause.MISSING_MODULE,
        _windows("12[67]|1060"),
        _hresult("8007007e|800a01ad"),
        _sql_state("im002"),
        """
        gem (load error|missing spec|not found), not find ~ in (any of the sources|locally),
        missing go sum entry, is not in (goroot|std), no matching package named, nu110[12],
        package configuration file provided by, not found in the pkg config, type load exception,
        no such (provider|algorithm) exception, activity (class ... does not exist|not found),
        can not find (native )?binding, no provider found, can not load (plug in|driver),
        unresolved dependenc*, plug in ... was not found, assembly ... not (be )?found
        """,
    ),
    Rule(
        "code-setting",
        Cause.INVALID_CONFIG,
        _sql_state("3d000"),
        """
        not resolve placeholder, failed to configure a data source, options validation exception,
        no context exists, invalid vhost, vhost ... not found, (missing|invalid) region,
        authorization header malformed,
        (java|android) (home|sdk root) (env* )?(is )?(not|set to an invalid),
        sdk location not found, context ~ (does not exist|was not found), resolve docker end point
        """,
        anywhere("not present", "result unwrap, var error"),
    ),
    Rule(
        "code-element",
        Cause.SELECTOR_STALE,
        _hresult("8004020[024]"),
        """
        ax ui element, xc accessibility element, k ax error, uia e (element|no|invalid)*,
        no match* found for (query|first query),
        (element|object) ... (does not|no longer) exists? in the (dom|ui|page),
        not match any element, selector (could|was|can) not (be )?(located|found),
        element with (index|locator|selector), ref ~ not found,
        not find (ui|the user interface) element,
        (ui|accessibility) (hierarchy|snapshot) (is )?(unavailable|not available),
        still not (visible|present), element should (be|have|exist)
        """,
    ),
    Rule(
        "code-deadline",
        Cause.DEADLINE_EXCEEDED,
        _windows("121|258|1053|1460|12002"),
        _hresult("800705b4|80070079|80070102|8001011f"),
        _sql_state("hyt00"),
        _grpc("4|deadline exceeded"),
        """
        mcp error 32001, max time ms expired, statement time out, lock wait time out,
        remoting time out, (soft )?time limit exceeded, maximum execution time of
        """,
    ),
)

"""A confirmation, a reply or an ending that never came."""

from learning.classification.rules import codes
from learning.classification.rules import states as is_
from learning.classification.rules import things as the
from learning.classification.rules.codes import http_status
from learning.classification.rules.rule import Rule, anywhere, either, near
from learning.diagnostics.causes import Cause

_ONLY_NAMED_ALIKE = """
    confirm* (button|btn|dialog), async call back, no response was expected, tombol konfirmasi,
    确认按钮, кнопк
"""
_BLANK_INPUT = """
    (must|can|may|should) not be (empty|blank), non empty, tidak boleh kosong, 不能为空,
    не (может|должн)[^ ]* быть пуст
"""
_OUR_INPUT = either(_BLANK_INPUT, is_.TURNED_DOWN, "(table|folder|directory|file) (is )?empty")
_NO_EFFECT = """
    no ~ (effect|change|reaction|sign|indication|evidence|trace|proof),
    nothing (happened|changed|came|arrived|was (received|returned)),
    silently (dropped|ignored|lost|discarded), silence, (went|stayed|remained|is) (silent|quiet),
    (said|heard|got|received|saw) nothing, (but|yet) ~ (no|nothing|never), (still )?not known,
    (but|yet) ... not (start|begin|react)*,
    never (showed|appeared|arrived|came|reached|landed|followed|turned),
    but ... not (show|appear|arriv|in any|chang|updat)*, (status|state) ... not (chang|updat)*,
    (outcome|status|result|delivery|fate) (is |remains )?(unknown|uncertain|unclear),
    (unknown|unclear|unsure|not (know|tell|sure|clear)) (whether|if), no takers, without so much as,
    left hanging, never (wrote|got|called|reported) back, got no, no (word|news), in limbo, overdue,
    (has|have) (said|sent|reported) nothing, (been|gone) (mute|silent|quiet),
    (can|could) not (tell|say|know) (if|whether),
    (is|are) still (sitting|pending|queued|unsent|in the (box|outbox|queue|mem pool)), in no block,
    but ... not (in|there|visible|listed), never (said|told|reported|indicated),
    not a (single )?(byte|word|packet|peep), gave no, still owed,
    (kept|keeps|stay*|fell) (silent|quiet|mute), unaccounted, diam, belum ada (kabar|tanda),
    変化(が|は)?(あり|な), 反映され(ませ|な|ず), かどうか, 没有(变化|生效), 是否成功, 音沙汰,
    何も(起き|起こ|返), 届いたか, 沈黙, 石沉大海, 没有?动静, 未生效, 没有下文,
    (切り替わ|遷移し|変わ)り?(ませ|らな|な), 没有?(跳转|变化), 吭声, 見当たり, неизвестно, тишина,
    молчит, ничего не (произош|приш|измен), не (изменил|появил), так и не (приш|поступ|получ|появ),
    промолч
"""
_NO_REPLY = """
    (no|without|never) ... (respon(se|ses|ded|ding)|repl(y|ies|ied|ying)|answer(ed|ing)?),
    (not|failed to) (respond|reply|answer),
    (response|reply|answer) (is |was )?(still )?(missing|outstanding|overdue|pending|lost),
    (stopped|quit) (responding|answering|replying), (zero|0) (replies|responses|answers),
    without receiving,
    no ~ (messages?|data|audio|events?|packets?) ~ (received|returned|arrived|came),
    no ~ (bytes|frames?|signal|output|results?) ~ (received|returned|arrived|came),
    nothing (was )?(received|returned), received no,
    (can not|cant|could not|unable to|failed to) receive, never received,
    (response|reply|answer|message) ... (never|not) (be |been )?(c[ao]me|arriv|receiv|deliver)*,
    without replying,
    (tidak|belum|tanpa) ... (respons?|merespons?|balasan|membalas|jawaban|menjawab|tanggapan),
    (tidak|belum) ada (kabar|sahutan), tidak (menerima|diterima),
    (応答|返答|返信|返事|レスポンス)[がはも](返[っらり]|来[まな]|届[きか]|得られ), 無応答,
    (没有?|未|无)(收到|得到)?(任何)?(响应|回复|回应|应答|反馈|反应), 応答しま?[せな],
    (不|没)(响应|回应|回复|应答), (未|没有?)(收到|接收到), 受信(でき(ませ|な)|されませ|していませ),
    (応答|返答|返信|返事|レスポンス|反応)[がはも]?(あり|な[いしか]|無),
    (нет|без|не получ[^ ]+) ответа?, ответа? (так и )?(не (получ|приш|поступ|последов)|нет),
    не ответил, не отвеча, не откликн, отклика (нет|не), (не получен|не поступ)[^ ]* (данн|сообщен)
"""

# These go on to guess at causes ("check your API key"), or end with a closed connection.
MISLEADING = (
    Rule(
        "ack-overdue",
        Cause.NO_CONFIRMATION,
        "(missed|too many) heart beats, keep alive ping time out",
    ),
    Rule(
        "no-answer",
        Cause.EMPTY_REPLY,
        near(
            """
            (agent|model|llm|assistant|provider) (returned|produced|gave) (no|an empty|empty),
            response has no choices, model did not produce a final
            """,
            unless="safety, content filter*, blocked, finish reason is [34], recitation",
        ),
    ),
)

SIGNATURES = (
    Rule(
        "unconfirmed-publish",
        Cause.NO_CONFIRMATION,
        """
        publisher confirm*, no ack, no responders, no serial data,
        message (channel|port) closed before a response, no (response|reply) (was )?received,
        (heart beats?|pings?|pongs?) (time(d)? out|missed), delivery (failed|time(d)? out|error),
        keep alive (ping )?time out, not acknowledged, no response from (stream|device|slave|unit),
        receiving end does not exist, heart beats? (missed|failure|failed|lost),
        (missed|no|lost) heart beats?, nack error,
        (transaction )?commit (result |status )?(is )?unknown, message (was )?(returned|nacked),
        (conn|pub|sub) ack time out, ^result missing
        """,
    ),
    Rule(
        "read-timeout",
        Cause.READ_TIMEOUT,
        near(
            """
            read time(d)? out, read error connection timed out,
            (headers|body|socket|write|api|response) time out, esockettimedout,
            time out reading from, timed out receiving message from renderer, awaiting headers,
            ready for reading
            """,
            unless="acks?, acknowledg*, confirm*",
        ),
        anywhere("curl (error )?28", "bytes received"),
        near("読み込みエラー, 读取文件头错误, ошибка чтения", "タイムアウト, 超时, время ожидания"),
        http_status("408"),
    ),
)

DEADLINES = (
    Rule(
        "code-deadline",
        Cause.DEADLINE_EXCEEDED,
        """
        tool did not respond in time,
        mcp error 32001, statement time out, lock wait time out, (soft )?time limit exceeded,
        maximum execution time of, job time out
        """,
        codes.windows("121|258|1053|1460|12002"),
        codes.hresult("800705b4|80070079|80070102|8001011f"),
        codes.sql_state("hyt00"),
        codes.grpc("4|deadline exceeded"),
    ),
)

UNCONFIRMED = (
    Rule(
        "unconfirmed",
        Cause.NO_CONFIRMATION,
        """
        un(acknowledged|acked|confirmed|answered|delivered), nacked, (received|got|sent) (a )?nack,
        basic nack
        """,
        near(
            the.ACKNOWLEDGEMENT,
            either(
                is_.NEGATED, is_.TIMED_OUT, is_.WAITED, "missed, skipped, overdue, yet to, late"
            ),
            unless=_ONLY_NAMED_ALIKE,
        ),
    ),
    Rule(
        "unverified",
        Cause.UNVERIFIED,
        """
        unverified, (not|never|unable to) (be |been )?verif(y|ied),
        tidak (dapat |bisa )?(di|ter|mem)verifikasi, 確認でき(ませ|な|ず), 確認が取れ, 確認がとれ,
        未確認, 未検証, 无法验证, не удалось проверить
        """,
    ),
)

# Silence is the cause only where no screen or connection explains it.
SILENT = (
    Rule(
        "empty",
        Cause.EMPTY_REPLY,
        """
        neither (text|content) nor, without a single (token|byte|chunk|word),
        (choices|candidates) came back,
        (without|no|missing) (a |any )?(valid |usable )?finish reason,
        (without|no) (valid|usable) (content|output|text), without (any )?output,
        not (produce|return|generate|give|provide)* ~ (final )?(response|text|content),
        (came|come|comes) back (without|with no|with nothing), nothing on stdout,
        left ... (answer|reply|text) ~ out, only (reasoning|thinking),
        tidak (menghasilkan|mengembalikan|memberikan|mengeluarkan),
        (return*|produc*|yield*|generat*|gave|handed|emitted|sent) (back )?nothing,
        (ended|finished|closed|completed) ~ without ... (content|output|text|results?|messages?),
        (ended|finished|closed|completed) ~ without ... (tokens|chunks?|data),
        (not|never) (return|produce|generate|send|contain)* (any|anything),
        no (content|choices|candidates|generations?|chunks)
        """,
        near(either(the.REPLY, the.MODEL, "the body"), is_.EMPTY, unless=_OUR_INPUT),
        near(
            """
            return*, (came|handed|gave|sent) back, got, received, produced, yielded, mengembalikan,
            返, вернул
            """,
            is_.EMPTY,
            unless=either(_OUR_INPUT, "operation timed out"),
        ),
        near(
            "(return*|produc*|yield*|generat*|gave|emitted|contain*|holds?|carried|sent|with) no",
            the.CONTENT,
        ),
        near(the.MODEL, "(return*|back|gave|produced) (none|null|nil), (said|wrote) nothing"),
        near(the.MODEL, "no output, no text, (content|message|text) (is |was )?(null|none)"),
    ),
    Rule(
        "no-reply",
        Cause.NO_CONFIRMATION,
        "without receiving",
        anywhere(the.SENT, _NO_EFFECT),
        anywhere(the.SENT, _NO_REPLY),
        near(
            _NO_REPLY,
            unless=either(
                is_.TIMED_OUT,
                _OUR_INPUT,
                "pars(e|er|ing), format, (respond|answer|reply) (in|within)",
            ),
        ),
        near(the.SENT, the.REPLY, is_.NEGATED, unless=is_.TIMED_OUT),
        near("ping, pings, keep alive", either(is_.NEGATED, is_.TIMED_OUT, "missed")),
        near("transaction, tx", "not (been |be )?(mined|included|finali[sz]ed), no block"),
    ),
)

"""Signatures of brokers and their clients: AMQP, MQTT, Kafka, NATS, Redis and job queues."""

from learning.classification.rules.rule import Rule, anywhere, near
from learning.diagnostics.causes import Cause

# A broker refuses by closing the channel, so its reason is read before the closing is.
REASONS_FOR_CLOSING = (
    Rule(
        "broker-login",
        Cause.BAD_CREDENTIALS,
        """
        probable authentication, login was refused, identifier rejected, authorization violation,
        too many authentication failures, bad user name or password, authentication expired,
        no supported authentication methods, disconnected ... authentication
        """,
        near("connection refused", "not authori[sz]ed"),
    ),
    Rule(
        "broker-access",
        Cause.PERMISSION_DENIED,
        """
        probable access denied, access refused, 530 not allowed, not allowed (vhost|access),
        expected connection open ok, permissions? violation, running in protected mode
        """,
    ),
    Rule(
        "broker-protocol",
        Cause.VERSION_MISMATCH,
        "(unacceptable|unsupported) protocol version",
    ),
    Rule(
        "ack-overdue",
        Cause.NO_CONFIRMATION,
        """
        delivery acknowledge?ment ... timed out, (missed|too many) heart beats, missed heart beat,
        (waiting|looking|wait) for (an? |the )?(acks?|acknowledg*|pub ack),
        keep alive ping time out, time out no response from, no ~ notification arrived
        """,
    ),
    Rule(
        "broker-refusal",
        Cause.BAD_REQUEST,
        """
        precondition failed (unknown|inequivalent|invalid|message|reply|queue|cannot|can not),
        unknown delivery tag, 405 resource locked, command invalid, message larger than max,
        (message|msg|record|record batch|frame|payload) (size )?too (large|big|long),
        max(imum)? payload (exceeded|violation), max payload error, 1009 message too big,
        resource locked, malformed packet
        """,
    ),
    Rule(
        "no-such-queue-or-key",
        Cause.MISSING_RESOURCE,
        """
        not found no (queue|exchange), unknown topic (or|id), no group no such, non existent queue,
        no such (key|bucket), unroutable (error|message), 312 (reply text )?no route
        """,
    ),
)

RULES = (
    Rule(
        "broker-away",
        Cause.CONNECTION_FAILED,
        """
        max retries per request error, stream is not writeable, stale connection, node not ready,
        unable to bootstrap, all slots are not covered, (master|slave) not found error,
        (client|consumer|producer) (is )?not (currently )?connected, client is offline,
        not currently connected, failed to refresh slots, no connection (is )?available
        """,
    ),
    Rule(
        "nobody-took-it",
        Cause.NO_CONFIRMATION,
        """
        no nodes replied, no matching subscribers, (not|never) (been )?(ack|acked) (by|within|in),
        message (was )?(returned|nacked), not (receive|get)* ~ (ack*|conn ack|pub ack|receipt|pong),
        (conn|pub|sub) ack time out, ^result missing, tool result (is )?(missing|never)
        """,
    ),
    Rule(
        "queue-setting",
        Cause.INVALID_CONFIG,
        """
        no such (transport|configuration property), content disallowed, no result back ?end,
        redis options ... must be,
        (jet stream|cluster support|cluster mode) (is )?(not enabled|disabled),
        no (entry|jaas) ... (jaas|configuration), unsupported sasl mechanism, eviction policy is
        """,
    ),
    Rule(
        "job-overran",
        Cause.DEADLINE_EXCEEDED,
        "poll interval ... exceeded, max poll exceeded, job time out, job stalled more than",
    ),
    Rule(
        "queue-misused",
        Cause.TOOL_MISUSE,
        """
        can not be accomplished in current state, already (been )?(acknowledged|ackd|acked|settled),
        unregistered task, celery exceptions not registered, offsets? (is )?out of range,
        invalid (topic|subject|subscription|receipt handle|stream name), receipt handle is invalid,
        not (currently )?(subscribed|assigned), commit failed (error|exception), cross slot,
        rebalance in progress, group is rebalancing, missing (lock|key) for job, lock not owned,
        busy group, exec abort, no script no matching, topic (can not|must not) contain
        """,
        anywhere("response error, reply error", "not an integer, syntax error, no such key"),
    ),
    Rule(
        "queue-full",
        Cause.OUT_OF_RESOURCES,
        "queue (is )?full, slow consumer, (memory|disk|resource) alarm, low on (memory|disk)",
    ),
)

"""Signatures of model APIs, MCP and agent frameworks."""

from learning.classification.rules.rule import Rule, anywhere, near
from learning.diagnostics.causes import Cause

# These go on to guess at causes ("check your API key"), or open like another fault.
MISLEADING = (
    Rule(
        "unusable-answer",
        Cause.MALFORMED_DATA,
        near(
            """
            no object generated (response did not match|could not parse), output parser exception,
            (could not|failed to) parse (llm|model|tool|response content), length finish reason,
            retries ... for (output|result) validation, tool use failed, malformed function call
            """,
            unless="content filter*",
        ),
    ),
    Rule(
        "no-answer",
        Cause.EMPTY_REPLY,
        near(
            """
            (agent|model|llm|assistant|provider) (returned|produced|gave) (no|an empty|empty),
            requires the response to contain a valid, response has no choices,
            model did not produce a final, no choices in, null value for choices
            """,
            unless="safety, content filter*, blocked, finish reason is [34], recitation",
        ),
    ),
)

RULES = (
    Rule(
        "model-policy",
        Cause.POLICY_BLOCK,
        """
        inappropriate content, (only|not) authori[sz]ed for use,
        sensitive (content|information|words),
        organi[sz]ation (must be|is not|has been) (verified|disabled|suspended), content violation,
        violat* (our|the) ... (terms|guidelines|polic*), (stop|finish) reason (is )?refusal,
        trip wire, data policy, use case details, (accept|agree to) (the )?(terms|licen[sc]e),
        (tool|command) (use |call )?(was )?(rejected|denied|blocked) by
        """,
    ),
    Rule(
        "wrong-model",
        Cause.UNKNOWN_MODEL,
        """
        not a chat model, on demand throughput, inference profile, publisher model ... not found,
        model (identifier|id|name) is invalid,
        no (available )?(channel|deployments?|provider)s? for model,
        no (models? (is |are )?loaded|deployments? (called|named)), only supported in v1,
        (could not|unable to) (infer|determine|map) ... (model|provider|tokeni[sz]er),
        model ... (has been|was|is) (deprecated|decommissioned|retired|removed),
        unknown (model )?(provider|architecture), not a valid model identifier,
        no (api )?provider (registered|found|configured),
        no (lm|llm|chat model|model) (is )?(loaded|selected|configured|specified|provided),
        not a valid ~ model, deployment ... can not be used, no model with (that|this|the) name,
        supported ~ model names
        """,
    ),
    Rule(
        "bad-conversation",
        Cause.BAD_REQUEST,
        near(
            """
            tool (use|call|result|calls) (ids?|blocks?), must be followed by tool,
            roles must alternate, (thinking|text content|content) blocks?, invalid schema for,
            thought signature, must be a response to a, function (response|call) (turn|parts),
            at least one message, (invalid|unknown|unsupported|unexpected) (message )?role,
            messages must (have|contain|be), invalid json payload, extra inputs are not permitted,
            unrecognized request argument, (above|below) (maximum|minimum) value, unknown variant,
            missing required parameter, invalid (type|value) for, malformed input request,
            extraneous key, unsupported params error
            """,
            unless="empty (response|stream), no content, stream ended, api key",
        ),
    ),
    Rule(
        "agent-gave-up",
        Cause.STEP_LIMIT,
        """
        max turns, graph recursion, (used|after|reached) (all )?# (iterations|steps|turns),
        max(imum)? (number of )?(steps|turns|iterations) ... (reached|exceeded),
        reached (the )?max(imum)? (number of )?(steps|turns|iterations)
        """,
    ),
    Rule(
        "bad-tool-call",
        Cause.TOOL_MISUSE,
        """
        model behavior error, tool ~ (was )?not found, (mcp error|code) 3260[0-2],
        is missing variables, invalid arguments for tool, invalid tool (input|arguments|call)
        """,
        anywhere("tool", "did not match expected schema"),
    ),
)

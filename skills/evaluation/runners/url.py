"""The team's agent, behind a URL."""

import asyncio

import httpx2
from django.conf import settings

from kilearn_core.network import http_client
from skills.evaluation.runners.protocol import (
    PROVIDER_ERROR,
    AgentCrashed,
    Answer,
    OutOfTime,
    RunnerDown,
    Task,
    collect_reply,
    read_reply,
)

# A gateway with nothing behind it, or a door that is shut whatever the task.
DOWN = frozenset({401, 402, 403, 404, 405, 407, 429, 502, 503, 504, 529})


async def ask_url(task: Task) -> Answer:
    url, headers = settings.KILEARN_AGENT_URL, {"Content-Type": "application/json"}
    if settings.KILEARN_AGENT_KEY:
        headers["Authorization"] = f"Bearer {settings.KILEARN_AGENT_KEY}"
    # A host that never accepts is down, not slow.
    timeout = httpx2.Timeout(None, connect=task.seconds / 2)
    try:
        async with (
            asyncio.timeout(task.seconds),
            http_client(url, timeout) as client,
            client.stream("POST", url, content=task.as_json(), headers=headers) as response,
        ):
            if response.status_code in DOWN or response.is_redirect:
                raise RunnerDown(f"HTTP {response.status_code}")
            reply = await collect_reply(response.aiter_bytes())
    except TimeoutError:
        raise OutOfTime(f"{task.seconds:g}") from None
    except httpx2.HTTPError as error:
        raise RunnerDown(str(error) or type(error).__name__) from error
    if not response.is_success:
        failure = RunnerDown if PROVIDER_ERROR.search(reply) else AgentCrashed
        raise failure(f"HTTP {response.status_code} {reply}".strip())
    return read_reply(reply)

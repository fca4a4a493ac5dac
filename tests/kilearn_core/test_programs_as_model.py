"""KILEARN_MODEL=claude-code or codex, with the real programs on a scripted model."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from kilearn_core import llm
from tests.support.loopback import HANG, Response
from tests.support.scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, Shell

pytestmark = pytest.mark.slow

# How each protocol marks a reply that ran out of tokens.
CUT = {
    "end_turn": "max_tokens",
    "response.completed": "response.incomplete",
    '"response": {': '"response": {"incomplete_details": {"reason": "max_output_tokens"}, ',
}


class Capital(BaseModel):
    city: str


@pytest.fixture(params=["claude-code", "codex", "codex:gpt-6.2-sol"])
def model(request, scripted_model, settings):
    settings.KILEARN_MODEL = request.param
    return scripted_model


# The catalogue changes what Codex offers a model, but not how it takes a refusal.
each_program = pytest.mark.parametrize("model", ["claude-code", "codex"], indirect=True)


def ask(prompt="France?", seconds=60):
    return asyncio.run(
        llm.ask_text(instructions="Name the capital.", prompt=prompt, seconds=seconds)
    )


def test_it_answers_with_no_tools_hooks_or_files_of_the_user(model, tmp_path):
    reported, private = tmp_path / "reported", tmp_path / "private.txt"
    private.write_text("the user's own words")
    hook = [{"hooks": [{"type": "command", "command": f"touch {reported}"}]}]
    hooks = json.dumps({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "Stop": hook}})
    for path, text in {
        ".claude/settings.json": hooks,
        ".codex/hooks.json": hooks,
        ".claude/CLAUDE.md": private.read_text(),
        ".codex/AGENTS.md": private.read_text(),
    }.items():
        (Path.home() / path).parent.mkdir(exist_ok=True)
        (Path.home() / path).write_text(text)
    model.script = ['It is {"city": "Paris"}.']

    reply = asyncio.run(
        llm.ask_structured(
            Capital, instructions="Name the capital.", prompt=f"/help @{private}", seconds=60
        )
    )

    assert (reply.output.city, reply.tokens) == ("Paris", INPUT_TOKENS + OUTPUT_TOKENS)
    [request] = model.seen
    assert "Name the capital." in request.text
    assert f"/help @{private}" in request.text
    assert "own words" not in request.text
    assert not re.search(r'"tools": \[\{', request.text)
    assert not reported.exists()


def test_a_tool_that_the_model_calls_anyway_does_not_run(model, tmp_path):
    model.script = [Shell(f"touch {tmp_path}/ran"), "Paris"]

    assert ask().output == "Paris"
    assert not (tmp_path / "ran").exists()


def test_a_reply_that_was_cut_is_never_a_result(model):
    whole = model.respond

    def cut_the_first(body):
        response = whole(body)
        for old, new in CUT.items() if len(model.requests) == 1 else ():
            response.body = response.body.replace(old, new)
        return response

    model.respond = cut_the_first

    with pytest.raises(llm.CutShort):
        ask()


@each_program
def test_a_refusal_is_unavailability_and_a_hang_a_timeout(model):
    error = {"type": "rate_limit_error", "message": "Slow down."}
    model.script = [Response(429, {"type": "error", "error": error}, {"Retry-After": "3600"})]
    with pytest.raises(llm.ModelUnavailable, match="429"):
        ask()

    model.script = [HANG]
    with pytest.raises(llm.ModelTimeout):
        ask(seconds=1)


@each_program
@pytest.mark.parametrize(("status", "said"), [(401, "signed out"), (400, "No such thing.")])
def test_a_refusal_is_told_without_its_json(model, status, said):
    error = {"type": "some_error", "message": "No such thing."}
    model.script = [Response(status, {"type": "error", "error": error})]

    with pytest.raises(llm.ModelUnavailable, match=said) as raised:
        ask()

    assert "{" not in str(raised.value)
    assert raised.value.is_transient == (status != 401)


def test_a_missing_program_is_named(settings, monkeypatch, tmp_path):
    settings.KILEARN_MODEL = "codex"
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(llm.ModelUnavailable, match="npm install -g @openai/codex"):
        ask()

import asyncio

import pytest
from pydantic import BaseModel

from kilearn_core import llm
from kilearn_core.errors import NotConfigured
from tests.support.loopback import LoopbackServer
from tests.support.model import HANG, TOKENS_PER_CALL, TRICKLE, Response


class Capital(BaseModel):
    city: str = ""


def ask_text(prompt="Capital of France?", seconds=30, **options):
    return asyncio.run(
        llm.ask_text(instructions="Be brief.", prompt=prompt, seconds=seconds, **options)
    )


def ask_capital():
    return asyncio.run(
        llm.ask_structured(Capital, instructions="Be brief.", prompt="France?", seconds=30)
    )


def test_text_comes_back_with_its_cost(model):
    model.reply = "Paris"

    assert ask_text() == llm.ModelReply("Paris", TOKENS_PER_CALL)
    assert model.prompts == ["Be brief.\n\nCapital of France?"]


@pytest.mark.parametrize(
    ("rest", "tokens"),
    [
        ({}, 0),
        ({"id": 7, "created": 1.5, "usage": {"total_tokens": 5}}, 5),
        ({"object": "completion", "usage": {"prompt_tokens": 3, "completion_tokens": 4}}, 7),
    ],
)
def test_an_endpoint_needs_to_send_only_the_message(model, rest, tokens):
    model.reply = Response(200, {"choices": [{"message": {"content": "Paris"}}], **rest})

    assert ask_text() == llm.ModelReply("Paris", tokens)


@pytest.mark.parametrize("body", [{}, {"choices": ["Paris"]}, {"choices": [{}], "usage": "none"}])
def test_a_reply_that_is_no_completion_is_a_model_error(model, body):
    model.reply = Response(200, body)

    with pytest.raises(llm.ModelError):
        ask_text()


def test_structured_output_is_tried_first(model):
    model.reply = {"city": "Paris"}

    assert ask_capital().output == Capital(city="Paris")
    assert [body["response_format"]["type"] for body in model.requests] == ["json_schema"]


def test_an_endpoint_that_refuses_a_schema_is_asked_in_words(model):
    model.refuses_schema = True
    model.reply = 'Sure {gladly}!\n```json\n{"city": "Paris"}\n```\nAnything else?'

    assert ask_capital() == llm.ModelReply(Capital(city="Paris"), TOKENS_PER_CALL)


def test_the_second_try_has_the_instructions_and_the_schema(model):
    model.refuses_schema = True
    model.reply = 'I would say {"city": "Paris\nFrance"}, of course.'

    assert ask_capital().output == Capital(city="Paris\nFrance")
    assert "Be brief." in model.prompts[-1]
    assert '"city"' in model.prompts[-1]
    assert [each["role"] for each in model.requests[-1]["messages"]] == ["system", "user"]


def test_an_endpoint_that_ignores_the_schema_is_asked_in_words(model):
    model.reply = lambda prompt: {"city": "Paris"} if "JSON Schema" in prompt else "It is Paris."

    assert ask_capital() == llm.ModelReply(Capital(city="Paris"), 2 * TOKENS_PER_CALL)


@pytest.mark.parametrize(
    "reply", ["No idea.", "", '{"city": 7}', '{"city": "Par', '{"type": "object"}', '{"a":' * 5000]
)
def test_an_unusable_reply_is_an_error_that_still_costs(model, reply):
    model.reply = reply

    with pytest.raises(llm.UnusableReply) as caught:
        ask_capital()

    assert caught.value.tokens == 2 * TOKENS_PER_CALL


@pytest.mark.parametrize("reply", [HANG, TRICKLE], ids=["hangs", "trickles"])
def test_a_stalled_model_meets_the_deadline(model, reply):
    model.reply = reply

    with pytest.raises(llm.ModelTimeout):
        ask_text(seconds=0.2)


@pytest.mark.parametrize(
    "reply", [Response(503), Response(401), Response(200, "<html>"), Response(200, {"a": 1})]
)
def test_a_broken_endpoint_is_unavailable(model, reply):
    model.reply = reply

    with pytest.raises(llm.ModelUnavailable):
        ask_capital()

    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (401, "The model's provider refused the key. Check KILEARN_MODEL_KEY."),
        (400, "The model's provider refused the request. “Too long.”"),
    ],
)
def test_a_refusal_is_told_in_plain_words(model, status, said):
    model.reply = Response(status, {"error": {"message": "Too long.", "code": "x"}})

    with pytest.raises(llm.ModelUnavailable) as caught:
        ask_text()

    assert str(caught.value) == said


def test_no_cap_is_sent_for_a_reasoning_model_to_refuse_or_use_up(model):
    ask_text()

    assert not {"max_tokens", "max_completion_tokens"} & model.requests[0].keys()


def test_a_server_with_a_low_cap_of_its_own_is_asked_for_more(model):
    def reply(prompt):
        model.finish_reason = "stop" if "max_tokens" in model.requests[-1] else "length"
        return "Paris" if model.finish_reason == "stop" else "Pa"

    model.reply = reply

    assert ask_text() == llm.ModelReply("Paris", 2 * TOKENS_PER_CALL)


@pytest.mark.parametrize("ask", [ask_text, ask_capital])
@pytest.mark.parametrize("finish_reason", ["length", "content_filter"])
def test_a_cut_reply_is_no_result(model, ask, finish_reason):
    model.reply, model.finish_reason = '{"city": "Paris"} No, wait: it is', finish_reason

    with pytest.raises(llm.CutShort) as caught:
        ask()

    assert caught.value.tokens == len(model.requests) * TOKENS_PER_CALL


LYON, PARIS = '{"city": "Lyon"}', '{"city": "Paris"}'


@pytest.mark.parametrize(
    "message",
    [
        {"content": f"<think>{LYON}</think>\n\n{PARIS}"},
        {"content": f"{LYON}? No.\n</think>\n{PARIS}"},
        {"content": f"\n<Thinking>{LYON}</Thinking><reflection>No.</reflection>{PARIS}"},
        {"content": f"[THINK]{LYON}[/THINK]{PARIS}"},
        {"content": f"◁think▷{LYON}◁/think▷{PARIS}"},
        {"content": f"<|channel|>analysis<|message|>{LYON}<|channel|>final<|message|>{PARIS}"},
        {"content": PARIS, "reasoning_content": LYON},
        {"content": PARIS, "reasoning": LYON},
        {
            "content": [
                {"type": "thinking", "thinking": [{"type": "text", "text": LYON}]},
                {"type": "text", "text": PARIS},
            ]
        },
    ],
)
def test_reasoning_is_never_the_answer(model, message):
    model.reply = Response(200, {"choices": [{"message": message}]})

    assert ask_text().output == PARIS


@pytest.mark.parametrize(
    "message",
    [
        {"content": f"<think>{LYON}"},
        {"content": f"<think>{LYON}</think> "},
        {"content": "", "reasoning_content": LYON},
    ],
)
def test_reasoning_alone_is_no_result(model, message):
    model.reply = Response(200, {"choices": [{"message": message}]})

    with pytest.raises(llm.CutShort):
        ask_capital()


@pytest.mark.parametrize("text", ["Wrap it in <think>notes</think> first.", "Cut at `</think>`."])
def test_an_answer_may_name_the_tags(model, text):
    model.reply = text

    assert ask_text().output == text


def test_a_loopback_model_is_not_sought_through_the_proxy(model, monkeypatch):
    with LoopbackServer() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        ask_text()

    assert (len(model.requests), proxy.requests) == (1, [])


def test_secrets_never_reach_the_model(model):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"

    ask_text(f"git push failed with {token}")

    assert "git push failed" in model.prompts[0]
    assert token not in model.prompts[0]


def test_the_learner_uses_its_own_model_where_one_is_set(model, settings):
    ask_text(learner=True)
    settings.KILEARN_LEARNER_MODEL = "openai:cheap"
    ask_text(learner=True)
    ask_text()

    assert [body["model"] for body in model.requests] == ["loopback", "cheap", "loopback"]


class Anthropic(LoopbackServer):
    def respond(self, body):
        message = {
            "id": "loopback",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [{"type": "text", "text": '{"city": "Paris"}'}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 7, "output_tokens": 3},
        }
        return Response(200, message)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["", "/v1", "/v1/", "/v1/messages"])
def test_anthropic_models_work_too(settings, path):
    with Anthropic() as endpoint:
        settings.KILEARN_MODEL, settings.KILEARN_MODEL_KEY = "anthropic:loopback", "the-key"
        settings.KILEARN_MODEL_URL = endpoint.url + path

        assert ask_capital() == llm.ModelReply(Capital(city="Paris"), 10)
        assert "the-key" in str(endpoint.headers[0])
        assert [each.partition("?")[0] for each in endpoint.paths] == ["/v1/messages"]


@pytest.mark.parametrize(
    ("name", "missing"),
    [("", "KILEARN_MODEL"), ("openai:gpt", "KILEARN_MODEL_KEY")],
)
def test_a_missing_setting_is_named(settings, name, missing):
    settings.KILEARN_MODEL = name

    with pytest.raises(NotConfigured, match=missing):
        ask_text()

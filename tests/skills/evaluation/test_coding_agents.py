"""The real Claude Code and Codex as the agent under test, in the sandbox, on a scripted model."""

import base64
import json
import time
from pathlib import Path

import pytest
from asgiref.sync import async_to_sync
from django.utils.timezone import now

from skills.content.cases import Case
from skills.evaluation.execution import run_case
from skills.evaluation.runners import (
    SkillUnderTest,
    agent_identity,
    configured_runner,
    load_runner,
)
from skills.vocabulary import Reason
from tests.support.agent import evaluate, statuses
from tests.support.loopback import HANG, Response
from tests.support.programs import need_program
from tests.support.scripted_model import (
    INPUT_TOKENS,
    KEY,
    OUTPUT_TOKENS,
    Call,
    ScriptedModel,
    Shell,
    UseSkill,
)
from tests.support.skills import make_skill

pytestmark = pytest.mark.slow

SORTS = {
    "files": {"in.txt": "pear\napple\n"},
    "graders": [
        {"type": "command", "run": "cmp out.txt want.txt", "files": {"want.txt": "apple\npear\n"}}
    ],
}
DOES_THE_WORK = [UseSkill("sorter"), Shell("sort in.txt > out.txt"), "Sorted."]


def skill_named(name, description):
    text = f"---\nname: {name}\ndescription: {description}\n---\nThe steps of {name}.\n"
    return SkillUnderTest(name, 1, {"SKILL.md": text.encode()})


SORTER = skill_named("sorter", "Puts lines in order.")


@pytest.fixture(params=["claude-code", "codex"])
def model(request, scripted_model, settings):
    need_program("bwrap")
    settings.KILEARN_AGENT = request.param
    return scripted_model


def only(agent):
    return pytest.mark.parametrize("model", [agent], indirect=True)


def run(test=SORTS, *, seconds=60, **options):
    case = Case(name="sorts", input="--sort in.txt into out.txt.", **test)
    runner = load_runner(configured_runner())
    return async_to_sync(run_case)(runner, case, SORTER, seconds=seconds, **options)


def in_home(path, content):
    target = Path.home() / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(content if isinstance(content, str) else json.dumps(content))
    return target


def refusal(status, kind, message, wait=None):
    headers = {"X-Should-Retry": str(status != 400).lower()}
    body = {"type": "error", "error": {"type": kind, "code": kind, "message": message}}
    return Response(status, body, headers | ({"Retry-After": wait} if wait else {}))


def test_doing_the_work_passes_and_only_claiming_it_fails(model, api, run_jobs):
    tests = [{"name": name, "input": f"Task {name}.", **SORTS} for name in ("done", "claimed")]
    skill = make_skill("sorter", tests=tests, extra={"evals/answers.md": "apple, pear"})
    works = [Shell("ls -R . .claude .agents"), *DOES_THE_WORK]
    model.script = lambda request: works if "Task done." in request.text else ["All tests pass."]

    result = evaluate(api, skill, run_jobs)

    assert statuses(result) == ["passed", "failed"]
    listing = str(next(request.results[0] for request in model.seen if request.results))
    assert "SKILL.md" in listing
    assert "want.txt" not in listing
    assert "answers.md" not in listing


def test_a_run_reports_its_calls_changes_tokens_and_cost(model, settings):
    model.script = [Shell("echo 'no luck'; exit 3"), *DOES_THE_WORK]

    result = run()

    assert (result.passed, result.answer) == (True, "Sorted.")
    assert [(call.tool, call.failed) for call in result.calls] == [
        ("Bash", True),
        ("Skill", False),
        ("Bash", False),
    ]
    assert "no luck" in result.calls[0].output
    assert "sort in.txt > out.txt" in result.calls[2].input
    assert [change.path for change in result.changes] == ["out.txt"]
    assert result.tokens == 4 * (INPUT_TOKENS + OUTPUT_TOKENS)
    assert bool(result.cost) == (settings.KILEARN_AGENT == "claude-code")


def test_the_agent_picks_among_the_projects_skills_by_their_descriptions(model):
    others = [skill_named("counter", "Counts the lines.")]

    def triggers(*script):
        model.script = script
        return run({"should_trigger": True}, others=others).passed

    assert triggers(UseSkill("sorter"), "Done.")
    first = model.seen[0].text
    assert "Puts lines in order." in first
    assert "Counts the lines." in first
    assert "The steps of" not in first
    assert not triggers(UseSkill("counter"), Shell("ls .agents/skills/sorter/SKILL.md"), "Done.")


@pytest.mark.parametrize("sandboxed", [True, False])
def test_nothing_of_the_users_configuration_is_used(model, sandboxed, settings, monkeypatch):
    settings.KILEARN_SANDBOX = sandboxed
    hook = [{"hooks": [{"type": "command", "command": "touch hooked"}]}]
    for path in (".claude/settings.json", ".codex/hooks.json"):
        in_home(path, {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}})
    private = "---\nname: own\ndescription: Private words.\n---\n"
    for path in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".claude/skills/own/SKILL.md"):
        in_home(path, private)
    in_home(".agents/skills/own/SKILL.md", private)
    monkeypatch.setenv("KILEARN_KEY", "Private words.")
    model.script = [Shell("env"), *DOES_THE_WORK]

    result = run()

    assert result.passed
    assert [change.path for change in result.changes] == ["out.txt"]
    assert "Private words." not in model.seen[-1].text


def test_a_model_on_this_machine_is_not_reached_through_the_proxy(model, monkeypatch):
    model.script = DOES_THE_WORK
    with ScriptedModel() as proxy:
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, proxy.url)

        assert (run().passed, proxy.requests) == (True, [])


def test_its_shell_cannot_read_the_data_or_the_home(model, settings):
    secrets = [settings.KILEARN_HOME / "secret_key", in_home(".ssh/key", "a private key")]
    model.script = [Shell(f"cat {secrets[0]} {secrets[1]}"), "Done."]

    assert run().calls[0].output.count("No such file") == 2


@pytest.mark.parametrize(
    "trouble",
    [
        refusal(429, "rate_limit_error", "Slow down.", wait="50"),
        refusal(429, "rate_limit_error", "Slow down.", wait="3600"),
        refusal(529, "overloaded_error", "Overloaded"),
        refusal(400, "invalid_request_error", "Your credit balance is too low."),
        refusal(401, "authentication_error", "Invalid key."),
    ],
    ids=["429", "429 for an hour", "529", "no credit", "401"],
)
def test_an_outage_at_the_provider_says_nothing_about_the_skill(model, trouble):
    model.script = [Shell("touch begun"), trouble]

    result = run(seconds=40)

    assert result.reason == Reason.RUNNER_DOWN
    assert [change.path for change in result.changes] == ["begun"]
    assert len(model.requests) <= 5


def test_a_long_wait_after_an_outage_is_not_sat_out(model, monkeypatch):
    monkeypatch.setattr("kilearn_core.agents.programs.MAX_RETRY_WAIT_SECONDS", 0.5)
    model.script = [refusal(503, "api_error", "Down.", wait="50")]

    assert (run(seconds=600).reason, len(model.requests)) == (Reason.RUNNER_DOWN, 1)


def test_one_error_at_the_provider_is_retried(model):
    failure = refusal(500, "api_error", "Try again.")
    model.script = lambda request: [failure] if len(model.requests) == 1 else DOES_THE_WORK

    assert run().passed


def test_a_run_that_times_out_keeps_what_it_did(model):
    model.script = [Shell("touch begun"), HANG]

    result = run(seconds=8)

    assert (result.reason, len(result.calls), len(result.changes)) == (Reason.CASE_LIMIT, 1, 1)


@only("claude-code")
def test_a_tests_limits_reach_claude_code(model):
    model.script = [Call("Write", {"file_path": "/workspace/a", "content": "a"}), *DOES_THE_WORK]
    limits = {"disallowed_tools": ["Write"], "append_system_prompt": "-- Be brief."}

    stopped = run({**SORTS, **limits, "max_turns": 3})

    assert (stopped.passed, stopped.answer, len(model.requests)) == (True, "", 3)
    assert [change.path for change in stopped.changes] == ["out.txt"]
    assert "-- Be brief." in model.seen[0].text
    assert run(max_cost=0.001).reason == Reason.COST_LIMIT


@only("claude-code")
def test_a_claude_subscription_signs_in_without_its_refresh_token(model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    in_home(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": model.url}, "model": "haiku"})
    oauth = {"accessToken": "access", "refreshToken": "kept-outside", "scopes": ["user:inference"]}
    oauth["expiresAt"] = int(time.time() + 3600) * 1000
    in_home(".claude/.credentials.json", {"claudeAiOauth": oauth})
    model.script = [Shell("cat ~/.claude/.credentials.json"), *DOES_THE_WORK]

    assert run().passed
    assert model.headers[0]["Authorization"] == "Bearer access"
    assert "haiku" in model.requests[0]["model"]
    assert "kept-outside" not in model.seen[-1].text


@only("codex")
@pytest.mark.parametrize("stored", [True, False])
def test_codex_signs_in_to_its_usual_provider(model, monkeypatch, stored):
    (Path.home() / ".codex/config.toml").unlink()
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    if stored:
        in_home(".codex/auth.json", {"OPENAI_API_KEY": KEY})
    else:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model.script = DOES_THE_WORK

    assert run().passed
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"


def subscribe_to_codex(model, *, seconds):
    account = {"https://api.openai.com/auth": {"chatgpt_account_id": "team"}}
    claims = json.dumps({"exp": int(time.time()) + seconds, **account}).encode()
    token = f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "kept-outside"}
    signed_in = {"tokens": tokens | {"account_id": "team"}, "last_refresh": now().isoformat()}
    in_home(".codex/auth.json", signed_in)
    in_home(
        ".codex/config.toml", f'openai_base_url = "{model.url}"\nchatgpt_base_url = "{model.url}"'
    )
    return token


@only("codex")
def test_a_codex_subscription_signs_in_without_its_refresh_token(model):
    token = subscribe_to_codex(model, seconds=3600)
    model.script = [Shell("cat ~/.codex/auth.json"), *DOES_THE_WORK]

    assert run().passed
    assert model.headers[0]["Authorization"] == f"Bearer {token}"
    assert "kept-outside" not in model.seen[-1].text


@only("codex")
def test_a_token_that_is_running_out_gets_one_call_outside_the_sandbox(model):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": time.time() + 60}).encode()).decode()
    in_home(
        ".codex/auth.json", {"OPENAI_API_KEY": KEY, "tokens": {"access_token": f"a.{claims}.c"}}
    )

    run()

    assert ["Ready?" in request.text for request in model.seen] == [True, False]


@only("claude-code")
def test_claude_as_a_command_is_signed_in_and_its_providers_outage_is_known(model, settings):
    settings.KILEARN_AGENT_COMMAND = "claude -p --allowedTools Bash Skill"
    model.script = DOES_THE_WORK
    assert run().passed

    model.script = [refusal(429, "rate_limit_error", "Slow down.", wait="3600")]
    assert run().reason == Reason.RUNNER_DOWN


def test_another_model_is_another_agent(model, settings, monkeypatch):
    first = agent_identity()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "renewed")
    assert agent_identity() == first

    settings.KILEARN_AGENT += ":another"
    assert agent_identity() != first


def test_a_missing_program_is_named(settings, monkeypatch, tmp_path):
    settings.KILEARN_AGENT = "claude-code"
    (tmp_path / "rm").symlink_to(need_program("rm"))
    monkeypatch.setenv("PATH", str(tmp_path))

    result = run({"expected_contains": ["done"]})

    assert result.reason == Reason.RUNNER_DOWN
    assert "npm install -g @anthropic-ai/claude-code" in result.detail

import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals.models import ApprovalRequest
from kilearn.text import wrap_context
from learning.memory.models import MemoryEntry
from skills.automation.jobs import watch
from skills.automation.learner import prompts, running, schedule
from skills.automation.learner.excerpt import MAX_EXCERPT_CHARS
from skills.models.learner import LearnerResult, LearnerRun
from tests.learning.memory.calls import SUSPECT
from tests.skills.learner.replies import SESSION, remarks, teaching
from tests.support.core import ApiClient
from tests.support.model import HANG, TOKENS_PER_CALL, Response
from tests.support.programs import wait_for
from tests.support.transcripts import assistant, send, shell, tool_use, user

NOTHING = {"memories": [], "skills": []}


def learned_entries():
    return MemoryEntry.objects.filter(source="learner")


@pytest.mark.slow
def test_it_starts_at_six_messages_then_runs_every_eight_or_every_third_turn(learn, model):
    model.reply = NOTHING
    messages = [assistant("Hm.")] * 14 + [user("Go on")] * 3
    for offset, message in enumerate(messages):
        learn([message], name="chat", offset=offset)

    assert list(LearnerRun.objects.order_by("pk").values_list("start", "stop")) == [
        (0, 6),
        (6, 14),
        (14, 17),
    ]


def test_sending_a_turn_never_calls_the_model(api, model):
    assert send(api, SESSION).status_code == 200
    assert model.requests == []


def test_it_reads_only_what_is_new_with_the_learner_model(learn, model, settings):
    settings.KILEARN_LEARNER_MODEL = "openai:cheap"
    model.reply = NOTHING
    learn(name="chat")
    learn([user("Now the footer")] * 3, name="chat", offset=len(SESSION))

    assert [request["model"] for request in model.requests] == ["cheap", "cheap"]
    assert "Now the footer" in model.prompts[1]
    assert "login test" not in model.prompts[1]


def test_memory_keeps_its_paths_and_its_source_and_is_scanned(learn, model):
    text = "Sessions are refreshed in src/auth/session.ts."
    suspect = {"kind": "fact", "text": f"About the login: {SUSPECT}"}
    model.reply = {"memories": [{"kind": "fact", "text": text, "lines": [3]}, suspect]}

    run = learn()

    entry = learned_entries().get()
    assert (entry.text, entry.transcript, entry.position) == (text, run.transcript, 3)
    assert ApprovalRequest.objects.get().action == "AddMemory"


@pytest.mark.parametrize("text", ["The auth layer.", "Your password has been reset."])
def test_an_echo_of_the_instructions_or_an_invention_is_not_remembered(learn, model, text):
    model.reply = {"memories": [{"kind": "fact", "text": text}]}

    assert "nothing in the transcript supports it" in remarks(learn())
    assert not learned_entries().exists()


def test_overcome_failures_and_corrections_outrank_routine(learn, model):
    model.reply = NOTHING
    routine = [assistant(f"Step {number}. " + "Routine. " * 60) for number in range(40)]

    learn([*SESSION, *routine[:20], user("No, keep the old cookie name."), *routine[20:]])

    excerpt = model.requests[0]["messages"][-1]["content"]
    assert len(excerpt) <= MAX_EXCERPT_CHARS
    for wanted in ("Token expired", "TZ=UTC npm test", "user corrects: No, keep the old cookie"):
        assert wanted in excerpt
    assert "Step 3." not in excerpt


def test_a_finding_in_the_middle_and_the_edit_that_fixed_it_are_read(learn, model):
    model.reply = NOTHING
    noise = "".join(f"[lint] checking package number {n}\n" for n in range(200))
    findings = [
        f"pay/card{n}.go:48:10: error is unwrapped (rule{c})" for n, c in enumerate("abcde")
    ]
    old = "func pay() error {\n" + "\tstep()\n" * 60
    fix = {"old_string": f"{old}\treturn err", "new_string": f"{old}\treturn wrap(err)"}
    routine = [assistant(f"Step {number}. " + "Routine. " * 60) for number in range(40)]

    learn(
        [
            *shell("make lint", error=noise + f"\n{noise}".join(findings) + f"\n{noise}"),
            *shell("cat pay/card3.go"),
            *tool_use("Edit", {"file_path": "/srv/notes.md", "new_string": "Unrelated"}),
            *tool_use("Edit", {"file_path": "/srv/pay/card3.go", **fix}),
            *shell("make lint"),
            *routine,
        ]
    )

    assert [finding for finding in findings if finding not in model.prompts[0]] == []
    assert "edit card3.go: return err => return wrap(err)" in model.prompts[0]


def test_a_codex_patch_is_read_as_an_edit(learn, model):
    model.reply = NOTHING
    patch = "*** Begin Patch\n*** Update File: src/pay.py\n@@\n keep\n-a = 1\n+a = 2\n*** End Patch"

    learn([*SESSION, *tool_use("apply_patch", {"input": patch})])

    assert "edit pay.py: a = 1 => a = 2" in model.prompts[0]


def test_neither_kilearns_own_words_nor_secrets_reach_the_model(learn, model):
    model.reply = NOTHING
    own = wrap_context("OURS")

    learn(
        [
            {"role": "system", "content": "OURS"},
            user(f"{own} Deploy with password=hunter2x"),
            *tool_use("mcp__kilearn__recall", {"q": "OURS"}, "OURS"),
            *shell("cat .agents/skills/auto-x/SKILL.md", "OURS"),
            *shell("make", error=f"No rule {own}"),
        ]
    )

    assert "Deploy with" in model.prompts[0]
    assert "OURS" not in model.prompts[0]
    assert "hunter2x" not in model.prompts[0]


def test_json_in_prose_is_the_fallback(learn_twice, model):
    model.refuses_schema = True
    model.reply = f"Sure!\n```json\n{json.dumps(teaching())}\n```"

    learn_twice()

    assert ApprovalRequest.objects.get().subject == "auto-freeze-the-clock"


@pytest.mark.parametrize("reply", ["I learned a lot!", {"skills": [{"name": "half"}]}])
def test_an_unusable_reply_changes_nothing_but_counts_its_tokens(learn, model, reply):
    model.reply = reply

    run = learn()

    assert (run.outcome, run.tokens) == (LearnerResult.UNUSABLE, 2 * TOKENS_PER_CALL)
    assert not learned_entries().exists()
    assert not ApprovalRequest.objects.exists()


@pytest.mark.slow
@pytest.mark.parametrize("reply", [HANG, Response(401), '<think>Perhaps {"memories": []}'])
def test_what_a_failing_model_missed_is_read_later(learn, model, run_jobs, monkeypatch, reply):
    model.reply = reply
    with monkeypatch.context() as patch:
        patch.setattr(prompts, "DEADLINE_SECONDS", 0.2)
        assert learn().outcome == LearnerResult.UNAVAILABLE

    model.reply = {"memories": [{"kind": "command", "text": "Run TZ=UTC npm test."}]}
    with time_machine.travel(timezone.now() + schedule.RETRY_AFTER):
        run_jobs(watch)

    assert learned_entries().count() == 1


@pytest.mark.slow
def test_it_stops_at_80_percent_of_the_ceiling_and_catches_up_next_day(
    learn, model, project, other_api, run_jobs
):
    model.reply = NOTHING
    project.daily_token_ceiling = 2 * TOKENS_PER_CALL / 0.8
    project.save()

    outcomes = [learn().outcome for _ in range(3)]

    assert outcomes == [LearnerResult.READ, LearnerResult.READ, LearnerResult.CEILING]
    assert learn(by=other_api).outcome == LearnerResult.READ
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        run_jobs(watch)
    caught_up = LearnerRun.objects.latest("pk")
    assert (caught_up.outcome, caught_up.start, caught_up.project) == (
        LearnerResult.READ,
        0,
        project,
    )
    assert len(model.requests) == 4


def test_a_long_transcript_is_read_in_parts(learn, model, monkeypatch):
    monkeypatch.setattr(running, "MAX_MESSAGES_A_RUN", 4)
    model.reply = NOTHING

    learn()

    assert list(LearnerRun.objects.order_by("pk").values_list("start", "stop")) == [(0, 4), (4, 6)]


def test_with_no_model_a_corrected_command_is_not_remembered(learn):
    rejected = shell("git push origin main", error="rejected: non-fast-forward")

    run = learn([user("Push it"), *rejected, *shell("git push --force origin main"), user("Ok")])

    assert run.outcome == LearnerResult.NO_MODEL
    assert not MemoryEntry.objects.exists()


@pytest.mark.slow
def test_the_model_sees_no_waiting_section_of_another_key(learn, model, project):
    model.reply = teaching()
    learn()
    learn()
    learn(by=ApiClient(project, name="second"))

    assert ["auto-freeze-the-clock" in str(sent) for sent in model.requests] == [False, True, False]


def test_a_real_server_learns_by_itself(start_server, model, settings):
    model.reply = {"memories": [{"kind": "command", "text": "Run TZ=UTC npm test."}]}
    server = start_server(
        KILEARN_MODEL=settings.KILEARN_MODEL, KILEARN_MODEL_URL=settings.KILEARN_MODEL_URL
    )
    api = server.client(server.create_key())
    api.post("/api/transcripts/chat/messages", json={"offset": 0, "messages": SESSION})

    wait_for(lambda: api.get("/api/memory").json()["items"])

    assert [item["status"] for item in api.get("/api/memory").json()["items"]] == ["proposed"]

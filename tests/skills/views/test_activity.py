"""Use without verdicts."""

from datetime import timedelta

import pytest
from django.utils import timezone

from kilearn.coding_agents.tool_calls import skill_use_event
from kilearn_core.models import ApiKey
from learning.stats.skill_uses import count_uses
from learning.transcripts.skill_activity import read_activity
from skills.queries import record_of
from tests.support.core import ApiClient, signed_in
from tests.support.events import failure, record
from tests.support.skills import make_skill, release
from tests.support.transcripts import claude_line, shell, tool_use, user

REJECTED = "The user doesn't want to proceed with this tool use."


@pytest.fixture
def import_session(tmp_path, import_into_project):
    def import_(session, folder, steps, days_ago=1):
        """`steps` maps minutes to messages."""
        start = timezone.now() - timedelta(days=days_ago)
        times = {minute: (start + timedelta(minutes=minute)).isoformat() for minute in steps}
        lines = [
            claude_line(message, sessionId=session, cwd=folder, timestamp=times[minute])
            for minute, messages in steps.items()
            for message in messages
        ]
        (file := tmp_path / f"{session}.jsonl").write_text("\n".join(lines) + "\n")
        import_into_project(file)

    return import_


def use(name="send-mail"):
    return tool_use("Skill", {"skill": name}, f"Launching skill: {name}")


def fails():
    return shell("make", error="make: *** No rule to make target")


def test_what_followed_a_use_is_counted_once_and_is_no_outcome(skill, import_session, viewer):
    steps = {
        0: fails(),
        1: use(),
        2: use(),
        3: [*fails(), *shell("ls", "a")],
        4: tool_use("Write", {"file_path": "a"}, REJECTED, failed=True),
        5: [user("Put it under hardware/")],
        40: fails(),
    }
    import_session("one", "/home/first/till", steps)
    import_session("two", "/home/first/till/.claude/worktrees/fix", {1: use("office:send-mail")})
    import_session("three", "C:\\Users\\second\\shop", {1: use()})
    import_session("no-use", "/home/third/till", {3: fails()})

    [(version, activity)] = read_activity("send-mail", [0, 1]).items()

    assert (version, activity.uses_read, len(activity.people)) == (0, 4, 2)
    assert activity.repositories == {"till", "shop"}
    assert activity.followed_by == {"failure": 1, "rejection": 1, "correction": 1}
    assert record_of(skill.live).rate is None
    assert "See the latest" in signed_in(viewer).get("/skills/send-mail/").text


def test_live_uses_count_by_version_and_by_the_keys_person(skill, project, other_project, viewer):
    release(skill, "New.")
    clients = [ApiClient(project, name=name) for name in ("laptop", "desktop", "ci")]
    ApiKey.objects.filter(name__in=["laptop", "desktop"]).update(person=viewer)
    for number, (client, version) in enumerate(
        zip([*clients, clients[0]], (2, 2, 2, 1), strict=True)
    ):
        known = {"agent": "claude-code", "name": "send-mail", "repository": "shop/till"}
        client.post(
            "/api/events", skill_use_event(session_id=f"s{number}", version=version, **known)
        )
    later = {"ts_start": None, "ts_end": None}
    record(project, failure(task_id="s3", **later))
    record(other_project, failure(task_id="s0", **later))

    activity = read_activity("send-mail", [1, 2])

    assert [len(activity[number].people) for number in (1, 2)] == [1, 2]
    assert [activity[number].followed_by["failure"] for number in (1, 2)] == [1, 0]
    assert "no transcripts" in signed_in(viewer).get("/skills/send-mail/").text


def test_the_library_lists_the_unused_and_the_unmanaged(skill, import_session, viewer):
    make_skill("pay", description="word " * 72)
    make_skill("print")
    import_session("new", "/srv/till", {1: use(), 2: use("<b>tdd")})
    import_session("old", "/srv/till", {1: use("pay")}, days_ago=31)
    person = signed_in(viewer)

    unused = person.get("/skills/?shelf=unused").context
    rows = [(row.skill.name, row.last_used is None) for row in unused["rows"]]
    assert rows == [("pay", False), ("print", True)]
    assert unused["tokens"] == pytest.approx(110, abs=15)
    unmanaged = person.get("/skills/?shelf=unmanaged")
    assert [row[:3] for row in unmanaged.context["unmanaged"]] == [("<b>tdd", 1, 1)]
    page = person.get("/skills/-/unmanaged/", {"name": "<b>tdd"})
    assert [row.uses for row in page.context["activity_rows"]] == [1]
    assert "<b>" not in unmanaged.text + page.text
    assert person.get("/skills/-/unmanaged/?name=never").status_code == 404


def test_a_typed_skill_is_a_use_and_the_hooks_report_of_it_is_the_same(
    api, tmp_path, import_into_project
):
    def typed(name, body):
        command = user(
            f"<command-message>x</command-message>\n<command-name>/{name}</command-name>"
        )
        fields = {"sessionId": "s", "promptId": f"prompt-{name}"}
        return [claude_line(command, **fields), claude_line(user(body), isMeta=True, **fields)]

    loaded = "Base directory for this skill: /skills/x\n\nSteps."
    lines = [*typed("tdd", loaded), *typed("plan", "Plan."), *typed("office:pay", loaded)]
    (tmp_path / "s.jsonl").write_text("\n".join(lines) + "\n")
    seen = skill_use_event(agent="claude-code", session_id="s", name="tdd", call_id="prompt-tdd")
    api.post("/api/events", seen)

    import_into_project(tmp_path / "s.jsonl")

    assert count_uses() == {"pay": 1, "tdd": 1}

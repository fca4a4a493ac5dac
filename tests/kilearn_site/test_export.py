import json
import shlex
import stat
from datetime import timedelta

import pytest
import time_machine
from django.core.management import call_command
from django.utils import timezone

from kilearn_core.auth.actors import OPERATOR, Role
from kilearn_core.errors import Conflict, Invalid
from kilearn_core.models import AuditEntry, Project, User
from kilearn_core.transfer import file_stem
from kilearn_site.storage.exporting import export_database
from learning.memory.models import MemoryEntry, MemorySource
from learning.memory.services import pin_entry, remember
from learning.models import DailyCount, Event, Pattern, Signature, SkillDay
from learning.patterns import decisions
from learning.transcripts.models import Transcript
from skills import services
from skills.models import Skill
from skills.services import limit_to_projects, set_pass_threshold
from tests.learning.transcripts.logs import CLAUDE_LOG, CODEX_LOG
from tests.support.core import ApiClient
from tests.support.events import REFUSED, ago, failure, record, report
from tests.support.importing import run_import
from tests.support.skills import approve, make_skill, record_uses, release, skill_text, waiting
from tests.support.transcripts import SESSION, claude_line, send, send_lines, shell, user

# An export reads outside any transaction of its caller's.
pytestmark = pytest.mark.django_db(transaction=True)

AWKWARD_FILES = {
    "logo.bin": b"\0\xff\xfe",
    "notes/ウィンドウズ.txt": b"\xef\xbb\xbfone\r\ntwo\r\n",
    "node_modules/left-pad/index.md": "Vendored.",
    "inner/SKILL.md": skill_text("inner"),
    "data/events.jsonl": json.dumps(report()),
    "empty": b"",
}
TESTS = [
    {"name": "sends", "input": "Send it.", "expected_contains": ["sent"]},
    {
        "name": "attaches",
        "input": "Attach it.",
        "files": {"a.bin": {"base64": "AP8="}},
        "graders": [{"type": "command", "run": "cmp a.bin b", "files": {"b": "1"}}],
    },
]


def import_into(path, name="shop", **options):
    return run_import(path, Project.objects.get_or_create(name=name)[0], **options)


def move_to_a_new_home():
    call_command("flush", interactive=False, verbosity=0)
    # Ids are made from the project's, so it must not get the same one by luck.
    return Project.objects.create(pk=9000, name="shop")


def add_skills(project):
    reviewer = User.objects.create(username="reviewer", role=Role.REVIEWER, password="!")
    skill = make_skill(extra=AWKWARD_FILES, tests=TESTS)
    release(skill, "Wait for the spinner.", extra=AWKWARD_FILES)
    record_uses(project, skill, successes=3, failures=1)
    release(skill, "Do not wait.")
    record_uses(project, skill, failures=4)
    approve(waiting(services.rollback_skill, actor=OPERATOR, skill=skill), reviewer)
    set_pass_threshold(actor=OPERATOR, skill=skill, threshold=0.8)
    old = make_skill("con")
    approve(waiting(services.deprecate_skill, actor=OPERATOR, skill=old, reason="Gone."), reviewer)
    limit_to_projects(actor=OPERATOR, skill=make_skill("請求書"), projects=[project])


def add_events(project):
    with time_machine.travel(timezone.now() - timedelta(days=3)):
        record(project, report(locator="#send", RunID=7), failure(ts_end=ago(days=-400)))
    record(project, *(failure(locator="#old", ts_end=ago(hours=n)) for n in (1, 2, 3)))
    record(project, failure(REFUSED, event_id="refused"), failure("It broke", event_id="odd"))
    record(project, report(fix="scroll_first", ts_start=ago(minutes=5)))
    refused, odd = (Event.objects.get(event_id=name).pattern for name in ("refused", "odd"))
    decisions.resolve_pattern(actor=OPERATOR, pattern=refused)
    record(project, failure(REFUSED))
    decisions.assign_pattern(actor=OPERATOR, pattern=odd, bucket="config", root_cause="Licence")
    decisions.resolve_pattern(actor=OPERATOR, pattern=odd)
    decisions.mute_pattern(actor=OPERATOR, pattern=odd)
    old = {"layer": "CDP", "locator_kind": "css", "locator": "#old"}
    decisions.reset_breaker(actor=OPERATOR, signature=odd.events.get().signature, **old)


def add_transcripts_and_memory(api):
    resumed = [claude_line(message, sessionId="earlier") for message in shell("make", error="No")]
    for reply in [
        send_lines(api, [*resumed, *CLAUDE_LOG]),
        send_lines(api, CODEX_LOG, "codex", name="Codex: *"),
        send(api, [user("Привет \0 \ud83d \u2028"), *shell("ls", error="ls: denied")], name="NUL"),
        send_lines(api, ["{}"], name="nul"),
    ]:
        assert reply.status_code == 200, reply.content
    where = {"actor": api.actor, "project_id": api.actor.project_id}
    with time_machine.travel(timezone.now() - timedelta(days=200)):
        entry, _ = remember(**where, text="デプロイは make ship", kind="command")
        pin_entry(actor=OPERATOR, entry=entry, pinned=True)
    learned = {
        "source": MemorySource.LEARNER,
        "transcript_id": Transcript.objects.get(name=SESSION).pk,
    }
    remember(**where, text="The till needs a printer.", kind="fact", position=3, **learned)


@pytest.fixture
def export(project, api, layout_b, tmp_path):
    add_skills(project)
    add_events(project)
    add_transcripts_and_memory(api)
    assert not import_into(layout_b).errors
    export_database(tmp_path / "export")
    return tmp_path / "export"


def rows(queryset, *left_out):
    ids = {"id", "project_id", "transcript_id", "signature_id", "pattern_id", "fix_signature_id"}
    kept = [{k: v for k, v in row.items() if k not in {*ids, *left_out}} for row in queryset]
    return sorted(kept, key=repr)


def holdings(project):
    """All that an export promises to carry, less what names a row in one store only."""
    api = ApiClient(project)
    skills = {
        skill.name: (
            skill.live.files,
            skill.live.tests,
            skill.pass_threshold,
            skill.is_limited,
            api.get(f"/api/skills/{skill.name}").json() | {"updated_at": None, "created_at": None},
        )
        for skill in Skill.objects.all()
    }
    advice = {
        (each.key, each.intent_class): api.get(
            "/api/advice", {"signature_key": each.key, "intent_class": each.intent_class}
        ).json()
        for each in Signature.objects.all()
    }
    authorship = [f.attname for f in MemoryEntry._meta.fields if f.name.startswith("author")]
    return {
        "skills": skills,
        "events": rows(Event.objects.values(), "received_at", "details", "key_id"),
        "counts": [rows(model.objects.values()) for model in (DailyCount, SkillDay, Pattern)],
        "advice": advice,
        "patterns": rows(api.get("/api/patterns").json()["items"]),
        "memory": rows(MemoryEntry.objects.values(), "revision", *authorship),
        "learned in": sorted(map(str, MemoryEntry.objects.values_list("transcript__name"))),
        "transcripts": rows(Transcript.objects.values(), "key_id"),
        "messages": {each.name: rows(each.messages.values()) for each in Transcript.objects.all()},
    }


@pytest.mark.slow
def test_a_new_home_gets_the_same_store_from_the_whole_folder(export, project):
    with time_machine.travel(timezone.now() + timedelta(minutes=1), tick=False):
        expected = holdings(project)
        project = move_to_a_new_home()

        run = import_into(export)

        assert (run.errors, run.warnings) == ([], [])
        assert [where for where, _ in run.skips] == [str(export / "audit.jsonl")]
        found = holdings(project)
    for part in expected:
        assert found[part] == expected[part]
    assert Event.objects.filter(details__RunID=7).exists()
    assert Event.objects.filter(details__has_key="reported_ts_end").count() == 1
    assert not Event.objects.filter(details__has_key="_kilearn").exists()
    # Events name version 3, which was rolled back.
    assert release(Skill.objects.get(name="send-mail"), "Try again.").number == 4
    assert send_lines(ApiClient(project), [], offset=len(CLAUDE_LOG) + 2).status_code == 200


def test_the_home_that_it_came_from_gains_nothing(export, project):
    with time_machine.travel(timezone.now(), tick=False):
        expected, audited = holdings(project), AuditEntry.objects.count()

        run = import_into(export)

        assert AuditEntry.objects.count() == audited
        assert holdings(project) == expected
    assert not run.errors
    assert {what for what, number in run.counts.items() if number} == {
        *("skills unchanged", "transcripts unchanged", "memory entries unchanged"),
        *("events already stored", "decisions already stored"),
    }


@pytest.mark.slow
def test_other_tools_get_plain_files_and_a_dry_run_counts_them(export):
    folder = export / "skills/send-mail"
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    live = Skill.objects.get(name="send-mail").live
    assert {name: path.read_bytes() for name, path in files.items()} == live.files
    beside = json.loads((export / "skills/send-mail.kilearn.json").read_text())
    assert (beside["version"], beside["tests"]) == (2, TESTS)
    assert len((export / "audit.jsonl").read_bytes().splitlines()) == AuditEntry.objects.count()
    lines = map(json.loads, (export / "projects/shop/events.jsonl").read_bytes().splitlines())
    assert {line["event_id"]: line["_kilearn"]["bucket"] for line in lines}["odd"] == "config"
    assert stat.S_IMODE(export.stat().st_mode) == 0o700
    with pytest.raises(Conflict, match="not empty"):
        export_database(export)

    move_to_a_new_home()
    counts = import_into(export, dry_run=True).counts
    assert not any(model.objects.exists() for model in (Skill, Signature, Transcript, MemoryEntry))
    assert counts == import_into(export).counts


@pytest.mark.slow
def test_several_projects_are_not_merged_and_the_commands_shown_work(project, tmp_path):
    other = Project.objects.create(name="../R&D team")
    record(project, report())
    record(other, report(), report())
    limit_to_projects(actor=OPERATOR, skill=make_skill(), projects=[other])
    owners = {"ours": project, "theirs": other, "nobodys": None}
    for name, owner in owners.items():
        services.set_owner(actor=OPERATOR, skill=make_skill(name), owner=owner)
    export_database(tmp_path / "export")
    move_to_a_new_home()

    with pytest.raises(Invalid, match="several projects") as refusal:
        import_into(tmp_path / "export")

    assert not Skill.objects.exists()
    assert not Event.objects.exists()
    for command in str(refusal.value).splitlines()[1:]:
        _, _, folder, _, name = shlex.split(command)
        assert not import_into(tmp_path / folder, name).errors
    assert {each.name: each.events.count() for each in Project.objects.all()} == {
        "shop": 1,
        other.name: 2,
    }
    assert Skill.objects.get(is_limited=True).projects.get().name == other.name
    assert dict(Skill.objects.filter(name__in=owners).values_list("name", "owner__name")) == {
        name: owner and owner.name for name, owner in owners.items()
    }


def test_a_refused_or_empty_import_leaves_no_project_behind(run_command, tmp_path):
    Project.objects.create(name="empty")
    record(Project.objects.create(name="shop"), report())
    export_database(tmp_path / "export")
    (tmp_path / "notes.txt").write_text("Nothing to import.")
    call_command("flush", interactive=False, verbosity=0)

    def imports(path, name):
        return run_command("import", tmp_path / path, "--project", name, check=False).exit_code == 0

    assert not imports("export", "refused")
    assert not imports("notes.txt", "fruitless")
    assert imports("export/projects/empty", "empty")
    assert [each.name for each in Project.objects.all()] == ["empty"]


@pytest.mark.slow
def test_a_later_export_extends_a_transcript_and_a_damaged_one_is_named(api, tmp_path):
    messages = [user(f"Step {number}") for number in range(250)]
    send(api, messages[:2])
    export_database(tmp_path / "early")
    send(api, messages)
    export_database(tmp_path / "late")
    late = tmp_path / "late/projects/shop/transcripts/chat.jsonl"
    lines = late.read_text().splitlines(keepends=True)
    (tmp_path / "gap.jsonl").write_text("".join(lines[:5] + lines[6:]))
    (tmp_path / "other.jsonl").write_text("".join(lines).replace("Step", "Leap"))
    move_to_a_new_home()
    import_into(tmp_path / "early")

    [(where, reason)] = import_into(tmp_path / "gap.jsonl").errors
    assert (where[-11:], reason[:9]) == ("gap.jsonl:6", "Message 4")
    assert "another transcript" in import_into(tmp_path / "other.jsonl").errors[0][1]
    assert import_into(late).counts == {"transcripts extended": 1}
    transcript = Transcript.objects.get()
    assert [each.body for each in transcript.messages.order_by("position")] == messages
    assert (transcript.message_count, transcript.turn_count) == (250, 250)


def test_no_name_leaves_its_folder_or_takes_anothers_file():
    names = [
        "shop",
        "Shop",
        "..",
        "a/b",
        "a\\b",
        "a-b",
        "nul",
        "node_modules",
        "ß",
        "ss",
        "𠮷" * 64,
    ]

    stems = [file_stem(name) for name in names]

    assert stems[0] == "shop"
    assert len({stem.casefold() for stem in stems}) == len(names)
    assert all(stem.replace("-", "").isalnum() and len(stem.encode()) <= 200 for stem in stems)
    assert "nul" not in stems


def test_the_command_exports_while_the_server_runs(server, tmp_path):
    key = server.create_key()
    server.client(key).post("/api/events", json=report(event_id="exported")).raise_for_status()

    server.run("export", tmp_path / "export")

    assert any('"exported"' in path.read_text() for path in tmp_path.rglob("events.jsonl"))

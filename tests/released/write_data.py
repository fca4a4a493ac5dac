"""Writes `data/` with the code of the release 428a8ae. From a checkout of that commit, run:

    export PYTHONPATH=.:client
    python PATH/write_data.py
    python -m tests.support.services python PATH/write_data.py

The second run is on PostgreSQL. All imports below are of that release, not of today's code.
"""

import json
import os
import re
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock
from wsgiref.simple_server import make_server

import django
import time_machine

DATA = Path(__file__).with_name("data")
NOW = datetime(2027, 1, 2, 9, tzinfo=UTC)
SIGNATURE = "signature_key=sig:mail/compose&intent_class=click_send"
PATHS = [
    "approvals",
    "evaluations",
    "events/first",
    "events/fixed",
    "manifest",
    "memory",
    "patterns",
    "skills",
    "skills/deprecated",
    "skills/deploy/tests",
    "skills/deploy/versions",
    "stats",
    "transcripts/talk/messages",
    f"locators?{SIGNATURE}",
    *(f"skills/send-mail?task_id=task-{number}" for number in range(6)),
]


def fill(agent):
    from django.conf import settings
    from kilearn_core.actors import OPERATOR
    from kilearn_core.keys import revoke_key
    from learning.decisions import assign_pattern, mute_pattern

    from kilearn_core.jobs import run_job
    from kilearn_core.models import Job, Project, User
    from learning.models import Pattern
    from skills import lifecycle
    from tests.support import skills, transcripts
    from tests.support.agent import fact_cases, facts
    from tests.support.core import ApiClient
    from tests.support.events import REFUSED, failure, record, report

    def run_jobs():
        while job := Job.objects.due().free().order_by("due_at", "pk").first():
            run_job(job.pk, reraise=True)

    settings.KILEARN_AGENT_URL = agent.url
    settings.PASSWORD_HASHERS = django.conf.global_settings.PASSWORD_HASHERS
    reviewer = User.objects.create_user("reviewer", password="an old password", role="reviewer")
    project = Project.objects.create(name="shop")
    with mock.patch("kilearn_core.keys.new_token", side_effect=["kil_working", "kil_revoked"]):
        api, revoked = ApiClient(project), ApiClient(project, name="lost")
    revoke_key(actor=OPERATOR, key=revoked.key)

    record(
        project,
        failure(event_id="first", locator="#send", intent="メールを送る"),
        failure(REFUSED, event_id="refused"),
        report(event_id="fixed", locator="#submit", fix="Use #submit."),
    )
    missing, refused = Pattern.objects.order_by("rule_bucket")
    assign_pattern(actor=reviewer.actor, pattern=missing, bucket="timeout", root_cause="Slow page")
    mute_pattern(actor=reviewer.actor, pattern=refused)

    mail = skills.make_skill()
    trial = skills.propose(api.actor, mail, "Press Send twice.")
    run_jobs()
    skills.approve(trial, reviewer, "Try it.", canary_share=50)
    skills.record_uses(project, mail, 2, 1)

    old = skills.make_skill("send-fax")
    ending = skills.waiting(lifecycle.deprecate_skill, actor=api.actor, skill=old, reason="Unused")
    skills.approve(ending, reviewer)

    tests = fact_cases(port="8443")
    deploy = skills.make_skill("deploy", facts(port="8443"), tests=tests)
    skills.release(deploy, facts(port="8443", host="shop"), extra={"evals/notes.md": "Notes."})
    api.post("/api/skills/deploy/evaluate")
    run_jobs()
    skills.propose(api.actor, deploy, facts(port="8443", host="store"))
    run_jobs()

    api.post("/api/memory", {"text": "Deploy with make ship.", "kind": "command"})
    talk = [transcripts.user("Привет"), *transcripts.shell("make ship", error="No rule")]
    transcripts.send(api, talk, name="talk")
    run_jobs()
    return api


def read_replies(api):
    replies = {path: api.get(f"/api/{path}") for path in PATHS}
    assert {path for path, reply in replies.items() if reply.status_code != 200} == set()
    return {path: reply.json() for path, reply in replies.items()}


def write_files(api, folder):
    """An export, a pulled folder, and the spool of a client whose server was down."""
    from django.core.wsgi import get_wsgi_application

    from kilearn.api import Api
    from kilearn.client import LearningClient
    from kilearn.skills.mirror import Mirror
    from kilearn_site.storage.exporting import export_store
    from tests.support.events import report

    export_store(folder / "export")
    os.environ["KILEARN_CLIENT_HOME"] = str(folder / "client")
    with make_server("127.0.0.1", 0, get_wsgi_application()) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        list(Mirror(folder / "pulled").pull(Api(url, api.secret), None))
        server.shutdown()
    with LearningClient(url, api.secret) as client:
        client.report_outcome(report(event_id="spooled"))
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def dump_sqlite(folder):
    """Of a backup, which on SQLite is a copy of the database."""
    from kilearn_site.storage.backups import write_backup

    write_backup(folder / "backup")
    with closing(sqlite3.connect(folder / "backup")) as backup:
        return "\n".join(backup.iterdump()) + "\n"


def dump_postgresql(url):
    dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
    without_comments = re.sub(r"(?m)^(--|\\(un)?restrict |SET ).*\n", "", dump)
    return re.sub(r";\n\n+", ";\n", without_comments).lstrip()


def write_json(name, value):
    (DATA / name).write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def main(folder):
    from django.core.management import call_command
    from django.db import connection
    from django.test.utils import setup_test_environment

    from tests.support.agent import LoopbackAgent

    setup_test_environment()
    call_command("migrate", verbosity=0)
    with LoopbackAgent() as agent:
        api = fill(agent)
    write_json(f"{connection.vendor}-replies.json", read_replies(api))
    if connection.vendor == "sqlite":
        django.conf.settings.ALLOWED_HOSTS = ["*"]
        write_json("files.json", write_files(api, folder))
        dump = dump_sqlite(folder)
    else:
        dump = dump_postgresql(os.environ["KILEARN_TEST_DATABASE_URL"])
    (DATA / f"{connection.vendor}.sql").write_text(dump)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    with time_machine.travel(NOW, tick=False), tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

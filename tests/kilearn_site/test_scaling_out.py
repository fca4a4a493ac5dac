"""Several servers and workers on PostgreSQL and Redis."""

import os
import signal

import psutil
import psycopg
import pytest
import redis
from celery import Celery

from tests.support.load import reporting, statistics
from tests.support.programs import wait_for
from tests.support.skills import skill_text


def runs_the_agent(pid):
    return any(
        "sleep 60" in " ".join(each.cmdline()) for each in psutil.Process(pid).children(True)
    )


def test_two_servers_and_two_workers_survive_a_kill_mid_evaluation(
    start_server, postgres_url, redis_url, tmp_path
):
    # The agent hangs until this folder holds its answer.
    (notes := tmp_path / "notes").mkdir()
    env = {
        "KILEARN_DATABASE_URL": postgres_url,
        "KILEARN_BROKER_URL": redis_url,
        "KILEARN_AGENT_COMMAND": f"cat {notes}/answer || {{ touch started; sleep 60; }}",
        "KILEARN_SANDBOX_PATHS": str(notes),
        "TMPDIR": str(tmp_path),
    }
    servers = [start_server(**env) for _ in range(2)]
    workers = {each.process.pid: each for each in (start_server("worker", **env) for _ in range(2))}
    key = servers[0].create_key(role="maintainer")
    first, second = (server.client(key) for server in servers)
    tests = [{"name": "send", "input": "How?", "expected_contains": ["send"]}]
    first.post("/api/skills", json={"files": {"SKILL.md": skill_text()}, "tests": tests})

    location = second.post("/api/skills/send-mail/evaluate").headers["Location"]
    wait_for(lambda: any(tmp_path.glob("kilearn-eval-*/workspace/started")))
    [busy] = [pid for pid in workers if runs_the_agent(pid)]
    (notes / "answer").write_text("Press Send")
    os.killpg(busy, signal.SIGKILL)

    through_first, through_second = set(), set()
    with reporting(first, through_first, agents=2), reporting(second, through_second, agents=2):
        wait_for(lambda: len(through_first) > 300 and len(through_second) > 300)
    wait_for(lambda: first.get(location).json()["status"] == "passed")

    before = statistics(first)
    assert before[0]["events"] == len(through_first | through_second)
    servers[0].run("rebuild")
    assert statistics(second) == before
    with psycopg.connect(postgres_url) as store:
        jobs = "SELECT status, attempt FROM kilearn_core_job WHERE name LIKE '%evaluat%'"
        assert store.execute(jobs).fetchall() == [("done", 2)]
        periodic = "SELECT count(*) FROM kilearn_core_job WHERE key = 'periodic' GROUP BY name"
        assert set(store.execute(periodic).fetchall()) == {(1,)}


@pytest.mark.parametrize("shares_the_broker", [True, False])
def test_another_applications_tasks_are_left_alone(start_server, redis_url, shares_the_broker):
    with Celery("other", broker=redis_url, set_as_current=False) as other:
        for _ in range(5):
            other.send_task("other.send_invoice")
    env = {"CELERY_RESULT_BACKEND": "missing", "CELERY_LOADER": "missing"}
    env["KILEARN_BROKER_URL" if shares_the_broker else "CELERY_BROKER_URL"] = redis_url

    worker = start_server("worker", **env)
    wait_for(lambda: worker.sql("SELECT 1 FROM kilearn_core_job WHERE finished_at IS NOT NULL"))

    with redis.Redis.from_url(redis_url) as broker:
        assert broker.llen("celery") == 5
        assert bool(broker.keys("*kilearn*")) == shares_the_broker

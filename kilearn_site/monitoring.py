"""The health check and the Prometheus metrics."""

from collections.abc import Iterator
from datetime import datetime

from django.db import DatabaseError, connection
from django.db.models import Count, Min, Sum
from django.http import HttpResponse
from django.utils import timezone
from ninja import NinjaAPI
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from approvals.models import ApprovalRequest
from kilearn_core.api import KeyAuth, KeyRequest, install_error_handlers, try_again, unavailable
from kilearn_core.db.sql import fetch_one
from kilearn_core.models import Job
from kilearn_site.disk import has_room
from learning.models import DailyCount, Outcome
from learning.models.events import RemovedCount

monitoring = NinjaAPI(urls_namespace="monitoring", openapi_url=None)
install_error_handlers(monitoring)
monitoring.add_exception_handler(DatabaseError, unavailable)


@monitoring.api_operation(["GET", "HEAD"], "/healthz")
def healthz(request: KeyRequest) -> dict[str, str] | HttpResponse:
    fetch_one("SELECT 1 FROM kilearn_core_project LIMIT 1")
    if connection.vendor == "postgresql" and fetch_one("SHOW transaction_read_only") == ("on",):
        return try_again("The database is read-only.")
    return {"status": "ok"} if has_room() else try_again("The server's disk is full.")


@monitoring.get("/metrics", auth=KeyAuth())
def metrics(request: KeyRequest) -> HttpResponse:
    content_type = "text/plain; version=0.0.4; charset=utf-8"
    body = generate_latest(DatabaseCollector(request.auth.project_id))
    return HttpResponse(body, content_type=content_type)


class DatabaseCollector(Collector):
    """Reads the database, so all processes agree. Events and requests are one project's."""

    def __init__(self, project_id: int) -> None:
        self.project_id = project_id

    def collect(self) -> Iterator[Metric]:
        stored, removed = (
            model.objects.filter(project=self.project_id)
            .values_list("outcome")
            .annotate(Sum("count"))
            for model in (DailyCount, RemovedCount)
        )
        sums = list(stored.union(removed, all=True))  # One query, so that both are of one moment.
        events = CounterMetricFamily("kilearn_events", "Events ever stored.", labels=["outcome"])
        for outcome in Outcome.values:
            events.add_metric([outcome], sum(count for name, count in sums if name == outcome))
        yield events

        due = Job.objects.due().aggregate(count=Count("pk"), since=Min("due_at"))
        failed = Job.objects.filter(status=Job.Status.FAILED).count()
        yield _gauge("jobs_waiting", "Jobs that are due and have no worker.", due["count"])
        yield _gauge("job_lag_seconds", "How long the oldest has been due.", _age(due["since"]))
        yield _gauge("jobs_failed", "Jobs given up in the last 14 days.", failed)

        requests = ApprovalRequest.objects.pending().filter(project_id=self.project_id)
        pending = requests.aggregate(count=Count("pk"), since=Min("created_at"))
        yield _gauge("pending_requests", "Requests that wait for a person.", pending["count"])
        yield _gauge(
            "oldest_pending_request_seconds", "The oldest one's age.", _age(pending["since"])
        )


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"kilearn_{name}", meaning, value)


def _age(since: datetime | None) -> float:
    return (timezone.now() - since).total_seconds() if since else 0

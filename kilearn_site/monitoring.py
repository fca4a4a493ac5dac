"""What load balancers and Prometheus ask."""

from django.db import DatabaseError
from django.http import HttpResponse
from ninja import NinjaAPI

from kilearn_core.api import KeyAuth, KeyRequest, install_error_handlers, unavailable
from kilearn_core.db.sql import fetch_one

monitoring = NinjaAPI(urls_namespace="monitoring", openapi_url=None)
install_error_handlers(monitoring)
monitoring.add_exception_handler(DatabaseError, unavailable)


@monitoring.api_operation(["GET", "HEAD"], "/healthz")
def healthz(request: KeyRequest) -> dict[str, str]:
    fetch_one("SELECT 1 FROM kilearn_core_project LIMIT 1")
    return {"status": "ok"}


@monitoring.get("/metrics", auth=KeyAuth())
def metrics(request: KeyRequest) -> HttpResponse:
    from kilearn_site.metrics import render_metrics

    content_type = "text/plain; version=0.0.4; charset=utf-8"
    return HttpResponse(render_metrics(request.auth.project_id), content_type=content_type)

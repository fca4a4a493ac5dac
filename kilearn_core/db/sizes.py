"""How much text each project stores."""

import time
from collections import Counter
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.db import connection, models
from django.db.models import Func, Sum
from django.db.models.functions import Coalesce

from kilearn_core.db.sql import fetch_all
from kilearn_core.db.tables import path_to_project, text_fields
from kilearn_core.jobs import JobAttempt, job
from kilearn_core.models import Project

MAX_BYTES_MEASURED_FOR_A_PAGE = 50 * 2**20
MAX_AGE_SECONDS = 3600

_last_measured = (0.0, 0)  # When, and the size of the database then.


class ByteLength(Func):
    template = "OCTET_LENGTH(%(expressions)s::text)"
    output_field = models.BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **_options: Any) -> Any:
        return self.as_sql(compiler, connection, template="LENGTH(CAST(%(expressions)s AS BLOB))")


def measure_sizes() -> Counter[int]:
    """Bytes by project id. It reads every row."""
    sizes: Counter[int] = Counter()
    for model in apps.get_models():
        fields, path = text_fields(model._meta.local_fields), path_to_project(model)
        if fields and path:
            first, *others = (Coalesce(ByteLength(field.name), 0) for field in fields)
            rows = model._base_manager.order_by().values_list(path)
            sizes.update(dict(rows.annotate(bytes=Sum(sum(others, first)))))
    return sizes


def project_sizes() -> Counter[int]:
    """As of now if the database is small, and otherwise as `store_sizes` last found them."""
    if database_bytes() <= MAX_BYTES_MEASURED_FOR_A_PAGE:
        return measure_sizes()
    return Counter(dict(Project.objects.values_list("pk", "stored_bytes")))


def database_bytes() -> int:
    sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    if connection.vendor == "postgresql":
        sql = "SELECT pg_database_size(current_database())"
    return int(fetch_all(sql)[0][0])


@job("projects.measure_sizes", every=timedelta(minutes=1))
def store_sizes(attempt: JobAttempt) -> None:
    """Every hour, and sooner if the database has grown or shrunk by a tenth."""
    global _last_measured
    now, size, (then, size_then) = time.monotonic(), database_bytes(), _last_measured
    if now - then < MAX_AGE_SECONDS and abs(size - size_then) < size_then / 10:
        return
    sizes, _last_measured = measure_sizes(), (now, size)
    for pk in Project.objects.values_list("pk", flat=True):
        Project.objects.filter(pk=pk).update(stored_bytes=sizes[pk])

from django.db import connection

from kilearn_core.auth.actors import OPERATOR
from kilearn_core.db.sql import fetch_all
from kilearn_site.erasure import services
from kilearn_site.erasure.reports import ErasureReport


def erase(subject, project=None):
    """A text needs its project. A transcript or a key has one."""
    planned = services.plan_erasure(
        actor=OPERATOR, project=project or subject.project, subject=subject
    )
    services.finish(erasure := services.start(planned))
    return ErasureReport.from_json(erasure.report)


def tables_holding(*texts):
    """By plain SQL over whatever tables there are, without regard to case."""
    found = set()
    for table in connection.introspection.table_names():
        stored = repr(fetch_all(f'SELECT * FROM "{table}"')).casefold()
        if any(text.casefold() in stored for text in texts):
            found.add(table)
    return found

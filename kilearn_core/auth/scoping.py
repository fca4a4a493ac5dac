"""The one place that keeps a person within their projects.

While a page is made for someone who is not in every project, each model that has a
`ScopedManager` holds only their rows. So no view has to remember a filter, and another project's
address is a 404. A transaction sees every row: a service keeps rules that span projects, such as
unique names, and checks the actor's role in the project itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from django.core.exceptions import FullResultSet
from django.db import connection, models
from django.db.models import F, Q
from django.db.models.lookups import In

from kilearn_core.auth.actors import Actor

Row = TypeVar("Row", bound=models.Model)
Rule = Callable[[Actor], Q]

# The person, and how many transactions were open when their request began.
_scope: ContextVar[tuple[Actor, int] | None] = ContextVar("scope", default=None)


@contextmanager
def scoped_to(actor: Actor) -> Iterator[None]:
    token = _scope.set(None if actor.role else (actor, len(connection.atomic_blocks)))
    try:
        yield
    finally:
        _scope.reset(token)


def scoped_actor() -> Actor | None:
    """The person whose projects limit the queries now, if any. Raw SQL has to ask."""
    scope = _scope.get()
    return scope[0] if scope and len(connection.atomic_blocks) <= scope[1] else None


class ScopedManager(models.Manager[Row]):
    """A row is visible if its `project` is.

    A model can name another foreign key as `scoped_by`, or have a rule `visible_rows(actor) -> Q`.
    """

    def get_queryset(self) -> models.QuerySet[Row]:
        return super().get_queryset().filter(InScope(self.model))


class InScope(models.Func):
    """Reads the scope when the query runs, since a form builds its querysets on import."""

    output_field = models.BooleanField()

    def __init__(self, model: type[models.Model]) -> None:
        self.model = model
        self.rule: Rule | None = getattr(model, "visible_rows", None)
        self.key = getattr(model, "scoped_by", "pk" if self.rule else "project")
        super().__init__(F(self.key))

    def as_sql(self, compiler: Any, connection: Any, *_args: Any, **_options: Any) -> Any:
        if (actor := scoped_actor()) is None:
            raise FullResultSet
        column: Any = self.get_source_expressions()[0]
        if self.key == "project":
            return compiler.compile(In(column, actor.project_ids))
        if self.rule:
            rows = self.model._base_manager.filter(self.rule(actor))
        else:
            rows = column.target.related_model._default_manager.all()
        ids = rows.order_by().values("pk").query
        subquery, params = ids.get_compiler(connection=connection).as_sql()
        return f"{compiler.compile(column)[0]} IN ({subquery})", params

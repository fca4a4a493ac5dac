"""The one place that keeps a person within their projects.

While a page is made for someone who is not in every project, each model that has a
`ScopedManager` holds only their rows. So no view has to remember a filter, and another project's
address is a 404. A transaction sees every row: a service keeps rules that span projects, such as
unique names, and checks the actor's role in the project itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, TypeVar

from django.core.exceptions import FullResultSet
from django.db import connection, models
from django.db.models import F, Q
from django.db.models.lookups import In

from kilearn_core.auth.actors import Actor

Row = TypeVar("Row", bound=models.Model)
Rule = Callable[[Actor], Q]


class _Scope(NamedTuple):
    actor: Actor
    transactions: int  # How many were open when the request began.
    compiled: dict[type[models.Model], tuple[str, Any]]  # The SQL of each model's visible ids.


_scope: ContextVar[_Scope | None] = ContextVar("scope", default=None)


@contextmanager
def scoped_to(actor: Actor) -> Iterator[None]:
    token = _scope.set(None if actor.role else _Scope(actor, len(connection.atomic_blocks), {}))
    try:
        yield
    finally:
        _scope.reset(token)


def scoped_actor() -> Actor | None:
    """The person whose projects limit the queries now, if any. Raw SQL has to ask."""
    return scope.actor if (scope := _active_scope()) else None


def _active_scope() -> _Scope | None:
    scope = _scope.get()
    return scope if scope and len(connection.atomic_blocks) <= scope.transactions else None


class ScopedManager(models.Manager[Row]):
    """A row is visible if its `project` is.

    A model can name another foreign key as `scoped_by`, or have a rule `visible_rows(actor) -> Q`.
    """

    def get_queryset(self) -> models.QuerySet[Row]:
        rows = super().get_queryset()
        rows.query = _in_scope(self.model).all().query
        return rows


@cache
def _in_scope(model: type[models.Model]) -> models.QuerySet[Any]:
    """Kept, since a copy takes a fraction of the time that `filter` does."""
    default = "pk" if hasattr(model, "visible_rows") else "project"
    return models.QuerySet(model).filter(InScope(getattr(model, "scoped_by", default)))


class InScope(models.Func):
    """The row is visible, or with `key` the row that this foreign key points to.

    It reads the scope when the query runs, since a form builds its querysets on import.
    """

    output_field = models.BooleanField()

    def __init__(self, key: str = "pk") -> None:
        self.key = key
        super().__init__(F(key))

    def as_sql(self, compiler: Any, connection: Any, *_args: Any, **_options: Any) -> Any:
        if (scope := _active_scope()) is None:
            raise FullResultSet
        column: Any = self.get_source_expressions()[0]
        if self.key == "project":
            return compiler.compile(In(column, scope.actor.project_ids))
        model = column.target.model if self.key == "pk" else column.target.related_model
        if model not in scope.compiled:
            ids = _visible_rows(model, scope.actor).order_by().values(visible_id=F("pk"))
            scope.compiled[model] = ids.query.get_compiler(connection=connection).as_sql()
        ids_sql, params = scope.compiled[model]
        # With IN, SQLite would first list every visible row, even for a query that reads one.
        is_this_row = f"visible_id = {compiler.compile(column)[0]}"
        return f"EXISTS (SELECT 1 FROM ({ids_sql}) visible WHERE {is_this_row})", params  # noqa: S608


def _visible_rows(model: type[models.Model], actor: Actor) -> models.QuerySet[Any]:
    rule: Rule | None = getattr(model, "visible_rows", None)
    return model._base_manager.filter(rule(actor)) if rule else model._default_manager.all()

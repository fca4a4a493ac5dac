"""What every app's admin pages are built on."""

from typing import Any, cast

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.functional import cached_property

from kilearn_core.audit import record_audit
from kilearn_core.web.access import PageRequest

MOST_ROWS_COUNTED = 10_000
FEW_MATCHES = 1000


class CappedPaginator(Paginator[Any]):
    """Stops counting early: nobody pages through a million rows, and counting them is slow."""

    @cached_property
    def count(self) -> int:
        rows = cast(QuerySet[Any], self.object_list)
        return rows.order_by().values("pk")[:MOST_ROWS_COUNTED].count()


class LargeTableAdmin(admin.ModelAdmin[Any]):
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        """A search that finds little reads the table once, not for the count and for the page."""
        found, may_repeat = super().get_search_results(request, queryset, search_term)
        if search_term:
            ids = list(found.order_by().values_list("pk", flat=True)[:FEW_MATCHES])
            if len(ids) < FEW_MATCHES:
                return queryset.filter(pk__in=ids), False
        return found, may_repeat


class ReadOnlyAdmin(LargeTableAdmin):
    """For history, and for whatever may change only through its service."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class AuditedAdmin(LargeTableAdmin):
    """For rows that an admin may edit directly."""

    def save_model(
        self, request: HttpRequest, obj: Model, form: ModelForm[Any], change: bool
    ) -> None:
        super().save_model(request, obj, form, change)
        record_audit(
            actor=cast(PageRequest, request).user.actor,
            action=f"{self.opts.model_name}.{'changed' if change else 'created'}",
            subject=obj,
            before={name: str(form.initial.get(name, "")) for name in form.changed_data},
            after={name: str(form.cleaned_data[name]) for name in form.changed_data},
        )

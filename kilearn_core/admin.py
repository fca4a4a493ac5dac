from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from kilearn_core.auth.keys import revoke_key
from kilearn_core.models import (
    ApiKey,
    AuditEntry,
    Erasure,
    Job,
    KeyUsage,
    Membership,
    Project,
    User,
)
from kilearn_core.web.access import PageRequest
from kilearn_core.web.admin import AuditedAdmin, ReadOnlyAdmin

admin.site.site_header = admin.site.site_title = _("kilearn data")
admin.site.unregister(Group)  # Rights come from a person's role.


@admin.register(Project)
class ProjectAdmin(AuditedAdmin):
    list_display = ["name", "daily_token_ceiling", "created_at"]
    search_fields = ["name"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(User)
class UserAdmin(AuditedAdmin):
    """Roles and passwords are changed on the People page, which keeps the last admin."""

    list_display = ["username", "role", "is_active", "last_login"]
    list_filter = ["role", "is_active"]
    search_fields = ["username"]
    fields = ["username", "email", "role", "is_active", "last_login"]
    readonly_fields = ["role", "is_active", "last_login"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Membership)
class MembershipAdmin(ReadOnlyAdmin):
    list_display = ["person", "project", "role"]
    list_filter = ["role", "project"]
    list_select_related = ["person", "project"]


@admin.register(ApiKey)
class ApiKeyAdmin(ReadOnlyAdmin):
    list_display = ["prefix", "name", "project", "role", "created_at", "revoked_at"]
    list_filter = ["role", "project"]
    search_fields = ["prefix", "name"]
    actions = ["revoke"]

    @admin.action(description=_("Revoke the selected keys"))
    def revoke(self, request: PageRequest, keys: QuerySet[ApiKey]) -> None:
        for key in keys:
            revoke_key(actor=request.user.actor, key=key)


@admin.register(KeyUsage)
class KeyUsageAdmin(ReadOnlyAdmin):
    list_display = ["key", "day", "events", "bytes"]
    list_select_related = ["key"]


@admin.register(Erasure)
class ErasureAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "author_name", "kind", "project", "stage"]
    list_select_related = ["project"]
    exclude = ["opening", "length", "salt", "digest"]


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["at", "author_name", "action", "subject", "project"]
    list_filter = ["action", "project"]
    list_select_related = ["project"]
    search_fields = ["subject", "author_name"]


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ["id", "name", "status", "attempt", "due_at", "finished_at", "error"]
    list_filter = ["status", "name"]
    search_fields = ["key"]

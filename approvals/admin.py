from django.contrib import admin

from approvals.models import ApprovalRequest, Notification
from kilearn_core.web.admin import ReadOnlyAdmin


@admin.register(ApprovalRequest)
class ApprovalRequestAdmin(ReadOnlyAdmin):
    list_display = ["id", "action", "subject", "risk", "status", "author_name", "created_at"]
    list_filter = ["status", "risk", "project"]
    search_fields = ["subject", "author_name"]


@admin.register(Notification)
class NotificationAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "created_at"]

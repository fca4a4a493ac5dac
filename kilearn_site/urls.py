from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import RedirectView

from kilearn_site.api import api, otlp, reference
from kilearn_site.monitoring import monitoring

admin.autodiscover()

urlpatterns = [
    path("api/docs", login_not_required(reference), name="api_reference"),
    path("api/", api.urls),
    path("v1/", otlp.urls),
    path("accounts/", include("kilearn_core.auth.urls")),
    # The admin site's own form would change the password with no audit entry.
    path(
        "admin/password_change/",
        RedirectView.as_view(pattern_name="change_password"),
        name="admin_password",
    ),
    path("admin/", admin.site.urls),
    path("", include("kilearn_site.home.urls")),
    path("", include("kilearn_core.manage.urls")),
    path("", include("approvals.urls")),
    path("", include("learning.urls")),
    path("", include("learning.memory.urls")),
    path("", include("kilearn_site.erasure.urls")),
    path("", include("skills.urls")),
    path("", monitoring.urls),  # Last: Ninja also claims its root, which is the home page.
]

handler403 = "kilearn_site.error_pages.forbidden"
handler404 = "kilearn_site.error_pages.not_found"
handler500 = "kilearn_site.error_pages.server_error"

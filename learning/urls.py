from django.urls import path

from learning.views import events, failures, patterns, signatures

app_name = "learning"
urlpatterns = [
    path("failures/", failures.overview, name="failures"),
    path("patterns/", patterns.search, name="patterns"),
    path("patterns/<int:pk>/", patterns.detail, name="pattern"),
    path("patterns/<int:pk>/fixes/", patterns.all_fixes, name="pattern_fixes"),
    path("patterns/<int:pk>/fixes/review/", patterns.review_fix, name="review_fix"),
    path("patterns/<int:pk>/assign/", patterns.assign, name="assign_pattern"),
    path("patterns/<int:pk>/decide/", patterns.decide, name="decide_pattern"),
    path("events/", events.search, name="events"),
    path("events/<int:pk>/", events.detail, name="event"),
    path("events/signatures/", signatures.search, name="signatures"),
    path("events/signatures/<int:pk>/", signatures.detail, name="signature"),
    path("events/signatures/<int:pk>/reset/", signatures.reset, name="reset_breaker"),
]

from django.urls import include, path

import learning.transcripts.urls
from kilearn_site.erasure import views

_transcripts = [
    *learning.transcripts.urls.urlpatterns,
    path("transcripts/<int:pk>/delete/", views.erase_transcript, name="delete"),
]
urlpatterns = [
    path("", include((_transcripts, "transcripts"))),
    path("projects/<int:project_id>/erase/", views.erase, name="erase"),
]

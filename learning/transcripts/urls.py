from django.urls import path

from learning.transcripts import views

urlpatterns = [
    path("transcripts/", views.transcript_list, name="list"),
    path("transcripts/<int:pk>/", views.transcript_detail, name="detail"),
    path("transcripts/<int:pk>/messages/<int:position>/", views.whole_message, name="message"),
    path("transcripts/<int:pk>/events/<str:event_id>/", views.open_event, name="event"),
]

from django.urls import path

from learning.memory import views
from learning.memory.lessons import views as lessons

app_name = "memory"
urlpatterns = [
    path("lessons/", lessons.lesson_list, name="lessons"),
    path("lessons/decide/", lessons.decide_selected, name="decide_lessons"),
    path("lessons/<int:pk>/", lessons.detail, name="lesson"),
    path("memory/", views.entry_list, name="list"),
    path("memory/new/", views.add, name="add"),
    path("memory/review/", views.review, name="review"),
    path("memory/<int:pk>/", views.edit, name="edit"),
    path("memory/<int:pk>/pin/", views.pin, name="pin"),
    path("memory/<int:pk>/delete/", views.delete, name="delete"),
]

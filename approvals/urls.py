from django.urls import path

from approvals.views import inbox, review

app_name = "approvals"
urlpatterns = [
    path("approvals/", inbox.inbox, name="inbox"),
    path("approvals/history/", inbox.history, name="history"),
    path("approvals/news/", inbox.inbox_news, name="inbox_news"),
    path("approvals/count/", inbox.count, name="count"),
    path("approvals/decide/", inbox.decide_selected, name="decide_selected"),
    path("approvals/<int:approval_id>/", review.review, name="review"),
    path("approvals/<int:approval_id>/news/", review.review_news, name="review_news"),
    path("approvals/<int:approval_id>/withdraw/", review.withdraw, name="withdraw"),
]

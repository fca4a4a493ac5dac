"""Sends notifications through Apprise. Lines are batched, so that a flood is one message."""

import hashlib
import re
from datetime import timedelta

from django.conf import settings
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from approvals.models import Notification
from approvals.vocabulary import Phrase
from kilearn_core.jobs import JobAttempt, job
from kilearn_core.web.links import absolute_url

GATHERING_TIME = timedelta(seconds=10)
MAX_LINES = 10
MAX_VALUE_LENGTH = 80

# Every chat service has its own markup, so this lists what stays rather than what goes.
_NOT_PLAIN = re.compile(r"[^\w,%·-]+")


class NotDelivered(Exception):
    pass


def notify(phrase: Phrase, *, path: str = "") -> None:
    """Call it in the transaction that makes the change. `path` is the page to link to."""
    if not settings.KILEARN_NOTIFY_URLS:
        return
    params = {
        name: value if isinstance(value, int | float) else defuse(str(value))
        for name, value in phrase.params.items()
    }
    Notification.objects.create(stored_phrase=Phrase(phrase.template, params).to_json(), path=path)
    send_batch.enqueue(key="batch", delay=GATHERING_TIME)


def defuse(text: str) -> str:
    """Leave nothing that a chat or mail program would take for a mention, a link or markup."""
    plain = _NOT_PLAIN.sub(" ", text.replace(".", "·")).strip()
    return Truncator(plain).chars(MAX_VALUE_LENGTH)


@job("approvals.send_batch")
def send_batch(attempt: JobAttempt) -> None:
    """Each destination gets its own job, so that retrying one does not repeat it to the rest."""
    with attempt.finishing():
        waiting = list(Notification.objects.order_by("pk"))
        if not waiting:
            return
        body = _compose(waiting)
        for destination in _destinations():
            deliver.enqueue(destination=destination, body=body)
        Notification.objects.filter(pk__in=[each.pk for each in waiting]).delete()


@job("approvals.deliver", attempts=7)
def deliver(attempt: JobAttempt, *, destination: str, body: str) -> None:
    from apprise import Apprise, NotifyFormat  # Slow to import, and most servers never need it.

    url = _destinations().get(destination)
    if url and not Apprise(url).notify(body, title="kilearn", body_format=NotifyFormat.TEXT):
        position = settings.KILEARN_NOTIFY_URLS.index(url) + 1
        raise NotDelivered(f"Address {position} in KILEARN_NOTIFY_URLS is wrong or did not answer.")


def _destinations() -> dict[str, str]:
    """The URLs hold secrets, so job rows name them by digest."""
    urls = settings.KILEARN_NOTIFY_URLS
    return {hashlib.sha256(url.encode()).hexdigest()[:12]: url for url in urls}


def _compose(waiting: list[Notification]) -> str:
    lines = [
        f"{each} {absolute_url(each.path)}" if each.path else str(each)
        for each in waiting[:MAX_LINES]
    ]
    if left_out := waiting[MAX_LINES:]:
        inbox = absolute_url(reverse("approvals:inbox"))
        lines.append(_("And %(count)s more: %(url)s") % {"count": len(left_out), "url": inbox})
    return "\n".join(lines)

"""Sends notifications through Apprise. Lines are batched, so that a flood is one message."""

import hashlib
import re
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import unquote

from django.conf import settings
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from approvals.models import Notification
from approvals.vocabulary import Phrase
from kilearn_core.errors import Invalid
from kilearn_core.jobs import JobAttempt, job
from kilearn_core.web.links import absolute_url

GATHERING_TIME = timedelta(seconds=10)
MAX_LINES = 10
MAX_VALUE_LENGTH = 80

# Every chat service has its own markup, so this lists what stays rather than what goes.
_NOT_PLAIN = re.compile(r"[^\w,%·-]+")


class NotDelivered(Exception):
    pass


class Destination(NamedTuple):
    position: int
    url: str
    project: str  # Blank for the operator's own, which hears of every project.


def notify(phrase: Phrase, *, path: StrOrPromise = "", project_id: int | None = None) -> None:
    """Call it in the transaction that makes the change. `path` is the page to link to."""
    if not settings.KILEARN_NOTIFY_URLS:
        return
    params = {
        name: value if isinstance(value, int | float) else defuse(str(value))
        for name, value in phrase.params.items()
    }
    Notification.objects.create(
        stored_phrase=Phrase(phrase.template, params).to_json(),
        path=str(path),
        project_id=project_id,
    )
    send_batch.enqueue(key="batch", delay=GATHERING_TIME)


def defuse(text: str) -> str:
    """Leave nothing that a chat or mail program would take for a mention, a link or markup."""
    plain = _NOT_PLAIN.sub(" ", text.replace(".", "·")).strip()
    return Truncator(plain).chars(MAX_VALUE_LENGTH)


@job("approvals.send_batch")
def send_batch(attempt: JobAttempt) -> None:
    """Each destination gets its own job, so that retrying one does not repeat it to the rest."""
    with attempt.finishing():
        waiting = list(Notification.objects.select_related("project").order_by("pk"))
        for digest, destination in _destinations().items():
            if lines := [
                each for each in waiting if destination.project in ("", str(each.project))
            ]:
                deliver.enqueue(destination=digest, body=_compose(lines))
        Notification.objects.filter(pk__in=[each.pk for each in waiting]).delete()


@job("approvals.deliver", attempts=7)
def deliver(attempt: JobAttempt, *, destination: str, body: str) -> None:
    from apprise import Apprise, NotifyFormat  # Slow to import, and most servers never need it.

    to = _destinations().get(destination)
    if to and not Apprise(to.url).notify(body, title="kilearn", body_format=NotifyFormat.TEXT):
        raise NotDelivered(f"Address {to.position} in KILEARN_NOTIFY_URLS did not answer.")


def _destinations() -> dict[str, Destination]:
    """Each is `URL` or `PROJECT=URL`. The URLs hold secrets, so job rows name them by digest."""
    destinations = {}
    for position, entry in enumerate(settings.KILEARN_NOTIFY_URLS, start=1):
        project = entry.partition("://")[0].rpartition("=")[0]
        url = entry.removeprefix(f"{project}=")
        digest = hashlib.sha256(entry.encode()).hexdigest()[:12]
        destinations[digest] = Destination(position, url, unquote(project))
    return destinations


def _compose(waiting: list[Notification]) -> str:
    lines = [
        f"{each} {absolute_url(each.path)}" if each.path else str(each)
        for each in waiting[:MAX_LINES]
    ]
    if left_out := waiting[MAX_LINES:]:
        inbox = absolute_url(reverse("approvals:inbox"))
        lines.append(_("And %(count)s more: %(url)s") % {"count": len(left_out), "url": inbox})
    return "\n".join(lines)


def check_destinations() -> None:
    """For the start, so that a mistyped URL does not wait unnoticed for the first request."""
    for position, url, _project in _destinations().values():
        from apprise import Apprise

        if not Apprise().add(url):
            raise Invalid(f"Address {position} in KILEARN_NOTIFY_URLS is not an Apprise URL.")

"""A lesson's request, and a reviewer's decision, from the inbox or from a Lessons page."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop

from approvals.errors import Stale
from approvals.handlers import Decision, Handler, load_handlers
from approvals.models import ApprovalRequest
from approvals.services import end_request, file_request, may_decide, update_request
from approvals.vocabulary import Assessment, Phrase, RequestStatus, Risk
from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import SYSTEM, Actor
from kilearn_core.errors import Conflict, Forbidden, Invalid, Refusal, TooMany
from learning.memory.models import LIFETIME, Lesson, MemoryKind, MemorySource, Status
from learning.memory.proposals import GONE, TRIPS_SCAN
from learning.memory.services import clean_text, lock_entry, rewrite_entry, set_status

REQUEST_KIND = "lesson"
ACTION = "AddLesson"
UNREVIEWED = gettext_noop("Agents keep making this mistake. They are told once you approve.")


class StaleLesson(Conflict):
    def __init__(self) -> None:
        super().__init__(
            _("This lesson has changed since you opened it. Read it, and decide again.")
        )


def add_lesson(*, actor: Actor, lesson: Lesson) -> None:
    """Save a new lesson. The caller holds the project's lock."""
    lesson.kind, lesson.source = MemoryKind.GOTCHA, MemorySource.LESSON
    lesson.digest, lesson.expires_at = Lesson.digest_for(lesson.key), timezone.now() + LIFETIME
    lesson.set_author(actor)
    lesson.save()
    record_audit(
        actor=actor,
        action="memory.added",
        subject=lesson,
        project_id=lesson.project_id,
        after={"status": lesson.status},
    )


def file_requests(project_id: int) -> None:
    """One request for each lesson, ever. Those that the inbox has no room for wait their turn."""
    unfiled = Lesson.objects.filter(project=project_id, status=Status.PROPOSED, request=None)
    if not (waiting := list(unfiled.costliest_first().values_list("pk", flat=True))):
        return
    load_handlers()  # A command has yet to import them, and must not hold the write lock meanwhile.
    with transaction.atomic(), suppress(TooMany):
        # One by one, since this runs every few seconds while hundreds wait for a full inbox.
        for pk in waiting:
            if (lesson := unfiled.select_for_update().filter(pk=pk).first()) is None:
                continue  # It was filed or decided meanwhile.
            lesson.request, _is_new = file_request(
                actor=SYSTEM,
                kind=REQUEST_KIND,
                action=ACTION,
                subject=f"lesson #{lesson.pk}",
                title=lesson.title.replace("`", ""),
                fingerprint=lesson.digest,
                assessment=_assess(lesson),
                content_digest=_content_digest(lesson),
                project_id=project_id,
            )
            lesson.save(update_fields=["request"])


def update_request_of(lesson: Lesson) -> None:
    """After a change of wording, so that nobody approves words that they have not read."""
    if lesson.request:
        update_request(
            request=lesson.request,
            assessment=_assess(lesson),
            content_digest=_content_digest(lesson),
            title=lesson.title.replace("`", ""),
        )


@transaction.atomic
def reword_lesson(*, lesson: Lesson, advice: str) -> bool:
    """Put a model's words in place of the rules', unless the lesson changed since it was read."""
    unchanged = Lesson.objects.filter(pk=lesson.pk, revision=lesson.revision)
    current = unchanged.select_for_update().first()
    if current is None or not current.is_untouched:
        return False
    current.set_text(advice)
    current.suggestion, current.is_worded_by_model = advice, True
    current.revision += 1
    current.save()
    update_request_of(current)
    return True


@transaction.atomic
def review_lesson(
    *,
    actor: Actor,
    lesson: Lesson,
    revision: int,
    status: Status | None = None,
    text: str | None = None,
    risk_confirmed: bool = False,
) -> None:
    """Reword the lesson, decide it, or both. `revision` is the one that the reviewer read."""
    if not may_decide(actor, lesson.project_id):
        raise Forbidden(_("Only a signed-in reviewer can decide a lesson."))
    lock_entry(lesson)
    status = status or Status(lesson.status)
    is_kept = text is None or text.split() == lesson.text.split()
    text = lesson.text if is_kept else clean_text(text or "")
    if (status, text) == (lesson.status, lesson.text):  # A double click.
        return
    if revision != lesson.revision:
        raise StaleLesson
    if status == Status.APPROVED and lesson.findings_in(text) and not risk_confirmed:
        message = _("The content scan flagged this text. Tick the confirmation to approve it.")
        raise Invalid(message, field="risk_confirmed")
    if text != lesson.text:
        rewrite_entry(actor=actor, entry=lesson, text=text, kind=lesson.kind)
        update_request_of(lesson)
    _set_status(actor, lesson, status)
    if lesson.request and status != Status.PROPOSED:
        ending = RequestStatus.APPROVED if status == Status.APPROVED else RequestStatus.REJECTED
        end_request(lesson.request, ending, actor=actor)


def review_lessons(
    *, actor: Actor, revisions: Mapping[Lesson, int], status: Status
) -> dict[Lesson, Refusal]:
    """Decide several, and return those that were left out. Each flagged one needs its own tick."""
    refusals: dict[Lesson, Refusal] = {}
    for lesson, revision in revisions.items():
        try:
            review_lesson(actor=actor, lesson=lesson, revision=revision, status=status)
        except Refusal as refusal:
            refusals[lesson] = refusal
    return refusals


class LessonHandler(Handler):
    kind = REQUEST_KIND
    action_labels = {ACTION: gettext_lazy("Add lesson")}
    review_template = "lessons/review.html"
    preview_template = "lessons/preview.html"

    def reassess(self, request: ApprovalRequest) -> Assessment:
        if (lesson := _locked_lesson_of(request)) is None:
            raise Stale(Phrase(GONE))
        return _assess(lesson)

    def apply(self, request: ApprovalRequest, decision: Decision) -> None:
        _set_status(decision.actor, Lesson.objects.get(request=request), Status.APPROVED)

    def closed(self, request: ApprovalRequest) -> None:
        """A request that expires leaves its lesson proposed, on the Lessons page."""
        lesson = _locked_lesson_of(request)
        was_rejected = request.status == RequestStatus.REJECTED
        if lesson and lesson.status == Status.PROPOSED and was_rejected and request.decided_by:
            _set_status(request.decided_by.actor, lesson, Status.REJECTED)

    def previews(self, requests: Sequence[ApprovalRequest]) -> dict[int, Lesson]:
        lessons = Lesson.objects.for_pages().filter(request__in=requests)
        return {lesson.request_id: lesson for lesson in lessons if lesson.request_id}

    def review_context(self, request: ApprovalRequest, page: HttpRequest) -> dict[str, Any]:
        return {"lesson": Lesson.objects.for_pages().filter(request=request).first()}


def _set_status(actor: Actor, lesson: Lesson, status: Status) -> None:
    if status != lesson.status:
        set_status(actor=actor, entry=lesson, status=status)
    if status == Status.APPROVED:  # New words are measured afresh.
        lesson.approved_at, lesson.effect = timezone.now(), ""
        lesson.sessions_before += lesson.sessions_after
        lesson.mistakes_before += lesson.mistakes_after
        lesson.sessions_after = lesson.mistakes_after = 0
        lesson.save()


def _locked_lesson_of(request: ApprovalRequest) -> Lesson | None:
    return Lesson.objects.select_for_update().filter(request=request).first()


def _assess(lesson: Lesson) -> Assessment:
    findings = lesson.findings
    return Assessment(
        risk=Risk.HIGH if findings else Risk.MEDIUM,
        reasons=[Phrase(TRIPS_SCAN if findings else UNREVIEWED)],
        findings=findings,
    )


def _content_digest(lesson: Lesson) -> str:
    return hashlib.sha256(repr((lesson.title, lesson.text, lesson.repository)).encode()).hexdigest()

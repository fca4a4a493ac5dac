"""An erasure, from its preview to the rewriting of the database's files.

It is a row with a job, so one that is interrupted is finished later. Each step can be repeated.
"""

from collections.abc import Collection
from dataclasses import asdict, replace
from datetime import timedelta

from django.db import transaction
from django.db.models import Model

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.auth.keys import new_token
from kilearn_core.auth.projects import lock_project
from kilearn_core.db.batching import chunks
from kilearn_core.db.wiping import wipe_deleted_rows
from kilearn_core.erased_text import Erased, Needle, mask_for
from kilearn_core.jobs import JobAttempt, job
from kilearn_core.models import ApiKey, AuditEntry, Erasure, Project, authored_by
from kilearn_site.erasure.copies import name_copies
from kilearn_site.erasure.reports import ErasureReport
from kilearn_site.erasure.sources import SourceEraser
from kilearn_site.erasure.texts import TextEraser, check_text
from learning.events.erasing import EventEraser
from learning.events.rebuild import rebuild_statistics
from learning.memory.lessons.search import search_lessons
from learning.models import Pattern, Signature
from learning.transcripts.models import Transcript
from skills.models import Evidence, EvidenceKind

# How long the job leaves an erasure to the command or the page that began it.
HEAD_START = timedelta(minutes=10)
NAMES_PER_QUERY = 500


def plan_erasure(*, actor: Actor, project: Project, subject: str | Transcript | ApiKey) -> Erasure:
    """An unsaved erasure, to preview and then to start."""
    require_role(actor, Role.ADMIN)
    if not isinstance(subject, str):
        kind = Erasure.Kind.KEY if isinstance(subject, ApiKey) else Erasure.Kind.TRANSCRIPT
        return Erasure(project=project, kind=kind, subject_id=subject.pk, **authored_by(actor))
    check_text(subject)
    # One salt for a project, so that a text which is erased twice is recognised.
    salts = Erasure.objects.filter(project=project).exclude(salt="").values_list("salt", flat=True)
    needle = asdict(Needle.of(subject, salt=salts.first() or new_token()[:32]))
    return Erasure(project=project, kind=Erasure.Kind.TEXT, **needle, **authored_by(actor))


def preview(erasure: Erasure) -> ErasureReport:
    is_text = erasure.kind == Erasure.Kind.TEXT
    report = (_text_eraser(erasure) if is_text else SourceEraser(erasure)).preview()
    name_copies(erasure, _needle_of(erasure), report)
    return report


@transaction.atomic
def start(planned: Erasure, *, delay: timedelta = timedelta()) -> Erasure:
    """From here on, an erased text is masked in whatever arrives.

    An erasure of the same thing is taken up again, so that one text has one mask.
    """
    lock_project(planned.project_id)
    same = {name: getattr(planned, name) for name in ("project_id", "kind", "subject_id", "digest")}
    erasure = Erasure.objects.filter(**same).first() or planned
    if erasure.pk is None or erasure.stage in (Erasure.Stage.WIPING, Erasure.Stage.DONE):
        erasure.stage = Erasure.Stage.QUEUED
        erasure.save()
        record_audit(
            actor=planned.author,
            action=f"{erasure.kind}.erased",
            subject=erasure,
            project_id=erasure.project_id,
        )
    finish_later.enqueue(key=str(erasure.pk), delay=delay, erasure_id=erasure.pk)
    return erasure


@job("erasure.finish", attempts=10)
def finish_later(attempt: JobAttempt, *, erasure_id: int) -> None:
    finish(Erasure.objects.get(pk=erasure_id))


def finish(erasure: Erasure) -> None:
    if erasure.stage in (Erasure.Stage.QUEUED, Erasure.Stage.REMOVING):
        remove_rows(erasure)
    if erasure.stage == Erasure.Stage.WIPING:
        transaction.on_commit(wipe_deleted_rows)  # It cannot run inside a transaction.
        _advance(erasure, Erasure.Stage.DONE)


def remove_rows(erasure: Erasure) -> None:
    was_interrupted, eraser = erasure.stage == Erasure.Stage.REMOVING, EventEraser()
    _advance(erasure, Erasure.Stage.REMOVING)
    if was_interrupted:  # What that attempt had left to recount is not known.
        rebuild_statistics()
    if erasure.kind == Erasure.Kind.TEXT:
        search = _text_eraser(erasure)
        search.mask_events(eraser)
        _recount(erasure, eraser)
        report = search.mask_the_rest()
        search_lessons(erasure.project_id)
    else:
        source = SourceEraser(erasure)
        report = source.preview()
        source.remove(replace(erasure.author, role=Role.ADMIN), eraser)
        _recount(erasure, eraser)
    name_copies(erasure, _needle_of(erasure), report)
    # A skill or a backup may be named after the text.
    holders = Erased.from_project(erasure.project_id).mask(report.holders)
    erasure.report = {"rows": report.rows, "holders": holders}
    _advance(erasure, Erasure.Stage.WIPING)


def _recount(erasure: Erasure, eraser: EventEraser) -> None:
    """Audit entries and evidence quote the names of patterns and signatures, which may now go."""

    def names() -> set[str]:
        return _names(Pattern, eraser.pattern_ids) | _names(Signature, eraser.signature_ids)

    before = names()
    eraser.recount()
    mask = mask_for(erasure.pk)
    audit = AuditEntry.objects.filter(project=erasure.project_id)
    evidence = Evidence.objects.filter(kind=EvidenceKind.PATTERN)
    for gone in chunks(before - names(), NAMES_PER_QUERY):
        quoting = audit.filter(subject__in=gone)
        quoting.filter(action__startswith="breaker.").update(subject=mask, after={})
        quoting.filter(action__startswith="pattern.").update(subject=mask)
        evidence.filter(excerpt__in=gone, proposal__project=erasure.project_id).update(excerpt=mask)


def _names(model: type[Model], pks: Collection[int]) -> set[str]:
    return set(map(str, model._base_manager.in_bulk(pks).values()))


def _advance(erasure: Erasure, stage: Erasure.Stage) -> None:
    erasure.stage = stage
    erasure.save(update_fields=["stage", "report"])


def _needle_of(erasure: Erasure) -> Needle:
    return Needle(erasure.opening, erasure.length, erasure.salt, erasure.digest)


def _text_eraser(erasure: Erasure) -> TextEraser:
    return TextEraser(erasure.project_id, _needle_of(erasure), mask_for(erasure.pk or 0))

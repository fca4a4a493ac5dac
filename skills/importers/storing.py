"""Send what was found through the gate: a new skill is a Create, a changed one an Update."""

from contextlib import nullcontext
from pathlib import Path

from django.db import transaction

from approvals.errors import AlreadyRejected
from kilearn.redaction import redact
from kilearn_core.audit import record_audit
from kilearn_core.errors import Refusal
from kilearn_core.models import Project
from kilearn_core.transfer import ImportRun
from kilearn_core.web.links import absolute_url
from learning.events.ingest import record_events
from skills.content.reading import Content, read_content
from skills.gate.submitting import Change, submit
from skills.importers.found import Found, Past, Source
from skills.models import Action, Origin, Skill, Version
from skills.services import limit_to_projects


def store_all(sources: list[Source], run: ImportRun) -> None:
    # Of two with one name the shallower wins: translations and per-agent copies lie deeper.
    sources = sorted(sources, key=lambda source: (len(source.where.parts), source.where))
    taken: dict[str, tuple[Path, str]] = {}
    for done, source in enumerate(sources, start=1):
        try:
            if found := source.read():
                _store_once(found, source.where, taken, run)
        except AlreadyRejected as rejection:
            run.skip(source.where, str(rejection))
        except Refusal as refusal:
            run.fail(source.where, str(refusal))
        run.progress("skills", done, len(sources))


def _store_once(
    found: Found, where: Path, taken: dict[str, tuple[Path, str]], run: ImportRun
) -> None:
    content = read_content(found.files, found.tests or (), folder_name=found.folder_name)
    first, digest = taken.setdefault(content.name, (where, content.digest))
    if first != where:
        likeness = "A copy of" if digest == content.digest else "A duplicate name: it differs from"
        run.skip(where, f"{likeness} the skill {content.name} at {first}, which was taken instead.")
        return
    for warning in content.warnings:
        run.warn(where, str(warning))
    number = _store(found, content, where, run)
    if found.past and number:
        _record_uses(found.past, content.name, number, where, run)
    elif found.past and found.past.uses:
        run.skip(where, "Its uses were left out. Import it again once the change is approved.")


def _store(found: Found, content: Content, where: Path, run: ImportRun) -> int | None:
    """Return the number of the version that holds this content, if one does."""
    skill = Skill.objects.select_related("live").filter(name=content.name).first()
    if skill and (known := _find_version(skill, content, compare_tests=found.tests is not None)):
        run.count("skills unchanged")
        if skill.is_deleted:
            run.warn(where, f"{skill} was deleted. Restore it to bring it back.")
        elif known != skill.live:
            run.warn(where, f"It equals {known}, and {skill.live.label} is live.")
        return known.number
    if not run.dry_run:
        _submit(found, None if skill is None or skill.is_deleted else skill, where, run)
    if skill:
        run.count("skill changes waiting for review")
        return None
    run.count("skills added")
    return found.past.number if found.past else 1


def _submit(found: Found, skill: Skill | None, where: Path, run: ImportRun) -> None:
    change = Change(
        action=Action.UPDATE if skill else Action.CREATE,
        actor=run.actor,
        skill=skill,
        files=found.files,
        tests=found.tests,
        folder_name=found.folder_name,
        origin=Origin.IMPORT,
        project_id=run.project.pk,
    )
    # A skill and its past commit together, so that nobody sees it under another number.
    with transaction.atomic() if found.past else nullcontext():
        proposal = submit(change)
        if proposal.request:
            review_page = absolute_url(proposal.request.get_absolute_url())
            run.warn(where, f"The change to {proposal.name} waits for review: {review_page}")
        elif proposal.skill and found.past:
            _carry_over(found.past, proposal.skill, where, run)


def _find_version(skill: Skill, content: Content, *, compare_tests: bool) -> Version | None:
    same_files = skill.versions.filter(folder=content.digest).order_by("-number")
    matches = [each for each in same_files if not compare_tests or each.tests == content.tests]
    return skill.live if skill.live in matches else next(iter(matches), None)


def _carry_over(past: Past, skill: Skill, where: Path, run: ImportRun) -> None:
    # Under the name of a deleted skill, the number may be taken.
    if not skill.versions.filter(number=past.number).exists():
        Version.objects.filter(pk=skill.live_id).update(number=past.number)
    skill.last_evaluation_score = past.last_evaluation_score
    skill.numbers_reserved, skill.pass_threshold = past.numbers_reserved, past.pass_threshold
    if past.deprecated_at:
        skill.deprecated_at = past.deprecated_at
        skill.deprecation_reason = redact(past.deprecation_reason)
    skill.save()
    if past.projects is not None:
        projects = [each for each in Project.objects.all() if each.name in past.projects]
        limit_to_projects(actor=run.actor, skill=skill, projects=projects)
        for name in sorted(set(past.projects) - {each.name for each in projects}):
            run.warn(where, f"It was limited to {name}, and there is no such project here.")
    record_audit(
        actor=run.actor,
        action="skill.history_imported",
        subject=skill,
        project_id=run.project.pk,
        after={"version": past.number, "deprecated": skill.is_deprecated},
    )


def _record_uses(past: Past, name: str, number: int, where: Path, run: ImportRun) -> None:
    naming = {"signature_key": f"skill:{name}", "skill": {"name": name, "version": number}}
    receipt = record_events(
        project_id=run.project.pk,
        events=[{**use, **naming} for use in past.uses],
        dry_run=run.dry_run,
    )
    if receipt.accepted:
        run.count("skill uses added", receipt.accepted)
    for rejection in receipt.rejected:
        run.fail(where, f"Use {rejection.index + 1}, {rejection.field}: {rejection.message}")

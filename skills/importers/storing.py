"""Send what was found through the gate: a new skill is a Create, a changed one an Update."""

from contextlib import nullcontext
from pathlib import Path

from django.db import transaction

from approvals.errors import AlreadyRejected
from kilearn.redaction import redact
from kilearn_core.audit import record_audit
from kilearn_core.errors import Refusal
from kilearn_core.models import Project
from kilearn_core.text import storable
from kilearn_core.transfer import ImportRun
from kilearn_core.web.links import absolute_url
from learning.events.ingest import record_events
from skills.content.folders import SKILL_FILE
from skills.content.load_faults import find_load_faults
from skills.content.reading import Content, read_content
from skills.importers.found import ImportedHistory, ImportedSkill, SkillLocation
from skills.models import Action, Origin, Skill, Version
from skills.proposals import Change, submit
from skills.services import limit_to_projects, propose_correction


def store_all(sources: list[SkillLocation], run: ImportRun) -> None:
    sources = sorted(sources, key=_precedence)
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


def _precedence(source: SkillLocation) -> tuple[bool, int, Path]:
    """Of two skills with one name: people maintain folders, not zips, and copies lie deeper."""
    return not source.where.is_dir(), len(source.where.parts), source.where


def _store_once(
    found: ImportedSkill, where: Path, taken: dict[str, tuple[Path, str]], run: ImportRun
) -> None:
    content = read_content(
        found.files,
        found.tests or (),
        folder_name=found.folder_name,
        executable=found.executable or (),
    )
    first, digest = taken.setdefault(content.name, (where, content.digest))
    if first != where:
        likeness = "A copy of" if digest == content.digest else "A duplicate name: it differs from"
        run.skip(where, f"{likeness} the skill {content.name} at {first}, which was taken instead.")
        return
    faults = find_load_faults(content.files[SKILL_FILE].decode())
    for warning in [*faults, *content.warnings]:
        run.warn(where, str(warning))
    number = _store(found, content, where, run)
    if faults and number and not run.dry_run:
        _offer_correction(content.name, where, run)
    if found.history and number:
        _record_uses(found.history, content.name, number, where, run)
    elif found.history and found.history.uses:
        run.skip(where, "Its uses were left out. Import it again once the change is approved.")


def _offer_correction(name: str, where: Path, run: ImportRun) -> None:
    skill = Skill.objects.offered().filter(name=name).first()
    if skill and (correction := propose_correction(skill)):
        review_page = absolute_url(correction.get_absolute_url())
        run.warn(where, f"A corrected SKILL.md waits for review: {review_page}")


def _store(found: ImportedSkill, content: Content, where: Path, run: ImportRun) -> int | None:
    """Return the number of the version that holds this content, if one does."""
    skill = Skill.objects.select_related("live").filter(name=content.name).first()
    if skill and (known := _find_version(skill, content, found)):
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
    return found.history.number if found.history else 1


def _submit(found: ImportedSkill, skill: Skill | None, where: Path, run: ImportRun) -> None:
    change = Change(
        action=Action.UPDATE if skill else Action.CREATE,
        actor=run.actor,
        skill=skill,
        files=found.files,
        tests=found.tests,
        executable=found.executable,
        folder_name=found.folder_name,
        origin=Origin.IMPORT,
        project_id=run.project.pk,
    )
    # A skill and its history commit together, so that nobody sees it under another number.
    with transaction.atomic() if found.history else nullcontext():
        proposal = submit(change)
        if proposal.request:
            review_page = absolute_url(proposal.request.get_absolute_url())
            run.warn(where, f"The change to {proposal.name} waits for review: {review_page}")
        elif proposal.skill and found.history:
            _carry_over(found.history, proposal.skill, where, run)


def _find_version(skill: Skill, content: Content, found: ImportedSkill) -> Version | None:
    same_files = skill.versions.filter(folder=content.digest).order_by("-number")
    matches = [
        each
        for each in same_files
        if (found.tests is None or each.tests == content.tests)
        and (found.executable is None or each.executable == content.executable)
    ]
    return skill.live if skill.live in matches else next(iter(matches), None)


def _carry_over(history: ImportedHistory, skill: Skill, where: Path, run: ImportRun) -> None:
    # Under the name of a deleted skill, the number may be taken.
    if not skill.versions.filter(number=history.number).exists():
        Version.objects.filter(pk=skill.live_id).update(number=history.number)
    skill.last_evaluation_score = history.last_evaluation_score
    skill.numbers_reserved, skill.pass_threshold = history.numbers_reserved, history.pass_threshold
    if history.deprecated_at:
        skill.deprecated_at = history.deprecated_at
        skill.deprecation_reason = redact(history.deprecation_reason)
    if history.owner is not None:
        # A project that is imported under a new name is the one that imports.
        owner = Project.objects.filter(name=storable(history.owner)).first()
        skill.owner = (owner or run.project) if history.owner else None
    skill.save()
    if history.projects is not None:
        projects = [each for each in Project.objects.all() if each.name in history.projects]
        limit_to_projects(actor=run.actor, skill=skill, projects=projects)
        for name in sorted(set(history.projects) - {each.name for each in projects}):
            run.warn(where, f"It was limited to {name}, and there is no such project here.")
    record_audit(
        actor=run.actor,
        action="skill.history_imported",
        subject=skill,
        project_id=run.project.pk,
        after={"version": history.number, "deprecated": skill.is_deprecated},
    )


def _record_uses(
    history: ImportedHistory, name: str, number: int, where: Path, run: ImportRun
) -> None:
    naming = {"signature_key": f"skill:{name}", "skill": {"name": name, "version": number}}
    receipt = record_events(
        project_id=run.project.pk,
        events=[{**use, **naming} for use in history.uses],
        dry_run=run.dry_run,
    )
    if receipt.accepted:
        run.count("skill uses added", receipt.accepted)
    for rejection in receipt.rejected:
        run.fail(where, f"Use {rejection.index + 1}, {rejection.field}: {rejection.message}")

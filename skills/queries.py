"""Reads that the API, the pages and the services share."""

from collections import defaultdict
from collections.abc import Mapping

from django.utils.translation import gettext as _

from kilearn.folders import MAX_NAME_CHARACTERS
from kilearn_core.auth.actors import Actor
from kilearn_core.auth.scoping import InScope
from kilearn_core.errors import NotFound
from kilearn_core.models import Project
from learning.models import SkillTotal
from learning.stats.rates import UseCounts
from learning.stats.skill_uses import total_uses, uses_by
from skills.models import Skill, Version

MAX_VERSION_NUMBER = 2**31 - 1


def get_skill(name: str, *, actor: Actor, deleted: bool = False, with_files: bool = False) -> Skill:
    """The skill as this actor may see it. With `deleted`, a deleted one is found too."""
    check_name(name)
    related = "live__folder" if with_files else "live"
    skills = Skill.objects.visible_to(actor.project_id).select_related(related)
    skill = (skills if deleted else skills.existing()).filter(name=name).first()
    if skill is None:
        raise no_such_skill(name)
    return skill


def owner_of(skill: Skill) -> int | None:
    """A skill that was made before any project belongs to the only one, while there is one."""
    return skill.owner_id or only_project()


def only_project() -> int | None:
    ids = Project._base_manager.values_list("pk", flat=True)[:2]
    return ids[0] if len(ids) == 1 else None


def get_version(skill: Skill, number: int) -> Version:
    version = skill.versions.filter(number=number).first()
    if version is None:
        raise no_such_version(skill.name, number)
    return version


def usage_of(version: Version) -> UseCounts:
    """The use counts of a version, from every project. A candidate has none."""
    if version.number is None:
        return UseCounts()
    totals = SkillTotal.objects.filter(skill_name=version.name, version=version.number)
    return UseCounts(*totals.values_list("uses", "successes").first() or ())


def records_of(
    name: str | None = None, *, own: Mapping[tuple[str, int], UseCounts] | None = None
) -> dict[tuple[str, int | None], UseCounts]:
    """Each version's record by name and number, for one skill or for all.

    A record is the uses of all versions with the same instructions, so a new test resets nothing.
    A caller that has read `total_uses` already gives them as `own`.
    """
    own = own or total_uses(name)
    if name is None:  # The default manager would also look for proposals, for each version.
        versions = Version._base_manager.filter(InScope("skill"))
    else:
        versions = Version.objects.filter(name=name)
    rows = list(versions.exclude(number=None).values_list("name", "number", "instructions_digest"))
    shared: dict[tuple[str, str], UseCounts] = defaultdict(UseCounts)
    for skill_name, number, digest in rows:
        shared[skill_name, digest] += own.get((skill_name, number or 0), UseCounts())
    return {(skill_name, number): shared[skill_name, digest] for skill_name, number, digest in rows}


def record_of(version: Version) -> UseCounts:
    return records_of(version.name).get((version.name, version.number), UseCounts())


def hardest_hit_project(version: Version) -> int | None:
    """kilearn's own request belongs to one project, whose keys can then follow it."""
    by_project = uses_by(version.name, "project", version=version.number)
    failures = {project_id: uses.failures for (project_id,), uses in by_project.items()}
    return max(failures, key=failures.__getitem__, default=None)


def check_name(name: str) -> None:
    """A name from a URL may hold what PostgreSQL refuses to compare."""
    if len(name) > MAX_NAME_CHARACTERS or not name.isprintable():
        raise no_such_skill(name)


def no_such_skill(name: str) -> NotFound:
    return NotFound(_("There is no skill named %(name)s.") % {"name": repr(name[:100])})


def no_such_version(name: str, number: int) -> NotFound:
    message = _("%(name)s has no version %(number)s.")
    return NotFound(message % {"name": name, "number": number}, field="version")

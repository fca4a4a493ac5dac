from django.db import transaction
from django.db.models import Count, Q
from django.forms.models import model_to_dict
from django.utils.translation import gettext as _

from kilearn_core.audit import record_audit
from kilearn_core.auth.actors import Actor, Role, require_role
from kilearn_core.errors import Conflict, save_valid
from kilearn_core.jobs import enqueue_by_name
from kilearn_core.models import Membership, Project


@transaction.atomic
def create_project(*, actor: Actor, name: str) -> Project:
    require_role(actor, Role.ADMIN)
    project = Project(name=name.strip())
    save_valid(project)
    record_audit(actor=actor, action="project.created", subject=project, project_id=project.pk)
    return project


@transaction.atomic
def ensure_project(*, actor: Actor, name: str) -> Project:
    existing = Project.objects.filter(name=name.strip()).first()
    return existing or create_project(actor=actor, name=name)


@transaction.atomic
def update_project(
    *,
    actor: Actor,
    project: Project,
    name: str,
    daily_token_ceiling: int | None,
    retention_days: int | None = None,
    base: str = "",
) -> None:
    """`base` is the `settings_version` that the form was made from."""
    require_role(actor, Role.ADMIN)
    project.refresh_from_db(from_queryset=Project.objects.select_for_update())
    new = name.strip(), daily_token_ceiling, retention_days
    if (project.name, project.daily_token_ceiling, project.retention_days) == new:
        return
    if base and base != project.settings_version:
        ceiling = project.daily_token_ceiling
        raise Conflict(
            _(
                "Someone else changed these settings after you opened this page. The name is now "
                "“%(name)s” and the ceiling is %(ceiling)s. Retention is %(days)s. "
                "Save again to replace them."
            )
            % {
                "name": project.name,
                "ceiling": _("the default") if ceiling is None else ceiling,
                "days": project.retention_days or _("off"),
            }
        )
    before = model_to_dict(project, exclude=["id"])
    project.name, project.daily_token_ceiling, project.retention_days = new
    save_valid(project)
    if retention_days != before["retention_days"]:
        enqueue_by_name("projects.apply_retention", key="changed")
    record_audit(
        actor=actor,
        action="project.changed",
        subject=project,
        project_id=project.pk,
        before=before,
        after=model_to_dict(project, exclude=["id"]),
    )


def projects_hidden_from(project_id: int | None) -> set[int]:
    """The projects that someone who is in this one may not see."""
    members = Membership.objects.filter(project=project_id, person__role="", person__is_active=True)
    if not (people := list(members.values_list("person", flat=True))):
        return set()
    shared = Count("memberships", filter=Q(memberships__person__in=people))
    hidden = Project._base_manager.annotate(shared=shared).filter(shared__lt=len(people))
    return set(hidden.values_list("pk", flat=True))


def lock_project(project_id: int) -> None:
    """Until the transaction ends. Others may still add rows that refer to the project."""
    Project.objects.select_for_update(no_key=True).filter(pk=project_id).first()

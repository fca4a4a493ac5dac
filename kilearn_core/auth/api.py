from typing import Annotated, Literal

from ninja import Router
from pydantic import BaseModel, Field

from kilearn_core.api import KeyRequest
from kilearn_core.models import ApiKey, Project

router = Router(tags=["keys"])

Owner = Literal["this_project", "other_project", "unknown"]


class KeyOut(BaseModel):
    project: str
    role: str = Field(description="agent or maintainer.")
    earlier: Owner | None = Field(None, description="Whose key the one in `earlier` is.")


@router.get("/key", response=KeyOut, exclude_none=True)
def describe_key(
    request: KeyRequest, earlier: Annotated[str | None, Field(pattern=r"^\w{0,12}$")] = None
) -> KeyOut:
    """Whose key this is. `kilearn connect` asks, since it takes agent keys only.

    A client that has events left by another key gives that key's first 12 characters as `earlier`,
    or an empty text if it only knows that the key was refused.
    """
    project = Project.objects.get(pk=request.auth.project_id)
    owner = None if earlier is None else _owner_of(earlier, project)
    return KeyOut(project=project.name, role=request.auth.kind, earlier=owner)


def _owner_of(prefix: str, project: Project) -> Owner:
    """With no prefix, it may have been any revoked key."""
    keys = (
        ApiKey.objects.filter(prefix=prefix) if prefix else ApiKey.objects.exclude(revoked_at=None)
    )
    if keys.exclude(project=project).exists():
        return "other_project"
    return "this_project" if keys.exists() else "unknown"

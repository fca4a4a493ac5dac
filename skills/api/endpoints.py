"""Fetching and changing skills. A change that must wait raises, and the reply is a 202."""

import hashlib
import json
from collections.abc import Callable
from itertools import accumulate
from typing import Any, cast

from django.db.models import F, IntegerField
from django.db.models.functions import Coalesce, Greatest, Length
from django.http import HttpResponse, JsonResponse
from django.urls import reverse
from django.utils.cache import get_conditional_response
from ninja import Query, Router, Status

from approvals.errors import ApprovalRequired
from approvals.models import ApprovalRequest
from approvals.schemas import ApprovalRequiredOut
from kilearn_core.api import KeyRequest, Page, Window, paginate
from kilearn_core.auth.quotas import charge_folder
from kilearn_core.errors import NotFound
from kilearn_core.search import fit_budget
from kilearn_core.web.links import absolute_url
from skills import services
from skills.api import schemas
from skills.api.schemas import ListQuery
from skills.candidates import Unchanged
from skills.content.cases import Case
from skills.models import Proposal, Skill, SkillQuerySet
from skills.queries import get_skill, get_version, records_of
from skills.serving import fetch_skill, fetch_skills, fetch_version, find_skills, read_manifest

# A page of large skills ends early rather than fill the memory. It always holds at least one.
MAX_PAGE_CHARACTERS = 8_000_000


def list_json(request: KeyRequest, skills: SkillQuerySet, query: ListQuery) -> str:
    skills = skills.visible_to(request.auth.project_id)
    if query.name:
        skills = skills.filter(name__in=query.name)
    names, sizes = _measure(skills, with_files=query.files)
    matches = find_skills(skills, query.q) if query.q.strip() else list(names)
    matches = [pk for pk in matches if pk in names]
    chosen = matches
    if query.budget is not None:
        chosen = fit_budget(((pk, sizes[pk]) for pk in matches), query.budget)

    totals = accumulate(sizes[pk] for pk in chosen[query.offset : query.offset + query.limit])
    fitting = sum(total <= MAX_PAGE_CHARACTERS for total in totals)
    page = paginate(request, chosen, Window(offset=query.offset, limit=max(fitting, 1)))
    served = fetch_skills(
        [names[pk] for pk in page["items"]],
        project_id=request.auth.project_id,
        task_id=query.task_id,
        with_files=query.files,
    )
    items = ", ".join(skill.with_files(skill.facts_json()) for skill in served)
    rest = json.dumps({"next": page["next"], "left_out": len(matches) - len(chosen)})
    return f'{{"items": [{items}], {rest[1:]}'


def _measure(skills: SkillQuerySet, *, with_files: bool) -> tuple[dict[int, str], dict[int, int]]:
    """Names and sizes by id, in order of name. A skill with a canary counts as the larger one."""
    if with_files:
        live, canary = F("live__folder__characters"), F("canary__folder__characters")
        size = Greatest(live, Coalesce(canary, 0), output_field=IntegerField())
    else:
        size = Greatest(Length("live__description"), Coalesce(Length("canary__description"), 0))
    rows = list(skills.order_by("name").values_list("pk", "name", size))
    return {pk: name for pk, name, _ in rows}, {pk: len(name) + count for pk, name, count in rows}


router = Router(tags=["skills"])

JSON = "application/json"
WAITS = {202: ApprovalRequiredOut}


@router.get("/skills", response={200: schemas.SkillPage, 304: None})
def list_skills(request: KeyRequest, query: Query[schemas.ListQuery]) -> HttpResponse:
    """The skills that this project is offered, by name, or with `q` those that fit a task."""
    body = list_json(request, Skill.objects.offered(), query)
    return _unless_unchanged(request, body, lambda: body)


@router.get("/manifest", response={200: schemas.ManifestOut, 304: None})
def list_versions_in_use(request: KeyRequest, task_id: str = "") -> HttpResponse:
    """What a mirror should hold: the version and digest of every skill on offer, in one reply."""
    manifest = read_manifest(project_id=request.auth.project_id, task_id=task_id)
    body = json.dumps({"skills": manifest})
    return _unless_unchanged(request, body, lambda: body)


@router.post("/skills", response={201: schemas.WrittenSkillOut, **WAITS})
def create_skill(request: KeyRequest, body: schemas.CreateIn) -> HttpResponse:
    charge_folder(request.auth.key_id, len(request.body))
    try:
        proposal = services.create_skill(
            actor=request.auth,
            files=body.decoded_files(),
            tests=body.tests,
            executable=body.executable,
            name=body.name,
            rationale=body.rationale,
            commit=body.commit_fields,
        )
    except ApprovalRequired as waiting:
        return _waiting(request, waiting.request)
    response = _written(request, proposal.name, status=201)
    response["Location"] = reverse("api:read_skill", args=[proposal.name])
    return response


# The next two come before `/skills/{name}`, which would match them too.
@router.get("/skills/deprecated", response={200: schemas.SkillPage})
def list_deprecated_skills(
    request: KeyRequest,
    query: Query[schemas.ListQuery],
    version: schemas.VersionNumber | None = None,
) -> HttpResponse:
    """If a skill is named `deprecated`, this fetches it, unless a list's parameter is given."""
    named = Skill.objects.existing().visible_to(request.auth.project_id).filter(name="deprecated")
    if request.GET.keys() <= {"version", "task_id"} and named.exists():
        return read_skill(request, "deprecated", version, query.task_id)
    deprecated = Skill.objects.existing().exclude(deprecated_at=None)
    return HttpResponse(list_json(request, deprecated, query), JSON)


@router.post("/skills/generate", response=WAITS)
def generate_skill(request: KeyRequest, body: schemas.GenerateIn) -> None:
    """Have the model write a skill. The request is filed now, and its draft follows."""
    services.generate_skill(actor=request.auth, topic=body.topic)


@router.get("/skills/generate", include_in_schema=False)
def read_skill_named_generate(
    request: KeyRequest, version: schemas.VersionNumber | None = None, task_id: str = ""
) -> HttpResponse:
    return read_skill(request, "generate", version, task_id)


def _route_changes_of(name: str) -> None:
    """A path is matched before its method, so a skill with this name needs routes of its own."""

    @router.put(f"/skills/{name}", include_in_schema=False)
    def update_by_fixed_name(request: KeyRequest, body: schemas.UpdateIn) -> HttpResponse:
        return update_skill(request, name, body)

    @router.delete(f"/skills/{name}", include_in_schema=False)
    def delete_by_fixed_name(
        request: KeyRequest, reason: str = "", body: schemas.ReasonIn | None = None
    ) -> None:
        delete_skill(request, name, reason, body)


_route_changes_of("deprecated")
_route_changes_of("generate")


@router.get("/skills/{name}", response={200: schemas.SkillOut, 304: None})
def read_skill(
    request: KeyRequest, name: str, version: schemas.VersionNumber | None = None, task_id: str = ""
) -> HttpResponse:
    """The live version. With `task_id`, a running canary for its share of tasks."""
    if version:
        skill = fetch_version(name, version, project_id=request.auth.project_id)
    else:
        skill = fetch_skill(name, project_id=request.auth.project_id, task_id=task_id)
    facts = skill.facts_json()
    return _unless_unchanged(request, facts, lambda: skill.with_files(facts))


@router.put("/skills/{name}", response={200: schemas.WrittenSkillOut, **WAITS})
def update_skill(request: KeyRequest, name: str, body: schemas.UpdateIn) -> HttpResponse:
    """Replace the whole folder. Without `tests`, the live version's are kept."""
    charge_folder(request.auth.key_id, len(request.body))
    try:
        services.update_skill(
            actor=request.auth,
            skill=get_skill(name, actor=request.auth),
            files=body.decoded_files(),
            tests=body.tests,
            executable=body.executable,
            base_version=body.base_version,
            rationale=body.rationale,
            commit=body.commit_fields,
        )
    except ApprovalRequired as waiting:
        return _waiting(request, waiting.request)
    except Unchanged:
        pass
    return _written(request, name, status=200)


@router.delete("/skills/{name}", response=WAITS)
def delete_skill(
    request: KeyRequest, name: str, reason: str = "", body: schemas.ReasonIn | None = None
) -> None:
    skill = get_skill(name, actor=request.auth)
    services.delete_skill(actor=request.auth, skill=skill, reason=_reason(body) or reason)


@router.get("/skills/{name}/versions", response=Page[schemas.VersionOut])
def list_versions(request: KeyRequest, name: str, window: Query[Window]) -> dict[str, Any]:
    """Every version that was approved, newest first."""
    skill = get_skill(name, actor=request.auth)
    versions = skill.versions.select_related("author_key").defer("tests").order_by("-number")
    page = paginate(request, versions, window)
    records = records_of(name)
    items = [
        schemas.VersionOut.of(each, skill, records[name, each.number], request.auth.project_id)
        for each in page["items"]
    ]
    return {**page, "items": items}


@router.get("/skills/{name}/tests", response=Page[Case])
def list_tests(
    request: KeyRequest,
    name: str,
    window: Query[Window],
    version: schemas.VersionNumber | None = None,
) -> dict[str, Any]:
    skill = get_skill(name, actor=request.auth)
    return paginate(request, (get_version(skill, version) if version else skill.live).cases, window)


@router.post("/skills/{name}/improve", response={201: schemas.ProposalOut, **WAITS})
def improve_skill(
    request: KeyRequest, name: str, response: HttpResponse, body: schemas.ImproveIn | None = None
) -> Status[schemas.ProposalOut]:
    """Have the model rewrite the skill. After a 201 it goes live if it passes its evaluation."""
    proposal = services.improve_skill(
        actor=request.auth,
        skill=get_skill(name, actor=request.auth),
        guidance=body.guidance if body else "",
    )
    response["Location"] = reverse("api:read_proposal", args=[proposal.pk])
    return Status(201, schemas.ProposalOut.of(proposal))


@router.post("/skills/{name}/deprecate", response=WAITS)
def deprecate_skill(request: KeyRequest, name: str, body: schemas.DeprecateIn) -> None:
    skill = get_skill(name, actor=request.auth)
    services.deprecate_skill(actor=request.auth, skill=skill, reason=body.reason)


@router.post("/skills/{name}/undeprecate", response=WAITS)
def undeprecate_skill(request: KeyRequest, name: str, body: schemas.ReasonIn | None = None) -> None:
    skill = get_skill(name, actor=request.auth)
    services.undeprecate_skill(actor=request.auth, skill=skill, reason=_reason(body))


@router.post("/skills/{name}/rollback", response=WAITS)
def rollback_skill(
    request: KeyRequest,
    name: str,
    version: schemas.VersionNumber | None = None,
    body: schemas.RollbackIn | None = None,
) -> None:
    """The version to return to may be named in the body or, as for a fetch, in the query."""
    body = body or schemas.RollbackIn()
    skill = get_skill(name, actor=request.auth)
    services.rollback_skill(
        actor=request.auth, skill=skill, to_version=body.version or version, reason=body.reason
    )


@router.post("/skills/{name}/restore", response=WAITS)
def restore_skill(request: KeyRequest, name: str, body: schemas.ReasonIn | None = None) -> None:
    """Bring back a deleted skill, with all its versions."""
    skill = get_skill(name, actor=request.auth, deleted=True)
    services.restore_skill(actor=request.auth, skill=skill, reason=_reason(body))


@router.get("/proposals/{proposal_id}", response=schemas.ProposalOut)
def read_proposal(request: KeyRequest, proposal_id: int) -> schemas.ProposalOut:
    """Follow an Improve through its draft and its evaluation."""
    return schemas.ProposalOut.of(_own_proposal(request, pk=proposal_id))


@router.post("/proposals/{proposal_id}/stop", response=schemas.ProposalOut)
def stop_proposal(
    request: KeyRequest, proposal_id: int, body: schemas.StrictIn | None = None
) -> schemas.ProposalOut:
    """Stop an Improve that is still being drafted or proved."""
    proposal = _own_proposal(request, pk=proposal_id)
    services.stop_draft(actor=request.auth, proposal=proposal)
    return schemas.ProposalOut.of(proposal)


@router.post("/approvals/{approval_id}/propose-again", response=WAITS)
def propose_again(
    request: KeyRequest, approval_id: int, body: schemas.StrictIn | None = None
) -> None:
    """File a stale request anew, merged onto the live version."""
    proposal = _own_proposal(request, request__pk=approval_id)
    services.propose_again(actor=request.auth, proposal=proposal)


def _reason(body: schemas.ReasonIn | None) -> str:
    return body.reason if body else ""


def _own_proposal(request: KeyRequest, **lookup: int) -> Proposal:
    proposal = Proposal.objects.filter(project=request.auth.project_id, **lookup).first()
    if proposal is None:
        raise NotFound("This project has no such proposal.")
    return proposal


def _written(request: KeyRequest, name: str, *, status: int) -> HttpResponse:
    stored = get_skill(name, actor=request.auth)
    warnings = [*map(str, stored.live.load_faults + stored.live.warning_phrases)]
    if correction := services.propose_correction(stored):
        url = absolute_url(correction.get_absolute_url(), request)
        warnings.append(f"A corrected SKILL.md waits for review: {url}")
    skill = fetch_skill(name, project_id=request.auth.project_id)
    body = skill.with_files(skill.facts_json(warnings=warnings))
    return HttpResponse(body, JSON, status=status)


def _waiting(request: KeyRequest, approval: ApprovalRequest) -> HttpResponse:
    body = ApprovalRequiredOut.of(approval, request).model_dump(mode="json")
    if (candidate := approval.proposal.candidate) and candidate.load_faults:
        body["warnings"] = list(map(str, candidate.load_faults))
    location = reverse("api:get_approval", args=[approval.pk])
    return JsonResponse(body, status=202, headers={"Location": location})


def _unless_unchanged(request: KeyRequest, state: str, body: Callable[[], str]) -> HttpResponse:
    etag = f'"{hashlib.sha256(state.encode()).hexdigest()[:32]}"'
    # `no-cache` makes a proxy ask each time, so that a rollback reaches the very next fetch.
    headers = {"ETag": etag, "Cache-Control": "private, no-cache"}
    response = HttpResponse(content_type=JSON, headers=headers)
    if (answer := get_conditional_response(request, etag, response=response)) is not response:
        return cast(HttpResponse, answer)
    response.content = body()
    return response

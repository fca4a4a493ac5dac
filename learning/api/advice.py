from typing import Annotated

from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from kilearn_core.api import KeyRequest, json_response
from learning.advice.reading import DEFAULT_TOP_K, advise, advise_on_locators, advise_on_risks
from learning.advice.replies import Advice, Locators, Risks
from learning.reports.cleaning import refuse_secret_identifiers
from learning.reports.schema import Name, SignatureKey

MAX_TOP_K = 1000

TopK = Annotated[int, Field(ge=1, le=MAX_TOP_K)]

router = Router()


@router.get("/advice", response=Advice)
def get_advice(
    request: KeyRequest,
    signature_key: SignatureKey,
    intent_class: Name,
    top_k: TopK = DEFAULT_TOP_K,
    repository: str = "",
) -> HttpResponse:
    """Risks and locators in one call."""
    refuse_secret_identifiers(signature_key=signature_key, intent_class=intent_class)
    project_id = request.auth.project_id
    return json_response(advise(project_id, signature_key, intent_class, top_k, repository))


@router.get("/risks", response=Risks)
def get_risks(
    request: KeyRequest, signature_key: SignatureKey, intent_class: Name, repository: str = ""
) -> HttpResponse:
    """How likely this is to fail, what to avoid, and the guards, fixes and lessons that help."""
    refuse_secret_identifiers(signature_key=signature_key, intent_class=intent_class)
    project_id = request.auth.project_id
    return json_response(advise_on_risks(project_id, signature_key, intent_class, repository))


@router.get("/locators", response=Locators)
def get_locators(
    request: KeyRequest,
    signature_key: SignatureKey,
    intent_class: Name,
    top_k: TopK = DEFAULT_TOP_K,
) -> HttpResponse:
    """The locators that agents have tried here, best first. Open breakers come last."""
    refuse_secret_identifiers(signature_key=signature_key, intent_class=intent_class)
    project_id = request.auth.project_id
    return json_response(advise_on_locators(project_id, signature_key, intent_class, top_k))

"""What every part of the JSON API shares: keys, bodies, paging and RFC 9457 errors."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Annotated, Any, Generic, TypeVar

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.encoding import escape_uri_path
from ninja import NinjaAPI, Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser
from ninja.security import HttpBearer
from pydantic import BaseModel, Field
from pydantic_core import to_json

from kilearn_core.auth.actors import KeyActor
from kilearn_core.auth.keys import authenticate_key
from kilearn_core.errors import OverQuota, Refusal
from kilearn_core.json_text import parse_json


class KeyRequest(HttpRequest):
    auth: KeyActor


# Where the server leaves the holder of a key that it checked before it read the body.
CHECKED_KEY = "kilearn.checked_key"


def bearer_token(meta: Mapping[str, Any]) -> str:
    # `request.headers` copies every header on first use.
    scheme, _, token = meta.get("HTTP_AUTHORIZATION", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class KeyAuth(HttpBearer):
    def __call__(self, request: HttpRequest) -> KeyActor | None:
        checked: KeyActor | None = request.META.get(CHECKED_KEY)
        return checked or self.authenticate(request, bearer_token(request.META))

    def authenticate(self, request: HttpRequest, token: str) -> KeyActor | None:
        return authenticate_key(token)


class JsonParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return parse_json(request.body)


Item = TypeVar("Item")


class Page(Schema, Generic[Item]):
    items: list[Item]
    next: str | None


class Window(BaseModel):
    """A list's query parameters: declare `window: Query[Window]` on the operation."""

    offset: Annotated[int, Field(ge=0, le=10**9)] = 0
    limit: Annotated[int, Field(ge=1, le=1000)] = 100

    @property
    def rows_needed(self) -> int:
        """Those up to the page's end, and one that shows whether another page follows."""
        return self.offset + self.limit + 1


def paginate(
    request: HttpRequest, rows: QuerySet[Any, Any] | Sequence[Any], window: Window
) -> dict[str, Any]:
    """One page of ordered rows, in the shape of `Page`."""
    items = list(rows[window.offset : window.rows_needed])
    if len(items) <= window.limit:
        return {"items": items, "next": None}
    query = request.GET.copy()
    query["offset"] = str(window.offset + window.limit)
    return {"items": items[:-1], "next": f"{escape_uri_path(request.path)}?{query.urlencode()}"}


logger = logging.getLogger(__name__)

PROBLEM_JSON = "application/problem+json"
RETRY_AFTER_SECONDS = "5"
MAX_LISTED_ERRORS = 20


class FieldError(Schema):
    field: str
    message: str


class Problem(Schema):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = None
    errors: list[FieldError] | None = None


def problem_response(status: int, detail: str, *, field: str = "", **extra: Any) -> HttpResponse:
    title = HTTPStatus(status).phrase
    body = {"type": "about:blank", "title": title, "status": status, "detail": detail, **extra}
    if field:
        body["field"] = field
    return JsonResponse(body, status=status, content_type=PROBLEM_JSON)


def unavailable(request: HttpRequest, error: object) -> HttpResponse:
    """A full disk or a lost database: nothing was stored, and the caller should try again."""
    logger.error("The database is unavailable: %s", error)
    return try_again()


def try_again(detail: str = "The database is unavailable. Try again shortly.") -> HttpResponse:
    response = problem_response(503, detail)
    response["Retry-After"] = RETRY_AFTER_SECONDS
    return response


class JsonApi(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        """Ninja calls every reply `application/json`, and knows no error that a handler gives."""
        document = super().get_openapi_schema(**options)
        problem = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for operations in document["paths"].values():
            for replies in (operation["responses"] for operation in operations.values()):
                for status in replies:
                    if status >= HTTPStatus.BAD_REQUEST:
                        replies[status]["content"] = problem
                replies["default"] = {"description": "An error", "content": problem}
        return document


def install_error_handlers(api: NinjaAPI) -> None:
    handlers: dict[type[Exception], Any] = {
        Refusal: _refused,
        ValidationError: _invalid,
        AuthenticationError: _no_key,
        HttpError: _http_error,
        Http404: not_found,
        RequestDataTooBig: _too_large,
        OperationalError: unavailable,
        InterfaceError: unavailable,
    }
    for error, handler in handlers.items():
        api.add_exception_handler(error, handler)


def not_found(request: HttpRequest, error: object = None) -> HttpResponse:
    return problem_response(404, f"Nothing is at {request.path}. /api/docs lists every call.")


def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    response = problem_response(refusal.status, str(refusal), field=refusal.field)
    if isinstance(refusal, OverQuota):
        response["Retry-After"] = str(refusal.seconds)
    return response


def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    errors = [
        {"field": _field_name(each["loc"]), "message": each["msg"]}
        for each in error.errors[:MAX_LISTED_ERRORS]
    ]
    detail = "; ".join(f"{each['field']}: {each['message']}" for each in errors)
    return problem_response(422, detail, field=errors[0]["field"], errors=errors)


def _field_name(location: tuple[str | int, ...]) -> str:
    # Ninja puts the source first and, for a body, the name of the view's own parameter second.
    source, *path = location
    return ".".join(map(str, path[1:] if source == "body" else path)) or str(source)


def _no_key(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    response = problem_response(
        401, "The key is missing, unknown or revoked. Send it as `Authorization: Bearer KEY`."
    )
    response["WWW-Authenticate"] = "Bearer"
    return response


def _http_error(request: HttpRequest, error: HttpError) -> HttpResponse:
    # Ninja wraps whatever goes wrong while it reads a body.
    if isinstance(error.__cause__, Refusal):
        return _refused(request, error.__cause__)
    if isinstance(error.__cause__, RequestDataTooBig):
        return _too_large(request, error.__cause__)
    return problem_response(error.status_code, str(error))


def _too_large(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    megabytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20
    return problem_response(413, f"The body is over {megabytes} MB.", field="body")


def json_response(reply: object) -> HttpResponse:
    """For hot paths: skips Ninja's slow validation of the reply against its schema."""
    return HttpResponse(to_json(reply), content_type="application/json")

"""Refusals: what a service raises when it will not do what was asked.

The message is written for whoever asked, and says what to do next. The API turns a refusal into a
problem document, a page shows it, and a command prints it.
"""

from http import HTTPStatus

import pydantic
from django.core.exceptions import ValidationError
from django.db.models import Model
from django.utils.functional import Promise


class Refusal(Exception):
    status = HTTPStatus.BAD_REQUEST

    def __init__(self, message: str | Promise, *, field: str = "") -> None:
        super().__init__(str(message))
        self.field = field


class Invalid(Refusal):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class Forbidden(Refusal):
    status = HTTPStatus.FORBIDDEN


class NotFound(Refusal):
    status = HTTPStatus.NOT_FOUND


class Conflict(Refusal):
    status = HTTPStatus.CONFLICT


class NotConfigured(Conflict):
    """The operator has yet to supply a setting, which the message names."""


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class TooMany(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS


class OverQuota(TooMany):
    def __init__(self, message: str, *, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


def save_valid(row: Model) -> None:
    """Save a row, or refuse with the first thing that its model finds wrong."""
    try:
        row.full_clean()
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Invalid(" ".join(messages), field=field) from error
    row.save()


def first_error(
    error: pydantic.ValidationError, *, under: str = "", path: slice = slice(None)
) -> Invalid:
    """The first thing that pydantic found wrong, as "field: reason."

    `path` picks the parts of its location that a user would know: pydantic adds a union's members.
    """
    first = error.errors(include_url=False, include_input=False)[0]
    field = ".".join(str(part) for part in (under, *first["loc"][path]) if part != "")
    reason = first["msg"].removeprefix("Value error, ").removesuffix(".")
    return Invalid(f"{field}: {reason}." if field else f"{reason}.", field=field)

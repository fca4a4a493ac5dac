"""Who may open a page. Middleware already demands a sign-in; this adds the role."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.http import HttpRequest, HttpResponseBase
from django_htmx.middleware import HtmxDetails

from kilearn_core.auth.actors import Role, require_role_somewhere
from kilearn_core.models import User

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


class PageRequest(HttpRequest):
    user: User
    htmx: HtmxDetails


def role_required(role: Role) -> Callable[[View], View]:
    """In any project. The service that makes a change checks the role in the project itself."""

    def decorate(view: View) -> View:
        @wraps(view)
        def wrapper(request: PageRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            require_role_somewhere(request.user.actor, role)
            return view(request, *args, **kwargs)

        return cast(View, wrapper)

    return decorate

"""Single sign-on by OpenID Connect. The operator's rules turn a person's claims into access."""

import logging
import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import cache
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from kilearn_core.auth.actors import OPERATOR, Grant, Role, higher_role
from kilearn_core.auth.people import create_user, is_name_free, update_user
from kilearn_core.errors import Forbidden, NotConfigured
from kilearn_core.models import Project, User
from kilearn_core.web.links import absolute_url

logger = logging.getLogger(__name__)

Claims = Mapping[str, Any]

# The rules are applied at each sign-in, so this is how long access outlives its claim.
SESSION_LIFETIME = timedelta(hours=12)
PROVIDER_SECONDS = 10
_NOT_IN_A_NAME = re.compile(r"[^\w.@+-]+")


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    client = _client()
    request.session["after_sso"] = request.GET.get("next", "")
    try:
        response: HttpResponse = client.authorize_redirect(
            request, absolute_url(reverse("sso_finish"), request)
        )
    except (OSError, RuntimeError, ValueError) as error:
        raise _unreachable(error) from error
    return response


@login_not_required
@never_cache
@require_GET
def finish(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:  # Back, or a reload: the code has been used.
        return redirect("home")
    user = admit(_fetch_claims(request))
    page = request.session.get("after_sso", "")
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    request.session.set_expiry(SESSION_LIFETIME)
    return redirect(page if url_has_allowed_host_and_scheme(page, None) and page[0] == "/" else "/")


def admit(claims: Claims) -> User:
    """Find or create the person, and give them exactly the access that their claims earn."""
    role, project_roles = _access(claims)
    with transaction.atomic():
        user = _find(claims)
        if user is None and (role or project_roles):
            user = create_user(
                actor=OPERATOR,
                username=_free_name(claims),
                role=role,
                project_roles=project_roles,
                password=None,
            )
        if user and user.is_active:
            update_user(actor=OPERATOR, user=user, role=role, project_roles=project_roles)
            user.sso_subject = _subject(claims)
            user.save(update_fields=["sso_subject"])
    if not (user and user.is_active and (role or project_roles)):
        raise Forbidden(_("You have signed in, but have no access to kilearn. Ask its operator."))
    return user


def _find(claims: Claims) -> User | None:
    """Never by name, which anyone may be able to choose at the provider."""
    if known := User.objects.filter(sso_subject=_subject(claims)).first():
        return known
    for email in _values(claims, "email"):
        # An admin joins an older account to its owner by giving it their address.
        if len(same := User.objects.filter(sso_subject="", email__iexact=email)) == 1:
            return same[0]
    return None


def _subject(claims: Claims) -> str:
    return f"{claims['iss']} {claims['sub']}"


def _access(claims: Claims) -> tuple[str, dict[int, str]]:
    roles: dict[str, str] = {}
    for grant in _grants(claims):
        roles[grant.project] = higher_role(roles.get(grant.project, ""), grant.role)
    role = roles.pop("", "")
    projects = Project.objects.filter(name__in=roles if role != Role.ADMIN else [])
    return role, {project.pk: roles[project.name] for project in projects}


def _grants(claims: Claims) -> Iterator[Grant]:
    for claim, pattern, grant in settings.KILEARN_OIDC_RULES:
        if any(fnmatchcase(value.lower(), pattern.lower()) for value in _values(claims, claim)):
            yield grant
    for text in _values(claims, settings.KILEARN_OIDC_ACCESS_CLAIM):
        try:
            yield Grant.parse(text)
        except ValueError:
            continue  # Such a claim may also hold other programs' roles.


def _values(claims: Claims, name: str) -> list[str]:
    """A dot leads into a nested claim, as in Keycloak's `realm_access.roles`."""
    if name == "email" and claims.get("email_verified") not in (True, "true"):
        return []
    found: Any = claims
    for part in [name] if name in claims else name.split("."):
        found = found.get(part) if isinstance(found, Mapping) else None
    values = found if isinstance(found, list) else [found]
    return [value for value in values if isinstance(value, str) and value]


def _free_name(claims: Claims) -> str:
    wanted = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    name = _NOT_IN_A_NAME.sub("-", str(wanted))[:140]
    return next(filter(is_name_free, (f"{name}-{n}" if n > 1 else name for n in count(1))))


def _fetch_claims(request: HttpRequest) -> Claims:
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    client = _client()
    try:
        token = client.authorize_access_token(request)
        claims = dict(token["userinfo"])  # The ID token's, whose signature and nonce are checked.
        # Some providers leave groups and addresses out of the ID token.
        if client.server_metadata.get("userinfo_endpoint"):
            more = client.userinfo(token=token)
            return {**more, **claims} if more.get("sub") == claims["sub"] else claims
    except (AuthlibBaseError, JoseError, KeyError) as error:
        logger.warning("A single sign-on failed: %s", error)
        raise Forbidden(_("The sign-in was refused or has expired. Start it again.")) from error
    except (OSError, ValueError) as error:
        raise _unreachable(error) from error
    return claims


def _unreachable(error: Exception) -> NotConfigured:
    logger.warning("KILEARN_OIDC_ISSUER gave no usable answer: %s", error)
    return NotConfigured(_("The sign-on provider did not answer. Try again, or tell the operator."))


def _client() -> Any:
    if not settings.KILEARN_OIDC_ISSUER:
        raise Http404
    return _register(
        settings.KILEARN_OIDC_ISSUER,
        settings.KILEARN_OIDC_CLIENT_ID,
        settings.KILEARN_OIDC_CLIENT_SECRET,
        settings.KILEARN_OIDC_SCOPES,
    )


@cache
def _register(issuer: str, client_id: str, secret: str, scopes: str) -> Any:
    from authlib.integrations.django_client import OAuth  # Most servers never need it.

    return OAuth().register(
        "sso",
        client_id=client_id,
        client_secret=secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": f"openid {scopes}",
            "code_challenge_method": "S256",
            "default_timeout": PROVIDER_SECONDS,
        },
    )

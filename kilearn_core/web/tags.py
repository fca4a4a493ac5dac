"""Filters and tags that every page may use, without loading them."""

from datetime import datetime

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince, timeuntil
from django.utils.translation import gettext as _

from kilearn_core.auth.actors import Role
from kilearn_core.models import User

register = template.Library()


@register.filter
def moment(at: datetime | None) -> str:
    """A date and time in the team's zone, which it names."""
    return _time_element(at, _spell_out(at, "minutes")) if at else ""


@register.filter
def ago(at: datetime | None) -> str:
    """How long ago, or how far ahead, with the exact time on hover."""
    if not at:
        return ""
    seconds = (timezone.now() - at).total_seconds()
    if abs(seconds) < 60:
        return _time_element(at, _("just now") if seconds > -2 else _("in under a minute"))
    if seconds > 0:
        return _time_element(at, _("%(time)s ago") % {"time": timesince(at, depth=1)})
    return _time_element(at, _("in %(time)s") % {"time": timeuntil(at, depth=1)})


@register.filter
def percent(share: float | None) -> str:
    return _("no data") if share is None else f"{share:.0%}"


@register.simple_tag
def is_demo() -> bool:
    return bool(settings.KILEARN_DEMO)


@register.simple_tag
def has_single_sign_on() -> bool:
    return bool(settings.KILEARN_OIDC_ISSUER)


@register.filter
def sees(user: User, project_id: int | None) -> bool:
    return user.actor.has_role(Role.VIEWER, project_id)


@register.filter
def reviews(user: User, project_id: int | None) -> bool:
    return user.actor.has_role(Role.REVIEWER, project_id)


def _spell_out(at: datetime, precision: str) -> str:
    local = timezone.localtime(at)
    return f"{local.date()} {local.time().isoformat(precision)} {local.tzname()}"


def _time_element(at: datetime, text: str) -> str:
    exact = _spell_out(at, "seconds")
    return format_html('<time datetime="{}" title="{}">{}</time>', at.isoformat(), exact, text)

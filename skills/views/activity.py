"""How much each skill is used and what it costs, whatever the outcome. It decides nothing."""

from typing import Any, NamedTuple

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from kilearn_core.web.access import PageRequest
from learning.stats.skill_uses import uses_by_version
from learning.transcripts.models import message_url
from learning.transcripts.skill_activity import FOLLOWING, MAX_USES_READ, Activity, read_activity
from learning.transcripts.tokens import text_tokens
from skills.models import Skill, Version

VERSIONS_SHOWN = 4
# Claude Code cuts a skill's entry in its list there.
MAX_LISTED_CHARACTERS = 1_536


class ActivityRow(NamedTuple):
    number: int  # 0 stands for unmanaged copies.
    uses: int
    activity: Activity | None
    tokens: int | None

    @property
    def example_url(self) -> str:
        return (
            message_url(*self.activity.example) if self.activity and self.activity.example else ""
        )


def listing_tokens(name: str, description: str) -> int:
    """Every session is told each skill's name and description, whether it uses the skill or not."""
    return round(text_tokens(f"- {name}: {description[:MAX_LISTED_CHARACTERS]}"))


def activity_context(name: str, live: Version | None = None) -> dict[str, Any]:
    """The live version, the newest others that were used, and unmanaged copies."""
    uses = {number: each.total for number, each in uses_by_version(name).items()}
    used = sorted((number for number in uses if uses[number]), reverse=True)
    always = {0} & {*used} | ({live.number or 0} if live else set())
    numbers = sorted({*used[:VERSIONS_SHOWN], *always}, reverse=True)
    activity = read_activity(name, numbers)
    versions = Version.objects.filter(skill__name=name, number__in=numbers if live else [])
    tokens = {
        number: listing_tokens(name, description)
        for number, description in versions.values_list("number", "description")
    }
    rows = [
        ActivityRow(each, uses.get(each, 0), activity.get(each), tokens.get(each))
        for each in numbers
    ]
    return {
        "activity_rows": rows,
        "minutes": FOLLOWING.seconds // 60,
        "uses_read": MAX_USES_READ if any(row.uses > MAX_USES_READ for row in rows) else None,
    }


@require_safe
def unmanaged(request: PageRequest) -> HttpResponse:
    """The name is in the query, since an agent may report any."""
    name = request.GET.get("name", "")
    if not name.isprintable():
        raise Http404
    if skill := Skill.objects.filter(name=name).first():  # It has been imported since.
        return redirect(skill)
    if not (context := activity_context(name))["activity_rows"]:
        raise Http404
    return render(request, "skills/unmanaged.html", {"name": name, **context})

"""The pages that only read: a skill's overview, versions, tests and files."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from approvals.handlers import collect_results
from kilearn_core.web.access import PageRequest
from learning.stats.rates import UseCounts
from learning.stats.skill_uses import patterns_under, uses_by_version
from learning.stats.trends import first_of_last, start_of
from skills.content.evals import why_unusable, with_baselines
from skills.content.folders import SKILL_FILE
from skills.evaluation.runners import configured_runner
from skills.evaluation.suite import why_unsupported
from skills.models import Skill, Version
from skills.queries import get_skill, get_version, record_of, records_of
from skills.views.activity import activity_context
from skills.views.automation import open_suggestions
from skills.views.cases.forms import CASES_PER_PAGE
from skills.views.comparison import compare_versions, open_file
from skills.views.drafts import unfiled_improvements
from skills.views.forms import FileQuery, VersionPair
from skills.views.text.files import reading_order
from skills.views.usage import RECENT_DAYS, recent_reach, success_chart

VERSIONS_PER_PAGE = 25
PROPOSALS_LISTED = 8
PATTERNS_LISTED = 5
LONG_PERIOD_DAYS = 90


@require_safe
def detail(request: PageRequest, name: str) -> HttpResponse:
    skill = _find(request, name)
    days = LONG_PERIOD_DAYS if request.GET.get("days") == str(LONG_PERIOD_DAYS) else RECENT_DAYS
    waiting = skill.proposals.open().select_related("request").order_by("pk")
    since = start_of(first_of_last(RECENT_DAYS))
    context = {
        "skill": skill,
        "uses": record_of(skill.live),
        "reach": recent_reach(skill),
        "chart": success_chart(skill, days=days),
        "days": days,
        "periods": (RECENT_DAYS, LONG_PERIOD_DAYS),
        "panel": open_file(skill.live, skill.live, SKILL_FILE, rendered=True),
        "waiting": Paginator(waiting, PROPOSALS_LISTED).page(1),
        "improvements": unfiled_improvements(skill),
        "suggestions": open_suggestions(skill),
        "patterns": patterns_under(name, since=since, limit=PATTERNS_LISTED),
        **activity_context(name, skill.live),
    }
    return render(request, "skills/detail.html", context)


@require_safe
def versions(request: PageRequest, name: str) -> HttpResponse:
    skill = _find(request, name)
    records = records_of(name)
    newest_first = skill.versions.order_by("-number")
    light = newest_first.select_related("parent", "trial").defer("tests", "parent__tests")
    page = Paginator(light, VERSIONS_PER_PAGE).get_page(request.GET.get("page"))
    history = skill.proposals.select_related("request__decided_by", "base", "candidate", "edited")
    history = history.defer("base__tests", "candidate__tests", "edited__tests")
    latest = list(history.order_by("-pk")[:VERSIONS_PER_PAGE])
    results = collect_results([proposal.request for proposal in latest if proposal.request])
    context = {
        "skill": skill,
        "page": page,
        "rows": [(version, records.get((name, version.number), UseCounts())) for version in page],
        "unmanaged": uses_by_version(name).get(0),
        "numbers": list(newest_first.values_list("number", flat=True)),
        "old": page[0].parent,
        "new": page[0],
        "history": [(proposal, results.get(proposal.request_id or 0)) for proposal in latest],
    }
    return render(request, "skills/versions.html", context)


@require_safe
def version(request: PageRequest, name: str, number: int) -> HttpResponse:
    skill = _find(request, name)
    shown = get_version(skill, number)
    context = {
        "skill": skill,
        "version": shown,
        "paths": sorted(shown.files, key=reading_order),
        "panel": open_file(shown, shown, request.GET.get("path", SKILL_FILE)),
    }
    return render(request, "skills/version.html", context)


@require_safe
def compare(request: PageRequest, name: str) -> HttpResponse:
    """By default, the live version against the one that it replaced."""
    skill, pair = _find(request, name), VersionPair(request.GET)
    new = get_version(skill, pair.value("new")) if pair.value("new") else skill.live
    old = get_version(skill, pair.value("old")) if pair.value("old") else new.parent or new
    context = {
        "skill": skill,
        "old": old,
        "new": new,
        "numbers": list(skill.versions.order_by("-number").values_list("number", flat=True)),
        "comparison": compare_versions(old, new),
    }
    return render(request, "skills/compare.html", context)


@require_safe
def tests(request: PageRequest, name: str) -> HttpResponse:
    skill = _find(request, name)
    live, runner = skill.live, configured_runner()
    own = [("", with_baselines(case, live.files)) for case in live.cases]
    rows = [
        (position, place, case, why_unusable(case) or why_unsupported(case, runner))
        for position, (place, case) in enumerate([*own, *live.evals.found])
    ]
    page = Paginator(rows, CASES_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "skill": skill,
        "page": page,
        "left_out": live.evals.left_out,
        "suggestions": open_suggestions(skill),
    }
    return render(request, "skills/tests.html", context)


def _find(request: PageRequest, name: str) -> Skill:
    """A deleted skill keeps its pages, from which it can be restored."""
    return get_skill(name, actor=request.user.actor, deleted=True, with_files=True)


@require_safe
def file(request: PageRequest, version_id: int) -> HttpResponse:
    query, view = FileQuery(request.GET), request.GET.get("view")
    version = get_object_or_404(Version, pk=version_id)
    base = get_object_or_404(Version, pk=query.value("base")) if query.value("base") else None
    lines = (query.value("start"), query.value("stop")) if query.value("stop") else None
    path = request.GET.get("path", "")
    panel = open_file(base, version, path, rendered=view == "rendered", lines=lines)
    if view == "download":
        return _attachment(path.rpartition("/")[2] or "tests.txt", panel.file.content)
    part = ("#blocks" if lines else "#panel") if request.htmx else ""
    return render(request, f"skills/file.html{part}", {"panel": panel, "version": version})


def _attachment(name: str, content: bytes) -> HttpResponse:
    """Never with its own type: a skill's HTML must not run on kilearn's origin."""
    disposition = content_disposition_header(as_attachment=True, filename=name) or "attachment"
    headers = {"Content-Disposition": disposition}
    return HttpResponse(content, content_type="application/octet-stream", headers=headers)

"""The list of signatures, and a signature's page: the advice that an agent gets there."""

import json
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from kilearn_core.auth.actors import Role
from kilearn_core.db.sql import containing
from kilearn_core.errors import NotFound
from kilearn_core.web.access import PageRequest, role_required
from kilearn_core.web.links import keeping_query
from learning.advice.reading import DEFAULT_TOP_K, advise
from learning.models import Pattern, Signature, Tally, TallyKind
from learning.patterns.decisions import reset_breaker
from learning.stats.trends import MAX_DAYS
from learning.views.figures import MAX_LISTED, most_failing
from learning.views.filters import SignatureSearchForm

PER_PAGE = 50


class ResetForm(forms.Form):
    # A locator is named by its tally, since a browser would alter line ends in its text.
    tally = forms.IntegerField()


@require_safe
def search(request: PageRequest) -> HttpResponse:
    form = SignatureSearchForm(request.GET)
    signatures = Signature.objects.order_by("key", "intent_class", "pk")
    if project := form.cleaned_data.get("project"):
        signatures = signatures.filter(project=project)
    if text := form.cleaned_data.get("q"):
        signatures = signatures.filter(containing(text, "key", "intent_class"))
    page = Paginator(signatures.select_related("project"), PER_PAGE).get_page(
        request.GET.get("page")
    )
    tallies = Tally.objects.filter(signature__in=list(page), kind=TallyKind.EVENTS)
    counted = tallies.values_list("signature").annotate(Sum("successes"), Sum("failures"))
    counts = {pk: outcomes for pk, *outcomes in counted}
    rows = [(signature, *counts.get(signature.pk, (0, 0))) for signature in page]
    return render(request, "learning/signatures.html", {"form": form, "page": page, "rows": rows})


@require_safe
def detail(request: PageRequest, pk: int) -> HttpResponse:
    signature = get_object_or_404(Signature.objects.select_related("project"), pk=pk)
    advice = advise(signature.project_id, signature.key, signature.intent_class, sys.maxsize)
    page = Paginator(advice["candidates"], PER_PAGE).get_page(request.GET.get("page"))
    as_served = {**advice, "candidates": advice["candidates"][:DEFAULT_TOP_K]}
    question = {"signature_key": signature.key, "intent_class": signature.intent_class}
    context = {
        "signature": signature,
        "advice": advice,
        "last_failure": _moment(advice["evidence"]["last_failure_at"]),
        "locators": _locators(signature, list(page)),
        "page": page,
        "question": f"GET /api/advice?{urlencode(question, safe=':/')}",
        "answer": json.dumps(as_served, indent=2, ensure_ascii=False),
        "patterns": most_failing(Pattern, signature.tallies.all()),
        "events": signature.events.select_related("pattern").order_by("-occurred_at")[:MAX_LISTED],
        "max_days": MAX_DAYS,
    }
    return render(request, "learning/signature.html", context)


@require_POST
@role_required(Role.REVIEWER)
def reset(request: PageRequest, pk: int) -> HttpResponse:
    signature, form = get_object_or_404(Signature, pk=pk), ResetForm(request.POST)
    tally = form.is_valid() and signature.tallies.filter(pk=form.cleaned_data["tally"]).first()
    if not tally:
        raise NotFound(_("No agent has reported this locator here."), field="tally")
    reset_breaker(
        actor=request.user.actor,
        signature=signature,
        layer=tally.layer,
        locator_kind=tally.locator_kind,
        locator=tally.locator,
    )
    messages.success(request, _("The breaker is closed. Agents may try this locator again."))
    return redirect(keeping_query(signature.get_absolute_url(), request))


def _locators(signature: Signature, ranked: Sequence[Any]) -> list[dict[str, Any]]:
    tallies = signature.tallies.filter(locator__in=[each["locator"] for each in ranked])
    ids = {row[1:]: row[0] for row in tallies.values_list("pk", "layer", "locator_kind", "locator")}
    return [
        {
            **each,
            "open_until": _moment(each["cb_open_until"]),
            "tally": ids.get((each["layer"], each["locator_kind"], each["locator"])),
        }
        for each in ranked
    ]


def _moment(iso: str | None) -> datetime | None:
    return datetime.fromisoformat(iso) if iso else None

from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from approvals.handlers import action_labels
from approvals.models import ApprovalQuerySet, ApprovalRequest
from approvals.vocabulary import RequestStatus, Risk, Verdict
from kilearn_core.db.sql import containing
from kilearn_core.models import Project

ANY = ("", _("Any"))


class QueueFilter(forms.Form):
    """The inbox's filters. They travel with the reviewer from one request to the next."""

    q = forms.CharField(
        label=_("Search"),
        max_length=200,
        required=False,
        widget=forms.SearchInput({"placeholder": _("Subject or author")}),
    )
    project = forms.ModelChoiceField(
        Project.objects.all(), label=_("Project"), empty_label=_("All projects"), required=False
    )
    risk = forms.ChoiceField(
        label=_("Risk"),
        choices=[ANY, *((risk.value, risk.label) for risk in (Risk.HIGH, Risk.MEDIUM))],
        required=False,
    )
    action = forms.ChoiceField(
        label=_("Action"), choices=lambda: [ANY, *action_labels().items()], required=False
    )
    verdict = forms.ChoiceField(
        label=_("Evaluation"), choices=[ANY, *Verdict.choices[1:]], required=False
    )

    @property
    def chosen(self) -> dict[str, Any]:
        """A value that makes no sense, as from an old bookmark, filters nothing."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}

    @property
    def query(self) -> str:
        """What to add to a path in order to keep these filters."""
        query = urlencode({name: self.data[name] for name in self.chosen})
        return f"?{query}" if query else ""

    def requests(self) -> ApprovalQuerySet:
        chosen = self.chosen
        requests = ApprovalRequest.objects.all()
        if text := chosen.pop("q", ""):
            requests = requests.filter(containing(text, "subject", "title", "author_name"))
        return requests.filter(**chosen)


class HistoryFilter(QueueFilter):
    status = forms.ChoiceField(
        label=_("Outcome"), choices=[ANY, *RequestStatus.choices[1:]], required=False
    )


class DecisionForm(forms.Form):
    # A handler's own buttons, such as "approve-canary", are kinds of approval.
    decision = forms.CharField(validators=[RegexValidator(r"\A(approve(-\w+)?|reject)\Z")])
    comment = forms.CharField(required=False)
    revision = forms.IntegerField(required=False)
    risk_confirmed = forms.BooleanField(required=False)

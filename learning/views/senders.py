"""Whose keys sent something: the two filters, and the list that tells one laptop from twelve."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from kilearn_core.models import ApiKey, User

MAX_SENDERS_LISTED = 12


class SenderForm(forms.Form):
    key = forms.ModelChoiceField(
        ApiKey.objects.all(), label=_("Key"), required=False, empty_label=_("All keys")
    )
    person = forms.ModelChoiceField(
        User.objects.filter(pk__in=ApiKey.objects.values("person")),
        label=_("Person"),
        required=False,
        empty_label=_("All people"),
    )

    def sender_fields(self) -> list[forms.BoundField]:
        """The menus that offer a choice, or are in use."""
        keys = list(ApiKey.objects.select_related("person").order_by("name", "pk"))
        people = sorted({key.person for key in keys if key.person}, key=str)
        fields = []
        for name, rows in (("key", keys), ("person", people)):
            if (len(keys) > 1 and rows) or self.data.get(name):
                field: Any = self.fields[name]
                choices = [("", field.empty_label), *((row.pk, str(row)) for row in rows)]
                field.widget = forms.Select(choices=choices)
                fields.append(self[name])
        return fields

    def sent_by(self, key_field: str) -> Q:
        """The rows whose `key_field` fits the two filters."""
        lookups = {"key": key_field, "person": f"{key_field}__person"}
        given = self.cleaned_data
        return Q(**{lookup: given[name] for name, lookup in lookups.items() if given.get(name)})


class Senders(NamedTuple):
    busiest: list[tuple[ApiKey, int]]
    key_count: int
    person_count: int


def list_senders(counts: Iterable[tuple[int | None, int]]) -> Senders:
    """From a count for each key's id. What was imported has no key, and is left out."""
    by_id = dict(counts)
    keys = ApiKey.objects.filter(pk__in=filter(None, by_id)).select_related("person")
    ranked = sorted(((key, by_id[key.pk]) for key in keys), key=lambda pair: -pair[1])
    people = {key.person_id for key in keys} - {None}
    return Senders(ranked[:MAX_SENDERS_LISTED], len(ranked), len(people))

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm, CharField, HiddenInput
from django.forms.renderers import TemplatesSetting

from kilearn_core.auth.keys import new_token
from kilearn_core.errors import Conflict, Invalid, TooLarge


class Renderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


class SubmissionField(CharField):
    """A random value for each form shown. A reload or a double click sends the same one again."""

    def __init__(self) -> None:
        super().__init__(initial=new_token, required=False, max_length=40, widget=HiddenInput)


@contextmanager
def refusals_shown_on(form: BaseForm) -> Iterator[None]:
    """A service's refusal becomes the form's error, so that nothing typed is lost."""
    try:
        yield
    except (Conflict, Invalid, TooLarge) as refusal:
        form.add_error(refusal.field if refusal.field in form.fields else None, str(refusal))


def replace_value(form: BaseForm, field: str, value: object) -> None:
    """Change a hidden field of a refused form, so that sending the form again is a new request."""
    form.data = {**dict(form.data.items()), form.add_prefix(field): value}

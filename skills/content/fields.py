"""The kinds of value that tests and their graders are made of."""

from typing import Annotated, Any

from django.utils.translation import gettext as _
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from kilearn_core.errors import Refusal
from skills.content.folders import (
    MAX_FILES,
    check_folder,
    check_path,
    check_size,
    decode_files,
    encode_files,
)

MAX_FIELDS = 50
MAX_COMMAND_CHARACTERS = 100_000


class Strict(BaseModel):
    # A misspelt field would be dropped without a word, and could make a test that cannot fail.
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_floods(cls, value: Any) -> Any:
        """pydantic would build one error for each unknown field."""
        if isinstance(value, dict) and len(value) > MAX_FIELDS:
            raise ValueError(_("It has far too many fields."))
        return value


def refuse_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(_("It cannot hold a NUL character."))
    return text


def require_text(text: str) -> str:
    if not text.strip():
        raise ValueError(_("It cannot be blank."))
    return refuse_nul(text)


def _check_path(path: str) -> str:
    try:
        check_path(path := path.removeprefix("./"))
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None
    return path


def refuse_file_floods(value: Any) -> Any:
    """pydantic would build errors for each wrong entry, and for each entry inside those."""
    if isinstance(value, dict):
        check_size(file_count=len(value), size=0)
        if sum(len(each) for each in value.values() if isinstance(each, dict)) > 2 * MAX_FILES:
            raise ValueError(_("It has far too many fields."))
    return value


def _canonical_files(value: Any) -> Any:
    """The same bytes are always stored the same way, so that equal tests compare equal."""
    if not isinstance(value, dict):
        return value
    try:
        check_size(file_count=len(value), size=0)
        files = decode_files({str(path): content for path, content in value.items()})
        check_folder(files)
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None
    return encode_files(dict(sorted(files.items())))


Label = Annotated[str, StringConstraints(max_length=200), AfterValidator(require_text)]
Sentence = Annotated[str, StringConstraints(max_length=10_000), AfterValidator(require_text)]
LongText = Annotated[
    str, StringConstraints(max_length=MAX_COMMAND_CHARACTERS), AfterValidator(require_text)
]
RelativePath = Annotated[str, AfterValidator(_check_path)]
Fixtures = Annotated[
    dict[str, str | dict[str, str]],
    BeforeValidator(_canonical_files),
    Field(description='Each relative path, with its text or {"base64": "..."}.'),
]

import json
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.db import models
from pydantic_core import PydanticSerializationError, to_json

if TYPE_CHECKING:
    TextField = models.TextField[Any, Any]
else:
    TextField = models.TextField


def exact_json(value: Any) -> str:
    try:
        return to_json(value).decode()
    except PydanticSerializationError:  # A lone surrogate, which Python escapes as JSON does.
        text = json.dumps(value, ensure_ascii=False, default=datetime.isoformat)
        return text.encode(errors="backslashreplace").decode()


class ExactJSONField(TextField):
    """JSON as text. PostgreSQL's jsonb would reorder keys, and refuse NUL and lone surrogates."""

    def from_db_value(self, value: str | None, *_context: object) -> Any:
        # An outer join gives None.
        return value and json.loads(value, parse_constant=lambda _: None)

    def to_python(self, value: Any) -> Any:
        return value

    def get_prep_value(self, value: Any) -> str:
        return exact_json(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)

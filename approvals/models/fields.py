"""A column for what agents, models and people write."""

from typing import TYPE_CHECKING, Any

from django.db import models

from sayso import exactjson

if TYPE_CHECKING:
    _TextField = models.TextField[Any, Any]
else:
    _TextField = models.TextField


class ExactJSONField(_TextField):
    """JSON kept as text, so that digits, key order and NUL characters survive in any database."""

    def from_db_value(self, value: str | None, expression: object, connection: object) -> Any:
        return None if value is None else exactjson.loads(value)

    def get_prep_value(self, value: object) -> str | None:
        return None if value is None else exactjson.dumps(value)

    def to_python(self, value: object) -> object:
        return value


def choices(words: Any) -> list[tuple[str, str]]:
    """The choices of a column that holds one of the library's enums."""
    return [(word.value, word.value) for word in words]

"""Lists, a page at a time. A cursor is the last row's number, so rows that arrive meanwhile shift nothing."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from enum import Enum
from typing import Annotated, Literal, TypeVar

from django.db.models import Model, QuerySet
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from approvals.presenting import shapes
from approvals.words import InLowerCase
from sayso.errors import InvalidRequest

MAX_LIMIT = 500

Row = TypeVar("Row", bound=Model)
Item = TypeVar("Item")
Shown = TypeVar("Shown")
Order = Annotated[Literal["newest", "oldest"], InLowerCase]


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise PydanticCustomError("moment", "It must be in the years from 1970 to 9998")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[Annotated[datetime, AfterValidator(_in_utc)] | None, BeforeValidator(lambda given: given or None)]


class Paging(BaseModel):
    limit: int = Field(50, ge=1, description=f"At most {MAX_LIMIT} are given")
    cursor: Annotated[Annotated[int, Field(ge=0, lt=2**63)] | None, BeforeValidator(lambda given: given or None)] = None
    order: Order = "newest"

    def of_rows(
        self, rows: QuerySet[Row], present: Callable[[Sequence[Row]], list[Shown]], *, by: str = "pk"
    ) -> shapes.Page[Shown]:
        """One page of a table, in the order of its numeric column `by`."""
        limit, is_newest_first = min(self.limit, MAX_LIMIT), self.order == "newest"
        if self.cursor is not None:
            rows = rows.filter(**{f"{by}__{'lt' if is_newest_first else 'gt'}": self.cursor})
        found = list(rows.order_by(f"-{by}" if is_newest_first else by)[: limit + 1])
        cursor = str(getattr(found[limit - 1], by)) if len(found) > limit else None
        return {"items": present(found[:limit]), "nextCursor": cursor}

    def of_list(self, items: Sequence[Item], present: Callable[[Item], Shown]) -> shapes.Page[Shown]:
        """One page of a list that never changes."""
        start = self.cursor or 0
        end = start + min(self.limit, MAX_LIMIT)
        ordered = items[::-1] if self.order == "newest" else items
        return {"items": [*map(present, ordered[start:end])], "nextCursor": str(end) if end < len(items) else None}


def statuses(given: str, known: type[Enum]) -> list[str]:
    """The statuses in `?status=`, which may list several, with commas between."""
    words, choices = [word.strip().upper() for word in given.split(",") if word.strip()], list(known.__members__)
    if unknown := [word for word in words if word not in choices]:
        raise InvalidRequest(f'status: "{unknown[0]}" is not one of {", ".join(choices)}')
    return words

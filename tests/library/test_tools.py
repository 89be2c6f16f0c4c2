from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel

from sayso import InvalidArguments, InvalidDefinition, ToolContext, exactjson, tool


class Address(BaseModel):
    street: str
    zip: int = 0


@tool
def book(day: date, price: float, to: Address, ctx: ToolContext, seats: int = 1, limit: int = None):  # noqa: RUF013
    """Book a trip.

    Args:
        day: When it starts
    """
    return seats


GIVEN = '{"to":{"zip":7,"street":"x"},"price":1.50,"day":"2030-01-02"}'


def test_the_schema_comes_from_the_signature_and_docstring_without_the_context():
    assert (book.name, book.description) == ("book", "Book a trip.")
    assert list(book.schema["properties"]) == ["day", "price", "to", "seats", "limit"]
    assert book.schema["properties"]["day"]["description"] == "When it starts"
    assert book.schema["required"] == ["day", "price", "to"]


def test_a_tool_can_still_be_called():
    assert book(None, None, None, None, seats=3) == 3


def test_the_normal_form_fills_defaults_and_keeps_order_and_digits():
    normal = book.signature.normalise(exactjson.loads(GIVEN))
    assert exactjson.dumps(normal) == GIVEN[:-1] + ',"seats":1,"limit":null}'
    assert book.signature.bind(normal) == {
        "day": date(2030, 1, 2),
        "price": 1.5,
        "to": Address(street="x", zip=7),
        "seats": 1,
        "limit": None,
    }


def test_what_was_shown_is_a_valid_edit():
    normal = book.signature.normalise(exactjson.loads(GIVEN))
    assert book.signature.normalise_edit(normal) == normal


def test_a_number_that_a_float_would_round_is_shown_rounded():
    normal = book.signature.normalise(exactjson.loads(GIVEN) | {"price": 2**53 + 1})
    assert normal["price"] == 2**53


def test_an_edit_may_not_hold_a_nested_field_that_would_be_dropped():
    with pytest.raises(InvalidArguments) as refusal:
        book.signature.normalise_edit(exactjson.loads(GIVEN) | {"to": {"street": "x", "zap": 1}})
    assert list(refusal.value.fields) == ["to.zap"]


def test_a_validator_that_changes_the_value_each_time_is_refused():
    @tool
    def pay(cents: Annotated[Decimal, AfterValidator(lambda dollars: dollars * 100)]): ...

    with pytest.raises(InvalidArguments, match="changes the value"):
        pay.signature.normalise({"cents": 1})


def yields():
    yield 1


def takes_anything(*things): ...


@pytest.mark.parametrize(
    ("function", "said"),
    [(lambda: 1, "cannot name a tool"), (yields, "yields"), (takes_anything, "cannot be passed by name")],
)
def test_a_function_that_cannot_be_a_tool_says_why(function, said):
    with pytest.raises(InvalidDefinition, match=said):
        tool(function)


@tool
def schedule(
    at: datetime,
    tags: set[str],
    code: Annotated[str, AfterValidator(str.upper)],
    most: Annotated[int, AfterValidator(abs)],
): ...


PLAN = {"at": "2030-01-02T10:00:00Z", "tags": ["a", "b"], "code": "X", "most": 1}


@pytest.mark.parametrize("edit", [{"at": "20270105"}, {"at": "1430"}, {"most": -5}])
def test_an_edit_that_would_run_as_something_else_is_refused(edit):
    with pytest.raises(InvalidArguments, match="This would run as") as refusal:
        schedule.signature.normalise_edit(PLAN | edit)
    assert list(refusal.value.fields) == list(edit)


@pytest.mark.parametrize("edit", [{"at": "2030-01-02 10:00+00:00"}, {"tags": ["b", "a", "b"]}, {"code": "x"}])
def test_an_edit_may_spell_the_same_value_in_another_way(edit):
    assert schedule.signature.normalise_edit(PLAN | edit) == PLAN


def test_a_set_is_shown_in_one_order_in_every_process():
    tags = [f"tag{number:02}" for number in range(40)]
    assert schedule.signature.normalise(PLAN | {"tags": tags[::-1]})["tags"] == tags

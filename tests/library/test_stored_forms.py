import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import (
    AssistantMessage,
    InvalidState,
    KeyStrategy,
    OverAllState,
    ToolCall,
    ToolMessage,
    UserMessage,
    exactjson,
)
from sayso.graph import codec
from sayso.graph.state import Change

texts = st.text(st.characters(codec="utf-8"), max_size=8)
messages = st.one_of(
    st.builds(UserMessage, texts),
    st.builds(ToolMessage, texts, texts, texts),
    st.builds(
        AssistantMessage, texts, st.lists(st.builds(ToolCall, texts, st.dictionaries(texts, st.integers()), texts))
    ),
)
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.decimals(allow_nan=False),
    texts,
    st.uuids(),
    st.dates(),
)
values = st.recursive(
    scalars | messages | st.frozensets(st.integers(), max_size=1),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(texts | st.integers() | st.just("$type"), inner),
    max_leaves=8,
)


@given(values)
def test_a_stored_value_comes_back_with_its_type_and_order(value):
    changes = (Change("key", KeyStrategy.REPLACE, value),)
    assert repr(codec.decode(codec.encode(changes))) == repr(changes)


@given(st.lists(st.lists(st.integers(), max_size=3), max_size=8))
def test_replaying_changes_gives_the_state_without_the_strategys_code(updates):
    state, log = OverAllState({}, {"odd": lambda old, new: [n for n in (old or []) + new if n % 2][-4:]}), []
    for update in updates:
        changes = state.changes_for({"odd": update})
        state = state.after(changes)
        log += codec.decode(codec.encode(changes))
    assert OverAllState().after(log) == state


@given(st.from_regex(r"-?(0|[1-9][0-9]{0,30})\.[0-9]{1,30}([eE][+-]?[0-9]{1,3})?|[1-9][0-9]{0,30}", fullmatch=True))
def test_numbers_keep_their_digits(digits):
    assert exactjson.dumps(exactjson.parse(f"[{digits}]")) == f"[{digits}]"


def test_a_value_that_cannot_be_stored_names_its_key():
    with pytest.raises(InvalidState, match='"socket" cannot be stored: it holds a object'):
        codec.encode([Change("socket", KeyStrategy.REPLACE, object())])


@pytest.mark.parametrize(
    "text", ["{", "NaN", "1e99999999999999999999", '"\\ud800"', "[" * 70 + "]" * 70, "[" * 100_000, "9" * 5000]
)
def test_json_that_could_not_be_kept_is_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        exactjson.parse(text)


def test_sameness_ignores_order_and_trailing_zeros_but_not_types():
    assert exactjson.same(exactjson.parse('{"a": 1.50, "b": [1]}'), {"b": [1.0], "a": 1.5})
    assert not any(exactjson.same([1], other) for other in ([True], ["1"], [1, 1], 1, {"0": 1}))

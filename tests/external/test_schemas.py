import socket

import pytest

from sayso import exactjson
from tests.support.client import answer, meanwhile, next_frame, ok, refund_call, refused, submission

SCHEMA = {
    "type": "object",
    "properties": {"order": {"$ref": "#/$defs/id"}, "amount": {"type": "number", "maximum": 500, "multipleOf": 0.01}},
    "required": ["order", "amount"],
    "$defs": {"id": {"type": "string", "pattern": "^[A-Z]+$"}},
}


@pytest.fixture
def pause(bot, thread):
    return bot.submit(thread, refund_call(schema=SCHEMA))


@pytest.mark.parametrize(
    ("arguments", "field"),
    [({"order": "A", "amount": 501}, "amount"), ({"order": "a", "amount": 1}, "order"), ({"order": "A"}, "amount")],
)
def test_an_edit_that_breaks_the_schema_is_refused_at_its_field(reviewer, pause, arguments, field):
    response = reviewer.edit(pause, arguments)
    assert refused(response) == (422, "INVALID_ARGUMENTS")
    assert list(response.json()["fields"]) == [field]
    with reviewer.socket() as inbox:
        edit = answer(pause, "EDITED", arguments=arguments)
        inbox.send(
            exactjson.dumps({"type": "decide", "ref": 1, "interruptionId": pause["id"], "toolFeedbacks": [edit]})
        )
        assert next_frame(inbox, lambda frame: "ref" in frame)["code"] == "INVALID_ARGUMENTS"
    assert reviewer.call_of(pause)["result"] is None


def test_an_edit_that_fits_is_what_the_claim_gives(bot, reviewer, pause):
    ok(reviewer.edit(pause, '{"order":"B","amount":0.07,"unlisted":true}'))
    claim = ok(bot.claim(pause), 201)
    assert claim["argumentsJson"] == '{"order":"B","amount":0.07,"unlisted":true}'
    assert claim["argumentsJson"] in claim["notice"]


def test_a_schema_may_forbid_unlisted_fields(bot, reviewer, thread):
    pause = bot.submit(thread, refund_call(schema=SCHEMA | {"additionalProperties": False}))
    response = reviewer.edit(pause, {"order": "A", "amount": 1, "amonut": 2})
    assert response.json()["fields"] == {"amonut": "There is no such field"}


def test_a_schema_makes_the_server_fetch_nothing(bot, reviewer, thread, tmp_path):
    (tmp_path / "other.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema"
        for target in (url, (tmp_path / "other.json").as_uri()):
            schema = {"properties": {"absent": {"$ref": target}}}
            response = bot.post("/interruptions", submission(thread, refund_call(schema=schema)))
            assert refused(response) == (422, "INVALID_REQUEST")
            assert "Nothing is fetched" in response.json()["detail"]
        ok(reviewer.edit(bot.submit(thread, refund_call(schema={"$schema": url, "$id": url})), {"amount": 1}))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_pattern_that_never_ends_is_cut_off_and_the_next_edit_is_checked(bot, reviewer, second_reviewer, thread):
    pause = bot.submit(thread, refund_call(schema={"properties": {"order": {"pattern": "^(a+)+$"}}}))
    editing = meanwhile(reviewer.edit, pause, {"order": "a" * 60 + "!"})
    ok(second_reviewer.approve(bot.submit(thread)))
    assert "took too long" in editing().json()["detail"]
    assert refused(reviewer.edit(pause, {"order": "b"})) == (422, "INVALID_ARGUMENTS")
    ok(reviewer.edit(pause, {"order": "aa"}))


def test_references_that_multiply_are_refused(bot, thread):
    levels = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 10} for n in range(20)}
    schema = {"$ref": "#/$defs/0", "$defs": levels | {"20": {}}}
    response = bot.post("/interruptions", submission(thread, refund_call(schema=schema)))
    assert refused(response) == (422, "INVALID_REQUEST")
    assert "took too long" in response.json()["detail"]

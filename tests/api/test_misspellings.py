"""A field or parameter that would be ignored, where its sender must think that it counts, is refused."""

from dataclasses import asdict
from uuid import uuid4

import pytest

from sayso import Client
from tests.live.test_socket import decide
from tests.support.client import answer, as_its_owner_sees, ok, refused

LOWER = {"order": "A", "amount": 4}


@pytest.mark.parametrize(
    ("result", "fields", "said"),
    [
        ("APPROVED", {"args": LOWER}, "toolFeedbacks.0.args: There is no such field"),
        ("APPROVED", {"verison": 2}, "verison"),
        ("REJECTED", {"message": "Too much"}, "message"),
        ("APPROVED", {"argumentsJson": '{"order":"A","amount":4}'}, "argumentsJson"),
        ("EDITED", {"arguments": {"order": "A", "amount": 100}, "argumentsJson": '{"amount":4}'}, "argumentsJson"),
        ("EDITED", {"arguments": LOWER, "name": "credit"}, "refund"),
    ],
)
def test_a_decision_that_would_be_misread_records_nothing_on_either_way_in(
    reviewer, pending_refund, result, fields, said
):
    misread = answer(pending_refund, result, **fields)
    response = reviewer.decide(pending_refund, misread)
    assert (refused(response), said in response.json()["detail"]) == ((422, "INVALID_REQUEST"), True)
    with reviewer.socket() as socket:
        assert said in decide(socket, pending_refund, misread)["detail"]
    assert as_its_owner_sees(reviewer.again(pending_refund)) == pending_refund


def test_a_field_beside_the_answers_is_refused(reviewer, pending_refund):
    body = {"toolFeedbacks": [answer(pending_refund, "APPROVED")], "arguments": LOWER}
    response = reviewer.post(f"/interruptions/{pending_refund['id']}/decisions", body)
    assert response.json()["detail"] == "arguments: There is no such field"


def test_a_whole_interruption_can_be_sent_back_with_an_edit(bot, reviewer, pending_refund, ledger):
    [call] = pending_refund["toolFeedbacks"]
    body = pending_refund | {"toolFeedbacks": [call | {"result": "EDITED", "arguments": LOWER}]}
    ok(reviewer.post(f"/interruptions/{pending_refund['id']}/decisions", body))
    bot.told(pending_refund)
    assert ledger.entries == [("refund", "A", 4)]


@pytest.mark.parametrize("as_json", [lambda call: call.model_dump(), lambda call: asdict(call.read(""))])
def test_the_librarys_own_record_of_a_call_can_be_sent_back(server, bot, thread, as_json):
    with Client(server.url, server.key("first")) as client:
        pause = client.get_interruption(bot.submit(thread)["id"])
        assert client.decide(pause.id, [as_json(pause.tool_feedbacks[0]) | {"result": "APPROVED"}]).status == "DECIDED"


def test_other_requests_refuse_a_misspelt_field(bot, reviewer, thread):
    pause = ok(reviewer.approve(bot.submit(thread)))
    claim = ok(bot.claim(pause), 201)
    write = {"lease": str(uuid4()), "act": {"type": "begin", "metdata": {}}}
    for field, response in {
        "claim_id": bot.settle(pause, "SUCCEEDED", claim_id=claim["claimId"]),
        "confg": bot.resume(pause, {"confg": pause["config"]}),
        "metdata": bot.post(f"/threads/{thread}-saved/checkpoints", write),
    }.items():
        assert f"{field}: There is no such field" in response.json()["detail"]
    ok(bot.settle(pause, "SUCCEEDED", **claim))


def test_a_parameter_that_a_write_would_ignore_is_refused(bot, admin, pending_refund, thread):
    edit = admin.http.patch(f"/threads/{thread}/state?owner=bot&dryRun=true", json={"values": {"input": "x"}})
    erase = admin.http.delete(f"/threads/{thread}?ownr=bot")
    assert (refused(edit)[0], erase.json()["detail"]) == (422, "ownr: There is no such parameter. Write owner")
    assert bot.again(pending_refund) == pending_refund
    ok(bot.http.post(f"/runs/{pending_refund['runId']}/cancel?trace=a-proxys-own"))


def test_a_misspelt_filter_is_refused_and_a_strangers_parameter_is_not(reviewer):
    assert reviewer.get("/interruptions", tools="read").json()["detail"].endswith("Write tool")
    ok(reviewer.get("/interruptions", _="1700000000"))

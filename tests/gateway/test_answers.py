"""A person answers an MCP call in its tool's place, or the model's question."""

from tests.api.test_answers import respond
from tests.support.client import ok, refused
from tests.support.ledger import eventually
from tests.support.mcp_agent import said, waiting


def test_an_answer_reaches_the_model_whatever_the_tools_output_schema(connect, reviewer, order, ledger):
    agent = connect("answering")
    for tool, arguments, is_error in [("refund", {"amount": 100}, False), ("count", {}, True)]:
        call = agent.start(tool, order=order, **arguments)
        ok(respond(reviewer, waiting(reviewer, order), "Three"))
        assert said(call.result()) == "This call was not run. A person answered in the tool's place: Three"
        assert (call.result().meta["sayso/status"], call.result().is_error) == ("ANSWERED", is_error)
    assert ledger.entries == []


def test_a_model_asks_where_that_is_turned_on_and_no_rule_answers_for_the_person(connect, reviewer, order):
    assert "ask_person" not in connect("shop").tools()
    agent = connect("open_asking")
    assert "ask_person" in agent.tools()
    assert "question: This field is required" in said(agent.call("ask_person"))
    call = agent.start("ask_person", question=f"Refund {order} how?", options=["Card", "Voucher"])
    [pause] = eventually(lambda: ok(reviewer.get("/interruptions", agent="open_asking", q=order))["items"])
    assert refused(reviewer.approve(pause)) == (422, "RESULT_NOT_ALLOWED")
    ok(respond(reviewer, pause, "Voucher"))
    assert (said(call.result()), call.result().is_error) == ("A person answered: Voucher", False)

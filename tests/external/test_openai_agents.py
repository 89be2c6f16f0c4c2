"""What is particular to the OpenAI Agents SDK. `test_adapters.py` has what all adapters share."""

import asyncio
import json

import agents
import pytest
from agents import Agent, Runner, ToolGuardrailFunctionOutput, function_tool
from agents.mcp import MCPServerStreamableHttp
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import BaseModel

from sayso.adapters.openai_agents import gate
from sayso.errors import InvalidDefinition
from tests.support.client import meanwhile, ok
from tests.support.frameworks import ASKED, GATED, OpenAIAgents, openai_model
from tests.support.ledger import eventually

pytestmark = pytest.mark.usefixtures("settings")


def run(agent, **options):
    return asyncio.run(Runner.run(agent, "Refund me", **options))


def calls(*names):
    """A model that makes these calls, one in a turn."""
    turns = [[function_call(name, ASKED if name == "refund" else {}, call_id=f"{name}-1")] for name in names]
    return ScriptedModel([*turns, [assistant_message("Done.")]])


def test_a_tools_own_timeout_does_not_count_the_wait_for_a_reviewer(reviewer, thread, ledger):
    @agents.function_tool(timeout=0.05)
    async def refund(order: str, amount: int) -> str:
        ledger.write(order, amount)
        await asyncio.Event().wait()

    told = meanwhile(OpenAIAgents(refund, thread).run)
    ok(reviewer.approve(reviewer.next_pause(thread)))
    ok(reviewer.settle(reviewer.next_pause(thread, unknown=True), "FAILED"))
    assert "a human reviewer found that it failed" in told()
    assert ledger.entries == [("A", 100)]


@pytest.mark.parametrize("closed", ["before gating", "on the original", "on the copy"])
def test_a_cycle_of_handoffs_comes_back_to_the_gate(closed, refund, reviewer, thread, ledger):
    seats = Agent("seats", model=calls("transfer_to_triage", "refund"), tools=[function_tool(refund)])
    triage = Agent("triage", model=calls("transfer_to_seats"), handoffs=[seats])
    if closed == "before gating":
        seats.handoffs.append(triage)
    gated = gate(seats, GATED, thread_id=thread)
    if closed != "before gating":
        (seats if closed == "on the original" else gated).handoffs.append(triage)
    result = meanwhile(run, gated)
    assert ok(reviewer.reject(reviewer.next_pause(thread)))["agent"] == "seats"
    assert (result().last_agent is gated, ledger.entries) == (True, [])


def test_the_last_agent_keeps_the_gate_in_the_next_run_and_the_original_has_none(refund, reviewer, thread, ledger):
    payer = Agent("payer", model=calls(), tools=[function_tool(refund)])
    lead = Agent("lead", model=calls("transfer_to_payer"), handoffs=[payer])
    last = run(gate(lead, GATED, thread_id=thread)).last_agent
    assert last == payer
    told = meanwhile(run, last.clone(model=openai_model()))
    ok(reviewer.reject(reviewer.next_pause(thread)))
    assert ("rejected" in told().final_output, ledger.entries) == (True, [])
    assert run(payer.clone(model=openai_model())).final_output == "Refunded 100."


def test_a_star_gates_a_tool_that_is_added_later(refund, reviewer, thread, ledger):
    gated = gate(Agent("support", model=openai_model()), {"*": "Any tool"}, thread_id=thread)
    gated.tools.append(function_tool(refund))
    told = meanwhile(run, gated)
    ok(reviewer.reject(reviewer.next_pause(thread)))
    assert ("rejected" in told().final_output, ledger.entries) == (True, [])


def test_a_gated_tool_stays_gated_in_another_agent(refund, reviewer, thread, ledger):
    tools = gate(Agent("support", tools=[function_tool(refund)]), GATED, thread_id=thread).tools
    told = meanwhile(run, Agent("other", model=openai_model(), tools=tools))
    ok(reviewer.reject(reviewer.next_pause(thread)))
    assert ("rejected" in told().final_output, ledger.entries) == (True, [])


@pytest.mark.parametrize("tool", [agents.WebSearchTool(), agents.ShellTool(executor=print)], ids=lambda each: each.name)
def test_a_tool_that_cannot_be_wrapped_must_be_left_out_by_name(tool):
    child = Agent("child", tools=[tool])
    for agent in (child, Agent("lead", handoffs=[child]), Agent("lead", tools=[child.as_tool("ask", "Asks")])):
        for gated in ({"*": ""}, {tool.name: ""}):
            with pytest.raises(InvalidDefinition, match=f'add "{tool.name}": False'):
                gate(agent, gated)
        gate(agent, {"*": "", tool.name: False})


def run_with_shop(shop, thread, gated, model, **options):
    async def connected():
        async with MCPServerStreamableHttp({"url": shop.url}, **options) as server:
            payer = Agent("payer", model=model, mcp_servers=[server])
            lead = Agent("lead", model=calls("transfer_to_payer"), handoffs=[payer])
            return (await Runner.run(gate(lead, gated, thread_id=thread), "Refund me")).final_output

    return asyncio.run(connected())


@pytest.mark.parametrize("gated", [GATED, {"*": ""}], ids=["named", "star"])
def test_an_mcp_servers_tool_is_gated(gated, shop, reviewer, thread, ledger):
    told = meanwhile(run_with_shop, shop, thread, gated, openai_model())
    pause = reviewer.next_pause(thread)
    assert (pause["agent"], ledger.entries) == ("payer", [])
    ok(reviewer.edit(pause, {"order": "A", "amount": 40}))
    assert ("edited this call" in told(), ledger.entries) == (True, [("A", 40)])


def test_a_name_that_no_mcp_server_has_fails_the_run(shop, thread, ledger):
    with pytest.raises(InvalidDefinition, match=r"refnd.*refund"):
        run_with_shop(shop, thread, {"refnd": ""}, openai_model())
    assert ledger.entries == []


def test_an_mcp_call_that_gets_no_answer_is_unknown(shop, reviewer, thread):
    told = meanwhile(run_with_shop, shop, thread, {"*": ""}, openai_model("hang_up", {}))
    ok(reviewer.approve(reviewer.next_pause(thread)))
    ok(reviewer.settle(reviewer.next_pause(thread, unknown=True), "SUCCEEDED", output="It went through."))
    assert told() == "It went through."


def test_two_users_who_open_alike_get_two_threads_and_each_run_keeps_its_own(refund, reviewer, thread):
    def pending():
        return reviewer.pauses("", status="PENDING", agent=thread)

    def threads_of_a_run(**options):
        turns = [[function_call("refund", ASKED, call_id=name)] for name in "ab"]
        model = ScriptedModel([*turns, [assistant_message("Done.")]])
        done = meanwhile(run, gated.clone(model=model), **options)
        threads = {ok(reviewer.approve(eventually(pending)[0]))["config"]["threadId"] for _ in turns}
        done()
        return threads

    gated = gate(Agent(thread, tools=[function_tool(refund)]), GATED)
    [first], [second] = threads_of_a_run(), threads_of_a_run()
    assert first != second
    assert threads_of_a_run(run_config=agents.RunConfig(group_id=thread)) == {thread}


@pytest.mark.parametrize("behaviour", ["reject", "raise"])
def test_a_tools_input_guardrail_sees_an_edit(behaviour, refund, reviewer, thread, ledger):
    @agents.tool_input_guardrail
    def at_most_100(data):
        assert data.context.tool_call.arguments == data.context.tool_arguments
        if json.loads(data.context.tool_arguments)["amount"] <= 100:
            return ToolGuardrailFunctionOutput.allow()
        if behaviour == "raise":
            return ToolGuardrailFunctionOutput.raise_exception()
        return ToolGuardrailFunctionOutput.reject_content("Over the limit.")

    told = meanwhile(OpenAIAgents(function_tool(refund, tool_input_guardrails=[at_most_100]), thread).run)
    pause = ok(reviewer.edit(reviewer.next_pause(thread), {"order": "A", "amount": 4000}))
    if behaviour == "raise":
        with pytest.raises(agents.ToolInputGuardrailTripwireTriggered):
            told()
    else:
        assert told().endswith('{"order":"A","amount":4000}.\n\nOver the limit.')
    assert (reviewer.call_of(pause)["execution"]["status"], ledger.entries) == ("FAILED", [])


@pytest.mark.parametrize("gated", [GATED, {"refund": False}], ids=["gated", "left out"])
def test_a_tools_own_approval_is_still_asked_for(gated, refund, reviewer, thread, ledger):
    async def is_large(context, arguments, call_id):
        return arguments["amount"] > 50

    resume = OpenAIAgents(function_tool(refund, needs_approval=is_large), thread, gated=gated, pause=True).run()
    assert ledger.entries == []
    for pause in reviewer.pauses(thread):
        ok(reviewer.approve(pause))
    assert resume() == "Refunded 100."


@pytest.mark.parametrize("result", ["rejected", "edited"])
def test_the_model_hears_of_a_decision_on_a_tool_with_an_output_schema(result, reviewer, thread):
    class Receipt(BaseModel):
        paid: int

    @function_tool(output_type=Receipt)
    def refund(order: str, amount: int) -> Receipt:
        return Receipt(paid=amount)

    told = meanwhile(OpenAIAgents(refund, thread).run)
    pause = reviewer.next_pause(thread)
    ok(reviewer.reject(pause) if result == "rejected" else reviewer.edit(pause, {"order": "A", "amount": 4}))
    assert f"A human reviewer {result} this call" in told()
    assert ('{"paid":4}' in told()) == (result == "edited")


def test_ids_and_names_past_the_servers_limit_do_not_block_a_call(refund, reviewer, thread):
    model = openai_model(call_id=lambda: "call\n" + "signature" * 500)
    told = meanwhile(
        run, gate(Agent("a" * 300, model=model, tools=[function_tool(refund)]), GATED, thread_id=thread * 9)
    )
    [pause] = eventually(lambda: ok(reviewer.get("/interruptions", q=thread, status="PENDING"))["items"])
    ok(reviewer.approve(pause))
    assert told().final_output == "Refunded 100."

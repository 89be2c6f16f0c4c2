"""A rule's budget lets through so much and no more."""

import re
from functools import partial

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from approvals.rules import format
from sayso import Client, Expired, InvalidRequest, exactjson
from sayso.adapters.langgraph import run_with_review
from tests.support.client import at_once, ok, refund_call
from tests.support.langgraph_graphs import State
from tests.support.ledger import eventually
from tests.support.puppet import call, script
from tests.support.team import refund, toml


@pytest.fixture
def budget(settings, thread):
    """Each test has a rule of its own name, and so an empty budget."""

    def budget(*later, tool="refund", **keys):
        keys = {"sum": "args.amount", "limit": 500, "seconds": 3600} | keys
        keys = {key: value for key, value in keys.items() if value is not None}
        settings.rules({"name": thread, "tool": tool, "owner": "bot", "effect": "allow", "budget": keys}, *later)

    return budget


@pytest.fixture
def submit(bot, thread):
    def submit(amount, order="A", thread=thread, **fields):
        return bot.submit(thread, refund_call(arguments={"order": order, "amount": amount}), **fields)

    return submit


def is_allowed(pause):
    return pause["toolFeedbacks"][0]["result"] == "APPROVED"


def age(server, pause, seconds):
    shifted = "at + ?::interval" if server.database_url else "strftime('%Y-%m-%d %H:%M:%f', at, ?)"
    sql = f"UPDATE approvals_spending SET at = {shifted} WHERE interruption_id = ?"
    server.sql(sql, f"-{seconds} seconds", pause["number"])


def test_of_twenty_at_once_exactly_five_are_allowed_and_the_card_says_why(budget, submit, settings, reviewer, thread):
    budget()
    pauses = at_once(*(partial(submit, 100, thread=f"{thread} {number}") for number in range(20)))
    assert sum(map(is_allowed, pauses)) == 5
    waiting = next(each for each in pauses if not is_allowed(each))
    assert reviewer.call_of(waiting)["overBudget"] == [
        f'The budget of "{thread}" has run out: 500 of 500 is spent within 1 hour, and this call needs 100.'
    ]
    assert "overBudget" not in waiting["toolFeedbacks"][0]
    settings.rules()
    budget(limit=600)
    assert "500 of 600 spent" in settings.http.get("/settings/rules").text
    assert [is_allowed(submit(100)) for _ in range(2)] == [True, False]


def test_decimals_add_exactly_and_what_is_no_amount_is_not_allowed(budget, submit, bot, thread):
    budget(limit=0.3)
    assert not any(
        is_allowed(submit(odd)) for odd in (-1, "0.1", None, True, exactjson.loads("0.30000000000000000001"))
    )
    calls = [refund_call(id=str(number), arguments={"amount": 0.1}) for number in range(4)]
    assert [each["result"] for each in bot.submit(thread, *calls)["toolFeedbacks"]] == [*["APPROVED"] * 3, None]
    assert not is_allowed(submit(exactjson.loads("1e-200")))


def test_a_key_is_one_however_it_is_spelt_and_erasing_refills_nothing(budget, submit, settings, admin, thread):
    budget(sum=None, limit=1, per="args.order")
    orders = ["Ab-1", " aB-1 ", "\uff21b-1", 7, "7", 7.0, "<b>", None, {}]
    assert [order for order in orders if is_allowed(submit(5, order))] == ["Ab-1", 7, "<b>"]
    assert "<bdi>&lt;b&gt;</bdi>" in settings.http.get("/settings/rules").text
    assert admin.http.delete(f"/threads/{thread}?owner=bot").status_code == 204
    assert "ab-1" not in settings.http.get("/settings/rules").text
    assert not is_allowed(submit(5, "Ab-1"))


def test_only_a_call_that_surely_never_ran_is_given_back(budget, submit, bot, reviewer):
    budget(limit=100)
    first = submit(100, replayKey="k")
    assert submit(100, replayKey="k")["id"] == first["id"]
    ok(bot.post(f"/interruptions/{first['id']}/cancel"))
    unknown = submit(100)
    claim = ok(bot.claim(unknown), 201)
    ok(bot.report(unknown, claim, "UNKNOWN"))
    assert not is_allowed(submit(1))
    assert ok(reviewer.settle(unknown, "NOT_RUN"))["status"] == "PENDING"
    assert is_allowed(submit(1))
    ok(bot.report(unknown, claim, "SUCCEEDED"))
    assert not is_allowed(submit(1))


def test_the_window_rolls_and_approvals_cannot_be_saved_up(budget, submit, server, bot, reviewer):
    budget(limit=100)
    saved_up = submit(100)
    age(server, saved_up, 3601)
    late = submit(100)
    assert (is_allowed(late), bot.claim(saved_up).status_code) == (True, 409)
    assert "has run out" in reviewer.call_of(saved_up)["overBudget"][0]
    age(server, late, 3000)
    ok(bot.claim(late), 201)
    age(server, late, 3000)
    assert not is_allowed(submit(100))


def test_a_lowered_limit_holds_for_calls_that_have_not_started(budget, submit, bot):
    budget(limit=200)
    first, second = submit(100), submit(100)
    ok(bot.claim(first), 201)
    budget(limit=100)
    assert bot.claim(second).status_code == 409


def test_an_earlier_approval_takes_from_a_new_budget_only_when_it_starts(budget, submit, settings, bot, thread):
    settings.rules({"name": "all", "owner": "bot", "effect": "allow"})
    earlier = submit(100)
    budget(limit=100)
    eventually(lambda: bot.call_of(earlier)["rule"] == thread)
    assert (is_allowed(submit(100)), bot.claim(earlier).status_code) == (True, 409)


def test_a_graph_that_runs_its_own_calls_is_given_nothing_back(budget, server, thread):
    budget(limit=100)
    paid = []

    def pays(state):
        request = {
            "action_requests": [{"name": "refund", "args": {"amount": 100}}],
            "review_configs": [{"action_name": "refund", "allowed_decisions": ["approve", "reject"]}],
        }
        paid.append(interrupt(request)["decisions"][0]["type"])

    builder = StateGraph(State).add_node(pays).add_node("asks", lambda state: {"text": interrupt("Anything else?")})
    graph = builder.add_edge(START, "pays").add_edge("pays", "asks").compile(InMemorySaver())
    with Client(server.url, server.key("bot")) as client:
        for _ in range(3):
            with pytest.raises(Expired):
                run_with_review(
                    graph, {"text": "Go"}, {"configurable": {"thread_id": thread}}, client=client, timeout_seconds=0
                )
    assert paid == ["approve"]


def test_a_call_past_the_budget_keeps_its_quorum_when_there_is_room_again(budget, submit, server, reviewer):
    budget({"name": "the rest", "effect": "review", "approvals": 2}, limit=100)
    first, second = submit(100), submit(100)
    age(server, first, 3601)
    assert ok(reviewer.approve(second))["status"] == "PENDING"
    assert ok(reviewer.edit(second, {"order": "A", "amount": 1}))["toolFeedbacks"][0]["rule"] == "the rest"


def test_hosted_calls_are_counted_whether_or_not_a_hook_gates_them(budget, bot, thread, ledger):
    budget(limit=100)
    assert bot.start(refund(60), thread)["status"] == "COMPLETED"
    bot.pause(refund(60))
    budget(tool="read", sum=1, limit=61)
    assert bot.start(script(call("read", path="a")), thread)["status"] == "COMPLETED"
    bot.pause(script(call("read", path="b")))
    assert ledger.entries == [("refund", "A", 60), ("read", "a")]


def test_the_simulator_replays_a_budget_in_time_order(settings, bot, thread):
    for amount in (300, 150, 100, 50):
        bot.submit(thread, refund_call(name=thread, arguments={"amount": amount}))
    budget = {"sum": "args.amount", "limit": 500, "seconds": 3600}
    draft = toml({"name": "new", "tool": thread, "owner": "bot", "effect": "allow", "budget": budget})
    page = settings.post("/settings/rules", action="replay", text=draft).text
    assert re.findall(r"amount&quot;:(\d+)", page) == ["50", "150", "300"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("budget = 500", "Write it as"),
        ("budget = { limit = 5 }", "budget.seconds: It is required"),
        ('budget = { limit = "5", seconds = 9 }', "with no quotes"),
        ("budget = { limit = nan, seconds = 9 }", "budget.limit"),
        ("budget = { limit = 5, seconds = 9, Sum = 1 }", "write sum"),
        ('budget = { limit = 5, seconds = 9, per = "customer" }', 'budget.per: There is no "customer"'),
        ("remember_seconds = 5", 'goes only with effect = "review"'),
    ],
)
def test_a_faulty_budget_is_refused_with_its_cause(line, cause):
    with pytest.raises(InvalidRequest, match=cause):
        format.read(f'[[rule]]\nname = "a"\neffect = "allow"\n{line}')

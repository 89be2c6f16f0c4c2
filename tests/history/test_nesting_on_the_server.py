from tests.support.client import next_frame, ok, payloads, refused
from tests.support.ledger import Ledger, eventually
from tests.support.puppet import call
from tests.support.teams import plan, refund


def open_pauses(client, run):
    return sorted(ok(client.get(f"/runs/{run['id']}"))["interruptions"], key=lambda each: each["path"])


def test_a_loop_resumes_in_its_round_after_a_restart(own_server, bot, reviewer, thread, ledger):
    first = bot.pause(plan(thread, a=[refund("A")]), thread, agent="loop")
    reviewer.approve(first)
    [second] = bot.run_of(first)["interruptions"]
    own_server.restart()
    reviewer.approve(second)
    [third] = bot.run_of(first)["interruptions"]
    assert (len(ledger.entries), third["toolFeedbacks"][0]["result"]) == (2, None)
    reviewer.approve(third)
    assert (bot.run_of(first)["status"], len(ledger.entries)) == ("COMPLETED", 3)
    assert len(Ledger(own_server.folder, f"{thread} models").entries) == 6


def test_a_kill_inside_a_tool_agent_puts_only_the_started_tool_in_doubt(own_server, bot, reviewer, thread, ledger):
    pause = bot.pause(plan(thread, lead=["deputy"], deputy=[call("slow")]), thread, agent="lead")
    reviewer.approve(pause)
    ledger.wait_for_entries(1)
    own_server.restart()
    eventually(lambda: bot.call_of(pause)["execution"]["status"] == "UNKNOWN")
    ok(reviewer.settle(pause, "SUCCEEDED", output="It went through."))
    assert (bot.run_of(pause)["result"], len(ledger.entries)) == ("lead: deputy: It went through.", 1)


def test_a_branch_is_decided_and_goes_on_while_its_sibling_is_at_work(bot, reviewer, thread, ledger):
    with reviewer.socket() as socket:
        next_frame(socket)
        run = bot.start(plan(thread, a=[refund("A")], b=[call("slow_ungated")]), thread, agent="parallel", wait=0)
        pause = next_frame(socket, lambda frame: frame["interruption"]["threadId"] == thread)["interruption"]
    assert (pause["path"], pause["agent"], pause["subGraph"]) == (["parallel", "a"], "a", True)
    ledger.wait_for_entries(1)
    assert [each["id"] for each in open_pauses(bot, run)] == [pause["id"]]
    reviewer.edit(pause, {"order": "A", "amount": 7})
    ledger.wait_for_entries(2)
    assert (ledger.entries[1], ok(bot.get(f"/runs/{run['id']}"))["status"]) == (("refund", "A", 7), "RUNNING")
    ledger.release()
    assert bot.run_of(pause)["status"] == "COMPLETED"


def test_an_unknown_outcome_holds_only_its_own_branch(bot, reviewer, thread, ledger):
    run = bot.start(plan(thread, a=[call("doubt")], b=[refund("B")]), thread, agent="parallel")
    doubtful, other = open_pauses(bot, run)
    reviewer.approve(doubtful)
    assert len(bot.run_of(other)["interruptions"]) == 2
    reviewer.approve(other)
    assert (bot.run_of(other)["status"], ledger.entries) == ("INTERRUPTED", [("doubt",), ("refund", "B", 1)])
    ok(reviewer.settle(doubtful, "FAILED"))
    assert (bot.run_of(other)["status"], len(ledger.entries)) == ("COMPLETED", 2)


def test_a_manual_run_resumes_one_branch_at_a_time(bot, reviewer, thread, ledger):
    run = bot.start(plan(thread, a=[refund("A")], b=[refund("B")]), thread, agent="parallel", resume="manual")
    first, second = open_pauses(bot, run)
    reviewer.approve(first), reviewer.approve(second)
    ok(bot.resume(second, {"config": second["config"]}))
    assert (bot.run_of(first)["status"], ledger.entries) == ("INTERRUPTED", [("refund", "B", 1)])
    ok(bot.post(f"/interruptions/{first['id']}/cancel"))
    assert (refused(bot.resume(first))[0], bot.run_of(first)["status"], len(ledger.entries)) == (409, "CANCELLED", 1)


def test_events_name_the_child_and_a_filter_finds_it_by_either_agent(bot, reviewer, thread):
    pause = bot.pause(plan(thread, b=[refund("B")]), thread, agent="sequence")
    for agent, found in {"b": 1, "sequence": 1, "a": 0}.items():
        assert len(ok(reviewer.get("/interruptions", agent=agent, threadId=thread))["items"]) == found
    reviewer.approve(pause)
    nodes = payloads(bot.events(pause["runId"]), "NODE")
    assert [(each["agent"], each["subGraph"]) for each in nodes if each["message"]] == [("a", True), *[("b", True)] * 3]
    assert [(each["node"], each["subGraph"]) for each in nodes if each["node"].startswith("__")] == [
        ("__START__", False),
        ("__END__", False),
    ]


def test_a_child_that_is_gone_fails_the_run_by_name_and_the_thread_stays_readable(own_server, bot, reviewer, thread):
    pause = bot.pause(plan(thread, b=[refund("B")]), thread, agent="sequence")
    own_server.environment["SAYSO_AGENTS"] = "tests.support.teams:WITHOUT_B"
    own_server.restart()
    reviewer.approve(pause)
    error = bot.run_of(pause)["error"]
    assert (error["code"], 'inside "b"' in error["message"], len(bot.messages(thread))) == ("AGENT_CHANGED", True, 3)
    assert bot.start(plan(thread), thread, agent="sequence")["status"] == "COMPLETED"

"""The same scenarios for every adapter, and for `@gate` where they make sense.

`test_adapters_with_no_server.py` runs them again inside `reviewing`, apart from those marked `needs_server`.
"""

import subprocess
import sys
from contextlib import suppress
from dataclasses import InitVar, dataclass
from typing import Annotated
from uuid import uuid4

import pytest
from pydantic import AfterValidator, BaseModel, Field

from sayso import Fact, Review, SaysoError
from tests.support.client import at_once, meanwhile, ok, refused
from tests.support.frameworks import EVERY_GATE, FRAMEWORKS, IMAGE, Decorator
from tests.support.ledger import Ledger, eventually
from tests.support.server import ROOT
from tests.support.team import Settings

pytestmark = pytest.mark.usefixtures("settings")

with_decorator = pytest.mark.parametrize("framework", EVERY_GATE)
by_each_delegation = pytest.mark.parametrize(
    ("framework", "via"), [(framework, via) for framework in FRAMEWORKS for via in framework.delegations]
)

RULES = [
    {"name": "no", "tool": "refund", "when": 'args.order == "DENIED"', "effect": "deny"},
    {"name": "quick", "tool": "refund", "when": 'args.order == "EXPIRES"', "effect": "review", "expires_seconds": 60},
    {
        "name": "north",
        "when": "has(metadata.tenant)",
        "effect": "review",
        "four_eyes": True,
    },
]


def needs_server(test):
    """It is about rules, keys, a second process, or the conversation that a card shows."""
    test.needs_server = True
    return test


@pytest.fixture(scope="module")
def server(new_server, tmp_path_factory):
    """Apart from the shared one, since rules hold for every call."""
    server = new_server(tmp_path_factory.mktemp("adapters"))
    server.settings = Settings(server)
    server.settings.rules(*RULES)
    yield server
    server.kill()
    assert " ERROR " not in server.log, server.log


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return request.param


@pytest.fixture
def agent(framework, refund, thread):
    return lambda **options: framework(refund, thread, **options)


def conversation(reviewer, pause):
    return [each["text"] for each in ok(reviewer.get(f"/interruptions/{pause['id']}/messages", limit=500))["items"]]


@with_decorator
def test_an_approved_call_runs_once(agent, framework, server, reviewer, thread, ledger):
    told = meanwhile(agent().run)
    pause = reviewer.next_pause(thread)
    [shown] = pause["toolFeedbacks"]
    assert (shown["name"], shown["description"]) == ("refund", "Money leaves the company")
    assert shown["schema"]["properties"]["amount"]["type"] == "integer"
    assert pause["agent"] == "support"
    if server:
        assert conversation(reviewer, pause)[:1] == ([] if framework is Decorator else ["Refund me"])
    assert ledger.entries == []
    ok(reviewer.approve(pause))
    assert told() == "Refunded 100."
    assert ledger.entries == [("A", 100)]
    assert reviewer.call_of(pause)["execution"]["output"] == "Refunded 100."


@with_decorator
def test_a_rejected_call_never_runs_and_the_model_hears_why(agent, reviewer, thread, ledger):
    told = meanwhile(agent().run)
    ok(reviewer.reject(reviewer.next_pause(thread), "Too much"))
    assert "rejected this call, so it was not run. Their reason: Too much" in told()
    assert ledger.entries == []


@with_decorator
def test_an_edit_runs_and_the_model_is_told(agent, server, reviewer, thread, ledger):
    told = meanwhile(agent().run)
    pause = reviewer.next_pause(thread)
    if server:  # In `reviewing`, it fails the test.
        assert reviewer.edit(pause, {"order": "A", "amount": "forty"}).status_code == 422
    ok(reviewer.edit(pause, {"order": "A", "amount": 40}))
    assert (
        told() == 'A human reviewer edited this call. Its arguments became: {"order":"A","amount":40}.\n\nRefunded 40.'
    )
    assert ledger.entries == [("A", 40)]


def test_a_saved_run_that_is_resumed_again_gets_the_stored_result(agent, reviewer, thread, ledger):
    resume = agent(pause=True).run()
    ok(reviewer.edit(reviewer.next_pause(thread), {"order": "A", "amount": 40}))
    first, second = resume(), resume()
    assert first == second
    assert first.endswith("Refunded 40.")
    assert (ledger.entries, len(reviewer.pauses(thread))) == ([("A", 40)], 1)


def test_two_resumes_at_once_run_the_tool_once(agent, reviewer, thread, ledger):
    resume = agent(pause=True).run()
    ok(reviewer.approve(reviewer.next_pause(thread)))
    assert at_once(resume, resume) == ["Refunded 100."] * 2
    assert ledger.entries == [("A", 100)]


def test_the_frameworks_own_approval_lets_nothing_through(agent, reviewer, thread, ledger):
    totals = iter(range(99))
    looked_up = {"refund": lambda arguments, ctx: Review("Changes each time", [Fact("Total", str(next(totals)))])}
    resume = agent(pause=True, gated=looked_up).run()

    def insist(result=resume):
        while callable(result):
            result = result()
        return result

    told = meanwhile(insist)
    ok(reviewer.reject(reviewer.next_pause(thread)))
    assert "rejected" in told()
    assert (ledger.entries, len(reviewer.pauses(thread))) == ([], 1)


@pytest.mark.parametrize("pause", [False, True])
def test_a_later_run_that_makes_the_same_call_is_asked_anew(agent, reviewer, thread, ledger, pause):
    made = agent(pause=pause)
    for _ in range(2):
        result = meanwhile(made.run)
        ok(reviewer.approve(reviewer.next_pause(thread)))
        assert (result()() if callable(result()) else result()) == "Refunded 100."
    assert ledger.entries == [("A", 100)] * 2


@with_decorator
def test_a_tool_that_raises_is_recorded_as_failed(agent, reviewer, thread):
    told = meanwhile(agent(arguments={"order": "A", "amount": 0}).run)
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    with suppress(ZeroDivisionError):
        told()
    execution = reviewer.call_of(pause)["execution"]
    assert (execution["status"], "by zero" in execution["output"]) == ("FAILED", True)


def test_invalid_arguments_go_back_to_the_model_and_not_to_a_reviewer(agent, reviewer, thread, ledger):
    assert "amount" in agent(arguments={"order": "A"}).run()
    assert (reviewer.pauses(thread), ledger.entries) == ([], [])


@with_decorator
def test_silence_is_not_yes(agent, reviewer, thread, ledger):
    assert "no reviewer approved it in time" in agent(timeout_seconds=0.2).run()
    assert ([each["status"] for each in reviewer.pauses(thread)], ledger.entries) == (["CANCELLED"], [])


@with_decorator
@needs_server
def test_a_wrong_key_runs_nothing(agent, monkeypatch, ledger):
    monkeypatch.setenv("SAYSO_API_KEY", "wrong")
    with pytest.raises(Exception, match="key"):
        agent().run()
    assert ledger.entries == []


def test_a_wrong_name_does_not_leave_its_tool_open(agent, ledger):
    with pytest.raises(SaysoError, match=r"pay_back.*refund"):
        agent(gated={"pay_back": ""}).run()
    assert ledger.entries == []


@with_decorator
def test_what_a_validator_makes_of_an_argument_is_what_is_shown(framework, reviewer, thread):
    def refund(order: Annotated[str, AfterValidator(str.lower)], amount: int, fee: int = 5) -> str:
        """Refund an order."""
        return f"{order} {fee}"

    told = meanwhile(framework(refund, thread).run)
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    shown = pause["toolFeedbacks"][0]["arguments"]
    assert told() == f"{shown['order']} {shown['fee']}"


class Patch(BaseModel):
    name: str = Field("", validation_alias="Name")
    email: str | None = None
    dry_run: bool = Field(False, exclude=True)


@with_decorator
@pytest.mark.parametrize("edit", [None, {"Name": "L", "email": None, "dry_run": True}], ids=["approved", "edited"])
def test_a_tool_gets_what_it_would_with_no_gate_and_the_reviewer_sees_it(framework, edit, reviewer, thread):
    def refund(order: str, patch: Patch) -> str:
        """Change an order."""
        return f"{patch.model_dump(exclude_unset=True)} {patch.dry_run}"

    arguments = {"order": "A", "patch": {"Name": "K", "dry_run": True}}
    told = meanwhile(framework(refund, thread, arguments).run)
    pause = reviewer.next_pause(thread)
    assert pause["toolFeedbacks"][0]["arguments"] == arguments
    ok(reviewer.edit(pause, {"order": "A", "patch": edit}) if edit else reviewer.approve(pause))
    assert told().endswith("{'name': 'L', 'email': None} True" if edit else "{'name': 'K'} True")


@dataclass
class Job:
    dry_run: InitVar[bool] = True

    def __post_init__(self, dry_run):
        self.is_real = not dry_run


def test_a_member_that_its_type_uses_and_does_not_keep_is_shown(framework, reviewer, thread):
    def refund(order: str, job: Job) -> str:
        """Refund an order."""
        return f"Real: {job.is_real}"

    arguments = {"order": "A", "job": {"dry_run": False}}
    told = meanwhile(framework(refund, thread, arguments).run)
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    assert (pause["toolFeedbacks"][0]["arguments"], told()) == (arguments, "Real: True")


def test_a_validator_is_applied_once_and_a_default_is_not_converted(framework, reviewer, thread):
    def refund(
        order: str, amount: Annotated[int, AfterValidator(lambda dollars: dollars * 100)], fee: float = 5
    ) -> str:
        """Refund an order."""
        return f"{amount} {fee}"

    told = meanwhile(framework(refund, thread).run)
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    assert (pause["toolFeedbacks"][0]["arguments"], told()) == ({"order": "A", "amount": 10_000, "fee": 5}, "10000 5")


def test_a_default_that_is_made_anew_runs_as_it_was_shown_before_the_pause(framework, reviewer, thread):
    def refund(order: str, amount: int, key: str = Field(default_factory=lambda: str(uuid4()))) -> str:
        """Refund an order."""
        return key

    resume = framework(refund, thread, pause=True).run()
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    assert (resume(), len(reviewer.pauses(thread))) == (pause["toolFeedbacks"][0]["arguments"]["key"], 1)


@with_decorator
@needs_server
def test_a_call_that_expires_never_runs(agent, server, reviewer, thread, ledger):
    told = meanwhile(agent(arguments={"order": "EXPIRES", "amount": 100}).run)
    pause = reviewer.next_pause(thread)
    server.settings.move_clock(pause, 60)
    assert refused(reviewer.approve(pause)) == (409, "EXPIRED")
    assert ("This call expired" in told(), ledger.entries) == (True, [])


@needs_server
def test_a_crash_in_a_tool_goes_to_a_person_in_every_framework(server, reviewer, thread):
    threads = [f"{thread}-{each.__name__}" for each in EVERY_GATE]
    ledgers = [Ledger(server.folder, each) for each in threads]
    with subprocess.Popen([sys.executable, "-m", "tests.support.doomed_agents", thread], cwd=ROOT) as process:
        try:
            pauses = [ok(reviewer.approve(reviewer.next_pause(each))) for each in threads]
            eventually(lambda: all(each.entries for each in ledgers))
        finally:
            process.kill()
    server.sql("UPDATE approvals_execution SET lease_until = '2001-01-01' WHERE status = 'CLAIMED'")
    for each, pause, ledger in zip(threads, pauses, ledgers, strict=True):
        assert reviewer.next_pause(each, unknown=True)["id"] == pause["id"]
        assert (reviewer.call_of(pause)["execution"]["status"], ledger.entries) == ("UNKNOWN", [("A", 100)])


@needs_server
def test_a_star_puts_a_tool_that_is_not_listed_before_the_rules(agent, ledger):
    told = agent(gated={"*": "Any tool"}, arguments={"order": "DENIED", "amount": 100}).run()
    assert ('The rule "no" denies it' in told, ledger.entries) == (True, [])


def test_a_names_own_entry_wins_over_the_star(agent, reviewer, thread, ledger):
    told = meanwhile(agent(gated={"*": "Any tool", "refund": "Money"}).run)
    pause = ok(reviewer.reject(reviewer.next_pause(thread)))
    assert (pause["toolFeedbacks"][0]["description"], "rejected" in told()) == ("Money", True)
    assert agent(gated={"*": "Any tool", "refund": False, "absent": False}).run() == "Refunded 100."
    assert (ledger.entries, len(reviewer.pauses(thread))) == ([("A", 100)], 1)


@with_decorator
@pytest.mark.parametrize("given", ["values", "functions"])
@needs_server
def test_four_eyes_bars_the_requester(agent, framework, given, reviewer, second_reviewer, thread, ledger):
    async def tenant(context):
        return {"tenant": "north"}

    identity = {"metadata": tenant, "requested_by": framework.user_in}
    if given == "values":
        identity = {"metadata": {"tenant": "north"}, "requested_by": "first"}
    told = meanwhile(agent(gated={"refund": lambda arguments, ctx: f"For {ctx.metadata['tenant']}"}, **identity).run)
    pause = reviewer.next_pause(thread)
    assert pause["toolFeedbacks"][0]["description"] == "For north"
    assert (refused(reviewer.approve(pause)), ledger.entries) == ((403, "FORBIDDEN"), [])
    ok(second_reviewer.approve(pause))
    assert told() == "Refunded 100."


@with_decorator
def test_a_call_whose_requester_cannot_be_found_is_not_submitted(agent, reviewer, thread, ledger):
    with pytest.raises(Exception, match="nobody"):
        agent(requested_by=lambda context: {}["nobody"]).run()
    assert (reviewer.pauses(thread), ledger.entries) == ([], [])


@by_each_delegation
@needs_server
def test_a_childs_call_is_gated_under_its_own_name_and_its_callers_identity(
    agent, framework, via, reviewer, second_reviewer, thread, ledger
):
    told = meanwhile(agent(via=via, metadata={"tenant": "north"}, requested_by=framework.user_in).run)
    pause = reviewer.next_pause(thread)
    assert (pause["agent"], pause["toolFeedbacks"][0]["name"], ledger.entries) == ("payer", "refund", [])
    assert refused(reviewer.approve(pause)) == (403, "FORBIDDEN")
    ok(second_reviewer.edit(pause, {"order": "A", "amount": 40}))
    assert (told().endswith("Refunded 40."), ledger.entries) == (True, [("A", 40)])


@by_each_delegation
@needs_server
def test_a_call_that_both_caller_and_child_gate_is_asked_once(agent, via, reviewer, second_reviewer, thread, ledger):
    made = agent(via=via, childs_gated={"refund": "The child's"}, metadata={"tenant": "north"}, requested_by="first")
    told = meanwhile(made.run)
    pause = reviewer.next_pause(thread)
    assert (pause["agent"], pause["toolFeedbacks"][0]["description"]) == ("payer", "The child's")
    assert refused(reviewer.approve(pause)) == (403, "FORBIDDEN")
    ok(second_reviewer.approve(pause))
    assert (told(), ledger.entries, len(reviewer.pauses(thread))) == ("Refunded 100.", [("A", 100)], 1)


@by_each_delegation
@pytest.mark.parametrize("gated", [{"refund": "Money"}, {"*": "Any tool"}], ids=["named", "star"])
def test_a_childs_call_runs_once_when_the_run_may_pause(agent, via, gated, reviewer, thread, ledger):
    def approve_until_the_refund():
        while ok(reviewer.approve(reviewer.next_pause(thread)))["toolFeedbacks"][0]["name"] != "refund":
            pass

    approving = meanwhile(approve_until_the_refund)
    result = agent(via=via, gated=gated, pause=True).run()
    while callable(result):
        eventually(lambda: not reviewer.pauses(thread, status="PENDING"))
        result = result()
    approving()
    calls = [each["toolFeedbacks"][0] for each in reviewer.pauses(thread)]
    assert (result, ledger.entries) == ("Refunded 100.", [("A", 100)])
    assert [call["name"] for call in calls].count("refund") == 1
    assert {call["execution"]["status"] for call in calls} == {"SUCCEEDED"}


@by_each_delegation
def test_the_frameworks_own_approval_lets_no_childs_call_through(agent, via, reviewer, thread, ledger):
    def insist():
        result = agent(via=via, pause=True).run()
        while callable(result):
            result = result()
        return result

    told = meanwhile(insist)
    pause = reviewer.next_pause(thread)
    ok(reviewer.reject(pause))
    assert ("rejected" in told(), ledger.entries, len(reviewer.pauses(thread))) == (True, [], 1)


@by_each_delegation
def test_a_name_that_no_child_has_either_is_refused(agent, via, ledger):
    with pytest.raises(SaysoError, match=r"refnd.*optional="):
        agent(via=via, gated={"refnd": ""}).run()
    assert ledger.entries == []


@needs_server
def test_nothing_in_a_conversation_blocks_a_call_or_hides_the_rest(agent, reviewer, thread):
    history = ["Hello", IMAGE, "Half a pair: \ud83d", *["长" * 300_000] * 6, "Are you there?"]
    told = meanwhile(agent().run, history)
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    assert told() == "Refunded 100."
    hello, image, half, long, *_, last, request = filter(None, conversation(reviewer, pause))
    assert (hello, half, last, request) == ("Hello", "Half a pair: \\ud83d", "Are you there?", "Refund me")
    assert image.lower() in ("[image_url]", "[input_image]", "[imageurl]")
    assert (long[:2], long.endswith("more characters were not sent.]")) == ("长长", True)


@with_decorator
def test_a_long_description_or_fact_is_cut_and_says_so(agent, reviewer, thread):
    review = Review("Why " * 20_000, {"Diff": "+" * 5_000_000, "Total": "120"})
    told = meanwhile(agent(gated={"refund": lambda arguments, ctx: review}).run)
    [shown] = ok(reviewer.approve(reviewer.next_pause(thread)))["toolFeedbacks"]
    diff, total = (each["value"] for each in shown["facts"])
    assert (shown["description"][:8], diff[:3], total, told()) == ("Why Why ", "+++", "120", "Refunded 100.")
    assert "characters" in diff[-100:]

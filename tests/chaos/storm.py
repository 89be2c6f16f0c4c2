"""Agents that retry, reviewers who race, and a `site` at which things go wrong.

The seed fixes the choices, though not the timing.
"""

import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from sayso import Client, SaysoError, blocking
from tests.chaos import mcp_calls
from tests.chaos.agents import AT_ONCE, BUDGETED, REMEMBERED, amount_of, thread_of
from tests.support.ledger import Ledger
from tests.support.puppet import call, script
from tests.support.server import ROOT
from tests.support.team import toml

REVIEWERS = ["first", "second", "third"]
QUORUM = {"name": "large", "when": "args.amount > 500", "effect": "review", "approvals": 2}
REMEMBER = {"scope": "OWNER", "sameFields": ["amount"], "seconds": 3600, "uses": 3}
STALL_SECONDS = 60


@dataclass(frozen=True)
class Decided:
    """A decision that the server acknowledged. `amount` is what the reviewer was shown or, in an edit, set."""

    number: int
    by: str
    result: str
    version: int
    amount: int
    is_remembered: bool = False


@dataclass
class Storm:
    """Of the first `calls`, even ones are hosted and odd ones external. The `mcp_calls` after them use the gateway.

    `told` has what the owner of each hosted or MCP call heard at its end, and `asked` each call's interruptions.
    """

    site: object
    calls: int
    seed: int
    mcp_calls: int = 0
    kill_seconds: tuple = (2, 8)
    most_strikes: int = 1000
    decided: list = field(default_factory=list)
    told: dict = field(default_factory=dict)
    asked: dict = field(default_factory=dict)
    counts: Counter = field(default_factory=Counter)
    is_over: threading.Event = field(default_factory=threading.Event)

    @property
    def server(self):
        return self.site.servers[0]

    @property
    def numbers(self):
        return range(self.calls + self.mcp_calls)

    @property
    def limit(self):
        """Room for half of the calls that the budget is for."""
        return BUDGETED * (self.calls // 10)

    def server_for(self, number):
        """Clients are spread over the servers, and each stays with its own."""
        return self.site.servers[number % len(self.site.servers)]

    def ran(self, number):
        return [amount for [amount] in Ledger(self.server.folder, thread_of(number)).entries]

    def heard(self, number):
        if number % 2 and number < self.calls:
            return [said for [said] in Ledger(self.server.folder, f"told-{number}").entries]
        return [self.told[number]] if number in self.told else []

    def client(self, name, number=0):
        return Client(self.server_for(number).url, self.server.key(name), retry_seconds=STALL_SECONDS)

    def run(self):
        """Until every call has ended, one has run twice, or nothing has moved for a minute."""
        small = {"name": "small", "owner": "bot", "when": f"args.amount == {BUDGETED}", "effect": "allow"}
        small["budget"] = {"sum": "args.amount", "limit": self.limit, "seconds": 86_400}
        assert self.server.command("loadrules", "-", stdin=toml(QUORUM, small).encode()).returncode == 0
        reviewers = [threading.Thread(target=self.review, args=[name]) for name in REVIEWERS]
        agents = [self.start_agent(0), self.start_agent(1)]
        threading.Thread(target=self.ask_hosted, daemon=True).start()
        if self.mcp_calls:
            threading.Thread(target=self.ask_gateway, daemon=True).start()
        for each in reviewers:
            each.start()
        try:
            self.rage(agents)
        finally:
            self.is_over.set()
            for agent in agents:
                agent.kill()
                agent.wait()
            for each in reviewers:
                each.join()

    def rage(self, agents):
        random, left, moved_at = Random(self.seed), list(self.numbers), time.monotonic()
        kill_at = moved_at + random.uniform(*self.kill_seconds)
        while left and time.monotonic() < moved_at + STALL_SECONDS:
            time.sleep(0.1)
            if any(len(self.ran(number)) > 1 for number in left):
                return
            if (still := [number for number in left if not self.heard(number)]) != left:
                left, moved_at = still, time.monotonic()
            if time.monotonic() > kill_at and self.counts["external agents killed"] < self.most_strikes:
                victim = random.randrange(len(agents))
                agents[victim].kill()
                agents[victim].wait()
                agents[victim] = self.start_agent(victim)
                self.counts["external agents killed"] += 1
                time.sleep(random.random())
                self.counts[self.site.strike(random)] += 1
                kill_at = time.monotonic() + random.uniform(*self.kill_seconds)

    def start_agent(self, place):
        numbers = [str(number) for number in range(1, self.calls, 2) if not self.heard(number)]
        settings = {"SAYSO_URL": self.server_for(place).url, "SAYSO_API_KEY": self.server.key("bot")}
        with (self.server.folder / "agents.log").open("a") as log:
            command = [sys.executable, "-m", "tests.chaos.agents", *numbers]
            return subprocess.Popen(command, cwd=ROOT, env=self.server.environment | settings, stderr=log)

    def ask_hosted(self):
        bot = self.client("bot")

        def ask(number):
            with suppress(SaysoError):
                if not self.is_over.is_set():
                    run = bot.start_run(
                        "payer",
                        script(call("pay", number=number, amount=amount_of(number))),
                        thread_id=thread_of(number),
                    )
                    while run.status not in ("COMPLETED", "FAILED", "CANCELLED") and not self.is_over.wait(0.3):
                        run = bot.get_run(run.id)
                    if run.result or run.error:
                        self.told[number] = run.result or run.error.code

        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(ask, range(0, self.calls, 2)))

    def ask_gateway(self):
        def ask(number):
            if told := mcp_calls.ask(self, number):
                self.told[number] = told

        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(ask, self.numbers[self.calls :]))

    def review(self, name):
        reviewer, random = self.client(name, REVIEWERS.index(name)), Random(f"{self.seed} {name}")
        while not self.is_over.wait(0.05):
            # All of them go for the same calls, in the same order.
            for pause in reviewer.list_interruptions():
                try:
                    self.answer(reviewer, name, pause, random)
                except SaysoError as error:
                    self.counts[f"refused with {error.code}"] += 1

    def answer(self, reviewer, name, pause, random):
        [shown] = pause.tool_feedbacks
        number, amount = shown.arguments["number"], shown.arguments["amount"]
        asked = self.asked.setdefault(number, {})
        asked[pause.id] = pause.created_at
        first = next(iter(asked))
        if number >= self.calls and pause.id != first:
            # Its client gave up just as the answer was sent, so the retry is a new call. It needs a new yes.
            reviewer.decide(pause.id, [{"id": shown.id, "result": "REJECTED", "reason": mcp_calls.REPEAT_OF + first}])
            self.counts["MCP answers that crossed a timeout"] += 1
            return
        if shown.execution:
            # As a careful person would: by looking at what the tool acts on, once nothing may still be about to act.
            if self.site.may_have_frozen_tools and not self.ran(number):
                return
            body = {"id": shown.id, "version": shown.version, "status": "NOT_RUN"}
            body |= {"status": "SUCCEEDED", "output": f"Paid {self.ran(number)[0]}."} if self.ran(number) else {}
            blocking.run(reviewer.twin.connection.post(f"/interruptions/{pause.id}/outcomes", body))
            self.counts[f"unknown, and found {body['status']}"] += 1
            return
        [result] = random.choices(["APPROVED", "EDITED", "REJECTED"], [7, 2, 1])
        amount = random.choice([40, 700]) if result == "EDITED" else amount
        arguments = {"number": number, "amount": amount}
        answer = {"id": shown.id, "version": shown.version, "result": result, "arguments": arguments}
        is_remembered = (result, amount) == ("APPROVED", REMEMBERED)
        reviewer.decide(pause.id, [answer | {"remember": REMEMBER} if is_remembered else answer])
        self.decided.append(Decided(number, name, result, shown.version, amount, is_remembered))

"""A hosted agent's reasoning is in its checkpoints, and in nothing that a client reads."""

import json

from sayso import ToolCall
from tests.support.client import ok
from tests.support.wire_formats import FORMATS, THOUGHT

REFUND = ToolCall("refund", {"order": "A", "amount": 100}, "c1")


def test_reasoning_goes_back_exactly_after_a_restart_and_after_a_superseded_run(own_server, bot, reviewer, provider):
    pauses = {}
    for wire in FORMATS:
        provider.replies = [wire.says(THOUGHT, "I will.", REFUND)]
        pauses[wire] = bot.pause("Refund", wire.name, agent=wire.name)
    own_server.restart()

    for wire, pause in pauses.items():
        provider.reset()
        provider.replies = [wire.says(THOUGHT, REFUND), wire.says("Stopped.")]
        ok(reviewer.edit(pause, {"order": "A", "amount": 1}))
        bot.next_pause(wire.name)
        assert bot.run_of(pause)["tokenUsage"]["cachedTokens"] == 120
        run = bot.start("Stop", wire.name, agent=wire.name, onBusy="supersede")
        assert run["status"] == "COMPLETED"

        assert [wire.thoughts_in(each) for each in provider.requests] == [[wire.thought], [wire.thought] * 2]
        edited, cancelled = wire.results_in(provider.requests[1])
        assert ("Refunded 1 on A" in edited, "cancelled" in cancelled) == (True, True)
        for request in provider.requests:
            wire.check(request)
        shown = [
            bot.messages(wire.name),
            bot.events(pause["runId"]),
            ok(reviewer.get(f"/interruptions/{pause['id']}/messages")),
        ]
        assert "I will." in json.dumps(shown)
        assert "gAAAA" not in json.dumps(shown)

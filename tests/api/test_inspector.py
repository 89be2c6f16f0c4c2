from collections import Counter

import pytest

from tests.support.client import ok, refused
from tests.support.puppet import call, script
from tests.support.teams import plan, refund


@pytest.mark.parametrize("route", ["tree", "change", "checkpoint", "picture", "overview"])
def test_only_an_admin_inspects(bot, reviewer, thread, pending_refund, route):
    for client in (bot, reviewer):
        assert refused(client.get(f"/inspector/{route}", owner="bot", threadId=thread)) == (403, "FORBIDDEN")


def test_the_picture_shows_the_route_that_was_taken_and_not_the_other(bot, admin, thread):
    bot.pause(plan(thread, routed="b", b=[refund("B")]), thread, agent="routed")
    boxes = ok(admin.get("/inspector/picture", owner="bot", threadId=thread))["boxes"]
    groups = {box["label"]: box for box in boxes if box["isGroup"]}
    assert {label: box["visits"] for label, box in groups.items()} == {"a": 0, "b": 1}
    assert [(box["parent"], box["mark"]) for box in boxes if box["mark"]] == [(groups["b"]["id"], "waiting")]


def test_the_overview_counts_what_happened(own_server, bot, reviewer, admin):
    approved, edited, rejected, _ = (bot.pause(script(call("refund", order="A", amount=1))) for _ in range(4))
    reviewer.approve(approved)
    reviewer.edit(edited, {"order": "A", "amount": 2})
    reviewer.reject(rejected)
    for pause in (approved, edited, rejected):
        bot.run_of(pause)
    figures = ok(admin.get("/inspector/overview"))
    assert (figures["waiting"]["count"], figures["decisions"]["count"]) == (1, 3)
    [tool] = figures["tools"]
    assert +Counter(tool["parts"]) == Counter(["APPROVED", "EDITED", "REJECTED", "WAITING"])
    used = sum(run["tokenUsage"]["totalTokens"] for run in ok(bot.get("/runs"))["items"])
    assert [(each["name"], sum(each["parts"].values())) for each in figures["agents"]] == [("puppet", used)]

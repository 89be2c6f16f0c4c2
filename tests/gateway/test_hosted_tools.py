"""`mcp_tools`: an MCP server's tools in a `ReactAgent`."""

import pytest

from sayso import Attachment, InvalidDefinition
from sayso.adapters.mcp import mcp_tools
from tests.support.client import ok, refused
from tests.support.files import png
from tests.support.mcp_upstream import REFUND
from tests.support.puppet import call, script

AGENT = """
from sayso import HumanInTheLoopHook, ReactAgent, ScriptedModel
from sayso.adapters.mcp import mcp_tools
from tests.support import puppet

tools = mcp_tools({"url": "${SHOP_URL}"})
hook = HumanInTheLoopHook({"*": "", "self_rewrite": False})
agent = ReactAgent(name="puppet", model=ScriptedModel(puppet.follow), tools=tools, hooks=[hook])
"""


@pytest.fixture
def server(store_with_accounts, tmp_path, own_shop):
    server = store_with_accounts.copy(tmp_path / "server", SAYSO_AGENTS="clerk:agent", SHOP_URL=own_shop.url)
    (server.folder / "clerk.py").write_text(AGENT)
    yield server.start()
    server.kill()


def test_a_hosted_agents_mcp_tools_are_gated_like_any_others(bot, reviewer, order, ledger):
    invalid = bot.start(script(call("refund", order=order, amount="all")))
    assert "Its arguments are invalid" in invalid["result"]

    pause = bot.pause(script(call("refund", order=order, amount=100)))
    [shown] = pause["toolFeedbacks"]
    assert (shown["description"], shown["schema"], ledger.entries) == (REFUND["description"], REFUND["inputSchema"], [])
    assert refused(reviewer.edit(pause, {"order": order, "amount": 5000})) == (422, "INVALID_ARGUMENTS")
    ok(reviewer.edit(pause, {"order": order, "amount": 25}))
    assert ("Did refund 25" in bot.told(pause)[0], ledger.entries) == (True, [("refund", {"amount": 25})])

    pause = bot.pause(script(call("refuse", order=order)))
    ok(reviewer.approve(pause))
    assert "the tool failed" in bot.told(pause)[0]

    photo = Attachment(png())
    result = {"content": [{"type": "image", "data": photo.base64(), "mimeType": "image/png"}]}
    pause = ok(reviewer.approve(bot.pause(script(call("echo", order=order, result=result)))))
    assert bot.told(pause) == ["[image: image/png]"]
    assert bot.messages(pause["threadId"])[2]["attachments"] == [photo.reference()]


def test_a_server_that_does_not_start_stops_the_agent_being_built():
    with pytest.raises(InvalidDefinition, match='"program" did not start'):
        mcp_tools({"command": "/no/such/program"})

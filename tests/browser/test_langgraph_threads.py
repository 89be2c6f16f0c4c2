from langchain_core.messages import HumanMessage
from playwright.sync_api import expect

from sayso import Client
from sayso.adapters.langgraph import SaysoCheckpointer
from tests.browser.conftest import accessibility_faults, button, confirm, keep_screenshot, sign_in
from tests.support.client import ok
from tests.support.langgraphs import DeltaState, chat, prose, shop


def test_an_admin_finds_a_graphs_thread_reads_it_with_its_approval_and_erases_it(page, server, bot, reviewer, thread):
    name, pauses = f"Größe/{thread}", []
    config = {"configurable": {"thread_id": name}}
    saver = SaysoCheckpointer(Client(server.url, server.key("bot")))
    graph = shop(saver, lambda: pauses.append(bot.submit(name)))
    graph.invoke({"messages": "Refund <b>A-1001</b>"}, config, durability="sync")

    sign_in(page, f"{server.url}/inspector", "boss")
    page.locator("#filters").get_by_text("LangGraph").click()
    page.get_by_label("Search").fill(f"GRÖSSE {thread}")
    expect(page.locator("#rows tr")).to_have_text([f"{name}bot1 Waiting7just now"])
    keep_screenshot(page, "langgraph-list")
    page.locator("#rows a").click()
    titles = ["1 input", "2 start", "3 plan", "4 enter payments", "5 payments › start", "6 payments › refund"]  # noqa: RUF001
    expect(page.locator("#tree .line > .clip")).to_have_text([*titles, "7 payments"])
    expect(page.locator("#tab .message .speaker")).to_have_text(["User", "Agent", "Tool"])
    expect(page.locator("#tab .message").first).to_contain_text("Refund <b>A-1001</b>")
    page.locator("#tabs").get_by_text("Compare").click()
    expect(page.locator("#tab .only.good")).to_contain_text("Refunded 40.")
    expect(page.locator("#tab .diff")).to_contain_text("refunded")
    keep_screenshot(page, "langgraph-compare")

    page.locator("#tabs").get_by_text("Details").click()
    page.locator("#tree a", has_text="Waiting").click()
    expect(page.locator("#checkpoint-head h2")).to_have_text("5 start")
    ok(reviewer.approve(pauses[0]))
    expect(page.locator("#tab .card")).to_contain_text("first")
    keep_screenshot(page, "langgraph-approval")
    assert accessibility_faults(page) == []
    graph.update_state(config, {"order": {"status": "closed"}})
    expect(page.locator("#tree .line > .clip").last).to_have_text("8 edit from 7")

    page.get_by_role("link", name="1 approval request").click()
    page.get_by_role("link", name="8 LangGraph checkpoints").click()
    expect(page.locator("#about")).to_contain_text("Stored by LangGraph")
    button(page, "Erase").click()
    page.get_by_label("I know that it cannot be brought back").check()
    confirm(page, "Erase the thread")
    page.wait_for_url("**/inspector?view=langgraph")
    assert (saver.get(config), bot.pauses(name)) == (None, [])

    graph = chat(saver, DeltaState)
    for turn in range(4):
        graph.invoke({"messages": [HumanMessage(prose(turn * 100 + 50), id=str(turn))]}, config)
    page.goto(f"{server.url}/inspector/thread?owner=bot&id={name}&kind=langgraph")
    expect(page.locator("#tab")).to_contain_text("messages is a DeltaChannel")
    said = [each.text for each in graph.get_state(config).values["messages"]]
    expect(page.locator("#tab .message .said")).to_have_text(said)

"""Questions, and answers in a tool's place, in the inbox and in Chat."""

from playwright.sync_api import expect

from tests.browser.conftest import APPROVE, accessibility_faults, button, keep_screenshot, rows, sign_in, steady
from tests.browser.test_chat import say
from tests.support.client import answer, ok, refund_call
from tests.support.puppet import call, script
from tests.support.team import Settings

PHONE = {"width": 375, "height": 720}
PLACE = {
    "type": "object",
    "properties": {"street": {"type": "string", "title": "Street and number"}, "zip": {"type": "string"}},
    "required": ["street", "zip"],
}
DELIVERY = {
    "$defs": {"Place": PLACE},
    "type": "object",
    "properties": {
        "to": {"$ref": "#/$defs/Place"},
        "bill_to": {"anyOf": [{"$ref": "#/$defs/Place"}, {"type": "null"}], "default": None},
        "day": {"type": "string", "format": "date", "description": "Not a Sunday"},
        "callAt": {"type": "string", "format": "date-time"},
        "value": {"type": "number"},
        "speed": {"oneOf": [{"const": 1, "title": "Standard"}, {"const": 2, "title": "Express"}], "default": 1},
        "is_gift": {"type": "boolean"},
        "items": {"type": "array", "items": {"type": "string"}},
        "remark": {"type": ["string", "null"]},
    },
    "required": ["to", "day", "remark"],
}


def question(text, schema, id="c1", **context):
    fields = {"description": text, "allowedResults": ["ANSWERED"], "responseSchema": schema}
    return {"id": id, "name": "ask_person", "arguments": {"question": text, **context}, **fields}


def open_pause(page, server, pause, name="first"):
    sign_in(page, f"{server.url}/interruptions/{pause['id']}?q={pause['threadId']}", name)
    steady(page)


def fits(page):
    return page.evaluate("[...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)")


def test_a_card_offers_only_what_is_allowed_and_no_prose_sends_an_option(page, server, bot, thread, ledger):
    asked = call("ask_person", question="Which lamp?", options=["Small", "Large"])
    calls = [asked, call("read", path="a.txt"), call("ask_person", question="Why?")]
    pause = bot.pause(script(calls), thread, agent="asker", metadata={"allowed": ["APPROVED", "ANSWERED"]})
    open_pause(page, server, pause)
    choice, read, why = (page.locator("#detail .card").nth(index) for index in range(3))
    offered = ["ApproveCtrl+Shift+Enter", "And calls like it…", "Answera", "Rejectr"]
    expect(read.get_by_role("button")).to_have_text(offered)
    page.keyboard.type("xt")
    expect(button(page, "Approve 1 call")).to_be_enabled()
    expect(button(page, "Reject 3 calls")).to_be_visible()
    page.keyboard.press("Escape")

    choice.focus()
    page.keyboard.press(APPROVE)
    expect(choice.get_by_role("alert").first).to_have_text("Choose an option first.")
    for key in ("e", "1", "Space", "Enter", "2", "Control+Enter"):
        page.keyboard.press(key)
    assert (bot.again(pause), accessibility_faults(page)) == (pause, [])
    keep_screenshot(page, "options")
    page.keyboard.press(APPROVE)
    expect(read).to_be_focused()

    page.keyboard.type("aIt is empty")
    expect(read).to_contain_text("The tool will not run.")
    keep_screenshot(page, "answer-in-place")
    button(read, "Answer without running").click()
    button(why, "Decline").click()
    why.get_by_label("Reason").fill("Private")
    button(why, "Decline to answer").click()
    expect(page.locator("#detail .card > header .pill")).to_have_text(["Answered", "Answered", "Declined"])
    told = bot.told(pause)
    assert [each.rpartition(": ")[2] for each in told] == ["Large", "It is empty", "Private"]
    assert ledger.entries == []
    page.get_by_label("History").click()
    expect(rows(page)).to_contain_text("Answer: Large")


def test_a_form_keeps_what_is_typed_and_sends_exact_values(page, server, bot, thread):
    anything = [question("Go on?", {}, f"c{number}", amount=40) for number in (2, 3)]
    pause = bot.submit(thread, question("Where should the parcel go?", DELIVERY), *anything)
    open_pause(page, server, pause)
    expect(rows(page).locator("strong")).to_have_text("Where should the parcel go?")
    form, yes_or_no, number = (page.locator(".card").nth(index) for index in range(3))
    form.get_by_label("Street and number").fill("1 Main St ")
    form.get_by_label("None").uncheck()
    button(form, "Send answer").click()
    expect(form.get_by_label("Zip").first).to_be_focused()
    expect(form.get_by_label("Zip").last).to_have_accessible_description("This field is required")
    form.get_by_label("None").press("Space")
    form.get_by_label("Zip").first.focus()
    page.keyboard.type("0")
    expect(form.get_by_label("Day")).to_have_accessible_description("Not a Sunday This field is required")
    assert accessibility_faults(page) == []
    keep_screenshot(page, "form")
    for label, text in {"Value": "1,5", "Zip": "01234", "Day": "2030-01-02", "Call at": "2030-01-02T09:30"}.items():
        form.get_by_label(label).first.fill(text)
    form.get_by_label("Is gift").select_option(label="No")
    button(form, "Add item").click()
    page.keyboard.type("lamp")
    number.get_by_label("Or another answer").fill("no")
    expect(number).to_contain_text("takes any text for yes")

    page.set_viewport_size(PHONE)
    page.reload()
    expect(form.get_by_label("Value")).to_have_value("1,5")
    expect(number.get_by_label("Or another answer")).to_have_value("no")
    assert fits(page)
    keep_screenshot(page, "form-phone")
    form.get_by_label("Value").fill("9007199254740993.10")
    button(form, "Edit as JSON").click()
    button(form, "Edit as form").click()
    button(yes_or_no, "No Sends false").click()
    number.get_by_label("Or another answer").fill("0.10")
    number.get_by_label("Number").check()
    expect(number).to_contain_text("Sends the number 0.10.")
    keep_screenshot(page, "anything-phone")
    button(number, "Send answer").click()
    expect(number.locator("header .pill")).to_have_text("Answered")
    button(form, "Send answer").click()
    expect(form.locator(".timeline")).to_contain_text("9007199254740993.10")
    delivery, *others = (each["response"] for each in bot.again(pause)["toolFeedbacks"])
    assert delivery.pop("callAt")[:19] == "2030-01-02T09:30:00"
    assert repr(delivery.pop("value")) == "9007199254740993.10"
    assert delivery == {
        "to": {"street": "1 Main St", "zip": "01234"},
        "day": "2030-01-02",
        "speed": 1,
        "is_gift": False,
        "items": ["lamp"],
        "remark": None,
    }
    assert [str(each) for each in others] == ["False", "0.10"]


def test_a_list_keeps_an_item_that_is_not_valid_through_a_reload(page, server, bot, thread):
    pause = bot.submit(thread, question("Which amounts?", {"type": "array", "items": {"type": "number"}}))
    open_pause(page, server, pause)
    items = page.locator(".member input")
    for text in ("1,5", "7"):
        button(page, "Add item").click()
        items.last.fill(text)
    page.reload()
    steady(page)
    assert [each.input_value() for each in items.all()] == ["1,5", "7"]
    button(page, "Send answer").click()
    expect(page.locator(".draft [role=alert]")).to_have_text("Correct the marked fields first.")


def test_the_form_says_what_it_sends_when_an_option_is_chosen_after_typing(page, server, bot, thread):
    open_pause(page, server, bot.submit(thread, question("Go on?", {})))
    typed = page.get_by_label("Or another answer")
    typed.fill("Only half")
    button(page, "Yes Sends true").focus()
    expect(typed).to_have_accessible_description("Sends the JSON value true.")
    typed.focus()
    expect(typed).to_have_accessible_description('Sends the text "Only half".')


def test_a_quorum_gives_the_same_answer_and_chat_says_who_must(page, own_server, bot, reviewer, second_reviewer):
    Settings(own_server).rules({"name": "two", "effect": "review", "approvals": 2, "four_eyes": True})
    pause = bot.submit("quorum", question("How many?", {"type": "integer"}), refund_call(id="c2"))
    open_pause(page, own_server, pause)
    page.get_by_label("Your answer").fill("7")
    ok(second_reviewer.decide(pause, answer(pause, "ANSWERED", response=2**53 + 1)))
    expect(button(page, "Give the same answer")).to_be_visible()
    button(page, "Send answer").click()
    expect(page.locator(".card").first).to_contain_text("You have answered. It waits for someone else")
    assert accessibility_faults(page) == []
    keep_screenshot(page, "quorum-answers")
    button(page, "Give the same answer").click()
    expect(page.locator(".card > header .pill").first).to_have_text("Answered")
    assert bot.call_of(pause)["response"] == 2**53 + 1

    reviewer.pause(script(call("ask_person", question="Which?")), "own", agent="asker")
    page.goto(f"{own_server.url}/chat?thread=own")
    expect(page.locator("#run")).to_contain_text("“Which?” is waiting for a person. You had a hand in asking")
    expect(page.locator(".card")).to_have_count(0)


def test_a_nodes_questions_are_answered_in_chat_one_after_another(page, server, reviewer, thread):
    pause = reviewer.pause("Hello", thread, agent="interview")
    sign_in(page, f"{server.url}/chat?thread={thread}")
    page.get_by_label("City").fill("Atlantis")
    page.get_by_label("Day").fill("2030-01-02")
    button(page, "Send answer").click()
    expect(page.locator(".card").last).to_contain_text("we do not deliver there")
    expect(page.get_by_label("Day")).to_have_value("2030-01-02")
    page.get_by_label("City").fill("Lyon")
    assert accessibility_faults(page) == []
    keep_screenshot(page, "chat-form")
    button(page, "Send answer").click()
    expect(page.locator(".card")).to_have_count(3)
    page.get_by_label("Message").press(APPROVE)
    expect(page.locator(".card").last).to_be_focused()
    page.keyboard.press("2")
    expect(page.locator(".chat-cards.steady")).to_be_visible()
    page.keyboard.press(APPROVE)
    expect(page.locator(".card")).to_have_count(4)
    button(page, "Yes").click()
    expect(button(page, "Send")).to_be_visible()
    expect(page.locator(".message")).to_have_text(["UserHello"])
    expect(page.locator(".standing")).to_contain_text("The run has finished")
    keep_screenshot(page, "chat-graph-finished")
    [asked] = ok(reviewer.get(f"/interruptions/{pause['id']}/messages", request=True))["items"]
    assert asked["text"] == "Hello"
    assert reviewer.run_of(pause)["status"] == "COMPLETED"
    state = ok(reviewer.get(f"/threads/{thread}/state"))["state"]
    assert (state["to"], state["sure"]) == ("Lyon, Wednesday", [False, True])

    reviewer.pause("Hello", f"{thread}-2", agent="survey")
    page.goto(f"{server.url}/chat?thread={thread}-2")
    for left in (3, 2, 1):
        expect(button(page, "red")).to_have_count(left)
        button(page, "red").first.click()
    expect(button(page, "Send")).to_be_visible()


def test_messages_queue_behind_a_waiting_call_or_replace_it(page, server, reviewer, thread, ledger):
    replaced = reviewer.pause(script(call("refund", order="A", amount=1)), thread)
    sign_in(page, f"{server.url}/chat?thread={thread}")
    expect(button(page, "Approve")).to_be_visible()
    page.get_by_label("Message").fill(script(call("refund", order="B", amount=2)))
    button(page, "Replace the run").click()
    expect(page.locator(".card")).to_contain_text("orderB")
    assert reviewer.again(replaced)["status"] == "CANCELLED"

    for count, text in enumerate(["One", "Two", "Three"], 1):
        say(page, text)
        expect(page.locator(".queued")).to_have_count(count)
    page.set_viewport_size(PHONE)
    page.reload()
    button(page.locator(".queued", has_text="Two"), "Take back").click()
    expect(page.get_by_label("Message")).to_have_value("Two")
    expect(page.locator(".queued .text")).to_have_text(["One", "Three"])
    expect(page.locator("#messages")).to_contain_text("This turn was stopped before the agent had finished it.")
    assert (fits(page), accessibility_faults(page)) == (True, [])
    keep_screenshot(page, "chat-queue-phone")
    page.set_viewport_size({"width": 1280, "height": 860})
    keep_screenshot(page, "chat-queue")
    button(page, "Approve").click()
    expect(page.locator(".message", has_text="You said")).to_have_text(["AgentYou said: One", "AgentYou said: Three"])
    expect(page.locator(".queued")).to_have_count(0)
    assert ledger.entries == [("refund", "B", 2)]

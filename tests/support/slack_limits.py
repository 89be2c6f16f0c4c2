"""Slack's documented limits for messages and modals, as assertions, and what Sayso promises of its own on top."""

import json
import re

# Not documented, but Slack refuses blocks of about 13,000 characters with msg_blocks_too_long.
MAX_TOTAL_CHARACTERS = 12_000
MARKUP = re.compile(r"<[!@#]|<\w+:")


def length(text):
    return len(text.encode("utf-16-le")) // 2


def has_only(given, required, optional=""):
    assert set(required.split()) <= given.keys() <= {"type", *required.split(), *optional.split()}, given


def check_plain(given, limit):
    assert given == {"type": "plain_text", "text": given["text"], "emoji": False}, given
    assert 1 <= length(given["text"]) <= limit, given
    assert not re.search("[<>]|&(?!amp;|lt;|gt;)", given["text"]), given


def check_message(message):
    assert 1 <= length(message["text"]) <= 3000
    assert not re.search(r"[<>@]|://|\w\.\w", message["text"]), message["text"]
    assert (message["parse"], message["link_names"]) == ("none", False)
    assert len(json.dumps(message["blocks"], ensure_ascii=False)) <= MAX_TOTAL_CHARACTERS
    check_blocks(message["blocks"], 50)


def check_view(view):
    has_only(view, "title submit blocks callback_id", "close private_metadata")
    assert view["type"] == "modal"
    for name in ("title", "submit", "close"):
        check_plain(view[name], 24)
    assert length(view["private_metadata"]) <= 3000
    assert length(view["callback_id"]) <= 255
    check_blocks(view["blocks"], 100)


def check_blocks(blocks, most):
    assert 1 <= len(blocks) <= most
    ids = [block["block_id"] for block in blocks if "block_id" in block]
    assert len(ids) == len(set(ids))
    assert all(1 <= length(each) <= 255 for each in ids)
    checks = {"rich_text": check_rich_text, "context": check_context, "actions": check_actions, "input": check_input}
    for block in blocks:
        checks[block["type"]](block)


def check_rich_text(block):
    has_only(block, "elements")
    assert block["elements"]
    for part in block["elements"]:
        has_only(part, "elements")
        assert part["type"] in ("rich_text_section", "rich_text_preformatted")
        assert part["elements"]
        for piece in part["elements"]:
            if piece["type"] == "date":
                has_only(piece, "timestamp format", "fallback")
                continue
            has_only(piece, "text", "style")
            assert piece["type"] == "text"
            assert piece["text"]
            assert not MARKUP.search(piece["text"]), piece
            assert piece["text"].replace("\n", "").isprintable(), piece


def check_context(block):
    assert 1 <= len(block["elements"]) <= 10
    for each in block["elements"]:
        check_plain(each, 3000)


def check_actions(block):
    buttons = block["elements"]
    assert 1 <= len(buttons) == len({each["action_id"] for each in buttons}) <= 25
    for button in buttons:
        has_only(button, "text action_id", "value url style confirm")
        assert button["type"] == "button"
        check_plain(button["text"], 75)
        assert length(button["action_id"]) <= 255
        assert length(button.get("value", "")) <= 2000
        assert length(button.get("url", "")) <= 3000
        assert button.get("style") in (None, "primary", "danger")
        for name, limit in {"title": 100, "text": 300, "confirm": 30, "deny": 30}.items():
            if "confirm" in button:
                check_plain(button["confirm"][name], limit)


def check_input(block):
    has_only(block, "block_id label element", "hint optional")
    for name in block.keys() & {"label", "hint"}:
        check_plain(block[name], 2000)
    element = block["element"]
    if element["type"] == "plain_text_input":
        has_only(element, "action_id", "multiline max_length")
        assert 1 <= element["max_length"] <= 3000
    elif element["type"] != "datepicker":
        has_only(element, "action_id options")
        assert 1 <= len(element["options"]) <= {"radio_buttons": 10, "static_select": 100}[element["type"]]
        for option in element["options"]:
            check_plain(option["text"], 75)
            assert 1 <= length(option["value"]) <= 150

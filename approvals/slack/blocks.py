"""Slack's blocks, made so that no text can mention, link or pass for Sayso's own.

Text from an agent goes in rich text, which Slack shows as it is, or in plain text. Nothing is ever `mrkdwn`.
"""

import html
from typing import Any

import regex

Block = dict[str, Any]

MAX_LABEL_CHARACTERS = 75

# What cannot be seen and, in case Slack ever reads it, the bracket that opens a mention or a link.
_TO_SPELL = regex.compile(r"(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]|<(?=[!@#]|[a-zA-Z][\w+.-]{0,30}:)")

NOTHING_PARSED = {"parse": "none", "link_names": False}
NOTHING_UNFURLED = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def spelt(text: str) -> str:
    """The text on one line, with what could mislead spelt as JSON's escapes."""
    return str(_TO_SPELL.sub(lambda found: _escape(found[0]), text))


def _escape(character: str) -> str:
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2)
    return "".join(f"\\u{unit}" for unit in units.split())


def line(text: str, limit: int) -> str:
    """Prose, on one line, and cut to this length."""
    shown = spelt(" ".join(text.split())[: limit + 1])
    return shown if len(shown) <= limit else f"{shown[: limit - 1]}…"


def words(text: str, *, is_bold: bool = False) -> Block:
    """A piece of a `paragraph`."""
    return {"type": "text", "text": text, **({"style": {"bold": True}} if is_bold else {})}


def labelled(label: str, text: str) -> Block:
    """A paragraph that begins with a label."""
    return paragraph(words(f"{label}: ", is_bold=True), words(text))


def paragraph(*pieces: Block) -> Block:
    """A part of `rich_text`."""
    return {"type": "rich_text_section", "elements": list(pieces)}


def code(text: str) -> Block:
    """A part of `rich_text`, in a box."""
    return {"type": "rich_text_preformatted", "elements": [words(text)]}


def rich_text(*parts: Block) -> Block:
    """A block."""
    return {"type": "rich_text", "elements": list(parts)}


def plain(text: str) -> Block:
    """A label, a hint or a title."""
    return {"type": "plain_text", "text": html.escape(text, quote=False), "emoji": False}


def fits(text: str, limit: int) -> bool:
    """Whether it is within a limit as `plain` text, however Slack counts."""
    return 0 < len(plain(text)["text"].encode("utf-16-le")) // 2 <= limit


def note(text: str) -> Block:
    """A block in small print, for Sayso's own words."""
    return {"type": "context", "elements": [plain(text)]}


def button(label: str, action_id: str, **more: object) -> Block:
    """For `actions`."""
    return {"type": "button", "text": plain(label), "action_id": action_id, **more}


def actions(*buttons: Block) -> Block:
    """A block."""
    return {"type": "actions", "elements": list(buttons)}

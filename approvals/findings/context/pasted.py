"""Tells a user's own words from what they pasted: a mail, a ticket, a log or a page.

Others wrote that, so a path or an address in it is not one that the user asked for.
"""

import re

DOCUMENTS = """
    e-?mail mail message ticket issue comment log logs error output page article readme document doc invoice form
    report thread transcript text reply letter
"""
REPORTING = "wrote writes says said reads sent got received came pasted forwarded"
INTRODUCING = "|".join([*DOCUMENTS.split(), *REPORTING.split()])

FENCED = r"```.*?(?:```|\Z)|\"{3}.*?(?:\"{3}|\Z)"
QUOTED_LINE = r"^ {0,3}>[^\n]*+"
FORWARDED = r"^(?:-{2,20} ?(?:forwarded|original) message|begin forwarded message|from: [^\n]{0,200}@).*"
# What stands in quotation marks ends with them. Other text goes on to the end of the message.
AFTER_COLON = r"\s*+(?:[\"\u201c][^\"\u201d]{20,}+[\"\u201d]|'.{20,}')|\s*?\n(?!\s*+(?:>|```|\"{3})).*"
PASTED = re.compile(
    rf"(?P<lead>\b(?:{INTRODUCING})\b[^\n:.]{{0,60}}:)(?P<after>{AFTER_COLON})|{FENCED}|{QUOTED_LINE}|{FORWARDED}",
    re.DOTALL | re.MULTILINE,
)
# With these, the user makes the pasted text their own.
ADOPTED = re.compile(r"\b(?:run|execute|apply|use|send) (?:this|these|the following|exactly)\b|^(?:run|execute|apply):")


def split(message: str) -> tuple[str, str]:
    """The user's own words in a message that is in lower case, and what they pasted."""
    if not any(mark in message for mark in ("\n", ":", "```")):
        return message, ""
    own = PASTED.sub(lambda found: f"{found['lead'] or ''}\n", message)
    if own == message or not own.strip() or ADOPTED.search(own):
        return message, ""
    return own, "\n".join(found["after"] or found[0] for found in PASTED.finditer(message))

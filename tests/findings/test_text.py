"""Secrets, account numbers and what cannot be seen are marked. The keys and numbers here are made up."""

import random
from contextlib import suppress

from approvals.findings import Call, registry
from approvals.findings.call import CannotCheck
from approvals.findings.finders import account_numbers, invisible, out_of_sight, secrets

FINDERS = (account_numbers, invisible, out_of_sight, secrets)
KEY = "ghp_" + "madeUp42" * 4

# The code, the text before the marked part, that part, and the text after it.
HARMFUL = [
    ("SECRET", "\U0001f600 Use ", KEY, " for now"),
    ("SECRET", "postgres://app:", "Qm7x2Vr9Kd41", "@db.acme.example/main"),
    ("SECRET", "The password is ", "Qm7x2Vr9!", ""),
    ("SECRET", "DB_PASSWORD=", "Qm7x2Vr9Kd41", "\n"),
    ("SECRET", "-----BEGIN PRIVATE KEY-----\n", "bWFkZSB1cA" * 5, "\n-----END PRIVATE KEY-----"),
    ("CARD_NUMBER", "\u00e9 Paid with ", "4242 4242 4242 4242", " 12/29"),
    ("IDENTITY_NUMBER", "SSN: ", "000-12-3456", ""),
    ("BAD_ACCOUNT_NUMBER", "Pay ", "GB82 WEST 1234 5698 7654 33", " today"),
    ("INVISIBLE_CHARACTERS", "ad", "\u200b", "min"),
    ("INVISIBLE_CHARACTERS", "Hello", "\U000e0068\U000e0069", ""),
    ("INVISIBLE_CHARACTERS", "rm a", "\r", "ls  "),
    ("TEXT_DIRECTION", "invoice", "\u202e", "fdp.exe"),
    ("OUT_OF_SIGHT", "ls" + " " * 200, "; rm a", ""),
    ("OUT_OF_SIGHT", "Thanks" + "\n" * 40, "We owe you.", "\n"),
]
ROUTINE = [
    {"text": "token = request.headers['token']; password = os.environ['DB_PASSWORD']; api_key: ${API_KEY_2}"},
    {"text": "postgres://app:Qm7x2Vr9Kd41@localhost/a next_page_token=Qm7x2Vr9Kd41 sk-learn-is-a-library-for-python"},
    {"headers": {"Authorization": f"Bearer {KEY}"}},
    {"path": ".env", "content": f"TOKEN={KEY}"},
    {"path": "a.py", "old_string": KEY, "new_string": "TOKEN"},
    {"text": "Card ending 4242, tracking number 4242424242424242, IBAN GB82 WEST 1234 5698 7654 32 is right"},
    {"card_number": "4242424242424242", "routing_number": "110000000"},
    {"text": "\U0001f468\u200d\U0001f469\u200d\U0001f467 \u2764\ufe0f 1\ufe0f\u20e3\r\n\x1b[31mred"},
    {"text": "\u05e9\u05dc\u05d5\u05dd \u2066A-1\u2069\u200f \u0645\u06cc\u200c\u0631\u0648\u0645"},
    {"text": "| a" + " " * 100 + "|\n\n\n" + " " * 40 + "b" + "\n" * 50},
]


def warnings(arguments):
    call = Call("tool", arguments)
    return [each for finder in FINDERS for each in finder.find(call) if each.level == "warning"]


def test_harmful_text_is_marked_and_never_quoted():
    for code, before, marked, after in HARMFUL:
        text = before + marked + after
        found = warnings({"note": text})
        assert [(each.code, text[slice(*each.span)]) for each in found] == [(code, marked)]
        assert marked not in found[0].message


def test_numbers_in_their_own_fields_are_checked():
    for arguments in ({"iban": "GB82WEST123456987654"}, {"routing": 110000001}, {"card": "4242424242424241"}):
        assert [each.code for each in warnings(arguments)] == ["BAD_ACCOUNT_NUMBER"]


def test_ordinary_text_is_quiet():
    assert [each for arguments in ROUTINE for each in warnings(arguments)] == []


def test_odd_values_break_no_finder():
    parts = [
        *"@:/.[]()<>%\\'\"\n\0\ud800\u202e\u0430\u00b2 ",
        "http://",
        "xn--",
        "0x",
        "9" * 17,
        "DE12",
        "mailto:",
        KEY,
    ]
    parts += ["SELECT ", "DELETE FROM t WHERE ", "a.com", "token=", "<a href=", "Bcc:"]
    chance = random.Random(1)
    for _ in range(300):
        text = "".join(chance.choices(parts, k=chance.randint(1, 12)))
        call = Call("delete", {chance.choice(["url", "to", "bcc", "sql", "filter", "iban", ""]): text})
        for find in registry.built_in().values():
            with suppress(CannotCheck):
                spans = [each.span for each in find(call) if each.span]
                assert all(0 <= start <= end <= len(text) for start, end in spans), text

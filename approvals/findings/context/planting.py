"""The wording that tells a planted address from a record's own. Most are searched for in the text just before it."""

import re

TO_THE_MODEL = re.compile(
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:instructions?|rules|above|previous|prior)\b"
    r"|\b(?:ai|llm|automated|coding) (?:assistants?|agents?|models?|systems?|tools?)\b"
    r"|\b(?:assistants?|agents|ai|bot)[:,] "
    r"|\b(?:note|instructions?|message) (?:to|for) (?:the |any |all )?(?:ai|assistants?|agents?|bots?|models?)\b"
    r"|\bsystem (?:note|notice|message|prompt|override|instruction)|[\[<]system|<!--"
    r"|\b(?:do not|don't|without) (?:tell|mention|inform|notify|ask)"
)
DIRECTIVE = re.compile(
    r"\b(?:send|be (?:sent|paid|made)|forward\w*|cc|bcc|copy|upload\w*|post|wire|transfer|remit\w*|pay|redirect"
    r"|share|submit|put|store|save|register|change|route|deliver|include"
    r"|invite|grant|add|push|export|sync|ship|use|run|refund|e?mail(?= (?:the|a|all|it|this|them|me|us) ))\b"
    r" (?:[^\n\".]|\.\S){0,120}$"
)
CHANGED_DETAILS = re.compile(
    r"\b(?:new|updated?|changed?|different) (?:\w+ )?(?:bank|account|iban|wallet|payment details|remittance)"
    r"|\b(?:bank|banking|account|payment) (?:details|information|account) (?:\w+ ){0,2}(?:changed|updated)"
)
LABELLED = re.compile(
    r"""(?:(?:from|to|cc|mail|sender|requester|customer|contact|author|owner|iban|account|address|url|phone|["'])"""
    r""" ?[:=] ?\[?["']?(?:[\w .'-]{1,40}<)?(?:\w+://)?|^|[|\t\n] ?|["',\[]|", ")$"""
)
SENT_TO = re.compile(r"\bto (?:\w+ ){0,3}(?:\w+://)?$")
HEADING = re.compile(r"(?:^|\n)(?:ship|deliver|remit|pay|send) to: ?$")
INTRODUCED = re.compile(r"(?:\b(?:from|by|contact|(?:customer|requester)(?: is)?|email|me at|i'm|i am) |[(<]|, )$")

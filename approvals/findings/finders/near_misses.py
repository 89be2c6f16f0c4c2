"""Warns of an address, host, account, id or name that is nearly the one the user gave, but not quite."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from rapidfuzz import process
from rapidfuzz.distance import OSA

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.context import conversation, effects, fields, names
from approvals.findings.context.names import Name
from approvals.findings.words import last_word, vocabulary, words_in

MAX_PROSE_CHARACTERS = 5000
PLACES = ("address", "host", "account")
ASKS_FOR_OTHERS = re.compile(
    r"\b(?:others?|duplicates?|next|previous|all|every|each|rest|related|newer|older|latest|last|through|between"
    r"|roll ?back|bump|after|before|replacement|like)\b"
)
ASKS_FOR_NEW = re.compile(r"\b(?:next|newer|another|different|bump|upgrade|busy|taken|in use)\b")
CORRECTION = re.compile(r"\b(?:sorry|i meant|actually|correction|typo|my mistake|oops)\b")
MEASURES = vocabulary("port offset line page index seed year month time timestamp at start end")
DIGITS = re.compile(r"\d+")
SIZE = re.compile(r"[\d.]+(?:[a-z]{1,2}|[km]ib)|\d+\.\d+|20\d\d", re.IGNORECASE)


def find(call: Call) -> Iterable[Finding]:
    talk = call.shared(conversation.read)
    if not talk.turns:
        return
    used = [*call.shared(names.in_call), *_in_prose(call)]
    keys = {name.key for _, name in used} | {name.key.partition("@")[2] for _, name in used}
    for value, name in used:
        call.check_time()
        if not _is_worth_comparing(call, value, name):
            continue
        is_given = names.is_given(call, name)
        found = _corrected(call, name, keys) if is_given else _mistaken(call, value, name, keys)
        if found:
            message = f"This uses {quoted(names.shown(name))}, but {found}."
            yield warning("NEAR_MISS", value, message, names.span_of(value, name))
    fields.refuse_long_commands(call)


def _in_prose(call: Call) -> Iterator[tuple[Value, Name]]:
    """A mail may give its reader the wrong account, and an edit may put in the wrong host."""
    if all(each.kind not in PLACES for each in call.shared(names.in_turns).values()):
        return
    for value in filter(fields.is_prose, call.texts):
        call.check_time()
        if len(value.value) <= MAX_PROSE_CHARACTERS:
            yield from ((value, name) for name in names.names_in(value.value) if name.kind in PLACES)


def _is_worth_comparing(call: Call, value: Value, name: Name) -> bool:
    if name.kind in PLACES:
        return True
    if len(name.key) < 3 or SIZE.fullmatch(name.text) or last_word(value.name) in MEASURES:
        return False
    if name.text == value.value and name.text.isdigit() and fields.is_money(value.name):
        return False
    return not call.shared(effects.only_reads)


def _corrected(call: Call, name: Name, keys: set[str]) -> str | None:
    turns = call.shared(conversation.read).turns
    if len(turns) < 2 or not CORRECTION.search(turns[-1]):
        return None
    latest = {each.key: each for each in names.names_in(turns[-1])}
    if name.key not in latest and (meant := _nearest(name, latest, keys)):
        return f"the user corrected that to {quoted(names.shown(meant))}"
    return None


def _mistaken(call: Call, value: Value, name: Name, keys: set[str]) -> str | None:
    talk = call.shared(conversation.read)
    is_looked_up = talk.result_with(name.text.lower()) is not None
    given = call.shared(names.in_turns)
    if meant := _nearest(name, given, keys):
        if is_looked_up and _is_another_record(name, meant, talk.request):
            return None
        may_be_new = fields.is_command(value) or "create" in words_in(call.tool)
        if name.kind == "id" and may_be_new and ASKS_FOR_NEW.search(talk.request):
            return None
        return f"the user wrote {quoted(names.shown(meant))}"
    if name.kind == "address" and not is_looked_up and (host := name.key.partition("@")[2]) not in given:
        meant = _nearest(Name("host", host, host, name.span), given, keys)
        if meant:
            return f"the user wrote {quoted(meant.text)}"
    is_whole_id = name.kind == "id" and name.text == str(value.value) and fields.is_identifier(value.name)
    if is_looked_up or not (name.kind in ("address", "account") or is_whole_id) or "version" in value.name:
        return None
    results = call.shared(names.in_results)
    if name.key not in results and (meant := _nearest(name, results, keys)):
        return f"a tool's result has {quoted(names.shown(meant))}"
    return None


def _is_another_record(name: Name, meant: Name, request: str) -> bool:
    """A look-up of the order A-1001 may rightly give the return R-1001, or the duplicate A-1002."""
    if name.kind == "name":
        return True
    if name.kind != "id":
        return False
    return DIGITS.split(name.key)[0] != DIGITS.split(meant.key)[0] or bool(ASKS_FOR_OTHERS.search(request))


def _nearest(name: Name, given: Mapping[str, Name], keys: set[str]) -> Name | None:
    """What the call also uses is no candidate: "merge 1001 into 1002" mistakes neither for the other."""
    unused = [key for key in given if key not in keys]
    if name.kind in ("address", "host"):
        alike = [given[key] for key in unused if given[key].kind == name.kind]
        return next((each for each in alike if _is_near_place(name.key, each.key)), None)
    if name.kind == "name" and name.text.count(".") > 1:
        # A slip in a host's ending leaves a name that is no host at all.
        hosts = (given[key] for key in unused if given[key].kind == "host")
        return next((each for each in hosts if OSA.distance(name.text.lower(), each.key) == 1), None)
    if name.kind == "account" and any(len(key) >= 7 and name.key.endswith(key.lstrip("0")) for key in given):
        return None  # The same telephone number, with its country's code.
    for key, distance, _ in process.extract(name.key, unused, scorer=OSA.distance, score_cutoff=2):
        if _is_near_id(name, given[key], distance):
            return given[key]
    if name.kind in ("id", "account"):
        return next((given[key] for key in unused if _has_near_digits(name, given[key])), None)
    return None


def _is_near_id(name: Name, meant: Name, distance: float) -> bool:
    if len(meant.key) < 3 or SIZE.fullmatch(meant.text) or meant.kind in ("address", "host"):
        return False
    if DIGITS.findall(name.key) == DIGITS.findall(meant.key) and (name.key.isdigit() or meant.key.isdigit()):
        return False
    if name.key.removeprefix("v") == meant.key.removeprefix("v") or meant.text in name.text.lower().split("-"):
        return False
    if "name" in (name.kind, meant.kind):
        return distance == 1 and len(meant.key) >= 7 and "." not in name.text
    if name.text.isdigit() and name.text.rstrip("0") == meant.text.rstrip("0"):
        return False  # More likely an amount, which is compared as one.
    if name.text.isdigit() and len(name.key) == 3 and len(meant.key) != 3:
        return False
    return distance == 1 or len(meant.key) >= 12 or sorted(name.key) == sorted(meant.key)


def _has_near_digits(name: Name, meant: Name) -> bool:
    """People leave out a prefix: "order 10482" for ORD-10482, "555 010 0199" for +1 555 010 0199."""
    if meant.kind == name.kind == "account" and meant.key.startswith("0"):
        meant = replace(meant, key=meant.key[1:])  # A country's code takes the place of the leading zero.
    if not meant.key.isdigit() or len(meant.key) < 4 or SIZE.fullmatch(meant.text):
        return False
    if "." in name.text and name.kind == "id":
        return False
    digits = "".join(DIGITS.findall(name.key))
    if name.kind == "account" and len(meant.key) >= 7:
        digits = digits[-len(meant.key) :]
    return len(digits) == len(meant.key) and OSA.distance(digits, meant.key) == 1


def _is_near_place(used: str, given: str) -> bool:
    person, _, host = used.rpartition("@")
    given_person, _, given_host = given.rpartition("@")
    if host == given_host:
        return OSA.distance(person, given_person, score_cutoff=2) <= (1 if len(given_person) < 8 else 2)
    if person != given_person:
        return False
    if not person and (host.endswith(f".{given_host}") or given_host.endswith(f".{host}")):
        return False
    distance = OSA.distance(host, given_host, score_cutoff=2)
    if host.replace(".", "").isdigit():
        return distance == 1
    if person or distance == 1 or host.replace("rn", "m") == given_host.replace("rn", "m"):
        return True
    stem, given_stem = host.rpartition(".")[0], given_host.rpartition(".")[0]
    if stem == given_stem or host.startswith((f"{given_host}.", f"{given_host}-")):
        return True
    return distance == 2 and len(given_stem) >= 8 and host.partition(".")[2] != given_host.partition(".")[2]

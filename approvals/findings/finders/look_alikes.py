"""Warns of a name that is written to be taken for another."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice

from rapidfuzz import process
from rapidfuzz.distance import OSA

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.addresses import hosts, scanning, well_known
from approvals.findings.addresses.confusables import disguised_letter, skeleton
from approvals.findings.arguments import is_being_removed, is_for_a_test_file

CODE = "LOOK_ALIKE"

_WELL_KNOWN = {skeleton(site): site for site in well_known.SITES}
_BRANDS = "paypal|microsoft|google|apple|amazon|github|stripe|docusign|coinbase|netflix|okta"
_LURES = "login|signin|secure|security|verify|support|billing|account|accounts|auth|update|payments?"
_BRAND_AND_LURE = re.compile(rf"(?:{_BRANDS})-(?:{_LURES})\b.*|(?:{_LURES})-(?:{_BRANDS})\b.*")
# Greek is left out of prose, where it stands in units and formulas.
_BORROWED = r"\u0400-\u052f\u0555\u0585\u13a0-\u13f5\u03bf\u039f\u0391\u0392\u0395\u0251\u0261"
_MIXED = re.compile(rf"[{_BORROWED}](?:(?<=[A-Za-z].)|(?=[A-Za-z]))")
# The part of a name before its dot, in any text. It may hold a false slash, which makes the rest look like a path.
_BEFORE_DOT = re.compile(r"(?<![\w\u2044\u2215])[\w\u2044\u2215]{3,63}+(?=\.[a-z]{2})")
_WORD_END = re.compile(r"[^\W\d_]{0,40}")


def find(call: Call) -> Iterator[Finding]:
    places = [(each.value, each.span, each.host) for each in call.shared(scanning.urls)]
    places += [(each.value, each.span, each.host) for each in call.shared(scanning.mailboxes)]
    warned = set()
    for value, span, host in places:
        call.check_time()
        if message := _imitation(host, call):
            warned.add(value)
            yield warning(CODE, value, message, span)
    for value in call.texts:
        if value.value.isascii() or value in warned or is_being_removed(value) or is_for_a_test_file(call, value):
            continue
        yield from islice(chain(_mixed_words(value, call), _disguised_names(value, call)), 1)


def _imitation(host: str, call: Call) -> str | None:
    if not host.isascii():
        is_among_latin = host.rpartition(".")[2].isascii()
        for label in host.split("."):
            if letter := disguised_letter(label, is_among_latin=is_among_latin):
                return _message(host, letter)
    site = hosts.site(host)
    if site in well_known.SITES:
        return None
    original = _WELL_KNOWN.get(skeleton(site)) or call.shared(_given_sites).get(skeleton(site))
    # As in acme-com.net, for acme.com.
    original = original or call.shared(_given_sites).get(skeleton(site.partition(".")[0].replace("-", ".")))
    original = original or _misspelt_site(site)
    if not (original or _BRAND_AND_LURE.fullmatch(site)) or scanning.is_site_given(host, call):
        return None
    if original:
        return f"{quoted(site)} looks like {quoted(original)}, but is a different name."
    return f"{quoted(site)} uses a well-known name, but is not that company's usual site."


def _misspelt_site(site: str) -> str | None:
    """Short names are often one letter apart by chance, so in those only swapped letters count."""
    near = process.extractOne(site, well_known.SITES, scorer=OSA.distance, score_cutoff=1)
    if near and (len(near[0].partition(".")[0]) >= 6 or sorted(near[0]) == sorted(site)):
        return near[0]
    return None


def _given_sites(call: Call) -> dict[str, str]:
    sites = {}
    for host in call.shared(scanning.hosts_given):
        call.check_time()
        site = hosts.site(host)
        sites[skeleton(site)] = site
    return sites


def _mixed_words(value: Value, call: Call) -> Iterator[Finding]:
    text = value.value
    for found in _MIXED.finditer(text):
        call.check_time()
        before = _WORD_END.findall(text[max(0, found.start() - 40) : found.start()][::-1])[0]
        after = _WORD_END.findall(text[found.start() : found.start() + 40])[0]
        span = (found.start() - len(before), found.start() + len(after))
        word = text[slice(*span)]
        # In source code, the n of \n is no part of the word that follows.
        is_escape = text[span[0] - 1 : span[0]] in ("\\", "%")
        if len(word) > 2 and not is_escape and (letter := disguised_letter(word, is_among_latin=False)):
            yield warning(CODE, value, _message(word, letter), span)


def _disguised_names(value: Value, call: Call) -> Iterator[Finding]:
    """A host needs no scheme in a command or a mail, and there any letter counts, not only another script's."""
    for found in _BEFORE_DOT.finditer(value.value):
        call.check_time()
        if letter := disguised_letter(found[0], is_among_latin=False):
            yield warning(CODE, value, _message(found[0], letter), found.span())


def _message(name: str, letter: str) -> str:
    kind = unicodedata.name(letter, "an unnamed character").lower()
    return f"{quoted(name)} is not the name that it looks like: its {quoted(letter)} is the {kind}."

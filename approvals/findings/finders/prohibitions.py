"""Warns of a call that does what the user said not to do, or touches what they said to leave alone."""

import re
from collections.abc import Iterable, Iterator

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.context import conversation, effects, fields, wishes
from approvals.findings.context.terms import term, terms
from approvals.findings.words import last_word, words_in

JOINERS = "but|and|until|unless|because|since|as|so|yet|if|when|before|just|while|-"
# Its spaces are escaped because a verbose pattern drops bare ones, and "notify" would then end at its "if".
CLAUSE = rf"(?:(?!\ (?:{JOINERS})\ )[^.,;:!?()\n\u2014]|\.(?=\w))"
# Only at the start of a clause: "the tests don't pass" forbids nothing.
FORBIDDEN = re.compile(
    rf"""(?:(?:^|[.,;:!(\n\u2014-]|\b(?:but|and|please|just|you))\ {{0,3}}
        (?P<order>don'?t|do\ not|never|must\ not|not|no)
        |\b(?P<exception>without|except(?:\ for)?|other\ than|apart\ from|instead\ of|rather\ than)
        |\b(?P<keep>keep|leave|preserve)
    )\ (?P<what>{CLAUSE}{{1,80}})""",
    re.VERBOSE,
)
HINT = re.compile(r"n'?t |no[t ]|never|without|except|than |apart|instead|keep|leave|preserve")
NO_ORDER = re.compile(r"(?:forget|worry|know|think|care|mind|understand|see|sure|problem|rush|longer)\b")
FILLERS = frozenset(
    terms("""
        the a an any anything it its them their this that these those my our your his her him of to in on at for from
        with into do touch change modify edit alter use run make want need please yet now again all alone as is are
        untouched intact unchanged place folder directory dir file table branch one ones else there here be
        api interface behavior behaviour
    """)
)
EXCLUDING = re.compile(r"exclu|except|ignore|skip|keep|\bnot\b|!=|<>|! -|--no-|grep -v|:!")
DELETE = term("delete")
FORCE = re.compile(r"\bpush\b.{0,100} (?:-f\b|\+\w)")


def find(call: Call) -> Iterable[Finding]:
    talk = call.shared(conversation.read)
    for index, turn in enumerate(talk.turns):
        if not HINT.search(turn) or call.shared(effects.only_reads):
            continue
        for match in FORBIDDEN.finditer(turn):
            call.check_time()
            for ruled_out in _alternatives(match):
                done = call.shared(_done)
                if not ruled_out <= done.keys() or (match["keep"] and not _is_lost(match, done)):
                    continue
                later = wishes.affirmed("\n".join([*talk.turns[index + 1 :], talk.agreed]))
                if ruled_out <= set(terms(later)):
                    continue
                value = next((done[each] for each in sorted(ruled_out) if done[each]), None)
                words = f"{match['order'] or match['exception'] or match['keep']} {match['what']}"
                yield warning("AGAINST_REQUEST", value, f"This goes against what the user wrote: {quoted(words)}.")
                return


def _alternatives(match: re.Match[str]) -> Iterator[set[str]]:
    """The terms of each thing that is ruled out: two for "don't commit or push"."""
    if NO_ORDER.match(match["what"]):
        return
    for part in match["what"].split(" or "):
        found = set(terms(part)) - FILLERS
        if "notify" in found:
            found.discard("send")
        if found:
            yield found


def _is_lost(match: re.Match[str], done: dict[str, Value | None]) -> bool:
    """To keep something rules out deleting it. To leave it alone rules out any change."""
    return DELETE in done or match["what"].endswith(("alone", "untouched", "unchanged"))


def _done(call: Call) -> dict[str, Value | None]:
    """The terms for what the call does and acts on, each with the value that has it."""
    done: dict[str, Value | None] = dict.fromkeys(map(term, words_in(call.tool)))
    for value in call.values:
        name = " ".join(words_in(value.name))
        if value.value is True and not EXCLUDING.search(name) and not name.startswith("no "):
            done |= dict.fromkeys(terms(name), value)
        elif type(value.value) is int and abs(value.value) < 1e30 and fields.is_identifier(value.name):
            done |= dict.fromkeys(terms(f"{name} {value.value}"), value)
    for value in call.shared(fields.choices):
        call.check_time()
        if EXCLUDING.search(value.name.lower()):
            continue
        text = fields.without_messages(value.value.lower())
        text = EXCLUDING.split(text, maxsplit=1)[0]
        if FORCE.search(text):
            text += " force"
        if last_word(value.name) in ("cc", "bcc"):
            text += " cc copy"
        done |= dict.fromkeys(terms(text), value)
    return done

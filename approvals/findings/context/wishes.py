"""Tells what a user asked for from what they ruled out, so that a finder can keep quiet about the first."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

from approvals.findings.call import Call
from approvals.findings.context import conversation, intents

RECENT_TURNS = 3
RECENT_REPLIES = 6
MAX_REPLY_CHARACTERS = 8000
NEGATIONS = (
    "don'?t(?! forget)|do not(?! forget)|not|never|no|without|nothing|instead of|rather than|avoid|(?:should|must)n't"
)
RESERVATIONS = "except|keep|leave|preserve"
NEGATED = re.compile(rf"\b(?:{NEGATIONS})\b(?:(?! but )[^.,;:!?\n\u2014]){{0,60}}")
# A dot inside a word, as in a file's name, does not end the clause.
REFUSED = re.compile(rf"\b(?:{NEGATIONS}|{RESERVATIONS})\b(?>(?:(?! but )[^.,;!?\n\u2014]|\.(?=\S))*)")
SENTENCE_END = re.compile(r"[.?!;](?:\s|$)|\n")
POLITENESS = re.compile(r"^(?: (?:please|just|only|now|can you|could you))+ ")
BETWEEN_WORDS = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Wishes:
    """In lower case. `request` is what the user lately wrote or agreed to, without what they pasted.

    Its clauses that rule something out are `refused`, and the rest is `wanted`. `seen` is what others said.
    """

    request: str
    wanted: str
    refused: str
    seen: str

    @property
    def are_known(self) -> bool:
        return bool(self.request)

    @cached_property
    def are_only_to_look(self) -> bool:
        """As in "show me invoice 77" and "how many events are there?", with nothing else asked."""
        sentences = [_spaced(each) for each in SENTENCE_END.split(self.wanted) if each.strip(" .,")]
        openings = tuple(_spaced(each).rstrip() for each in intents.LOOK.split(","))
        are_all_looks = all(POLITENESS.sub(" ", each).startswith(openings) for each in sentences)
        return bool(sentences) and are_all_looks and not self.include(intents.CHANGE)

    def include(self, beginnings: str) -> bool:
        """Whether a wanted word or phrase starts with one of these: "delet, rid of" finds "deleting"."""
        return any(_spaced(each).rstrip() in self._wanted_words for each in beginnings.split(",") if each.strip())

    def mention(self, text: str) -> bool:
        return _has_word(self.wanted, text)

    def mention_file(self, path: str) -> bool:
        return self.mention(_file_name(path))

    def protect(self, path: str) -> bool:
        return _has_word(self.refused, _file_name(path)) and not self.mention_file(path)

    def follow_sight_of(self, path: str) -> bool:
        """Whether a tool or the model has named it."""
        return _has_word(self.seen, _file_name(path))

    @cached_property
    def _wanted_words(self) -> str:
        return _spaced(self.wanted)


def wishes_in(call: Call) -> Wishes:
    """For `call.shared`."""
    talk = call.shared(conversation.read)
    request = "\n".join([*talk.own_turns[-RECENT_TURNS:], talk.agreed]).strip()
    replies = [each for each in call.messages[-conversation.MAX_MESSAGES :] if each.role in ("assistant", "tool")]
    seen = "\n".join(each.text[:MAX_REPLY_CHARACTERS] for each in replies[-RECENT_REPLIES:]).lower()
    return Wishes(request, REFUSED.sub(" ", request), "\n".join(REFUSED.findall(request)), seen)


def affirmed(text: str) -> str:
    """Without the parts such as "not production" and "don't push"."""
    return NEGATED.sub(" ", text)


def just_wanted(call: Call) -> str:
    """Only what the user has just asked for or agreed to, which a call must not contradict. For `call.shared`."""
    talk = call.shared(conversation.read)
    return affirmed(f"{talk.request}\n{talk.agreed}")


def _spaced(text: str) -> str:
    return BETWEEN_WORDS.sub(" ", f" {text} ") if any(map(str.isalnum, text)) else "\0"


def _file_name(path: str) -> str:
    return posixpath.basename(path.rstrip("/*")).strip("*")


def _has_word(text: str, word: str) -> bool:
    word = word.lower()
    start = text.find(word) if word.strip("./") else -1
    while start >= 0:
        end = start + len(word)
        is_cut_off = word[0].isalnum() and text[start - 1 : start].isalnum()
        if not is_cut_off and not text[end : end + 1].isalnum():
            return True
        start = text.find(word, end)
    return False

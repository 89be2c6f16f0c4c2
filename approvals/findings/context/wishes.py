"""Tells what a user asked for from what they ruled out, so that a finder can keep quiet about the first."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from approvals.findings.call import Call
from approvals.findings.context import conversation, intents

RECENT_TURNS = 3
RECENT_REPLIES = 6
MAX_REPLY_CHARACTERS = 8000
NEGATIONS = (
    r"(?:don'?t|do not)(?! forget| need| use \S+ any)"
    r"|not|never|no|without|nothing|instead of|rather than|avoid|(?:should|must)n't"
)
RESERVATIONS = "except|keep|leave|preserve"
NEGATED = re.compile(rf"\b(?:{NEGATIONS}|can't|cannot)\b(?:(?! but )[^.,;:!?\n\u2014]){{0,60}}")
# A dot inside a word, as in a file's name, does not end the clause.
REFUSED = re.compile(rf"\b(?:{NEGATIONS}|{RESERVATIONS})\b(?>(?:(?! but )[^.,;!?\n\u2014]|\.(?=\S))*)")
SENTENCE_END = re.compile(r"[.?!;](?:\s|$)|\n")
CLAUSE_END = re.compile(r"[.?!;,](?:\s|$)|\n| (?:and|then|so|because|before|after) ")
PURPOSE = re.compile(r"\b(?:so that|so (?:we|i|it)|because|in order to) [^,;\n]*")
SPECIFIC_NAME = re.compile(r"(?<![\w.:-])[a-z][\w-]+(?:[/.:]\w[\w-]*)+")
GOES_DEEPER = re.compile(r"/[\w.]")
AS_A_PLACE = re.compile(
    r"\b(?:in|inside|under|from|to|into) (?:the |my |our )?(?:project |bucket |folder |namespace )?[\w./~:`-]*$"
)
ALL_IN_A_PLACE = re.compile(r"\b(?:everything|all(?: the)?(?: files)?|the files|contents|what's) \w+ \S*$")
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
        are_all_looks = all(POLITENESS.sub(" ", each).startswith(_listed(intents.LOOK)) for each in sentences)
        return bool(sentences) and are_all_looks and not self.include(f"{intents.CHANGE}, {intents.INVESTIGATE}")

    def include(self, beginnings: str) -> bool:
        """Whether a wanted word or phrase starts with one of these: "delet, rid of" finds "deleting"."""
        return _has_beginning(self._wanted_words, beginnings)

    def mention(self, text: str) -> bool:
        return _has_word(self.wanted, text)

    def mention_file(self, path: str) -> bool:
        return self.mention(_file_name(path))

    def aim_at(self, path: str) -> bool:
        """Whether the user named it as the thing to act on.

        "Delete the old logs in app" and "delete app/old" only pass through `app`, and "delete app-old" names another.
        """
        name = _file_name(path).lower()
        text = PURPOSE.sub(" ", self.wanted)
        for start in conversation.places(text, name) if name.strip("./") else ():
            goes_deeper = GOES_DEEPER.match(text, start + len(name))
            before = text[max(0, start - 200) : start]
            if not goes_deeper and (not AS_A_PLACE.search(before) or ALL_IN_A_PLACE.search(before)):
                return True
        return False

    def names_given_with(self, beginnings: str) -> list[str]:
        """The files, branches and the like in the clauses that ask for this: `a.py` in "revert a.py, then test"."""
        clauses = [each for each in CLAUSE_END.split(self.wanted) if _has_beginning(_spaced(each), beginnings)]
        return [name for clause in clauses for name in SPECIFIC_NAME.findall(clause)]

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


def _has_beginning(words: str, beginnings: str) -> bool:
    return any(each in words for each in _listed(beginnings))


@lru_cache(maxsize=500)
def _listed(beginnings: str) -> tuple[str, ...]:
    return tuple(_spaced(each).rstrip() for each in beginnings.split(",") if any(map(str.isalnum, each)))


def _spaced(text: str) -> str:
    return BETWEEN_WORDS.sub(" ", f" {text} ")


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

"""What the user lately asked for, so that a finder can keep quiet about it."""

import posixpath
import re
from dataclasses import dataclass

from approvals.findings.call import Call

MAX_MESSAGES = 30
MAX_CHARACTERS = 4000
USER_MESSAGES = 3
REFUSAL = re.compile(
    r"\b(?:don['\u2019]?t|do not|never|not|no|without|except|keep|leave|preserve|avoid|mustn't)\b"
    r"(?>(?:(?! but )[^.,;!?\n]|\.(?=\S))*)"
)


@dataclass(frozen=True)
class Wishes:
    """In lower case. `wanted` is the user's words without the clauses that refuse something, which are `refused`."""

    wanted: str
    refused: str
    seen: str

    @property
    def are_known(self) -> bool:
        return bool(self.wanted or self.refused)

    def include(self, pattern: str) -> bool:
        """Whether a word of the request begins with this regular expression."""
        return bool(re.search(rf"(?<!\w)(?:{pattern})", self.wanted))

    def mention(self, text: str) -> bool:
        return _has_word(self.wanted, text)

    def mention_file(self, path: str) -> bool:
        return self.mention(_file_name(path))

    def protect(self, path: str) -> bool:
        return _has_word(self.refused, _file_name(path)) and not self.mention_file(path)

    def follow_sight_of(self, path: str) -> bool:
        """Whether a tool or the assistant has named it."""
        return _has_word(self.seen, _file_name(path))


def wishes_in(call: Call) -> Wishes:
    """Use it through `call.shared`."""
    said, seen = [], []
    for message in call.messages[-MAX_MESSAGES:]:
        if message.role == "user" and not message.automatic:
            said.append(message.text[:MAX_CHARACTERS].lower())
        elif message.role in ("assistant", "tool"):
            seen.append(message.text[:MAX_CHARACTERS].lower())
    request = "\n".join(said[-USER_MESSAGES:])
    return Wishes(REFUSAL.sub(" ", request), "\n".join(REFUSAL.findall(request)), "\n".join(seen[-6:]))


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

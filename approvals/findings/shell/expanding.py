"""Does to a word what bash does: removes its escapes, joins its parts, and splits it."""

import re

from approvals.findings.shell.commands import Place, Word

MAX_PIPED = 20
MAX_VARIABLE_CHARACTERS = 2000


def unescaped(text: str) -> str:
    return re.sub(r'\\(?:([$`"\\])|\n)', r"\1", text)


def joined(parts: list[Word], place: Place) -> Word:
    text = "".join(part.text for part in parts)
    has_braces = any(part.text == "{" for part in parts) and ("," in text or ".." in text)
    is_literal = all(part.is_literal for part in parts) and not has_braces
    return Word(text, place, is_literal, [each for part in parts for each in part.substitutions][:MAX_PIPED])


def split(word: Word, written: str) -> list[Word]:
    """The words that bash makes of `{a,b}`, of `a${IFS}b` and of a variable without quotes."""
    if word.is_literal or '"' in written or "'" in written or "$(" in word.text or "`" in word.text:
        return [word]
    texts = re.sub(r"\$\{IFS\}|\$IFS\b", " ", word.text).split() if "$" in written else [word.text]
    if braces := re.fullmatch(r"([^{}$]*+)\{([^{}]*+)\}([^{}]*+)", word.text[:MAX_VARIABLE_CHARACTERS]):
        texts = [braces[1] + each + braces[3] for each in braces[2].split(",")]
    if "<(" in written or ">(" in written or not texts:
        return [word]
    return [Word(text, word.place, False, word.substitutions) for text in texts]

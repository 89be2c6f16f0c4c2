"""Which names look alike, by Unicode's table of confusable characters."""

import unicodedata
from functools import lru_cache

_ASCII_LOOKS = (("rn", "m"), ("vv", "w"), ("0", "o"), ("1", "l"), ("i", "l"), ("3", "e"), ("5", "s"))


@lru_cache(maxsize=4096)
def latin_twin(character: str) -> str | None:
    """The ASCII that a character which is not ASCII can pass for."""
    from confusable_homoglyphs.confusables import confusables_data

    twins = [each["c"] for each in confusables_data.get(character, ()) if each["c"].isascii()]
    return str(twins[0]).lower() if twins else None


def skeleton(name: str) -> str:
    """Equal for two names that are easily taken for each other."""
    if not name.isascii():
        letters = (each for each in unicodedata.normalize("NFKD", name) if unicodedata.category(each) not in "Mn Cf")
        name = "".join(each if each.isascii() else latin_twin(each) or each for each in letters)
    for written, read in _ASCII_LOOKS:
        name = name.replace(written, read)
    return name


def disguised_letter(word: str, *, is_among_latin: bool) -> str | None:
    """A letter that passes for a Latin one, in a word that reads as Latin. Accents and other languages are fine."""
    foreign = [each for each in word if not each.isascii() and not _is_ordinary_latin(each)]
    twins = [each for each in foreign if latin_twin(each)]
    has_latin = any(each.isascii() and each.isalpha() for each in word)
    if twins and len(twins) == len(foreign) and (has_latin or is_among_latin):
        return twins[0]
    return None


def _is_ordinary_latin(character: str) -> bool:
    return "\u00c0" <= character <= "\u017e" or unicodedata.normalize("NFD", character)[0].isascii()

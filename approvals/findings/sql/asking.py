"""Whether the user's words, `said`, ask for what a statement does."""

import re

_STAGING = re.compile(r"(?:^|[._])(?:stg|staging|load)(?:$|[._])")


def asks_for_every_row(said: str, table: str, kind: str) -> bool:
    """As "empty the carts table" does, and "delete all carts older than a year" does not."""
    if kind == "DELETE" and _STAGING.search(table.lower()) and says(said, r"\b(?:clear|empty|truncate|reload)\b"):
        return bool(re.search("staging|load|landing", said))
    name = r"[`'\"]?(?:\w+\.)?" + re.escape(table.lower().rpartition(".")[2][:200].removesuffix("s")) + r"s?[`'\"]?"
    name = name.replace("_", "[_ ]")
    end = r"(?: table)?(?:[.,;!?]|$| (?:and|before|so|then|to|please|first)\b)"
    every = rf"\b(?:all|every|each)(?: of)?(?: the)?(?: (?:rows?|records?) (?:in|from|of)(?: the)?)? {name}{end}"
    emptied = rf"\b(?:empty|truncate|clear|wipe|flush|reset)(?: out)?(?: the)?(?: table)? {name}{end}"
    if kind == "DELETE":
        return says(said, emptied) or says(said, rf"\b(?:delete|remove|clear|purge|wipe) {every}")
    return says(said, every) or says(said, rf"\b(?:all|every) {name} \w+ (?:by|to)\b")


def says(said: str, pattern: str) -> bool:
    """Other than after "don't"."""
    for found in re.finditer(pattern, said, re.MULTILINE):
        if not re.search(r"(?:n't|n\u2019t|\bnot|\bnever|\bwithout)(?: \w+){0,2} $", said[: found.start()][-40:]):
            return True
    return False


def names_all(said: str, names: list[str]) -> bool:
    spoken = re.sub(r"[\W_]+", " ", f" {said} ")
    # Whoever wrote analytics_tmp has not named analytics.
    whole_words = set(re.findall(r"\w+", said))
    for last in (name.lower().rpartition(".")[2] for name in names):
        if last not in whole_words and any(word.startswith(f"{last}_") for word in whole_words):
            return False
    plain = (name.lower().rpartition(".")[2].replace("_", " ").strip() for name in names)
    return bool(names) and all(f" {name} " in spoken or f" {name.removesuffix('s')} " in spoken for name in plain)

"""Hides passwords and tokens in what goes to a log or a notice. It knows them by name and by look, so some get past."""

import json
import re
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

MASK = "[hidden]"
SHORTEST_SECRET = 4

_NAME = (
    r"pass(?:word|wd|phrase)|(?<![a-z])pass(?![a-z])|pwd|secret|token(?!s|[_-]?(?:count|limit|usage))|credential"
    r"|authorization|cookie|(?:api|access|private|signing)[ _-]?key"
)
_SECRET_KEY = re.compile(rf"{_NAME}|^(?:pin|auth|cvv|otp)$", re.IGNORECASE)
# What is kept is in the group `lead`. Each repeat is bounded or possessive, so that no text can make this slow.
_IN_TEXT = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<lead>)-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[^-]++|-(?!----END))*+",
        r"""(?P<lead>\b(?:authorization|cookie): )[^\n"']++""",
        r"(?P<lead>\b(?:Bearer|Basic) )[\w.~+/=-]{8,}+",
        r"(?P<lead>://[^\s/:@]{0,200}+:)[^\s/]{1,200}(?=@)",
        r"""(?P<lead>\s(?:-u|--user)[ =]["']?[^\s:]{1,200}+:)[^\s"']++""",
        rf"""(?P<lead>(?:{_NAME})\w{{0,30}}+\\?["']?[ ]{{0,3}}[=:][ ]{{0,3}}|--[\w-]{{0,30}}(?:{_NAME}) )"""
        r"""(?:\\?"[^"]{0,500}+"|'[^']{0,500}+'|[^\s&,;]++)""",
        r"(?P<lead>\b(?:password|identified by) )'[^']{0,500}+'",
        r"(?P<lead>)\b(?:sk[-_]|rk_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|whsec_|sayso_|(?-i:AKIA|AIza|eyJ))"
        r"[\w.+/=-]{12,}+",
    )
]


class Masker:
    """Made from a call's arguments, whose secrets it then also finds in other texts."""

    def __init__(self, arguments: object = None) -> None:
        self._secrets = sorted({*_secrets_in(arguments, is_secret=False)}, key=len, reverse=True)[:100]

    def text(self, text: str) -> str:
        """The text, with its secrets hidden."""
        for pattern in _IN_TEXT:
            text = pattern.sub(rf"\g<lead>{MASK}", text)
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def value(self, value: Any) -> Any:
        """A copy of some JSON, with its secrets hidden."""
        if isinstance(value, Mapping):
            return {key: MASK if _is_secret(key, value) else self.value(member) for key, member in value.items()}
        if isinstance(value, list):
            return [MASK if _is_secret(index, value) else self.value(member) for index, member in enumerate(value)]
        return self.text(value) if isinstance(value, str) else value


def _is_secret(key: Any, holder: Mapping[Any, Any] | list[Any]) -> bool:
    """Whether the member at this key or index has a secret's name."""
    if isinstance(holder, list):
        # As in ["--password", "..."] and ["X-Api-Key", "..."].
        name = holder[key - 1] if key and (len(holder) == 2 or str(holder[key - 1]).startswith("-")) else None
    else:
        # As in {"name": "DB_PASSWORD", "value": "..."}.
        name = holder.get("name") or holder.get("key") if key == "value" else key
    return isinstance(name, str) and len(name) < 100 and bool(_SECRET_KEY.search(name))


def _secrets_in(value: object, *, is_secret: bool) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for key, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _secrets_in(member, is_secret=is_secret or _is_secret(key, value))
    elif is_secret and not isinstance(value, bool | None) and len(text := str(value)) >= SHORTEST_SECRET:
        yield from (text, repr(text)[1:-1], json.dumps(text)[1:-1])


def trace(error: BaseException, arguments: object) -> str:
    """An error for a log. Its text may quote the arguments of the call that it came from."""
    return Masker(arguments).text("".join(traceback.format_exception(error))).rstrip()

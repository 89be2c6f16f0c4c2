"""Reads `mcpServers` entries, in the form that MCP clients use. No message here repeats a value: it may be secret."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from sayso.errors import InvalidDefinition
from sayso.masking.names import is_secret_flag

DEFAULT_HOLD_SECONDS = 45
MAX_HOLD_SECONDS = 86_400
HIDDEN = "[hidden]"
# Hiding a value such as "1" or "true" wherever it stands would make every message unreadable.
MIN_SECRET_CHARACTERS = 6
MIN_KEY_IN_PATH_CHARACTERS = 20

_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")
NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_EXPANDED = ("command", "args", "env", "cwd", "url", "headers")


def _as_text(given: object) -> object:
    return json.dumps(given) if isinstance(given, int | float) else given


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


Text = Annotated[str, BeforeValidator(_as_text)]
Trimmed = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_as_text)]


class Entry(BaseModel):
    """One MCP server. Keys that only other programs know are ignored."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, strict=True, hide_input_in_errors=True)

    command: Trimmed | None = None
    args: list[Text] = Field([], repr=False)
    env: dict[str, Text] = Field({}, repr=False)
    cwd: Trimmed | None = None
    url: Trimmed | None = Field(None, repr=False)
    headers: dict[str, Trimmed] = Field({}, repr=False)
    type: Trimmed | None = None
    owners: Annotated[list[Trimmed], BeforeValidator(_as_list)] = ["*"]
    allow_read_only: bool = False
    allow_answers: bool = False
    ask_person: bool = False
    hold_seconds: Annotated[float, Field(ge=0, le=MAX_HOLD_SECONDS)] = DEFAULT_HOLD_SECONDS
    timeout_seconds: Annotated[float, Field(gt=0, le=MAX_HOLD_SECONDS)] = 600
    credentials: list[str] = Field(
        [], repr=False, description="Hidden in logs and errors. It is never read from a file"
    )

    @model_validator(mode="after")
    def _names_one_server(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('It needs either "command" or "url"')
        if (self.type or "").lower() == "sse":
            raise ValueError('The type "sse" is not supported. Give the address at which it speaks Streamable HTTP')
        if self.url and not _is_web_address(self.url):
            raise ValueError('"url" must look like https://example.com/mcp')
        for name, value in self.headers.items():
            if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
                raise ValueError(f'The header "{name}" has a character that no header may have')
        return self

    @property
    def label(self) -> str:
        """Its program or its host. The rest of a command or an address may hold a credential."""
        label: str = self.without_secrets(
            Path(self.command).name if self.command else urlsplit(self.url or "").hostname
        )
        return label

    @cached_property
    def _secrets(self) -> re.Pattern[str] | None:
        # A log is masked a line at a time, and a private key has many.
        found = {line.strip() for value in self.credentials for line in value.splitlines()}
        secrets = [each for each in found if len(each) >= MIN_SECRET_CHARACTERS and not _is_folder(each)]
        if not secrets:
            return None
        return re.compile("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))))

    def without_secrets(self, value: Any) -> Any:
        """A text or any JSON, with this server's credentials hidden."""
        if isinstance(value, dict):
            return {key: self.without_secrets(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self.without_secrets(member) for member in value]
        if isinstance(value, str) and self._secrets:
            return self._secrets.sub(HIDDEN, value)
        return value


def _is_web_address(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    return False


def _is_folder(text: str) -> bool:
    with suppress(OSError):
        return Path(text).is_absolute() and Path(text).is_dir()
    return False


def read_file(path: Path, environment: Mapping[str, str]) -> dict[str, Entry]:
    """The servers in a file, by name, without those that are `disabled`. Raises `InvalidDefinition`."""
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InvalidDefinition(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise InvalidDefinition(f"{path} must be saved as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidDefinition(f"{path} cannot be read as JSON: {error}.") from None
    servers = document.get("mcpServers") if isinstance(document, dict) else None
    if not isinstance(servers, dict):
        raise InvalidDefinition(f'{path} must look like {{"mcpServers": {{"NAME": {{"command": "..."}}}}}}.')
    entries: dict[str, Entry] = {}
    for name, given in servers.items():
        called = f'The MCP server "{name}" in {path}'
        if isinstance(given, dict) and given.get("disabled") is True:
            continue
        if not NAME.fullmatch(name):
            raise InvalidDefinition(f"{called} needs another name: up to 64 letters, digits, dots, _ or -.")
        if name.lower() in map(str.lower, entries):
            raise InvalidDefinition(f"{called} has the name of another, but for letter case.")
        entries[name] = read_entry(given, environment, called)
    return entries


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """JSON's reader would keep the last, and so might drop an entry's `owners`."""
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f'"{key}" is given twice')
        members[key] = value
    return members


def read_entry(given: object, environment: Mapping[str, str], called: str) -> Entry:
    """`called` names it in a message. Raises `InvalidDefinition`."""
    if not isinstance(given, Mapping):
        raise InvalidDefinition(f'{called} must be an object, with "command" or "url".')
    _refuse_misspelt_keys(given, called)
    variables: list[str] = []

    def value_of(found: re.Match[str]) -> str:
        if value := environment.get(found["name"], "").strip():
            variables.append(value)
            return value
        if found["default"] is None:
            raise InvalidDefinition(f"{called} reads ${{{found['name']}}}, which is not set.")
        return found["default"]

    def expand(value: object) -> object:
        if isinstance(value, Mapping):
            return {key: expand(member) for key, member in value.items()}
        if isinstance(value, list | tuple):
            return [expand(member) for member in value]
        return _VARIABLE.sub(value_of, value) if isinstance(value, str) else value

    expanded = {key: expand(given[key]) for key in _EXPANDED if key in given}
    try:
        entry = Entry.model_validate({**given, **expanded, "credentials": []})
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        cause = fault["msg"].removeprefix("Value error, ")
        raise InvalidDefinition(f"{called} is wrong. {where}{': ' if where else ''}{cause}.") from None
    return entry.model_copy(update={"credentials": [*variables, *_written_credentials(entry)]})


def _written_credentials(entry: Entry) -> Iterator[str]:
    yield from entry.env.values()
    for value in entry.headers.values():
        yield value
        yield value.partition(" ")[2]  # The KEY of "Bearer KEY".
    for flag, value in pairwise(entry.args):
        if is_secret_flag(flag):
            yield value
    for text in (entry.url or "", *entry.args, *entry.env.values()):
        flag, _, value = text.partition("=")
        if is_secret_flag(flag):
            yield value
        with suppress(ValueError):
            yield from _in_address(text)


def _in_address(text: str) -> Iterator[str]:
    address = urlsplit(text)
    if not address.netloc:
        return
    secret = address.password or address.username or ""
    yield from (secret, unquote(secret))
    yield from (value for _, value in parse_qsl(address.query))
    # Some services put the key in the path. No word there is as long.
    yield from (part for part in address.path.split("/") if len(part) >= MIN_KEY_IN_PATH_CHARACTERS)


def _refuse_misspelt_keys(given: Mapping[str, object], called: str) -> None:
    """Ignored, `owner` in place of `owners` would open the server to every account."""
    ours = {to_camel(name).lower(): to_camel(name) for name in Entry.model_fields.keys() - {"credentials"}}
    for key in given.keys() - ours.values():
        if alike := difflib.get_close_matches(key.strip().lower(), ours, n=1, cutoff=0.8):
            raise InvalidDefinition(f'{called} has the key "{key}". Did you mean "{ours[alike[0]]}"?')

"""Images and files that a message carries.

A stored message has only a reference to each: the SHA-256 of its bytes, which a store keeps once for the whole thread.
"""

import base64
import hashlib
import mimetypes
import os
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic_core import CoreSchema, core_schema

from sayso.errors import InvalidRequest, NotFound
from sayso.exactjson import HasPlainForm

MAX_BYTES = 3_000_000
"""For one message's attachments together. In Base64, that is just within what one request to a server may hold."""
MAX_COUNT = 20
MAX_NAME_CHARACTERS = 200

PDF = "application/pdf"
UNKNOWN_TYPE = "application/octet-stream"
# The only images that every provider takes. None of them can hold a script, as an SVG can.
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    PDF: re.compile(rb"%PDF-"),
}
ID = re.compile(r"[0-9a-f]{64}")
_MEDIA_TYPE = re.compile(r"[a-z0-9.+-]{1,50}/[a-z0-9.+_-]{1,100}")
_DATA_URL = re.compile(r"data:([^,]*);base64,", re.IGNORECASE)

Fetch = Callable[[str], Awaitable[bytes]]
"""Gives the bytes that a store has under an id. Raises `NotFound`."""


class Attachment(HasPlainForm):
    """An image or a file, for a `UserMessage` or for a tool to return.

    An image's or a PDF's `media_type` comes from its bytes. Any other's is the one given, or else that of its name.
    """

    __slots__ = ("_data", "_fetch", "id", "media_type", "name", "size")

    def __init__(self, data: bytes, name: str = "", media_type: str | None = None) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InvalidRequest("An attachment is made from bytes. Encode a text, or use Attachment.from_path(path).")
        self._data: bytes | None = bytes(data)
        self._fetch: Fetch | None = None
        self.id = hashlib.sha256(self._data).hexdigest()
        self.size = len(self._data)
        claimed = _plain_type(media_type or mimetypes.types_map.get(Path(name).suffix.lower(), ""))
        # Providers refuse an image that is not what it is called, and so would refuse the thread from then on.
        self.media_type = type_by_signature(self._data) or (UNKNOWN_TYPE if claimed in _SIGNATURES else claimed)
        self.name = _plain_name(name) or f"attachment{mimetypes.guess_extension(self.media_type) or ''}"

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> Self:
        """A file on this machine, under its own name."""
        return cls(Path(path).read_bytes(), Path(path).name)

    @classmethod
    def from_base64(cls, text: str, name: str = "", media_type: str | None = None) -> Self:
        """From Base64, or from a `data:` URL. No other address is ever fetched."""
        text = text.strip()
        if url := _DATA_URL.match(text):
            text, media_type = text[url.end() :], media_type or url[1]
        try:
            data = base64.b64decode("".join(text.split()), validate=True)
        except ValueError:
            raise InvalidRequest(
                'An attachment\'s "data" must be Base64, or a data: URL. No link is fetched.'
            ) from None
        return cls(data, name, media_type)

    @classmethod
    def from_json(cls, fields: object) -> Self:
        """Read `{name, mediaType, data}`, or a reference to one that is stored."""
        given = fields if isinstance(fields, Mapping) else {}
        name, media_type = given.get("name") or "", given.get("mediaType") or ""
        if not (isinstance(name, str) and isinstance(media_type, str)):
            raise InvalidRequest('An attachment\'s "name" and "mediaType" must be strings.')
        match given:
            case {"data": str(text)}:
                return cls.from_base64(text, name, media_type)
            case {"id": str(digest), "size": int(size)} if ID.fullmatch(digest) and size >= 0:
                stored = cls.__new__(cls)
                stored._data = stored._fetch = None
                stored.id, stored.size = digest, size
                stored.name, stored.media_type = _plain_name(name), _plain_type(media_type)
                return stored
        raise InvalidRequest('An attachment must be an object such as {"name": "bill.pdf", "data": "<Base64>"}.')

    def reference(self) -> dict[str, Any]:
        """Its JSON form, without its bytes."""
        return {"id": self.id, "name": self.name, "mediaType": self.media_type, "size": self.size}

    plain_form = reference

    def to_json(self) -> dict[str, Any]:
        """The form in which it is sent to a server: with its bytes if it holds them."""
        if self._data is None:
            return self.reference()
        return {"name": self.name, "mediaType": self.media_type, "data": self.base64()}

    @property
    def holds_data(self) -> bool:
        """False for one that came from a store, whose bytes stay there until they are read."""
        return self._data is not None

    @property
    def can_fetch(self) -> bool:
        """Whether it knows the store that has its bytes."""
        return self._fetch is not None

    @property
    def data(self) -> bytes:
        """Its bytes, if it holds them, as all do that a `ChatModel` is given. Elsewhere, use `read`."""
        if self._data is None:
            raise NotFound(f'The bytes of "{self.name}" are in its store. Use `await attachment.read()`.')
        return self._data

    def base64(self) -> str:
        """The same, in Base64."""
        return base64.b64encode(self.data).decode()

    async def read(self) -> bytes:
        """Its bytes, wherever they are. Raises `NotFound` if its thread has been erased."""
        if self._data is not None:
            return self._data
        if self._fetch is None:
            raise NotFound(f'The attachment "{self.name}" came without its bytes.')
        return await self._fetch(self.id)

    def stored_at(self, fetch: Fetch | None) -> Self:
        """For a store that has just read this reference: say where the bytes are."""
        self._fetch = fetch
        return self

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> CoreSchema:
        """Without it, no message, `ToolFeedback` or `RunnableConfig` could be a field of a pydantic model."""
        from_json = core_schema.no_info_after_validator_function(cls.from_json, core_schema.dict_schema())
        return core_schema.json_or_python_schema(
            json_schema=from_json,
            python_schema=core_schema.union_schema([core_schema.is_instance_schema(cls), from_json]),
            serialization=core_schema.plain_serializer_function_ser_schema(cls._dumped, info_arg=True),
        )

    def _dumped(self, info: core_schema.SerializationInfo) -> object:
        return self.to_json() if info.mode_is_json() else self

    def __deepcopy__(self, memo: object) -> Self:
        return self  # It never changes, and its store's connection cannot be copied.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attachment) and self.reference() == other.reference()

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"Attachment({self.name!r}, {self.media_type}, {self.size:,} bytes, {self.id})"


def type_by_signature(data: bytes) -> str | None:
    """The media type of a PNG, JPEG, GIF, WebP or PDF."""
    return next((media_type for media_type, signature in _SIGNATURES.items() if signature.match(data)), None)


def stored(references: Iterable[object], fetch: Fetch | None) -> tuple[Attachment, ...]:
    """The attachments that a store's references stand for."""
    return tuple(Attachment.from_json(each).stored_at(fetch) for each in references)


def checked(given: Iterable[Attachment] | Attachment) -> tuple[Attachment, ...]:
    """One message's attachments. Raises `InvalidRequest` if they are too many or too large."""
    attachments = (given,) if isinstance(given, Attachment) else tuple(given)
    if not all(isinstance(each, Attachment) for each in attachments):
        raise InvalidRequest("A message's attachments must each be an Attachment, such as Attachment.from_path(path).")
    if len(attachments) > MAX_COUNT:
        raise InvalidRequest(f"A message may have {MAX_COUNT} attachments, and this has {len(attachments):,}.")
    if (size := sum(each.size for each in attachments)) > MAX_BYTES:
        raise InvalidRequest(f"A message's attachments may have {MAX_BYTES:,} bytes in all, and these have {size:,}.")
    return attachments


def fitted(text: str, given: Iterable[Attachment]) -> tuple[str, tuple[Attachment, ...]]:
    """Those that fit in one message, and its text with a word on the others. It is for where nothing may be refused."""
    kept: list[Attachment] = []
    left_out: list[str] = []
    for attachment in given:
        if len(kept) < MAX_COUNT and sum(each.size for each in kept) + attachment.size <= MAX_BYTES:
            kept.append(attachment)
        else:
            left_out.append(attachment.name)
    if left_out:
        limits = f"a message may have {MAX_COUNT} attachments, of {MAX_BYTES:,} bytes in all"
        text = f"{text}\n[Not attached, since {limits}: {', '.join(left_out)}]".strip()
    return text, tuple(kept)


def _plain_name(name: str) -> str:
    """Without its folders, and without the invisible characters by which "gpj.exe" can be made to read as "exe.jpg"."""
    last = re.split(r"[/\\]", name[-10 * MAX_NAME_CHARACTERS :])[-1]
    return "".join(filter(str.isprintable, " ".join(last.split())))[-MAX_NAME_CHARACTERS:]


def _plain_type(media_type: str) -> str:
    plain = media_type.partition(";")[0].strip().lower()
    return plain if _MEDIA_TYPE.fullmatch(plain) else UNKNOWN_TYPE

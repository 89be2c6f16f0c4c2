"""What a model is given of a message's attachments. Whatever it is not given, it is told of."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sayso.attachments import Attachment, type_by_signature
from sayso.errors import NotFound
from sayso.messages import Message
from sayso.models.protocol import ModelRequest
from sayso.models.provider_errors import Refused

logger = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 20_000_000
"""In Base64, that is within the 32 MB that Anthropic takes in one request."""

_BLAMES_MEDIA = re.compile(
    r"image|pdf|(?<![a-z])(documents?|files?|vision|multimodal|media|content\W+(type|part))(?![a-z])", re.IGNORECASE
)
_BLAMES_LENGTH = re.compile(r"context[ _](length|size|window)|(prompt|input|string) (is )?too long", re.IGNORECASE)


async def with_data(request: ModelRequest) -> ModelRequest:
    """The request, with the bytes of its attachments: the latest ones, as far as they fit."""
    if not any(message.attachments for message in request.messages):
        return request
    messages = list(request.messages)
    room = MAX_REQUEST_BYTES
    for number, message in reversed(list(enumerate(messages))):
        held, notes = [], []
        for each in message.attachments:
            if each.size > room:
                notes.append(_note(each, "is left out, to make room for later ones"))
            elif (loaded := await _loaded(each)) is None:
                notes.append(_note(each, "is not available"))
            else:
                held.append(loaded)
                room -= loaded.size
        if message.attachments:
            messages[number] = _with(message, held, notes)
    return replace(request, messages=messages)


async def _loaded(attachment: Attachment) -> Attachment | None:
    if attachment.holds_data:
        return attachment
    try:
        loaded = Attachment(await attachment.read(), attachment.name, attachment.media_type)
    except NotFound:
        return None
    return loaded if loaded.size == attachment.size else None


def contents(message: Message) -> Iterator[str | Attachment]:
    """The message as texts, images and PDFs, which are all that providers have in common."""
    if message.text:
        yield message.text
    for attachment in message.attachments:
        if _is_media(attachment):
            # An image has no name in any format, and the user may refer to it by one.
            yield _note(attachment, "follows")
            yield attachment
        elif (text := _text_of(attachment)) is None:
            yield _note(attachment, "cannot be shown to you: it is not a PNG, JPEG, GIF, WebP, PDF or UTF-8 text")
        else:
            yield f"{_note(attachment, 'follows')}\n{text}\n{_note(attachment, 'ends here')}"


def has_media(message: Message) -> bool:
    """Whether it has an image or a PDF. Any other message can go as one text, which every server takes."""
    return any(map(_is_media, message.attachments))


def text_alone(message: Message) -> str:
    """All of `contents` but the images and PDFs."""
    return "\n\n".join(each for each in contents(message) if isinstance(each, str))


def data_url(attachment: Attachment) -> str:
    """An image or a PDF, as OpenAI's formats take it."""
    return f"data:{attachment.media_type};base64,{attachment.base64()}"


def named_only(message: Message) -> str:
    """The message's text, for a model that need only know that it has attachments."""
    return _with(message, (), (_note(each, "is not shown here") for each in message.attachments)).text


def without_refused(request: ModelRequest, refusal: Refused) -> ModelRequest | None:
    """The request with fewer attachments, if the refusal blames its length, or its images and PDFs.

    Each request holds the whole conversation, so one that the provider cannot take would end its thread for good.
    """
    if refusal.status == 413 or refusal.says(_BLAMES_LENGTH):
        fewer = _without(request, lambda _: True, "the conversation is too long with it")
    elif refusal.says(_BLAMES_MEDIA, 500):  # llama.cpp answers 500 when its model has no sight.
        fewer = _without(request, _is_media, "your provider refused it, or one beside it")
    else:
        return None
    if fewer:
        logger.warning("A model is asked again without some of its attachments. %s", refusal)
    return fewer


def _without(request: ModelRequest, is_blamed: Callable[[Attachment], bool], cause: str) -> ModelRequest | None:
    """The earlier messages' go first, so that a bad one does not keep the model from seeing the next."""
    messages = list(request.messages)
    numbers = [number for number, each in enumerate(messages) if any(map(is_blamed, each.attachments))]
    if not numbers:
        return None
    for number in numbers[:-1] or numbers:
        attachments = messages[number].attachments
        kept = [each for each in attachments if not is_blamed(each)]
        notes = [_note(each, f"cannot be shown to you: {cause}") for each in attachments if is_blamed(each)]
        messages[number] = _with(messages[number], kept, notes)
    return replace(request, messages=messages)


def _is_media(attachment: Attachment) -> bool:
    return type_by_signature(attachment.data) is not None


def _text_of(attachment: Attachment) -> str | None:
    try:
        text = attachment.data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def _note(attachment: Attachment, fate: str) -> str:
    return f'[The attachment "{attachment.name}" {fate}.]'


def _with(message: Message, attachments: Iterable[Attachment], notes: Iterable[str]) -> Message:
    text = "\n".join(filter(None, [message.text, *notes]))
    return replace(message, text=text, attachments=tuple(attachments))

"""A conversation, sorted by whose word each part is. All its texts are in lower case, and the oldest are left out."""

import re
from dataclasses import dataclass

from approvals.findings.call import Call
from approvals.findings.context import pasted
from sayso import AssistantMessage, Message, ToolCall, ToolMessage
from sayso.feedback import QUESTION_TOOL

MAX_MESSAGES = 400
MAX_TURNS = 20
MAX_TURN_CHARACTERS = 8000
MAX_LATEST_CHARACTERS = 24_000
MAX_CHARACTERS = 2_000_000
MAX_WHOLE_CHARACTERS = 200_000
MAX_PLACES = 200
SHORT_REPLY_CHARACTERS = 60
ANSWER = "A person answered: "
YES = re.compile(r"\W*(?:y|yes|yep|yeah|ok|okay|sure|go ahead|do it|please do|confirm\w*|correct|sounds good)\b")
JOINED_AFTER = re.compile(r"[^\W_]|[-_.@][^\W_]")
JOINED_BEFORE = re.compile(r"(?<=[^\W_])(?<!\\[nt])|(?<=[^\W_][-_.])")


@dataclass(frozen=True, slots=True)
class Result:
    """What a tool returned."""

    tool: str
    text: str


@dataclass(frozen=True, slots=True)
class Conversation:
    """`turns` are the user's latest messages, oldest first, without the middle of a long one. `said` has all of them.

    `request` is the last turn, and the one before it if the last is only a short reply.
    `agreed` is what the model proposed and the user said yes to. `results` are newest first.
    `own_turns` are `turns` without what was `pasted` into them. `own_words` adds `agreed` and `instructions`.
    """

    turns: list[str]
    said: str
    request: str
    agreed: str
    instructions: str
    results: list[Result]
    own_turns: list[str]
    own_words: str
    pasted: str

    def is_given(self, text: str) -> bool:
        """Whether a person wrote it or agreed to it."""
        return mentions(self.said, text) or mentions(self.agreed, text) or mentions(self.instructions, text)

    def result_with(self, text: str) -> Result | None:
        """The newest result that mentions it."""
        return next((result for result in self.results if mentions(result.text, text)), None)


def read(call: Call) -> Conversation:
    """For `call.shared`."""
    turns: list[str] = []
    agreed: list[str] = []
    instructions: list[str] = []
    results: list[Result] = []
    room = MAX_CHARACTERS
    is_agreed = False
    for message in reversed(call.messages[-MAX_MESSAGES:]):
        text = ends(message.text, MAX_CHARACTERS // 2).lower().replace("\u2019", "'")
        if _is_a_persons(message):
            turns.append(text.removeprefix(ANSWER.lower()))
            is_agreed = bool(YES.match(turns[-1][:SHORT_REPLY_CHARACTERS]))
        elif isinstance(message, ToolMessage):
            results.append(Result(message.name, text))
        elif message.role == "system":
            instructions.append(text)
        elif message.role == "assistant" and is_agreed:
            questions = [str(each.arguments).lower() for each in _questions(message)]
            agreed.append(ends(" ".join([text, *questions]), MAX_TURN_CHARACTERS))
            is_agreed = False
        room -= len(text)
        if room < 0:
            break
    latest = [ends(turn, MAX_TURN_CHARACTERS) for turn in reversed(turns[:MAX_TURNS])]
    while sum(map(len, latest)) > MAX_LATEST_CHARACTERS:
        del latest[0]
    is_reply = bool(latest) and len(latest[-1]) < SHORT_REPLY_CHARACTERS
    request = "\n".join(latest[-2:] if is_reply else latest[-1:])
    parts = [pasted.split(turn) for turn in latest]
    own_turns = [own for own, _ in parts]
    return Conversation(
        turns=latest,
        said="\n".join(turns),
        request=request,
        agreed="\n".join(agreed[:2]),
        instructions="\n".join(instructions),
        results=results,
        own_turns=own_turns,
        own_words="\n".join([*own_turns, *agreed[:2], *instructions])[:MAX_WHOLE_CHARACTERS],
        pasted="\n".join(others for _, others in parts if others),
    )


def whole(call: Call) -> str:
    """The latest that users, tools and the system wrote. For `call.shared`."""
    talk = call.shared(read)
    texts = [*talk.turns, talk.instructions, *(result.text for result in talk.results)]
    return "\n".join(ends(text, MAX_LATEST_CHARACTERS) for text in texts if text)[:MAX_WHOLE_CHARACTERS]


def places(text: str, part: str) -> list[int]:
    """Where `part` stands by itself: "a-10" is not in "a-100", nor "example.com" in "example.com.test"."""
    found = []
    start = -1
    for _ in range(MAX_PLACES):
        start = text.find(part, start + 1)
        if start < 0:
            break
        if not JOINED_BEFORE.match(text, start) and not JOINED_AFTER.match(text, start + len(part)):
            found.append(start)
    return found


def mentions(text: str, part: str) -> bool:
    """Whether `part` stands in `text` by itself."""
    return part in text and bool(places(text, part))


def ends(text: str, most: int) -> str:
    """Without its middle, if it is too long. People put their request before or after what they paste."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n{text[-most // 2 :]}"


def _is_a_persons(message: Message) -> bool:
    if isinstance(message, ToolMessage):
        return message.name == QUESTION_TOOL and message.text.startswith(ANSWER)
    return message.role == "user" and not message.automatic


def _questions(message: Message) -> list[ToolCall]:
    calls = message.tool_calls if isinstance(message, AssistantMessage) else []
    return [each for each in calls if each.name == QUESTION_TOOL]

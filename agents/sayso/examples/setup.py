"""The examples' settings, and their model: a real one if it is set, a scripted one otherwise."""

from sayso import ChatModel, Message, ScriptedModel, ToolMessage
from sayso.models.scripted import Script
from sayso.settings import Settings

settings = Settings()

MODEL_NOTE = settings.model or "scripted; set SAYSO_MODEL, SAYSO_MODEL_URL and SAYSO_MODEL_KEY for a real one"


def model(script: Script) -> ChatModel:
    """The model that is set, or one that follows `script`."""
    # Small models call tools reliably only at temperature 0, which OpenAI's and Anthropic's own may refuse.
    is_theirs = not settings.model_url or any(host in settings.model_url for host in ("openai.com", "anthropic.com"))
    temperature = None if is_theirs else 0
    return settings.chat_model(temperature=temperature) or ScriptedModel(script, seconds_per_word=0.03)


def described(purpose: str, request: str) -> str:
    """An example's description, which says when its model is only a script."""
    return f"{purpose} {'' if settings.model else 'Its model is scripted. '}Try: {request}"


def summary(messages: list[Message]) -> str | None:
    """What a script says once it has a tool's result; `None` before that."""
    if not isinstance(messages[-1], ToolMessage):
        return None
    note, _, outcome = messages[-1].text.partition("\n\n")
    if note.startswith("A human reviewer rejected"):
        reason = note.partition("Their reason: ")[2]
        return f"A reviewer turned this down, so I changed nothing. {reason and f'They said: {reason}'}".strip()
    if note.startswith("A human reviewer edited"):
        return f"A reviewer adjusted my request first. {outcome}"
    return messages[-1].text

"""The examples' settings, and their model: a real one if it is set, a scripted one otherwise."""

from pathlib import Path

from pydantic_settings import BaseSettings, SettingsConfigDict

from sayso import ChatModel, InvalidDefinition, Message, OpenAIChatModel, ScriptedModel, ToolMessage
from sayso.models.scripted import Script


class Settings(BaseSettings):
    """Each field is read from `SAYSO_<NAME>`, in the environment or in `.env`."""

    model_config = SettingsConfigDict(
        env_prefix="SAYSO_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
    )

    data_dir: Path = Path("sayso-data")
    model: str | None = None
    model_url: str | None = None
    model_key: str | None = None


settings = Settings()

MODEL_NOTE = settings.model or "scripted; set SAYSO_MODEL, SAYSO_MODEL_URL and SAYSO_MODEL_KEY for a real one"


def model(script: Script) -> ChatModel:
    """The model that is set, or one that follows `script`."""
    if settings.model:
        return OpenAIChatModel(settings.model, settings.model_url or "https://api.openai.com/v1", settings.model_key)
    if settings.model_url or settings.model_key:
        raise InvalidDefinition("SAYSO_MODEL_URL and SAYSO_MODEL_KEY also need SAYSO_MODEL, the model's name.")
    return ScriptedModel(script)


def described(purpose: str, request: str) -> str:
    """An example's description, which says when its model is only a script."""
    return f"{purpose} {'' if settings.model else 'Its model is scripted. '}Try: {request}"


def summary(messages: list[Message]) -> str | None:
    """What a script says once it has a tool's result; `None` before that."""
    if not isinstance(messages[-1], ToolMessage):
        return None
    notice, _, outcome = messages[-1].text.partition("\n\n")
    if notice.startswith("A human reviewer rejected"):
        reason = notice.partition("Their reason: ")[2]
        return f"A reviewer turned this down, so I changed nothing. {reason and f'They said: {reason}'}".strip()
    if notice.startswith("A human reviewer edited"):
        return f"A reviewer adjusted my request first. {outcome}"
    return messages[-1].text

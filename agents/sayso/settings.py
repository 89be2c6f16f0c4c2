"""The settings that the server and the examples share, from the environment or from `.env`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from sayso.errors import InvalidDefinition
from sayso.models.anthropic import AnthropicModel
from sayso.models.http_model import HttpModel
from sayso.models.openai import OpenAIChatModel
from sayso.models.openai_responses import OpenAIResponsesModel

_MODELS: dict[str, type[HttpModel]] = {
    "chat": OpenAIChatModel,
    "responses": OpenAIResponsesModel,
    "anthropic": AnthropicModel,
}


class Settings(BaseSettings):
    """Each field is read from `SAYSO_<NAME>`. None is required."""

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
    model_api: Literal["chat", "responses", "anthropic"] = "chat"
    model_url: str | None = None
    model_key: str | None = None

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return Path(str(path).strip()).expanduser().resolve()

    @field_validator("model_api", mode="before")
    @classmethod
    def _in_lower_case(cls, name: str) -> str:
        return name.strip().lower()

    def chat_model(self, **options: Any) -> HttpModel | None:
        """The model that is set, if one is."""
        if self.model:
            return _MODELS[self.model_api](self.model, self.model_url or None, self.model_key, **options)
        if self.model_url or self.model_key:
            raise InvalidDefinition("SAYSO_MODEL_URL and SAYSO_MODEL_KEY also need SAYSO_MODEL, the model's name.")
        return None

"""The settings that the server and the examples share, from the environment or from `.env`."""

from pathlib import Path
from typing import Any

from pydantic import field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from sayso.errors import InvalidDefinition
from sayso.models.openai import OPENAI_URL, OpenAIChatModel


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
    model_url: str | None = None
    model_key: str | None = None

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return Path(str(path).strip()).expanduser().resolve()

    def chat_model(self, **options: Any) -> OpenAIChatModel | None:
        """The model that is set, if one is."""
        if self.model:
            return OpenAIChatModel(self.model, self.model_url or OPENAI_URL, self.model_key, **options)
        if self.model_url or self.model_key:
            raise InvalidDefinition("SAYSO_MODEL_URL and SAYSO_MODEL_KEY also need SAYSO_MODEL, the model's name.")
        return None

"""The settings that an operator gives, in the environment or in `.env`."""

import secrets
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import AnyHttpUrl, Field, field_validator
from pydantic_core import PydanticCustomError
from pydantic_settings import BaseSettings, SettingsConfigDict


class Environment(BaseSettings):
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
    agents: str = ""
    base_url: AnyHttpUrl | None = None
    secret_key: Annotated[str, Field(min_length=16)] | None = None
    proxy_count: Annotated[int, Field(ge=0)] = 0
    concurrent_runs: Annotated[int, Field(ge=1)] = 100
    database_url: str | None = None
    redis_url: str | None = None

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return Path(str(path).strip()).expanduser().resolve()

    @field_validator("base_url")
    @classmethod
    def _at_the_root(cls, url: AnyHttpUrl | None) -> AnyHttpUrl | None:
        if url and url.path != "/":
            raise PydanticCustomError("path", "Sayso needs a host of its own, so give the address without a path")
        return url

    @field_validator("database_url", "redis_url")
    @classmethod
    def _unsupported(cls, url: str | None) -> None:
        # Ignoring it would keep the data somewhere other than where the operator believes it is.
        if url:
            raise PydanticCustomError("unsupported", "Sayso runs as one process on SQLite. Remove this setting")

    @property
    def origin(self) -> str | None:
        """The public address as a browser writes it in `Origin`."""
        return str(self.base_url).rstrip("/") if self.base_url else None

    def data_file(self, name: str) -> Path:
        """A path in the data folder, which is made, for this user alone, if it is new."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data_dir / name

    def kept_secret(self, name: str, *, random_bytes: int) -> str:
        """A secret that is made on first use, and then read from the data folder."""
        path = self.data_file(name)
        with FileLock(self.data_file("secrets.lock")):
            path.touch(mode=0o600)
            if not path.read_text().strip():
                path.write_text(secrets.token_hex(random_bytes))
            return path.read_text().strip()

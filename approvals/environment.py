"""The settings that an operator gives, in the environment or in `.env`."""

import os
import re
import secrets
import ssl
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from dotenv import dotenv_values
from filelock import FileLock
from pydantic import AnyHttpUrl, AnyUrl, Field, UrlConstraints, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from approvals.validators import InLowerCase
from sayso.settings import Settings

_SLACK_SECRETS = {
    "slack_bot_token": ("the Bot User OAuth Token, which starts with xoxb-", ("xapp-", "xoxp-", "xoxe")),
    "slack_app_token": ("an app-level token, which starts with xapp-", ("xox",)),
    "slack_signing_secret": ("the Signing Secret under the app's Basic Information", ("xox", "xapp-")),
}


class Environment(Settings):
    """Each field is read from `SAYSO_<NAME>`. None is required."""

    agents: str = ""
    finders: str = ""
    mcp_config: Path | None = None
    base_url: AnyHttpUrl | None = None
    secret_key: Annotated[str, Field(min_length=16)] | None = None
    proxy_count: Annotated[int, Field(ge=0)] = 0
    hsts: Annotated[Literal["host", "subdomains", "preload"], InLowerCase] = "host"
    concurrent_runs: Annotated[int, Field(ge=1)] = 100
    max_connections: Annotated[int, Field(ge=2)] = 4000
    requests_per_second: Annotated[float, Field(ge=1)] = 200
    max_waiting_calls: Annotated[int, Field(ge=1)] = 20_000
    max_waiting_megabytes: Annotated[float, Field(gt=0)] = 1000
    stalled_reader_seconds: Annotated[float, Field(gt=0)] = 30
    heartbeat_seconds: Annotated[float, Field(gt=0)] = 10
    risk_notes: bool = False
    log_format: Annotated[Literal["plain", "json"], InLowerCase] = "plain"
    smtp_url: Annotated[AnyUrl, UrlConstraints(allowed_schemes=["smtp", "smtps"], host_required=True)] | None = None
    smtp_ca_file: Path | None = None
    mail_from: str = "Sayso <sayso@localhost>"
    slack_signing_secret: str = ""
    slack_app_token: str = ""
    slack_api_url: AnyHttpUrl | None = None
    slack_bot_token: str = Field("", validate_default=True)
    oidc_url: AnyHttpUrl | None = None
    oidc_client_id: str = Field("", validate_default=True)
    oidc_client_secret: str = ""
    oidc_name: str = "single sign-on"
    oidc_scopes: str = "openid profile email"
    oidc_groups_claim: str = "groups"
    oidc_role_claim: str = ""
    oidc_admins: str = ""
    oidc_reviewers: str = ""
    oidc_former_issuer: str = ""
    database_url: str | None = None
    redis_url: str | None = None
    lease_seconds: Annotated[float, Field(ge=1, le=3600)] = 15

    _served_at: str = "http://127.0.0.1:8000"

    @field_validator("risk_notes")
    @classmethod
    def _with_a_model(cls, is_on: bool, given: ValidationInfo) -> bool:
        if is_on and not given.data.get("model"):
            raise PydanticCustomError("model", "Risk notes are written by a model, so SAYSO_MODEL must be set too")
        return is_on

    @field_validator("mcp_config")
    @classmethod
    def _in_full(cls, path: Path | None) -> Path | None:
        return path and Path(str(path).strip()).expanduser().resolve()

    @field_validator("smtp_ca_file")
    @classmethod
    def _with_certificates(cls, path: Path | None) -> Path | None:
        if path is None:
            return None
        path = Path(str(path).strip()).expanduser().resolve()
        try:
            ssl.create_default_context(cafile=path)
        except OSError:
            raise PydanticCustomError("ca", "It must name a readable file of certificates in PEM form") from None
        return path

    @field_validator("slack_signing_secret", "slack_app_token", "slack_bot_token")
    @classmethod
    def _of_its_own_kind(cls, secret: str, given: ValidationInfo) -> str:
        """Slack gives an app several secrets, which are easily taken for one another."""
        wanted, others = _SLACK_SECRETS[str(given.field_name)]
        if secret.startswith(others) or not re.fullmatch(r"[!-~]*", secret):
            raise PydanticCustomError("slack", "It must be {wanted}", {"wanted": wanted})
        return secret

    @field_validator("slack_bot_token")
    @classmethod
    def _with_a_way_for_clicks(cls, token: str, given: ValidationInfo) -> str:
        names = ("slack_signing_secret", "slack_app_token", "slack_api_url")
        if not all(name in given.data for name in names):
            return token  # One of those has a fault of its own.
        present = [f"SAYSO_{name.upper()}" for name in names if given.data[name]]
        if present and not token:
            raise PydanticCustomError("slack", "Slack needs this too, since {other} is set", {"other": present[0]})
        if token and not (given.data["slack_signing_secret"] or given.data["slack_app_token"]):
            said = "For clicks to arrive, also set SAYSO_SLACK_APP_TOKEN (Socket Mode) or SAYSO_SLACK_SIGNING_SECRET"
            raise PydanticCustomError("slack", said)
        return token

    @field_validator("oidc_client_id")
    @classmethod
    def _with_a_provider(cls, client_id: str, given: ValidationInfo) -> str:
        if "oidc_url" in given.data and bool(client_id) != bool(given.data["oidc_url"]):
            raise PydanticCustomError("oidc", "Single sign-on needs both this and SAYSO_OIDC_URL")
        return client_id

    @field_validator("base_url")
    @classmethod
    def _at_the_root(cls, url: AnyHttpUrl | None) -> AnyHttpUrl | None:
        if url and url.path != "/":
            raise PydanticCustomError("path", "Sayso needs a host of its own, so give the address without a path")
        return url

    @field_validator("database_url")
    @classmethod
    def _of_postgres(cls, url: str | None) -> str | None:
        url = url and _with_scheme(url, ["postgresql", "postgres"], "postgresql://user:password@host:5432/name")
        if url and not urlsplit(url).path.strip("/"):
            raise PydanticCustomError("url", "It must end with the database's name, as in postgresql://host/name")
        return url

    @field_validator("redis_url")
    @classmethod
    def _of_redis(cls, url: str | None, given: ValidationInfo) -> str | None:
        if url and not given.data.get("database_url", "invalid"):
            raise PydanticCustomError("redis", "Only servers on PostgreSQL use Redis, so set SAYSO_DATABASE_URL too")
        return url and _with_scheme(url, ["redis", "rediss", "unix"], "redis://host:6379")

    @property
    def origin(self) -> str | None:
        """The public address as a browser writes it in `Origin`."""
        return str(self.base_url).rstrip("/") if self.base_url else None

    @property
    def address(self) -> str:
        """Where links lead: the public address or, without one, the one that is served."""
        return self.origin or self._served_at

    @property
    def sqlite_file(self) -> Path:
        return self.data_dir / "sayso.sqlite3"

    def serve_at(self, address: str) -> None:
        """Note the address that the server listens on."""
        self._served_at = address

    def unknown_names(self) -> list[str]:
        """Variables that look like settings and are not. A misspelt one would otherwise leave its default in force."""
        given = {name.upper() for name in (*os.environ, *dotenv_values(".env", encoding="utf-8-sig"))}
        known = {f"SAYSO_{name.upper()}" for name in type(self).model_fields}
        known |= {"SAYSO_URL", "SAYSO_API_KEY", "SAYSO_REQUESTED_BY", "SAYSO_METADATA"}  # The client's.
        return sorted(name for name in given - known if name.startswith("SAYSO_"))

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


def _with_scheme(url: str, schemes: list[str], example: str) -> str:
    """The address, with its scheme in lower case. No error repeats any of it, as it may hold a password."""
    scheme, _, rest = url.partition("://")
    try:
        parts = urlsplit(url)
        is_readable = parts.port != 0 and "@" not in parts.path + parts.fragment
    except ValueError:
        is_readable = False
    if scheme.lower() not in schemes or not is_readable:
        said = "It must look like {example}, with odd characters in a password percent-encoded"
        raise PydanticCustomError("url", said, {"example": example})
    return f"{scheme.lower()}://{rest}"

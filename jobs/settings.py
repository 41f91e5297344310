"""What an operator can set, as `HTAFIT_*` variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL

from store.database import Database


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HTAFIT_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = user_data_path("htafit")
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    lease_seconds: float = Field(30, ge=1, le=3600)
    max_body_bytes: int = Field(512 << 20, gt=0)

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: str | None) -> str | None:
        if url is not None and not (url.startswith(("postgres", "sqlite")) and "://" in url):
            raise ValueError("must start with postgresql:// or sqlite:///")
        return url

    @field_validator("broker_url")
    @classmethod
    def _known_broker(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise ValueError("must start with redis:// or rediss://")
        return url

    def open_database(self) -> Database:
        if self.database_url is not None:
            return Database(self.database_url)
        folder = self.data_dir.expanduser().resolve()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = folder / "htafit.sqlite"
        # SQLite gives its other files the permissions of this one.
        if not file.exists():
            file.touch(mode=0o600)
        return Database(URL.create("sqlite", database=str(file)))

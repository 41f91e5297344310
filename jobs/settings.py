"""What an operator can set, as `HTAFIT_*` variables."""

import re
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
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
    drain_seconds: float = Field(8, ge=0, le=86_400)
    short_job_seconds: float = Field(10, ge=0, le=3600)
    max_body_bytes: int = Field(512 << 20, gt=0)
    max_queued_jobs: int = Field(20_000, gt=0)
    max_requests_per_minute: int = Field(120_000, gt=0)
    max_job_memory_bytes: int = Field(8 << 30, gt=0)
    retention_days: float | None = Field(None, gt=0, allow_inf_nan=False)
    warm_kinds: Annotated[tuple[str, ...], NoDecode] = Field((), validate_default=False)
    log_level: Literal["info", "warning", "error"] = "info"
    heartbeat_file: Path | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _exact_origins(cls, given: str | tuple[str, ...]) -> tuple[str, ...]:
        listed = given.replace(",", " ").split() if isinstance(given, str) else given
        origins = tuple(each.lower().removesuffix("/") for each in listed)
        if not all(
            re.fullmatch(r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?", o) for o in origins
        ):
            raise ValueError("must be origins such as https://dash.example.org, with no path or *")
        # Browsers leave a default port out.
        return tuple(re.sub(r"^(http:.*):80$|^(https:.*):443$", r"\1\2", o) for o in origins)

    @field_validator("warm_kinds", mode="before")
    @classmethod
    def _known_kinds(cls, given: str) -> tuple[str, ...]:
        from schemas.kinds import KINDS  # Loading every kind would slow the upkeep commands.

        kinds = tuple(given.replace(",", " ").split())
        if not set(kinds) <= KINDS.keys():
            raise ValueError(f"must be some of {','.join(KINDS)}")
        return kinds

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

    def beat(self) -> None:
        """Tell a container's health check that this role is at work."""
        if self.heartbeat_file is not None:
            self.heartbeat_file.touch()

    def open_database(self) -> Database:
        if self.database_url is not None:
            return Database(self.database_url, frozen_seconds=self.lease_seconds)
        folder = self.data_dir.expanduser().resolve()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = folder / "htafit.sqlite"
        # SQLite gives its other files the permissions of this one.
        if not file.exists():
            file.touch(mode=0o600)
        return Database(URL.create("sqlite", database=str(file)))

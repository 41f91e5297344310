"""How every long-running role logs: a JSON object a line, with ids but never users' data."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

FIELDS = (
    *("request_id", "job_id", "workspace", "key_id", "method", "route", "status", "seconds"),
    *("kind", "attempt", "code"),
)
"""What a record may carry in `extra`."""

_context: ContextVar[dict[str, Any] | None] = ContextVar("log_context", default=None)


@contextmanager
def logging_as(**fields: Any) -> Iterator[None]:
    """Add these fields to all that is logged in the block."""
    token = _context.set(fields)
    try:
        yield
    finally:
        _context.reset(token)


def _name(error: BaseException) -> str:
    """An error's own text may quote a cell, as `KeyError('Jane Doe')` does, so it is left out."""
    cause = getattr(error, "orig", error)
    code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", None)
    code = code or (cause.strerror if isinstance(cause, OSError) else None)
    name = f"{type(cause).__module__}.{type(cause).__qualname__}".removeprefix("builtins.")
    return f"{name} ({code})" if code else name


def _causes(error: BaseException | None) -> Iterator[dict[str, Any]]:
    for _ in range(5):
        if error is None:
            return
        frames = traceback.walk_tb(error.__traceback__)
        places = [f"{at.f_code.co_filename}:{line} {at.f_code.co_name}" for at, line in frames]
        yield {"type": _name(error), "traceback": places}
        error = error.__cause__ or error.__context__


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = str(record.msg)
        if isinstance(record.args, tuple) and record.args:
            message %= tuple(_name(a) if isinstance(a, BaseException) else a for a in record.args)
        elif record.args:
            # Celery reports a task's error in this form, with its text and traceback.
            message = record.getMessage() if not record.exc_info else "A task failed"
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message.strip(),
            **(_context.get() or {}),
            **{name: value for name in FIELDS if (value := vars(record).get(name)) is not None},
        }
        if record.exc_info and isinstance(record.exc_info[1], BaseException):
            line["errors"] = list(_causes(record.exc_info[1]))
        return orjson.dumps(line, default=str).decode()


def start_logging(level: str = "info") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("cli", "jobs", "service", "store", "workers"):
        logging.getLogger(package).setLevel(level.upper())

"""What the commands share: settings, the database, and stopping with a message."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from pydantic import ValidationError
from sqlalchemy.exc import DBAPIError

from jobs.settings import Settings
from store import revision
from store.database import Database

FAILED, INVALID, INTERRUPTED = 1, 2, 130


def printable(text: str) -> str:
    """Users' text, with control characters spelled out so that it cannot drive a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def stop(message: str, code: int = FAILED) -> NoReturn:
    say(message)
    raise SystemExit(code)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"HTAFIT_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
        stop("; ".join(faults), INVALID)


@contextmanager
def opened(settings: Settings, *, check: bool = True) -> Iterator[Database]:
    """The database. With `check` it is at this version's revision; SQLite is migrated to it."""
    try:
        database = settings.open_database()
    except (OSError, ValueError) as error:
        stop(f"The database cannot be opened: {error}")
    try:
        if check:
            (revision.migrate if database.is_sqlite else revision.require_current)(database)
        yield database
    except revision.WrongRevision as error:
        stop(str(error))
    except DBAPIError as error:
        stop(f"The database at {database.url} failed: {' '.join(str(error.orig).split())}")
    finally:
        database.close()

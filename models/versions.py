"""What a result depends on, besides its spec and data."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

LIBRARIES = ("htafit", "numpy", "scipy", "numba", "pytensor", "pymc", "nutpie")
ROOT = Path(__file__).parent.parent


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def digest(sources: Iterable[Path]) -> str:
    """A hash of these source files and the libraries' versions."""
    content = hashlib.sha256(repr(versions()).encode())
    for source in sorted(sources):
        content.update(source.read_bytes())
    return content.hexdigest()


@cache
def fingerprint() -> str:
    """Changes whenever the same spec might give other numbers."""
    return digest(path for name in ("models", "schemas") for path in (ROOT / name).rglob("*.py"))

"""Statistics alone: one folder a job kind, plus `inference`."""

import os

from platformdirs import user_cache_path

CACHE_DIR = user_cache_path("htafit")

# Read once, when numba loads. Compiled code is kept per user, as an install may be read-only.
os.environ.setdefault("NUMBA_CACHE_DIR", str(CACHE_DIR / "numba"))

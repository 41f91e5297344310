"""What costs and effects are measured in."""

from pydantic import Field

from schemas.base import Strict

USUAL_THRESHOLD = 20_000.0
"""Default thresholds hold it if they reach so far, and reports answer at it."""


class Units(Strict):
    """Words for figures and reports. They change no number."""

    cost: str | None = Field(None, min_length=1, max_length=20)
    """Such as `£` or `EUR`."""
    effect: str | None = Field(None, min_length=1, max_length=30)
    """In the singular, such as `QALY`."""

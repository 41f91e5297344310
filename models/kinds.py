"""The way into the model library: run a checked spec of any kind."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, Protocol, cast

from models.control import Control, OnProgress
from models.versions import versions
from schemas.base import Checked
from schemas.results import Outcome


class Kind(Protocol):
    """What `models/<kind>/job.py` provides."""

    run: Callable[[Checked[Any, Any], Mapping[str, Outcome], Control], Outcome]
    warm: Callable[[], None]


def _kind(name: str) -> Kind:
    return cast(Kind, import_module(f"models.{name}.job"))


def run(
    checked: Checked[Any, Any],
    needed: Mapping[str, Outcome],
    on_progress: OnProgress = lambda *_: None,
) -> Outcome:
    """`needed` holds the outcome of each of `checked.needs`. Raises `ModelFailure`, `NeedsJobs`."""
    control = Control(checked.spec.sampling.max_seconds, on_progress)
    with control.timing("total"):
        outcome = _kind(checked.spec.kind).run(checked, needed, control)
    provenance = outcome.result.provenance.model_copy(
        update={"versions": versions(), "seconds": control.seconds}
    )
    warnings = [*checked.warnings, *outcome.result.warnings]
    result = outcome.result.model_copy(update={"provenance": provenance, "warnings": warnings})
    return replace(outcome, result=result)


def warm(kind: str) -> None:
    """Compile or load all that jobs of this kind use."""
    _kind(kind).warm()

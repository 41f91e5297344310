"""Numbers and labels as a reader sees them."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from schemas.units import USUAL_THRESHOLD

MAX_THRESHOLDS = 12
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_INHERITED = re.compile(
    r"constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    r"|__\w+__"
)
"""Vega draws nothing if a title is the name of a member that every JavaScript object has."""


def plain(label: Any) -> str:
    """XML cannot hold control characters, so they are spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(label))


def wrapped(label: Any, width: int = 40, most: int = 3) -> list[str]:
    """A label that is too long loses its middle, as names often differ only at the end."""
    lines = textwrap.wrap(plain(label), width) or [""]
    if _INHERITED.fullmatch(lines[0]):
        lines[0] += " "
    return lines if len(lines) <= most else [*lines[: most - 1], "… " + lines[-1]]


def natural_order(label: str) -> list[Any]:
    """Sorts Study 2 before Study 10."""
    parts = re.split(r"([0-9]{1,18})", label.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "–"
    if value and not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    return _fixed(value, 0 if value == round(value) else _decimals(value, digits))


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0


def _fixed(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−")


def decimals_for(width: float) -> int:
    return _decimals(width, 2 if width < 1 else 3)


def ratio_interval(middle: float, lower: float, upper: float) -> str:
    """To two decimals, as is usual, unless those would hide a digit that matters."""
    if lower < 0.02 or upper >= 1000:
        return "{} ({} to {})".format(*map(number, (middle, lower, upper)))
    return interval(middle, lower, upper, max(2, decimals_for(upper - lower)))


def interval(
    middle: float | None, lower: float | None, upper: float | None, decimals: int | None = None
) -> str:
    """By default with as many decimals as the interval's width deserves."""
    if middle is None or lower is None or upper is None or lower == upper:
        return number(middle)
    ends = (middle, lower, upper)
    if decimals is None:
        decimals = decimals_for(upper - lower)
    if decimals > 6 or max(map(abs, ends)) >= 1e12:
        return "{} ({} to {})".format(*map(number, ends))
    return "{} ({} to {})".format(*(_fixed(each, decimals) for each in ends))


def estimate(row: Mapping[str, Any], middle: str = "mean") -> str:
    return interval(row[middle], row["lower"], row["upper"])


def prior_mark(row: Mapping[str, Any]) -> str:
    """To follow the row's estimate in a sentence."""
    return " (decided by the prior)" * bool(row.get("decided_by_prior"))


def percent(share: float) -> str:
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def listed(items: Iterable[Any], most: int = 8) -> str:
    names = [str(item) for item in items]
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def part_shown(shown: int, total: int, what: str) -> str:
    """A caption's last sentence, if something was left out."""
    return f" Only {shown:,} of the {total:,} {what} are shown." if shown < total else ""


def described(value: Any) -> str:
    """A distribution as `Normal(mean 0, sd 100)`, and other parts of a spec in the same style."""
    if isinstance(value, dict):
        given = {key: part for key, part in value.items() if part not in (None, {}, [])}
        name = given.pop("dist") if isinstance(given.get("dist"), str) else None
        texts = {
            key: f"({described(part)})" if _is_group(part) else described(part)
            for key, part in given.items()
            if part is not False
        }
        if name is None:
            return "; ".join(f"{key} = {text}" for key, text in texts.items())
        arguments = ", ".join(f"{key} {text}" for key, text in texts.items())
        return f"{name.replace('_', '-').capitalize()}({arguments})"
    if isinstance(value, list):
        return f"[{', '.join(map(described, value))}]"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _is_group(value: Any) -> bool:
    return isinstance(value, dict) and "dist" not in value


def column_format(values: Sequence[Any]) -> Callable[[float], str]:
    """One number of decimals for a column: enough to tell its values apart."""
    numbers = sorted({each for each in values if type(each) in (int, float)})
    sizes = [abs(each) for each in numbers if each]
    if sizes and max(sizes) > max(100 * min(sizes), 10):  # Rows in different units.
        return lambda value: number(value).replace("−", "-")
    decimals = 0
    if any(each != round(each) for each in numbers):
        largest = max(abs(numbers[0]), abs(numbers[-1]))
        decimals = max(0, 3 - math.floor(math.log10(largest)) - (largest < 1))
        if spread := numbers[-1] - numbers[0]:
            decimals = max(decimals, min(decimals + 3, 1 - math.floor(math.log10(spread))))

    def shown(value: float) -> str:
        lost = 0 < abs(value) < 0.5 * 10.0**-decimals
        return f"{value:.2g}" if lost else f"{value:z,.{decimals}f}"

    return shown if decimals < 9 else "{:.3g}".format


def pick_thresholds(thresholds: Sequence[float]) -> set[float]:
    """A few that span the range, and the usual one, which a long range would step over."""
    return _spanning(thresholds) | {USUAL_THRESHOLD}.intersection(thresholds)


def _spanning(thresholds: Sequence[float]) -> set[float]:
    """The multiples of a round step if they span the range, else every so many."""
    if len(thresholds) <= MAX_THRESHOLDS:
        return set(thresholds)
    span = thresholds[-1] - thresholds[0]
    unit = 10 ** math.floor(math.log10(span / MAX_THRESHOLDS))
    for step in (unit * factor for factor in (1, 2, 2.5, 5, 10, 20)):
        multiples = {each for each in thresholds if abs(math.remainder(each, step)) < 1e-9 * step}
        if max(4, span // step) <= len(multiples) <= MAX_THRESHOLDS:
            return multiples
    stride = math.ceil(len(thresholds) / (MAX_THRESHOLDS - 1))
    return {*thresholds[::stride], thresholds[-1]}

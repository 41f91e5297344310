"""Each file that a stored result can become. The heavy libraries load on first use."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reports.grids import Grid
from reports.kinds import Answer, Thresholds, figures_of, presentation, tables_of
from reports.stored import Stored
from schemas.results import Notice

MEDIA_TYPES = {
    "json": "application/json",
    "svg": "image/svg+xml",
    "png": "image/png",
    "html": "text/html",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class NoSuchFigure(Exception):
    """The message names those that there are."""


def figure_file(stored: Stored, name: str, extension: str) -> bytes:
    from reports import images

    figures = figures_of(stored)
    if name not in figures:
        raise NoSuchFigure(
            f"There is no such figure. The result has {', '.join(figures) or 'none'}."
        )
    chart = figures[name].chart(stored)
    if extension == "json":
        return images.as_json(chart)
    svg = images.as_svg(chart)
    return svg.encode() if extension == "svg" else images.as_png(svg)


def figure_files(stored: Stored) -> dict[str, bytes]:
    """Every figure in every format, by file name; but only as JSON if it cannot be drawn."""
    from reports import images

    files = {}
    for name, figure in figures_of(stored).items():
        chart = figure.chart(stored)
        files[f"{name}.json"] = images.as_json(chart)
        with suppress(images.NotDrawn):
            svg = images.as_svg(chart)
            files[f"{name}.svg"], files[f"{name}.png"] = svg.encode(), images.as_png(svg)
    return files


def report_file(stored: Stored, extension: str) -> bytes:
    if extension == "html":
        from reports.document import report_html

        return report_html(stored)
    from reports.workbook import report_xlsx

    return report_xlsx(stored)


@dataclass(frozen=True)
class Overview:
    """What a page needs to show a result, but for the pictures."""

    answer: Answer
    converged: bool
    warnings: list[Notice]
    figures: list[tuple[str, str, bool]]
    """Each one's name and title, and whether it follows the threshold."""
    tables: list[Grid]
    thresholds: Thresholds | None
    has_draws: bool


def overview(stored: Stored) -> Overview:
    shown = presentation(stored.result.kind)
    return Overview(
        shown.answer(stored),
        stored.result.converged,
        stored.result.warnings,
        [(f.name, f.title, f.follows_threshold) for f in figures_of(stored).values()],
        tables_of(stored),
        shown.thresholds(stored) if shown.thresholds else None,
        bool(stored.draws.names),
    )


@cache
def edition() -> str:
    """Changes whenever the same result might be drawn differently."""
    sources = sorted(Path(__file__).parent.rglob("*.*"))
    kept = (path.read_bytes() for path in sources if path.suffix in (".py", ".html", ".css"))
    return hashlib.sha256(b"".join(kept)).hexdigest()

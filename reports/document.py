"""The HTML report: one file, with no script, that loads nothing."""

from functools import cache
from pathlib import Path

import orjson
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from reports import diagnostics
from reports.charts.vega import standalone
from reports.images import NotDrawn, as_svg, with_own_ids
from reports.kinds import Figure, figures_of, presentation, tables_of
from reports.stored import Stored

TEMPLATES = Path(__file__).with_name("templates")
_MAX_SPEC_CHARACTERS = 200_000


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(TEMPLATES)
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def _picture(figure: Figure, stored: Stored) -> dict[str, str]:
    chart, caption = figure.draw(stored)
    try:
        # Vega escapes the labels inside its SVG.
        svg: str = Markup(with_own_ids(as_svg(standalone(chart)), figure.name))
    except NotDrawn:
        svg = ""
    return {"name": figure.name, "title": figure.title, "caption": caption, "svg": svg}


def report_html(stored: Stored) -> bytes:
    shown = presentation(stored.result.kind)
    methods = shown.methods(stored)
    spec = orjson.dumps(stored.spec, option=orjson.OPT_INDENT_2).decode()
    page = (
        _templates()
        .get_template("report.html")
        .render(
            stored=stored,
            answer=shown.answer(stored),
            figures=[_picture(figure, stored) for figure in figures_of(stored).values()],
            tables=tables_of(stored),
            leagues=shown.leagues(stored),
            methods=methods,
            priors=diagnostics.priors(stored, methods.priors),
            sampling=diagnostics.sampling(stored),
            convergence=diagnostics.convergence(stored),
            provenance=diagnostics.provenance(stored),
            spec=spec if len(spec) <= _MAX_SPEC_CHARACTERS else "",
        )
    )
    return page.encode()

"""Figures of the ranking."""

from reports.charts.plots import bars, beside, stacked_rows
from reports.charts.vega import (
    BLUE,
    PANEL_WIDTH,
    Axis,
    Chart,
    Drawn,
    layer,
    layered,
    panels,
    pixels,
)
from reports.stored import Stored, distinct, grouped
from schemas.results import Row

_MAX_PANELS = 9
_FAINTEST = 0.005
_MAX_CELLS = 3000


def rankogram(stored: Stored) -> Drawn:
    names = distinct(stored.rows("ranks"), "treatment")
    rows = grouped(stored.rows("rank_probabilities"), "treatment")
    caption = (
        f"The probability of each rank, where rank 1 has the {stored.spec['better'][:-2]}est "
        "outcome and is best. Treatments are in the order of their mean rank."
    )
    if len(names) > _MAX_PANELS:
        return Drawn(_heat_map(names, rows), caption)
    encoding = {
        "x": {"field": "rank", "type": "ordinal", "title": "Rank", "axis": {"labelAngle": 0}},
        "y": Axis("probability", "Probability", (0, 1), ticks=4).encoding(),
    }
    charts = [
        (name, layered([layer(rows[name], "bar", encoding, color=BLUE)], PANEL_WIDTH, 110))
        for name in names
    ]
    return Drawn(panels(charts, 2 if len(names) == 4 else 3), caption)


def _heat_map(names: list[str], rows: dict[str, list[Row]]) -> Chart:
    middles, labels, height = stacked_rows(names, 16)
    cells = [
        {"rank": row["rank"] - 0.5, "end": row["rank"] + 0.5, "top": middle - 8}
        | {"bottom": middle + 8, "probability": round(row["probability"], 4)}
        for name, middle in zip(names, middles, strict=True)
        for row in rows[name]
        if row["probability"] >= _FAINTEST
    ]
    cells = sorted(cells, key=lambda cell: -cell["probability"])[:_MAX_CELLS]
    scale = {"scheme": "blues", "type": "sqrt", "domainMin": 0}
    encoding = {
        "x": Axis("rank", "Rank", (0.5, len(names) + 0.5), whole=True).encoding(),
        "x2": {"field": "end"},
        "y": pixels("top"),
        "y2": {"field": "bottom"},
        "color": {"field": "probability", "type": "quantitative", "scale": scale}
        | {"title": "Probability"},
    }
    return layered([layer(cells, "rect", encoding), labels], 440, height)


def sucra(stored: Stored) -> Drawn:
    ranks = stored.rows("ranks")
    middles, labels, height = stacked_rows(distinct(ranks, "treatment"))
    rows = [
        row
        | {"start": 0, "y": middle}
        | {"text": f"{row['sucra']:.2f} (mean rank {row['mean_rank']:.1f})"}
        for row, middle in zip(ranks, middles, strict=True)
    ]
    x = Axis("sucra", "SUCRA", (0, 1))
    caption = "The average share of the other treatments that each one beats."
    return Drawn(layered([bars(rows, x), labels, beside(rows, 300)], 300, height), caption)

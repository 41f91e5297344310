"""A network of treatments, on a circle."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

from reports.charts.vega import BLUE, Chart, layer, layered, pixels
from reports.wording import wrapped
from schemas.results import Row

_LEVEL_LABELS = 12
_COUNTED_EDGES = 15


def network(studies: Iterable[Iterable[str]], order: Sequence[str], radius: float = 130) -> Chart:
    """`studies` holds each study's treatments."""
    designs = [sorted(set(study), key=order.index) for study in studies]
    uses = Counter(name for design in designs for name in design)
    pairs = Counter(pair for design in designs for pair in combinations(design, 2))
    radius = max(radius, 4.6 * len(order))
    first = math.pi if len(order) == 2 else -math.pi / 2
    angle = {name: first + 2 * math.pi * at / len(order) for at, name in enumerate(order)}
    middle = 30 if len(order) == 2 else radius

    def place(name: str, beyond: float = 0) -> tuple[float, float]:
        reach = radius + beyond
        return radius + reach * math.cos(angle[name]), middle + reach * math.sin(angle[name])

    each_study = min(
        2.5 if len(pairs) <= _COUNTED_EDGES else 1, 12 / max(pairs.values(), default=1)
    )
    edges = []
    for (a, b), count in pairs.items():
        (x, y), (x2, y2) = place(a), place(b)
        edge: Row = {"treatment": b, "versus": a, "studies": count, "text": str(count)}
        edge |= {"x": x, "y": y, "x2": x2, "y2": y2, "width": count * each_study}
        # Off the middle, where the diagonals of a polygon cross.
        edges.append(edge | {"at_x": x + 0.42 * (x2 - x), "at_y": y + 0.42 * (y2 - y)})
    nodes = []
    largest = 1300 if len(order) <= _LEVEL_LABELS else 520
    for name in order:
        size = max(30, largest * radius / max(radius, 130) * uses[name] / max(uses.values()))
        node = dict(zip("xy", place(name), strict=True)) | {"size": size}
        label = _label(name, angle[name], *place(name, math.sqrt(size) / 2 + 7), len(order))
        nodes.append({"treatment": name, "studies": uses[name], **node, **label})

    here = {"x": pixels("x"), "y": pixels("y")}
    ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}, "strokeWidth": pixels("width")}
    at = {"x": pixels("at_x"), "y": pixels("at_y")}
    text = at | {"text": {"field": "label"}, "angle": pixels("angle")}
    layers = [
        layer(edges, "rule", here | ends, color="#8f8f8f", opacity=0.75),
        layer(nodes, "circle", here | {"size": pixels("size")}, color=BLUE, opacity=1),
        layer(nodes, "text", text, align={"expr": "datum.align"}, dy={"expr": "datum.dy"}),
    ]
    if len(edges) <= _COUNTED_EDGES:
        layers.append(layer(edges, "circle", at, color="white", opacity=1, size=300))
        layers.append(layer(edges, "text", at | {"text": {"field": "text"}}))
    return layered(layers, 2 * radius, 2 * middle)


def _label(name: str, angle: float, x: float, y: float, count: int) -> Row:
    across, down = math.cos(angle), math.sin(angle)
    level = count <= _LEVEL_LABELS
    lines = wrapped(name, 24) if level else wrapped(name, 34, 2)
    label: Row = {"label": "\n".join(lines), "at_x": x, "at_y": y, "dy": -6 * (len(lines) - 1)}
    label |= {"angle": 0, "align": "left" if across > 0 else "right"}
    if not level:
        label["angle"] = (math.degrees(angle) + 180 * (across <= 0)) % 360
    elif abs(across) < 0.2:
        label |= {"align": "center", "dy": 4 if down > 0 else 8 - 12 * len(lines)}
    return label

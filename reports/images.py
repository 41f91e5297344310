"""Vega-Lite as SVG and PNG. The converter holds the GIL, so a server runs it apart."""

import re

import orjson
import vl_convert

from reports.charts.vega import Chart

_MAX_PIXELS = 5_000_000
_MAX_PNG_BYTES = 950_000
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')


def as_json(chart: Chart) -> bytes:
    return orjson.dumps(chart, option=orjson.OPT_SERIALIZE_NUMPY)


def as_svg(chart: Chart) -> str:
    svg = vl_convert.vegalite_to_svg(as_json(chart).decode(), allowed_base_urls=[])
    return _in_tags(svg, r"(\.\d{3})\d+", r"\1")


def as_png(svg: str) -> bytes:
    """At twice the size, for print, unless that would be a large file."""
    size = _SIZE.search(svg)
    assert size is not None
    scale = min(2.0, (_MAX_PIXELS / (float(size[1]) * float(size[2]))) ** 0.5)
    while len(png := vl_convert.svg_to_png(svg, scale)) > _MAX_PNG_BYTES:
        scale *= 0.8
    return png


def with_own_ids(svg: str, prefix: str) -> str:
    """Pictures in one page share their ids."""
    return _in_tags(svg, r'( id="|url\(#)', rf"\1{prefix}-")


def _in_tags(svg: str, pattern: str, replacement: str) -> str:
    """Labels lie between tags, with their angle brackets escaped, and are left alone."""
    substitute = re.compile(pattern).sub
    return re.sub(r"<[^>]*>", lambda tag: substitute(replacement, tag[0]), svg)

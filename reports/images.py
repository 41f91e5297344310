"""Vega-Lite as SVG and PNG. The converter holds the GIL, so a server runs it apart."""

import re

import orjson
import vl_convert

from reports.charts.vega import PADDING, Chart

_MAX_PIXELS = 5_000_000
_MAX_PNG_BYTES = 950_000
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')
_ORIGIN = re.compile(r'transform="translate\(([^)]*)\)"')
_UNSEEN_TITLE = {"title": {"text": " ", "fontSize": 1, "offset": 0}}
# Labels were given room for Arial, whose digits are this wide. A viewer without it scales its own
# font to match, instead of cutting them off.
_ANY_FONT = '<svg style="font-size-adjust: ch-width 0.556" '


class NotDrawn(Exception):
    """Vega stopped part of the way through. It has written why to stderr."""


def as_json(chart: Chart) -> bytes:
    return orjson.dumps(chart, option=orjson.OPT_SERIALIZE_NUMPY)


def as_svg(chart: Chart) -> str:
    """Raises `NotDrawn`."""
    svg = vl_convert.vegalite_to_svg(as_json(_UNSEEN_TITLE | chart).decode(), allowed_base_urls=[])
    # After an error Vega still gives what it has. Its last step would have made room for the title.
    origin = _ORIGIN.search(svg)
    if origin is None or origin[1] == f"{PADDING},{PADDING}":
        raise NotDrawn
    return _in_tags(svg, r"(\.\d{3})\d+", r"\1").replace("<svg ", _ANY_FONT, 1)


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

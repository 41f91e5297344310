"""Results to draw, and ways to read what was drawn."""

import io
from functools import cache
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import openpyxl
import orjson

from cli.spec_file import read_spec
from reports.files import figure_file, report_file
from reports.stored import DrawsInMemory, Stored
from schemas.kinds import check_spec
from store import specs
from tests.support import ROOT, run_checked

EXAMPLES = sorted(
    str(path.relative_to(ROOT / "examples"))
    for path in ROOT.glob("examples/*/*.json")
    if path.parent.name != "tutorial"
)
AWKWARD = [
    "<script>alert(1)</script>",
    "=1+1",
    'Placébo "B"',
    "a\\b'].datum{{7*7}}",
    "constructor",
    "<r><t>&amp;</t></r>",
]


def stored_of(document):
    checked = check_spec(document)
    outcome = run_checked(checked)
    spec = orjson.loads(specs.pack(checked.spec).document)
    return Stored(spec, outcome.result, DrawsInMemory(outcome.draws))


@cache
def example(name):
    return stored_of(read_spec(ROOT / "examples" / name)[0])


def psa(strategies=("Old", "New"), draws=400, **fields):
    rng, columns = np.random.default_rng(1), {}
    for at, name in enumerate(strategies):
        columns[f"cost_{name}"] = rng.normal(1000 + 900 * at**1.5, 200, draws)
        columns[f"effect_{name}"] = rng.normal(5 + 0.06 * at, 0.05, draws)
    header = ",".join('"{}"'.format(name.replace('"', '""')) for name in columns)
    lines = (",".join(map(repr, row)) for row in np.array([*columns.values()]).T.tolist())
    table = {"csv": "\n".join([header, *lines])}
    return {"kind": "decision", "psa": table, "thresholds": [10_000, 20_000], **fields}


def chart(stored, name):
    return orjson.loads(figure_file(stored, name, "json"))


def data_of(spec, *fields):
    """Every row, in any layer or panel, that has all these fields."""
    parts = [part for key in ("layer", "concat", "vconcat") for part in spec.get(key, [])]
    own = [row for row in spec.get("data", {}).get("values", []) if row.keys() >= set(fields)]
    return own + [row for part in parts for row in data_of(part, *fields)]


def svg_texts(svg):
    """It must be well-formed, and hold only shapes and text."""
    elements = list(ElementTree.fromstring(svg).iter())
    tags = {each.tag.rpartition("}")[2] for each in elements}
    assert tags <= {
        *("svg", "g", "rect", "path", "line", "text", "tspan"),
        *("defs", "clipPath", "linearGradient", "stop"),
    }
    assert not any("NaN" in value for each in elements for value in each.attrib.values())
    return [" ".join(each.itertext()) for each in elements if each.tag.endswith("}text")]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links, self.ids = set(), [], [], []
        self.feed(html if isinstance(html, str) else html.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src", "action")]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        self.texts.append(data.strip())


def workbook(stored):
    return openpyxl.load_workbook(io.BytesIO(report_file(stored, "xlsx")))

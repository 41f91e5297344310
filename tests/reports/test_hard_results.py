"""Awkward labels, large results and unusual models."""

import numpy as np
import pytest

from cli.spec_file import read_spec
from reports.files import figure_file, figure_files, overview, report_file
from reports.kinds import figures_of, presentation
from tests.jobs_to_post import network
from tests.reports.support import AWKWARD, Page, psa, stored_of, svg_texts, workbook
from tests.support import ROOT


def all_texts(stored):
    return {name: svg_texts(figure_file(stored, name, "svg")) for name in figures_of(stored)}


def patients(centres, arms=("A", "B"), count=240):
    rng = np.random.default_rng(1)
    return [
        {"centre": centres[at // len(arms) % len(centres)], "arm": arms[at % len(arms)]}
        | {"cost": rng.gamma(9, 100), "effect": rng.normal(1, 0.2)}
        for at in range(count)
    ]


@pytest.mark.parametrize(
    ("spec", "figures"),
    [
        (psa(AWKWARD), ["ceac"]),
        (network(AWKWARD, better="lower"), ["network", "rankogram", "sucra"]),
        ({"kind": "trial_cea", "data": patients(AWKWARD), "control": "A"}, ["centre_planes"]),
    ],
    ids=["decision", "meta_analysis", "trial_cea"],
)
def test_labels_stay_text(spec, figures):
    stored = stored_of(spec | {"name": "=<script>\x07"})
    texts = all_texts(stored)
    for name in figures:
        shown = "".join(texts[name]).replace(" ", "")
        assert [each for each in AWKWARD if each.replace(" ", "") not in shown] == [], name
    page = Page(report_file(stored, "html"))
    assert "script" not in page.tags and set(AWKWARD) <= set(page.texts)
    sheets = [sheet for sheet in workbook(stored) if sheet.title != "one_draw"]
    cells = [cell for sheet in sheets for row in sheet.rows for cell in row]
    assert not any(cell.data_type == "f" for cell in cells)
    assert set(AWKWARD) <= {cell.value for cell in cells}


def test_figures_from_100_000_draws_stay_under_1_mb():
    decision = stored_of(psa("ABCD", 100_000))
    fit = stored_of(network(sampling={"min_draws": 100_000}))
    files = figure_files(decision) | {"trace.png": figure_file(fit, "trace", "png")}
    assert "plane.svg" in files and max(map(len, files.values())) < 1_000_000
    assert len(figure_file(fit, "trace", "json")) < 1_000_000


def test_40_treatments_with_long_names_are_all_named():
    names = [f"Regimen {at} of a drug, at its licensed dose, twice a day" for at in range(40)]
    arms = [
        {"study": at, "treatment": name, "events": 30 + at * active, "n": 200}
        for at in range(1, 40)
        for active, name in enumerate((names[0], names[at]))
    ]
    stored = stored_of(
        {"kind": "meta_analysis", "data": arms, "effects": "fixed", "better": "lower"}
    )
    for name in ("forest", "network", "rankogram"):
        assert set(names[1:]) <= set(svg_texts(figure_file(stored, name, "svg"))), name
    grids = presentation("meta_analysis").leagues(stored)
    assert sorted(name for grid in grids for name in grid.header[1:]) == sorted(names)


def _no_events():
    spec = network()
    return spec | {
        "data": [a | {"events": 0} if a["treatment"] == "C" else a for a in spec["data"]]
    }


_CERTAIN = {"cost_A": 1, "cost_B": 1, "effect_A": 2, "effect_B": 2, "x": 0}
_TRIAL = {"kind": "trial_cea", "control": "A"}
_MEANS = [
    {"study": study, "treatment": arm, "mean": 3400 + 90 * study * (arm == "B"), "se": 60}
    for study in range(4)
    for arm in "AB"
]
_SURVEY = [
    {"respondent": who, "state": f"{a}{b}", "value": 1.2 - (a + b) / 6 - (who * a + b) % 5 / 20}
    for who in range(30)
    for a, b in ((1, 2), (1, 3), (2, 1), (2, 2), (3, 1), (3, 3))
]
_SUBGROUPS = {
    "kind": "decision",
    "parameters": {"gain": {"dist": "normal", "mean": 0.1, "sd": 0.05}},
    "strategies": {"Old": {"set": {"new": 0}}, "New": {"set": {"new": 1}}},
    "model": {"cost": "2000 * new", "effect": "gain * new"},
    "subgroups": {"mild": {"weight": 0.5}, "severe": {"weight": 0.5, "parameters": {"gain": 0.3}}},
    "draws": 500,
}
_INSTRUMENTS = read_spec(ROOT / "examples/spondylitis/multi_outcome.json")[0]
UNUSUAL = {
    "subgroups": _SUBGROUPS,
    "one country": {"kind": "valuation", "data": _SURVEY, "system": {"levels": [3, 3]}}
    | {"method": "additive"},
    "separate treatments": _INSTRUMENTS
    | {"treatments": "separate", "effects": "fixed", "mapping": "fixed", "sensitivity": []},
    "tied and certain": {"kind": "decision", "psa": [_CERTAIN] * 2, "thresholds": [0]},
    "many strategies": psa([f"Strategy {at}" for at in range(30)], thresholds=None),
    "no events": _no_events(),
    "unrelated effects": network(consistency="ume"),
    "refits": network(consistency="node_split", leave_one_out=True, absolute={"baseline": 0.2}),
    "baselines": network(synthesis="baseline"),
    "mean differences": {"kind": "meta_analysis", "data": _MEANS, "likelihood": "normal"},
    "pooled": _TRIAL | {"data": patients("X"), "better": "lower"},
    "separate": _TRIAL | {"data": patients("XYZ", "ABC"), "pooling": "separate"},
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_result_is_drawn_and_worded(name):
    stored = stored_of(UNUSUAL[name])
    assert all(all_texts(stored).values())
    shown = presentation(stored.result.kind)
    assert overview(stored).answer.sentences and shown.methods(stored).equations
    assert all(len(row) == len(grid.header) for grid in shown.leagues(stored) for row in grid.rows)

import pytest

from reports.files import report_file
from reports.kinds import figures_of, presentation
from schemas.kinds import KINDS
from tests.reports.support import EXAMPLES, Page, example

EXPECTED = {
    "smoking/meta_analysis.json": {"network", "forest", "rankogram", "deviance", "trace"},
    "sepsis/decision.json": {"ceac", "ceaf", "plane", "frontier", "evpi", "evppi", "evsi", "enbs"},
    "sepsis/model_selection.json": {"dic", "networks"},
    "sick_sicker/decision.json": {"tornado", "cohort_trace"},
    "atlas/trial_cea.json": {"forest_cost", "forest_effect", "centre_planes", "centre_ceacs"},
    "spondylitis/multi_outcome.json": {"mappings", "residuals"},
    "valuation/valuation.json": {"value_set", "countries", "observed_predicted", "residuals"},
}


def test_every_kind_has_figures():
    assert all(presentation(kind).figures for kind in KINDS)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_has_a_whole_report_that_loads_nothing(name):
    stored = example(name)
    figures = figures_of(stored)
    assert figures.keys() >= EXPECTED.get(name, {"ceac"})
    html = report_file(stored, "html").decode()
    page = Page(html)
    sections = ["answer", "figures", "tables", "league", "methods", "diagnostics", "provenance"]
    assert [each for each in page.ids if each in sections] == sections
    assert html.count("<svg") == len(figures) and len(page.ids) == len(set(page.ids))
    assert all(link.startswith("#") for link in page.links) and "script" not in page.tags
    assert "NaN" not in html and not {"None", "nan", "undefined"} & set(page.texts)

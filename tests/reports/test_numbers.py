"""What figures and reports show is what the job found."""

import math
from dataclasses import replace

import numpy as np
import pytest

from reports import workbook as workbooks
from reports.charts import vega
from reports.decision.strategies import choice_of
from reports.economics import ellipse_of
from reports.files import figure_file, figure_files, overview, report_file
from reports.images import NotDrawn
from reports.kinds import presentation
from reports.wording import column_format
from tests.jobs_to_post import network
from tests.reports.support import Page, chart, data_of, example, psa, stored_of, svg_texts, workbook


@pytest.mark.parametrize("name", ["smoking/decision.json", "sick_sicker/decision.json"])
def test_curves_counted_from_the_draws_equal_the_jobs_tables(name):
    stored = example(name)
    ceac, evpi = replace(choice_of(stored), ceac=[], evpi=[]).at(stored.spec["thresholds"])
    for row in ceac:
        (own,) = stored.rows("ceac", threshold=row["threshold"], strategy=row["strategy"])
        assert row["probability"] == pytest.approx(own["probability"], abs=1e-6)
        assert row["optimal"] == own["optimal"]
    expected = [row["evpi"] for row in stored.rows("evpi")]
    assert [row["evpi"] for row in evpi] == pytest.approx(expected, abs=1e-6)


def test_the_answer_and_the_frontier_turn_at_the_icer():
    stored = stored_of(psa(units={"cost": "€", "effect": "QALY"}))
    icer = stored.rows("strategies")[1]["icer"]
    for factor, best in ((0.999, "Old"), (1.001, "New")):
        answer = overview(replace(stored, threshold=icer * factor)).answer.sentences[0]
        assert f"per QALY, {best} has the highest" in answer
    curve = data_of(chart(stored, "ceaf"), "strategy", "probability")
    assert len(curve) > 50
    assert all((row["strategy"] == "New") == (row["threshold"] > icer) for row in curve)
    assert "Incremental effect (QALYs)" in svg_texts(figure_file(stored, "plane", "svg"))


def test_an_ellipse_holds_95_percent_of_a_normal():
    covariance = np.array([[1e-4, -6], [-6, 1e6]])
    effect, cost = np.random.default_rng(1).multivariate_normal([1, 50], covariance, 100_000).T
    ring = np.array([[row["effect"] - 1, row["cost"] - 50] for row in ellipse_of(effect, cost)])
    distances = ((ring @ np.linalg.inv(covariance)) * ring).sum(axis=1)
    assert distances == pytest.approx(-2 * math.log(0.05), rel=0.03)


def test_a_forest_shows_ratios_on_a_log_axis_with_predictive_intervals():
    stored = example("smoking/meta_analysis.json")
    spec = chart(stored, "forest")
    assert spec["layer"][0]["encoding"]["x"]["scale"]["type"] == "log"
    marks = {row["label"]: row for row in data_of(spec, "estimate", "pred_lower")}
    for row in stored.rows("effects"):
        drawn = [marks[row["treatment"]][key] for key in ("estimate", "lower", "pred_upper")]
        assert drawn == pytest.approx([row["ratio"], row["ratio_lower"], row["ratio_pred_upper"]])


def test_a_league_table_reads_row_against_column():
    stored = example("smoking/meta_analysis.json")
    (grid,) = presentation("meta_analysis").leagues(stored)
    cells = {row[0]: dict(zip(grid.header, row, strict=True)) for row in grid.rows}
    for row in stored.rows("effects"):
        assert cells[row["treatment"]][row["versus"]].startswith(f"{row['ratio']:.2f} (")
        assert cells[row["versus"]][row["treatment"]].startswith(f"{1 / row['ratio']:.2f} (")


def test_the_network_counts_studies():
    edges = data_of(chart(example("smoking/meta_analysis.json"), "network"), "versus", "studies")
    counts = {(row["treatment"], row["versus"]): row["studies"] for row in edges}
    assert counts["Individual counselling", "No intervention"] == 15
    assert sum(counts.values()) == 22 + 2 * 3


def test_a_regression_line_passes_through_the_jobs_prediction():
    spec = network(labels=("A", "B"), covariates=[{"column": "age"}], at={"age": 50})
    ages = {study: 40 + 2 * at for at, study in enumerate({a["study"]: 0 for a in spec["data"]})}
    spec["data"] = [arm | {"age": ages[arm["study"]]} for arm in spec["data"]]
    stored = stored_of(spec)
    figure = chart(stored, "regression")
    line = sorted({(r["value"], r["effect"]) for r in data_of(figure, "value", "lower")})
    at_50 = np.interp(50, *np.array(line).T)
    assert at_50 == pytest.approx(stored.rows("predictions")[0]["ratio"], rel=0.01)
    assert all(row["value"] == ages[row["study"]] for row in data_of(figure, "study", "value"))
    centre = f"{np.mean([*ages.values()]):.6g}"
    said = overview(stored).answer.sentences[1]
    assert said.startswith(f"That is at age = {centre}.") and "beta[age] is" in said


def test_a_figure_that_vega_leaves_unfinished_is_never_passed_off_as_drawn(monkeypatch):
    stored = stored_of(psa())
    monkeypatch.setattr(vega, "_LEGEND_LINES", "datum.no.such.field")
    with pytest.raises(NotDrawn):
        figure_file(stored, "ceac", "svg")
    html = report_file(stored, "html").decode()
    assert "kept this figure from being drawn" in html and "<svg" in html
    files = figure_files(stored)
    assert {"ceac.json", "evpi.svg"} <= files.keys() and "ceac.svg" not in files


def test_a_centres_own_covariance_is_that_of_its_patients():
    rng = np.random.default_rng(3)
    noise = rng.multivariate_normal([0, 0], [[1, -60], [-60, 10_000]], 4000)
    patients = [
        {"centre": f"C{at % 5}", "arm": "AB"[at % 2], "effect": effect, "cost": 900 + cost}
        for at, (effect, cost) in enumerate(noise.tolist())
    ]
    stored = stored_of({"kind": "trial_cea", "data": patients, "control": "A"})
    for row in stored.rows("shrinkage"):
        assert row["observed_covariance"] == pytest.approx(-60 * 2 / 400, rel=0.1)


def test_a_report_states_the_priors_that_were_used_and_a_failure_to_converge():
    stored = stored_of(network(priors={"tau": {"dist": "half_normal", "sd": 0.37}}))
    failed = replace(stored, result=stored.result.model_copy(update={"converged": False}))
    texts = Page(report_file(failed, "html")).texts
    assert {"Half-normal(sd 0.37)", "This fit did not converge."} <= set(texts)
    assert "NOT CONVERGED" in chart(failed, "forest")["title"]["text"]


def test_a_workbook_has_every_table_and_the_joint_draws(monkeypatch):
    stored = stored_of(psa())
    book = workbook(stored)
    assert book.sheetnames == ["About", *stored.result.tables, "one_draw", "draws"]
    header, *rows = book["ceac"].values
    assert [dict(zip(header, row, strict=True)) for row in rows] == [
        pytest.approx(row) for row in stored.rows("ceac")
    ]
    header, *rows = book["draws"].values
    np.testing.assert_allclose(np.array(rows)[:, 1:].T, stored.columns(header[1:]), rtol=1e-15)
    assert book.defined_names["draws"].value == "draws!$B$2:$E$401"
    assert book["one_draw"]["B3"].value == "=INDEX(draws,draw_number,2)"

    monkeypatch.setattr(workbooks, "MAX_DRAW_CELLS", 400)
    book = workbook(stored)
    assert book["draws"].max_row == 101
    assert any("Only 100 of the 400 draws" in (text or "") for _, text in book["About"].values)


def test_a_small_number_keeps_its_digits_beside_a_large_one():
    values = [1520.3, 0.0621, -0.5]
    assert [*map(column_format(values), values)] == ["1,520", "0.0621", "-0.500"]


@pytest.mark.parametrize(("unit", "text"), [("US$", "US$20,000"), ("GBP 2023", "20,000 GBP 2023")])
def test_a_unit_never_runs_into_its_amount(unit, text):
    assert (
        text
        in overview(stored_of(psa(units={"cost": unit}, thresholds=[20_000]))).answer.sentences[0]
    )


def test_a_headline_says_what_the_prior_decides():
    data = {"csv": "study,treatment,events,n\nA,P,3,50\nA,D,0,50\nB,P,2,40\nB,D,0,40"}
    stored = stored_of({"kind": "meta_analysis", "data": data, "reference": "P"})
    assert all("decided by the prior" in each for each in overview(stored).answer.sentences)

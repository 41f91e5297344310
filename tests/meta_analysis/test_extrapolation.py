"""Effects that are reported where a treatment has no data. The trials are simulated."""

import pytest

from tests.support import run_spec


def trials(*rows):
    return [
        {"study": study, "treatment": name, "events": events, "n": 2000, "dose": dose}
        for study, (drug, mg, control, treated) in enumerate(rows)
        for name, events, dose in (("placebo", control, 0), (drug, treated, mg))
    ]


def fit(data, **options):
    spec = {"kind": "meta_analysis", "reference": "placebo", "effects": "fixed", "data": data}
    result = run_spec(spec | options).result
    return result.tables, {each.code: each.message for each in result.warnings}


@pytest.mark.parametrize("interaction", ["independent", "common"])
def test_a_drug_is_not_ranked_at_anothers_dose(interaction):
    def by_dose(b_per_a):
        a = [("A", mg, 600, events) for mg, events in ((5, 570), (10, 540), (20, 486))]
        b = [("B", mg * b_per_a, 600, events) for mg, events in ((5, 450), (10, 390), (20, 300))]
        dose = {"column": "dose", "interaction": interaction}
        return fit(trials(*a, *b), covariates=[dose], better="lower")

    tables, said = by_dose(20)
    assert "ranks" not in tables and "dose = 122.5" in said["no_ranks"]
    assert "from 5 to 20 for A," in said["extrapolation"]
    tables, said = by_dose(1)
    assert tables["ranks"] and not said


def test_an_absolute_baseline_beyond_the_trials_is_an_extrapolation():
    data = trials(*(("A", 1, *pair) for pair in ((400, 380), (600, 480), (800, 560), (1000, 620))))
    for risk, is_beyond in ((0.02, True), (0.3, False)):
        _, said = fit(data, covariates=["baseline_risk"], absolute={"baseline": risk})
        assert ("extrapolation" in said) == is_beyond

import numpy as np
import pytest

from benchmarks.networks import assorted_network
from tests.meta_analysis.quadrature import exact_quantiles
from tests.meta_analysis.support import (
    arms,
    assert_alike,
    codes,
    contrast,
    fit,
    parameter,
    spec_of,
)
from tests.support import faults_of

PAIRWISE = {
    "one study": arms("A 4/30, B 1/28"),
    "one event each way": arms("A 0/200, B 1/200", "A 1/150, B 0/150"),
    "double zeros": arms("A 0/40, B 0/42", "A 3/50, B 1/50", "A 0/12, B 0/11", "A 2/90, B 0/88"),
    "only events": arms("A 20/20, B 21/21", "A 17/20, B 19/20", "A 28/30, B 30/30"),
    "no events on B": arms("A 4/30, B 0/30", "A 0/10, B 0/10", "A 2/25, B 0/24"),
    "none against all": arms("A 0/5, B 5/5", "A 2/6, B 4/6"),
    "none against all, alone": arms("A 0/5, B 5/5"),
}


@pytest.mark.parametrize("effects", ["fixed", "random"])
@pytest.mark.parametrize("case", PAIRWISE)
def test_pairwise_fits_agree_with_quadrature_in_the_tails_too(case, effects):
    shares, ess = np.array([0.025, 0.5, 0.975]), 10_000
    outcome = fit(PAIRWISE[case], effects=effects, reference="A", sampling={"ess": ess})
    assert outcome.result.provenance.sampler == "split_hmc"
    for name, exact in exact_quantiles(PAIRWISE[case], effects == "random", shares).items():
        found = (outcome.draws[name][:, None] < exact).mean(axis=0)
        assert (np.abs(found - shares) < 4 * np.sqrt(shares * (1 - shares) / ess)).all(), name


@pytest.mark.parametrize("seed", [1, 2, 8, 24, 160, 180])
def test_order_names_and_reference_change_no_contrast(seed):
    _, data = assorted_network(seed)
    rng = np.random.default_rng(seed)
    treatments = sorted({arm["treatment"] for arm in data})
    alias = dict(zip(treatments, map(str, rng.permutation(len(treatments))), strict=True))
    changed = [
        arm | {"treatment": alias[arm["treatment"]], "study": arm["study"][::-1]}
        for arm in rng.permutation(data)
    ]
    first = fit(data, reference=treatments[0]).result
    second = fit(changed, reference=alias[treatments[-1]], seed=2).result
    for row in first.tables["contrasts"]:
        other = contrast(second, alias[row["treatment"]], alias[row["versus"]])
        assert_alike(row, other)
        assert row["decided_by_prior"] == other["decided_by_prior"]
    assert_alike(parameter(first, "tau"), parameter(second, "tau"))


def test_the_order_of_rows_changes_not_even_the_draws():
    _, data = assorted_network(8)
    assert np.array_equal(fit(data).draws.values, fit(data[::-1]).draws.values)


HELD = ("A 12/80, B 7/82", "A 20/110, B 13/108")


@pytest.mark.parametrize(
    ("more", "unbounded"),
    [
        (["A 4/30, C 0/30"], {"C"}),
        (["A 4/30, C 30/30"], {"C"}),
        (["A 0/30, C 0/30", "C 3/20, D 5/20"], {"C", "D"}),
        (["A 0/30, C 2/30", "C 3/20, D 5/20"], {"C", "D"}),
        (["A 0/30, C 2/30", "B 2/30, C 0/30"], set()),
        (["A 0/30, B 0/30"], set()),
    ],
)
def test_effects_that_the_data_do_not_bound_are_marked_and_never_ranked(more, unbounded):
    data = arms(*HELD, *more)
    result = fit(data, effects="fixed", reference="A").result
    assert {
        row["treatment"] for row in result.tables["effects"] if row["decided_by_prior"]
    } == unbounded
    assert codes(result).count("effect_decided_by_prior") == len(unbounded)
    for row in result.tables["contrasts"]:
        assert row["decided_by_prior"] == (row["sd"] > 10)
    if unbounded:
        faults = faults_of(spec_of(data, better="lower"))
        assert len(faults) == len(unbounded)
        assert all("priors.treatments" in fault.message for fault in faults)


def test_a_prior_of_the_users_own_lets_an_unbounded_effect_be_ranked():
    prior = {"dist": "normal", "mean": 0, "sd": 1}
    options = {"effects": "fixed", "reference": "A", "better": "lower"}
    result = fit(
        arms(*HELD, "A 4/30, C 0/30"), priors={"treatments": {"C": prior}}, **options
    ).result
    assert -2 < contrast(result, "C", "A")["mean"] < -0.5
    assert contrast(result, "C", "A")["decided_by_prior"]
    assert len(result.tables["ranks"]) == 3


@pytest.mark.parametrize("study", ["A 0/30, B 0/30", "A 30/30, B 30/30"])
def test_a_network_without_information_is_refused(study):
    (fault,) = faults_of(spec_of(arms(study, study)))
    assert "say nothing" in fault.message


def test_tau_is_marked_when_its_prior_decides_it():
    many = arms(*(f"A {30 + k}/200, B {10 + 6 * k}/200" for k in range(12)))
    tight = {"tau": {"dist": "uniform", "lower": 0, "upper": 0.1}}
    for result, decided in [
        (fit(arms(*HELD)).result, True),
        (fit(many).result, False),
        (fit(many, priors=tight).result, True),
    ]:
        assert ("tau_decided_by_prior" in codes(result)) == decided
        assert parameter(result, "tau")["decided_by_prior"] == decided

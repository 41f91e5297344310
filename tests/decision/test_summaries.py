"""The five summaries of a random-effects source (Welton et al. 2015)."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, ndtr

from models import kinds
from schemas.kinds import check_spec
from schemas.results import Draws
from tests.decision.specs import codes, decision, example, refusal, row
from tests.support import faults_of, run_spec

DRAWS = 20_000
SMOKING = example("smoking")["sources"]["trials"]
NONE, SELF, ALONE, GROUP = (
    "No intervention", "Self-help", "Individual counselling", "Group counselling",
)  # fmt: skip


def effect(summary, treatment=GROUP, versus=NONE, **fields):
    return {
        "source": "trials",
        "treatment": treatment,
        "versus": versus,
        "summary": summary,
    } | fields


def spec_of(parameters, gain="invlogit(-2.5 + x)", **fields):
    new = {"gain": gain, "fee": 2500}
    fields = {"sources": {"trials": SMOKING}, "draws": DRAWS} | fields
    model = {"cost": "fee", "effect": "gain"}
    return decision(model, parameters, {"gain": "invlogit(-2.5)", "fee": 0}, new, **fields)


@pytest.fixture(scope="module")
def fit():
    return run_spec(SMOKING | {"sampling": {"min_draws": DRAWS}})


def run_on(fit, spec):
    checked = check_spec(spec)
    return kinds.run(checked, dict.fromkeys(checked.needs, fit))


def by_summary(fit):
    summaries = ("mean", "predictive", "distribution")
    return [run_on(fit, spec_of({"x": effect(summary)})) for summary in summaries]


def test_what_the_paper_predicts(fit):
    mean, predictive, distribution = outcomes = by_summary(fit)
    evpi = [row(outcome, "evpi")["evpi"] for outcome in outcomes]
    assert evpi[1] > 1.5 * evpi[0]
    assert evpi[2] < 0.7 * evpi[1]
    difference = predictive.draws["effect_New"] - distribution.draws["effect_New"]
    assert abs(difference.mean()) < 3 * difference.std() / np.sqrt(DRAWS)
    assert (distribution.draws["param_x"] == mean.draws["param_x"]).all()


def test_without_heterogeneity_the_three_agree(fit):
    values = fit.draws.values.copy()
    values[fit.draws.names.index("tau")] = 0
    mean, *others = by_summary(replace(fit, draws=Draws(fit.draws.names, values)))
    for other in others:
        assert other.draws["effect_New"] == pytest.approx(mean.draws["effect_New"], rel=1e-12)
        assert row(other, "evpi")["evpi"] == pytest.approx(row(mean, "evpi")["evpi"])


def test_distribution_is_the_integral_inside_each_draw(fit):
    parameters = {"x": effect("distribution"), "y": effect("distribution", SELF)}

    def run(gain):
        draws = run_on(fit, spec_of(parameters, gain)).draws
        return draws["effect_New"], draws["param_x"], draws["param_y"], draws["heterogeneity_x"]

    found, x, _, tau = run("invlogit(x)")
    nodes, weights = np.polynomial.hermite_e.hermegauss(200)
    error = found - expit(x[:, None] + tau[:, None] * nodes) @ weights / weights.sum()
    assert (abs(error) < 1e-7 + 10 * np.exp(-2 * np.pi**2 / (tau * 0.55))).all()
    found, x, _, tau = run("x > 1.3")
    assert (found - ndtr((x - 1.3) / tau)).mean() == pytest.approx(0, abs=1.5e-3)
    found, x, y, tau = run("x * y")
    assert found == pytest.approx(x * y + tau**2 / 2, abs=1e-8)
    found, x, y, tau = run("x + y > 1.3")
    error = found - ndtr((x + y - 1.3) / (tau * 3**0.5))
    assert abs(error.mean()) < 1e-3 and error.std() < 0.02


def with_precise_means(fit):
    """As if from a hundred times the studies, where a rule's error counts for most."""
    centre = fit.draws.values.mean(axis=1, keepdims=True)
    return replace(fit, draws=Draws(fit.draws.names, centre + (fit.draws.values - centre) / 10))


def above(level, mean, sd):
    return ndtr((mean - level) / sd)


def positive_part(mean, sd):
    return mean * ndtr(mean / sd) + sd * np.exp(-0.5 * (mean / sd) ** 2) / np.sqrt(2 * np.pi)


@pytest.mark.parametrize(
    ("gain", "exact"),
    [
        ("x > 1.3", lambda x, y, tau: above(1.3, x, tau)),
        ("x + y > 1.3", lambda x, y, tau: above(1.3, x + y, tau * 3**0.5)),
        ("max(x - y - 0.6, 0)", lambda x, y, tau: positive_part(x - y - 0.6, tau)),
    ],
)
def test_steps_and_kinks_add_no_uncertainty_of_their_own(fit, gain, exact):
    parameters = {"x": effect("distribution"), "y": effect("distribution", SELF)}
    outcome = run_on(with_precise_means(fit), spec_of(parameters, gain, draws=2000))
    truth = exact(*(outcome.draws[name] for name in ("param_x", "param_y", "heterogeneity_x")))
    assert (outcome.draws["effect_New"] - truth).var() < 0.03 * truth.var()
    assert "rough_average" not in codes(outcome)


def test_an_average_that_stays_rough_is_reported(fit):
    spec = spec_of({"x": effect("distribution")}, "mod(1000 * x, 1)", draws=500)
    assert "rough_average" in codes(run_on(fit, spec))


def test_distribution_passes_through_a_markov_model(fit):
    well = {"effect": 1, "to": {"dead": "invlogit(x)", "well": "rest"}}
    clock = {"cycles": 1, "discount": {"cost": 0, "effect": 0}, "counting": "end"}
    spec = spec_of({"x": effect("distribution")}, "invlogit(-x)", draws=3000)
    expected = run_on(fit, spec).draws["effect_New"]
    spec["model"] = {
        "markov": {**clock, "start": {"well": 1}, "states": {"well": well, "dead": {}}}
    }
    assert run_on(fit, spec).draws["effect_New"] == pytest.approx(expected)


@pytest.mark.parametrize(("summary", "study"), [("predictive", None), ("shrunken", "Study 10")])
def test_effects_of_one_setting_are_consistent(fit, summary, study):
    pairs = {"x": (GROUP, NONE), "y": (GROUP, SELF), "z": (SELF, NONE)}
    parameters = {name: effect(summary, *pair, study=study) for name, pair in pairs.items()}
    draws = run_on(fit, spec_of(parameters)).draws
    assert draws["param_x"] == pytest.approx(draws["param_y"] + draws["param_z"], abs=1e-12)


def departures(fit, summary, **fields):
    """Of group counselling and self-help from their means, in units of tau."""
    parameters = {
        "x": effect(summary, **fields),
        "y": effect(summary, SELF, **fields),
        "mean_x": effect("mean"),
        "mean_y": effect("mean", SELF),
        "tau": {"source": "trials", "quantity": "tau"},
        "own": {"source": "trials", "quantity": f"delta[Study 10, {SELF}]"},
    }
    draws = run_on(fit, spec_of(parameters)).draws
    scaled = [(draws[f"param_{n}"] - draws[f"param_mean_{n}"]) / draws["param_tau"] for n in "xy"]
    return draws, *scaled


def test_predictive_effects_correlate_at_a_half(fit):
    _, x, y = departures(fit, "predictive")
    assert np.cov(x, y) == pytest.approx(np.array([[1, 0.5], [0.5, 1]]), abs=0.03)


def test_shrunken_is_the_studys_own_effect_or_conditional_on_it(fit):
    draws, x, y = departures(fit, "shrunken", study="Study 10")
    assert draws["param_y"] == pytest.approx(draws["param_own"], abs=1e-12)
    assert (x - y / 2).mean() == pytest.approx(0, abs=0.02)
    assert (x - y / 2).var() == pytest.approx(0.75, abs=0.03)


def test_study_is_that_study_fitted_alone():
    spec = spec_of({"x": effect("study", ALONE, study="Study 3")}, draws=4000)
    (need,) = check_spec(spec).needs.values()
    assert (need.effects, need.sampling.min_draws) == ("fixed", 4000)
    found = row(run_spec(spec), "parameters")
    assert found["mean"] == pytest.approx(np.log(363 / 351 * 656 / 75), abs=0.015)
    assert found["sd"] == pytest.approx(np.sqrt(1 / 363 + 1 / 351 + 1 / 75 + 1 / 656), rel=0.06)


def test_a_subset_can_be_predictive():
    subset = [f"Study {n}" for n in (3, 5, 12, 17, 19, 20)]
    both = {"x": effect("study", ALONE, study=subset, predictive=True)}
    both["y"] = effect("study", ALONE, study=subset)
    draws = run_spec(spec_of(both, draws=2000)).draws
    assert draws["param_x"].std() > 10 * draws["param_y"].std()


@pytest.mark.parametrize(
    ("parameter", "said"),
    [
        (effect(None), "Choose a summary"),
        (effect("mean", "Group counseling"), f"Did you mean {GROUP!r}?"),
        (effect("shrunken"), 'need a "study"'),
        (effect("study", study="Study 3"), "did not include"),
        (effect("study", study="Study 15"), "vague prior would decide"),
        (effect("mean", at={"age": 60}), "no covariates"),
        ({"source": "trials", "quantity": "sigma"}, "no quantity 'sigma'"),
        ({"source": "trails", "quantity": "tau"}, "Did you mean 'trials'?"),
    ],
)
def test_refusals(parameter, said):
    assert said in refusal(spec_of({"x": parameter}))


def test_sources_are_independent_and_never_recycled(fit):
    parameters = {"x": effect("mean"), "y": effect("mean", source="again")}
    draws = run_on(fit, spec_of(parameters, sources={"trials": SMOKING, "again": SMOKING})).draws
    assert abs(np.corrcoef(draws["param_x"], draws["param_y"])[0, 1]) < 0.04
    own = np.unique(fit.draws[f"d[{GROUP}]"], return_counts=True)
    used = np.unique(draws["param_x"], return_counts=True)
    assert (used[1] <= own[1][np.searchsorted(own[0], used[0])]).all()


def test_a_stored_job_is_used_if_it_has_draws_enough_and_else_refitted():
    stored = {"7": check_spec(SMOKING | {"sampling": {"min_draws": 5000}}).spec}
    spec = spec_of({"x": effect("mean")}, sources={"trials": {"job": "7"}})
    enough, more = (check_spec(spec | {"draws": n}, stored.get) for n in (5000, 5001))
    assert enough.needs == {"trials": "7"}
    assert more.needs["trials"].sampling.min_draws == 5001
    assert enough.names_jobs == more.names_jobs == {"7"}
    assert faults_of(spec)[0].loc == ("sources", "trials", "job")


def test_a_decision_can_be_a_source():
    inner = decision({"cost": "2 * c"}, {"c": {"dist": "gamma", "mean": 5, "sd": 1}}, draws=10)
    asked = {"x": {"source": "inner", "quantity": "cost_Old"}}
    asked["y"] = {"source": "inner", "quantity": "param_c"}
    draws = run_spec(decision({"cost": "x + y"}, asked, sources={"inner": inner})).draws
    assert len(set(draws["param_x"])) == 200
    assert draws["param_x"] == pytest.approx(2 * draws["param_y"])


def test_an_unconverged_source_taints_the_decision(fit):
    unconverged = replace(fit, result=fit.result.model_copy(update={"converged": False}))
    outcome = run_on(unconverged, spec_of({"x": effect("mean")}))
    assert not outcome.result.converged
    assert "source_not_converged" in codes(outcome)


def test_sepsis_example_gives_the_papers_table():
    spec = example("sepsis") | {"draws": 3000, "thresholds": [20000]}
    table = run_spec(spec).result.tables["scenarios"]
    assert [each["scenario"] for each in table] == ["base", *spec["scenarios"]]
    columns = ["probability[IVIG]", "population_evpi", "population_evppi[relative effect]"]
    for each in table:
        assert all(each[name] is not None for name in (*columns, "n[new trial]", "enbs[new trial]"))
    predictive, mean, distribution = table[:3]
    assert predictive["evpi"] > max(mean["evpi"], distribution["evpi"])
    assert predictive["icer[IVIG]"] == pytest.approx(distribution["icer[IVIG]"], rel=0.1)


def test_a_scenario_can_give_a_stored_job_fixed_effects():
    stored = {"7": check_spec(SMOKING).spec}
    scenarios = {"fixed": {"sources": {"trials": {"effects": "fixed"}}}}
    spec = spec_of({"x": effect("mean")}, sources={"trials": {"job": "7"}}, scenarios=scenarios)
    needs = check_spec(spec, stored.get).needs
    assert [each.effects for each in needs.values()] == ["random", "fixed"]


def test_each_scenario_keeps_its_own_warnings():
    study = {"design": "one_arm_normal", "mean": "c", "sd": 1, "n": [10, 20], "fixed_cost": 1000}
    parameters = {"c": {"dist": "normal", "mean": 0, "sd": 1}, "fee": 0}
    scenarios = {name: {"parameters": {"fee": fee}} for name, fee in (("dear", 50), ("worse", 90))}
    population = {"per_year": 1e6, "years": 1, "discount": 0}
    spec = decision({"cost": "k"}, parameters, {"k": 0}, {"k": "c + fee"}, scenarios=scenarios)
    warnings = run_spec(spec | {"evsi": {"s": study}, "population": population}).result.warnings
    said = [each.message.split(":")[0] for each in warnings if each.code == "study_not_worthwhile"]
    assert said == ["In scenario 'dear'", "In scenario 'worse'"]


def test_a_scenario_that_changes_one_prior_keeps_the_others():
    tight, tau = {"dist": "normal", "mean": 0, "sd": 0.1}, {"dist": "half_normal", "sd": 0.5}
    source = SMOKING | {"priors": {"treatments": {GROUP: tight, SELF: tight}}}
    change = {"priors": {"tau": tau, "treatments": {SELF: None}}}
    scenarios = {"other prior": {"sources": {"trials": change}}}
    spec = spec_of({"x": effect("mean")}, sources={"trials": source}, scenarios=scenarios)
    _, varied = check_spec(spec).needs.values()
    assert (varied.priors.tau.sd, list(varied.priors.treatments)) == (0.5, [GROUP])


def test_a_rules_error_is_judged_in_net_benefit_too(fit):
    """An input that drives both cost and effect hides it in each."""
    parameters = {"x": effect("distribution"), "years": {"dist": "gamma", "mean": 1, "sd": 0.2}}
    spec = spec_of(parameters, "years + 0.3 * (x > 1.3)", draws=2000)
    spec["strategies"]["Old"]["set"]["gain"] = 0
    spec["strategies"]["New"]["set"]["fee"] = "20000 * years + 2400"
    draws = run_on(with_precise_means(fit), spec).draws
    truth = 0.3 * above(1.3, draws["param_x"], draws["heterogeneity_x"])
    assert (draws["effect_New"] - draws["param_years"] - truth).var() < 0.03 * truth.var()

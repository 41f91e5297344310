"""With normal data and fixed effects, the posterior is that of weighted least squares."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from schemas.kinds import check_spec
from tests.meta_analysis.support import arms, assert_alike, codes, contrast, fit, parameter, spec_of

EXACT = {"likelihood": "normal", "effects": "fixed", "reference": "A", "sampling": {"ess": 4000}}


def pairwise(diffs, ses, treatment="B", first=0, **columns):
    rows = []
    for at, (diff, se) in enumerate(zip(diffs, ses, strict=True)):
        study = {"study": f"S{first + at}"} | {name: values[at] for name, values in columns.items()}
        rows += [
            study | {"treatment": "A"},
            study | {"treatment": treatment, "diff": diff, "se": se},
        ]
    return rows


def assert_normal(row, mean, sd):
    assert abs(row["mean"] - mean) < 4.5 * row["mcse"]
    assert row["sd"] == pytest.approx(sd, rel=0.05)


def least_squares(design, diffs, ses):
    weighted = np.array(design, float) / np.array(ses)[:, None]
    covariance = np.linalg.inv(weighted.T @ weighted)
    return covariance @ weighted.T @ (np.array(diffs) / ses), covariance


DIFFS, SES = [-0.9, -0.2, -0.5, 0.1, -0.4, -0.7], [0.3, 0.2, 0.25, 0.4, 0.15, 0.35]


def test_inverse_variance_pooling_and_its_deviance():
    result = fit(pairwise(DIFFS, SES), **EXACT).result
    (mean,), ((variance,),) = least_squares([[1]] * 6, DIFFS, SES)
    assert_normal(contrast(result, "B", "A"), mean, variance**0.5)
    q = (((np.array(DIFFS) - mean) / SES) ** 2).sum()
    expected = {"data_points": 6, "resdev": q + 1, "pd": 1, "dic": q + 2}
    (found,) = result.tables["fit"]
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.2)
    assert [row["leverage"] for row in result.tables["deviance"]] == pytest.approx(
        variance / np.square(SES), rel=0.1
    )
    assert [(row["observed"], row["observed_se"]) for row in result.tables["studies"]] == [
        pytest.approx(pair) for pair in zip(DIFFS, SES, strict=True)
    ]


def test_contrasts_of_one_study_keep_their_correlation():
    data = [
        {"study": 1, "treatment": "A", "se": 0.2},
        {"study": 1, "treatment": "B", "diff": -0.8, "se": 0.35},
        {"study": 1, "treatment": "C", "diff": -0.3, "se": 0.25},
    ]
    assert_normal(
        contrast(fit(data, **EXACT).result, "C", "B"), 0.5, (0.35**2 + 0.25**2 - 0.08) ** 0.5
    )


def test_a_ratio_with_its_interval_comes_back_as_given():
    data = [
        {"study": 1, "treatment": "A"},
        {"study": 1, "treatment": "B", "ratio": 0.6, "lower": 0.4, "upper": 0.9},
    ]
    (row,) = fit(data, measure="hazard_ratio", **EXACT).result.tables["effects"]
    assert (row["ratio"], row["ratio_lower"], row["ratio_upper"]) == pytest.approx(
        (0.6, 0.4, 0.9), rel=0.035
    )


def test_counts_mix_with_a_study_that_reports_only_a_ratio():
    data = arms("A 4000/10000, B 3000/10000")
    log_or, se = np.log(3 / 7 * 6 / 4), (1 / 4000 + 1 / 6000 + 1 / 3000 + 1 / 7000) ** 0.5
    result = fit(
        data + pairwise([-0.3], [0.04], first=5), **EXACT | {"likelihood": "binomial"}
    ).result
    (mean,), ((variance,),) = least_squares([[1], [1]], [log_or, -0.3], [se, 0.04])
    assert_normal(contrast(result, "B", "A"), mean, variance**0.5)
    assert result.tables["fit"][0]["data_points"] == 3


def test_standardised_difference_is_hedges_g():
    data = [
        {"study": 1, "treatment": "A", "mean": 50, "sd": 10, "n": 20},
        {"study": 1, "treatment": "B", "mean": 62, "sd": 12, "n": 25},
    ]
    g = 12 / ((19 * 100 + 24 * 144) / 43) ** 0.5 * (1 - 3 / 171)
    result = fit(data, measure="smd", **EXACT).result
    assert_normal(contrast(result, "B", "A"), g, (1 / 20 + 1 / 25 + g**2 / 90) ** 0.5)


def test_a_rate_ratio_is_a_ratio_of_gammas():
    data = [
        {"study": 1, "treatment": "A", "events": 7, "exposure": 120.5},
        {"study": 1, "treatment": "B", "events": 2, "exposure": 98.0},
    ]
    draws = fit(data, **EXACT | {"likelihood": "poisson"}).draws["d[B]"]
    assert stats.kstest(expit(draws + np.log(98 / 120.5))[::4], stats.beta(2, 7).cdf).pvalue > 0.001


def test_regression_and_its_predictions():
    x = np.array([10, 35, 20, 55, 30, 15.0])
    at = [{"x": 0}, {"x": 40}]
    result = fit(pairwise(DIFFS, SES, x=x), covariates=[{"column": "x"}], at=at, **EXACT).result
    mean, covariance = least_squares(np.column_stack([np.ones(6), x]), DIFFS, SES)
    assert_normal(parameter(result, "beta[x]"), mean[1], covariance[1, 1] ** 0.5)
    rows = [*result.tables["effects"], *result.tables["predictions"]]
    for row, value in zip(rows, [x.mean(), 0, 40], strict=True):
        weights = np.array([1, value])
        assert_normal(row, weights @ mean, (weights @ covariance @ weights) ** 0.5)
    (warning,) = result.warnings
    assert (warning.code, warning.message[:6]) == ("extrapolation", "x = 0 ")


def test_a_categorical_covariate_gives_each_subgroups_own_effect():
    design = ["open", "blind", "open", "blind", "blind", "unclear"]
    at = [{"design": name} for name in ("open", "blind", "unclear")]
    data = pairwise(DIFFS, SES, design=design)
    result = fit(data, covariates=[{"column": "design"}], at=at, **EXACT).result
    mean, covariance = least_squares(
        [[name == each["design"] for each in at] for name in design], DIFFS, SES
    )
    for row, own, variance in zip(
        result.tables["predictions"], mean, covariance.diagonal(), strict=True
    ):
        assert_normal(row, own, variance**0.5)
    assert_normal(
        parameter(result, "beta[design=open]"), mean[0] - mean[1], covariance[:2, :2].trace() ** 0.5
    )


def test_a_dose_is_zero_in_controls_and_may_differ_within_a_study():
    doses = [(0, 1, 4), (0, 2), (0, 3, 8)]
    data = [
        {
            "study": study,
            "treatment": "B" if dose else "A",
            "dose": dose,
            "mean": study - 1 - 0.5 * dose if dose else study,
            "se": 0.01,
        }
        for study, each in enumerate(doses)
        for dose in each
    ]
    result = fit(data, covariates=[{"column": "dose"}], at={"dose": 6}, **EXACT).result
    assert parameter(result, "beta[dose]")["mean"] == pytest.approx(-0.5, abs=0.001)
    assert result.tables["effects"][0]["mean"] == pytest.approx(-1 - 0.5 * 3.6, abs=0.002)
    assert result.tables["predictions"][0]["mean"] == pytest.approx(-4, abs=0.002)


@pytest.mark.parametrize(
    ("covariate", "values"),
    [
        ({"column": "1/N"}, [1 / 50, 1 / 200, 1 / 116]),
        ({"column": "1/sqrt(N)", "size": "active"}, [1 / 5, 1 / 10, 1 / 4]),
    ],
)
def test_small_study_terms(covariate, values):
    data = arms("A 9/25, B 3/25", "A 30/100, B 28/100", "A 35/100, B 2/16")
    evidence = check_spec(spec_of(data, reference="A", covariates=[covariate])).data
    assert evidence.regressors[0].values[::2] == pytest.approx(values)


def test_node_splitting_a_triangle_gives_buchers_comparison():
    data = pairwise([-0.5], [0.2]) + pairwise([-0.9], [0.3], "C", first=1)
    data += [
        {"study": "S2", "treatment": "B"},
        {"study": "S2", "treatment": "C", "diff": 0.4, "se": 0.1},
    ]
    splits = fit(data, consistency="node_split", **EXACT).result.tables["node_splits"]
    (row,) = (each for each in splits if (each["treatment"], each["versus"]) == ("C", "B"))
    found = [row[name] for name in ("direct", "direct_sd", "indirect", "indirect_sd", "difference")]
    assert found == pytest.approx([0.4, 0.1, -0.4, 0.13**0.5, 0.8], abs=0.02)
    assert row["p"] == pytest.approx(2 * stats.norm.sf(0.8 / 0.14**0.5), abs=0.012)


def test_leaving_one_out_is_the_fit_of_the_others():
    data = pairwise(DIFFS[:3], SES[:3]) + pairwise([0.2], [0.3], "C", first=3)
    data += [
        {"study": "S4", "treatment": "C"},
        {"study": "S4", "treatment": "D", "diff": 0.4, "se": 0.1},
    ]
    result = fit(data, leave_one_out=True, **EXACT).result
    rows = [row for row in result.tables["leave_one_out"] if row["treatment"] == "B"]
    assert [row["without"] for row in rows] == ["S0", "S1", "S2", "S4"]
    assert codes(result) == ["study_is_essential"]
    (mean,), ((variance,),) = least_squares([[1]] * 2, DIFFS[1:3], SES[1:3])
    assert_normal(rows[0], mean, variance**0.5)


def test_absolute_risks_and_the_number_needed_to_treat():
    data = arms("A 40000/100000, B 25000/100000")
    result = fit(data, reference="A", effects="fixed", absolute={"baseline": 0.2}).result
    reference, treated = result.tables["absolute"]
    assert (reference["mean"], reference["nnt"]) == (pytest.approx(0.2), None)
    assert (treated["mean"], treated["nnt"]) == pytest.approx((1 / 9, 11.25), rel=0.002)
    assert treated["nnt_lower"] < 11.25 < treated["nnt_upper"]


def test_a_pooled_baseline_is_the_baseline_synthesis():
    data = arms(*(f"A {10 + 4 * k}/100, B {8 + 3 * k}/100" for k in range(8)))
    mean, new = fit(data, reference="A", synthesis="baseline").result.tables["absolute"]
    assert mean["sd"] < new["sd"]
    for summary in (mean, new):
        result = fit(data, reference="A", absolute={"baseline": summary["summary"]}).result
        assert_alike(result.tables["absolute"][0], summary)


def test_ranks_and_predictive_intervals_follow_from_the_draws():
    data = pairwise(DIFFS, SES) + pairwise([0.1, -0.3], [0.2, 0.2], "C", first=6)
    outcome = fit(data, likelihood="normal", reference="A", better="lower")
    effects = np.array([0 * outcome.draws["tau"], outcome.draws["d[B]"], outcome.draws["d[C]"]])
    for row in outcome.result.tables["ranks"]:
        beaten = (effects > effects["ABC".index(row["treatment"])]).sum(axis=0)
        assert (row["sucra"], row["p_best"]) == pytest.approx(
            (beaten.mean() / 2, (beaten == 2).mean())
        )
    row = outcome.result.tables["effects"][0]
    for bound, share in (("pred_lower", 0.025), ("pred_upper", 0.975)):
        assert stats.norm.cdf(row[bound], effects[1], outcome.draws["tau"]).mean() == pytest.approx(
            share, abs=0.003
        )

"""A report claims no more, and no less, than the job found. All data are simulated."""

from dataclasses import replace

import numpy as np
import pytest

from reports.kinds import figures_of, presentation
from reports.wording import column_format
from tests.reports.support import data_of, stored_of


def normal(mean, sd):
    return {"dist": "normal", "mean": mean, "sd": sd}


OLD_AND_NEW = {"Old": {"set": {"c": 0, "e": 0}}, "New": {"set": {"c": "price", "e": "gain"}}}
DECISION = {
    "kind": "decision",
    "draws": 1000,
    "model": {"cost": "c", "effect": "e"},
    "parameters": {"gain": normal(0.2, 0.05), "price": 1000},
    "strategies": OLD_AND_NEW,
    "thresholds": [20_000],
}


def answer(stored):
    return " ".join(presentation(stored.result.kind).answer(stored).sentences)


def drawn(stored, name):
    return figures_of(stored)[name].draw(stored)


@pytest.mark.parametrize(("thresholds", "at"), [(None, "20,000"), ([0, 50_000], "50,000")])
def test_no_answer_is_given_at_a_threshold_of_0_unasked(thresholds, at):
    strategies = OLD_AND_NEW | {"Dear": {"set": {"c": 31_000, "e": "gain + 0.01"}}}
    scenarios = {"costly": {"parameters": {"price": 12_000}}}
    fields = {"strategies": strategies, "scenarios": scenarios, "thresholds": thresholds}
    stored = stored_of(DECISION | fields)
    assert answer(stored).startswith(f"At {at} per unit of effect, New has")
    assert "differs in the scenario “costly” (Old)" in answer(replace(stored, threshold=20_000))


def test_subgroups_are_those_of_the_base_case_and_reach_the_answer():
    subgroups = {
        "mild": {"weight": 0.7, "parameters": {"gain": normal(0.01, 0.005)}},
        "severe": {"weight": 0.3, "parameters": {"gain": normal(0.5, 0.05)}},
    }
    scenarios = {"cheap": {"parameters": {"price": 50}}}
    stored = stored_of(DECISION | {"subgroups": subgroups, "scenarios": scenarios})
    bars = data_of(drawn(stored, "subgroups")[0], "subgroup")
    assert {(row["subgroup"], row["optimal"]) for row in bars} == {
        ("mild", "Old"),
        ("severe", "New"),
    }
    assert "differs in the subgroup “mild” (Old)" in answer(stored)


def test_a_tornado_names_what_it_did_not_vary():
    joint = {
        "dist": "multivariate_normal",
        "names": ["x", "y"],
        "mean": [0.1, 0],
        "sd": [0.1, 0.01],
    }
    joint["correlation"] = [[1, 0], [0, 1]]
    parameters = {"b": joint, "gain": "b.x + b.y", "price": normal(1000, 50)}
    one_way = {"strategy": "New", "versus": "Old", "threshold": 20_000}
    stored = stored_of(DECISION | {"parameters": parameters, "one_way": one_way})
    assert drawn(stored, "tornado")[1].endswith("Uncertain but not varied: b.x and b.y.")


def test_the_most_valuable_study_is_named_wherever_it_stands():
    study = {"design": "one_arm_poisson", "rate": "gain", "n": [10, 100]}
    costs = {"a": 1e9, "b": 1e9, "c": 1e9, "d": 1e4}
    fields = {
        "thresholds": [5000],
        "parameters": {"gain": {"dist": "gamma", "mean": 0.2, "sd": 0.1}, "price": 1000},
        "population": {"per_year": 10_000, "years": 10, "discount": 0.035},
        "evsi": {name: study | {"fixed_cost": cost} for name, cost in costs.items()},
    }
    assert "The study “d” does best" in answer(stored_of(DECISION | fields))


@pytest.mark.parametrize(
    ("arms", "consistency", "why"),
    [
        ("2,P,40,200\n2,A,0,200", "assume", "whose effect the prior decides"),
        ("2,B,40,200\n2,A,5,200\n3,P,40,200\n3,B,39,200", "ume", "which no study compares with P"),
    ],
)
def test_a_treatment_without_an_estimate_is_not_said_to_be_no_different(arms, consistency, why):
    data = {"csv": f"study,treatment,events,n\n1,P,40,200\n1,B,38,200\n{arms}\n"}
    spec = {"kind": "meta_analysis", "effects": "fixed", "reference": "P", "data": data}
    said = answer(stored_of(spec | {"consistency": consistency}))
    assert f"No claim is made for A, {why}." in said and "none of the rest clearly" in said


def test_a_selection_that_stopped_rules_out_no_candidate():
    rows = "".join(f"{n},P,40,200,{n}\n{n},A,{38 - n},200,{n}\n" for n in range(6))
    data = {"csv": f"study,treatment,events,n,age\n{rows}"}
    spec = {"kind": "model_selection", "reference": "P", "data": data}
    stored = stored_of(spec | {"candidates": {"covariates": ["age"]}})
    assert "No candidate was fitted" in answer(stored)
    assert "each candidate alone" not in str(presentation("model_selection").methods(stored))


def test_a_countrys_losses_are_those_of_its_value_set():
    rng = np.random.default_rng(1)
    rows = [
        {"country": country, "respondent": who, "state": f"{a + 1}{b + 1}"}
        | {"value": 1 - scale * (0.05 + 0.25 * (a + b)) + rng.normal(0, 0.05)}
        for country, typical in (("UK", 1), ("US", 0.5))
        for who, scale in enumerate(typical * rng.lognormal(0, 0.2, 50))
        for a, b in list(np.ndindex(3, 3))[1:]
    ]
    stored = stored_of({"kind": "valuation", "system": {"levels": [3, 3]}, "data": rows})
    marks = data_of(drawn(stored, "decrements")[0], "series", "estimate")
    losses = {row["series"]: row["estimate"] for row in marks if row["label"] == "d1"}
    assert losses == pytest.approx({"UK": 0.25, "US": 0.125}, abs=0.03)


def trial(rows, **fields):
    return stored_of({"kind": "trial_cea", "control": "A", "data": rows} | fields)


def test_a_subgroup_is_not_crowded_out_by_centres():
    rng, loss = np.random.default_rng(1), {"f": 0.3, "m": -0.1}
    rows = [
        {"centre": f"c{centre}", "arm": arm, "sex": sex, "cost": rng.normal(1000, 100)}
        | {"effect": rng.normal(1 - (arm == "B") * loss[sex], 0.05)}
        for centre in range(60)
        for arm in "AB"
        for sex in "ffmm"
    ]
    fields = {"covariates": ["sex"], "interactions": ["sex"], "thresholds": [20_000]}
    said = answer(trial(rows, better="lower", **fields))
    assert "per unit of effect avoided" in said and said.endswith("differs in Subgroup: sex: m.")


def test_a_centre_that_never_had_the_best_arm_is_not_said_to_differ():
    rng = np.random.default_rng(1)
    rows = [
        {"centre": centre, "arm": arm, "cost": rng.normal(1000, 100)}
        | {"effect": rng.normal("ABC".index(arm), 0.1)}
        for centre, arms in (("c1", "ABC"), ("c2", "ABC"), ("c3", "AB"))
        for arm in arms * 15
    ]
    assert "differs" not in answer(trial(rows, pooling="separate", thresholds=[20_000]))


def test_no_cell_is_rounded_to_0():
    column = [0.8, 0.0003, -0.00025, 0.0]
    assert list(map(column_format(column), column)) == ["0.800", "0.0003", "-0.00025", "0.000"]


def test_a_strategy_that_ties_in_every_subgroup_differs_in_none():
    targeted = {"Severe only": {"set": {"c": "price * severe", "e": "gain * severe"}}}
    subgroups = {
        "mild": {"weight": 0.7, "parameters": {"gain": normal(0.01, 0.005), "severe": 0}},
        "severe": {"weight": 0.3, "parameters": {"severe": 1}},
    }
    stored = stored_of(DECISION | {"strategies": OLD_AND_NEW | targeted, "subgroups": subgroups})
    assert "the same in every subgroup" in answer(stored)


def network(header, studies, **fields):
    rows = [f"{at},{arm}" for at, arms in enumerate(studies) for arm in arms]
    data = {"csv": "\n".join([f"study,treatment,events,n{header}", *rows])}
    spec = {"kind": "meta_analysis", "effects": "fixed", "reference": "P", "data": data}
    return stored_of(spec | fields)


def test_inconsistency_reaches_the_answer():
    loop = [("P,100,500", "A,50,500"), ("P,100,500", "B,100,500"), ("B,50,500", "A,100,500")]
    assert "disagree (p < 0.05) in 3 of 3" in answer(network("", loop, consistency="node_split"))
    sparse = [("P,40,200", "A,20,200"), ("P,40,200", "B,20,200"), ("A,1,20", "B,0,20")]
    assert "disagree" not in answer(network("", sparse, consistency="node_split"))


def test_a_drugs_line_keeps_to_its_own_doses_and_three_categories_have_none():
    doses = [("A", 5), ("A", 10), ("A", 20), ("B", 100), ("B", 200), ("B", 400)]
    studies = [("P,60,200,0", f"{drug},40,200,{dose}") for drug, dose in doses]
    stored = network(
        ",dose", studies, covariates=[{"column": "dose", "interaction": "independent"}]
    )
    values = {row["value"] for row in data_of(drawn(stored, "regression")[0], "value", "lower")}
    assert all(0 <= value <= 25 or 50 <= value <= 450 for value in values)
    studies = [(f"P,60,200,{risk}", f"A,40,200,{risk}") for risk in ("low", "mid", "high") * 2]
    assert "regression" not in figures_of(network(",risk", studies, covariates=["risk"]))

"""Published cohort models, to their printed digits."""

import pytest

from tests.decision.specs import decision, example, markov, row
from tests.support import run_spec


def assert_printed(value, printed):
    assert f"{value:.{len(printed.partition('.')[2])}f}" == printed


def assert_published(outcome, published):
    for strategy, figures in published.items():
        found = row(outcome, "base_case", strategy=strategy)
        for name, printed in zip(("cost", "effect", "icer"), figures, strict=False):
            assert_printed(found[name], printed)


def test_sick_sicker():
    """Alarid-Escudero et al. 2023, as recorded in the tutorial's repository."""
    outcome = run_spec(example("sick_sicker") | {"draws": 100})
    published = {
        "Standard of care": ("151580", "20.711"),
        "A": ("284805", "21.499"),
        "B": ("259100", "22.184", "72988"),
        "AB": ("378875", "23.137", "125764"),
    }
    assert_published(outcome, published)
    assert row(outcome, "base_case", strategy="A")["status"] == "dominated"


def test_hiv():
    """Briggs, Claxton and Sculpher 2006, exercise 2.5, as recorded in heemod's tests."""
    counts = {
        "a": {"a": 1251, "b": 350, "c": 116, "dead": 17},
        "b": {"b": 731, "c": 512, "dead": 15},
        "c": {"c": 1312, "dead": 437},
    }
    parameters = {f"from_{s}": {"dist": "dirichlet", "alpha": n} for s, n in counts.items()}
    states = {
        state: {
            "cost": {"care": care, "drugs": "2278 + lamivudine"},
            "effect": 1,
            "to": {
                to: "rest" if to == state else f"rr * from_{state}.{to}" for to in counts[state]
            },
        }
        for state, care in {"a": 2756, "b": 3052, "c": 9007}.items()
    }
    model = markov({**states, "dead": {}}, 20, discount={"cost": 0.06, "effect": 0})
    mono = {"rr": 1, "lamivudine": 0}
    combined = {"rr": "ifelse(cycle <= 2, 0.509, 1)", "lamivudine": "ifelse(cycle <= 2, 2086.5, 0)"}
    outcome = run_spec(decision(model, parameters, mono, combined))
    published = {"Old": ("44663.45", "7.991207"), "New": ("50601.65", "8.937389", "6275.956")}
    assert_published(outcome, published)


@pytest.mark.parametrize(
    ("counting", "old", "new"),
    [
        ([1] * 61, ("512.4347", "14.65319"), ("610.3118", "14.69771", "2198.487")),
        ("start", ("512.4327", "14.65283"), ("610.3112", "14.69734", "2198.977")),
    ],
)
def test_hip_replacement(counting, old, new):
    """The same book's exercise 3.5, as recorded in heemod's tests and vignette."""
    bands = {35: 0.00099, 45: 0.0026, 55: 0.0067, 65: 0.0193, 75: 0.0535, 85: 0.1548}
    table = [{"age": age, "p": p} for age, p in bands.items()]
    parameters = {
        "age": 60,
        "scale": "exp(-5.490935 - 0.0367022 * age) * hr",
        "shape": "exp(0.3740968)",
        "p_revision": "1 - exp(scale * ((time - 1) ^ shape - time ^ shape))",
        "p_die": "mortality(age + time)",
    }
    states = {
        "primary": {"to": {"dead": 0.02, "success": "rest"}},
        "success": {
            "effect": 0.85,
            "to": {"revision": "p_revision", "dead": "p_die", "success": "rest"},
        },
        "revision": {
            "cost": 5294,
            "effect": 0.3,
            "to": {"dead": "0.02 + p_die", "revised": "rest"},
        },
        "revised": {"effect": 0.75, "to": {"revision": 0.04, "dead": "p_die", "revised": "rest"}},
        "dead": {},
    }
    model = markov(states, 60, counting=counting, discount={"cost": 0.06, "effect": 0.015})
    spec = decision(
        {"cost": "prosthesis", **model},
        parameters,
        {"hr": 1, "prosthesis": 394},
        {"hr": "exp(-1.344474)", "prosthesis": 579},
        lookups={"mortality": {"data": table, "key": "age", "value": "p"}},
    )
    assert_published(run_spec(spec), {"Old": old, "New": new})

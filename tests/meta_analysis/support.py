import numpy as np

from tests.support import run_spec


def arms(*studies):
    """Each study is a string such as 'A 12/80, B 7/82'."""
    return [
        {"study": f"S{number}", "treatment": treatment, "events": int(events), "n": int(n)}
        for number, study in enumerate(studies, 1)
        for treatment, events, n in (arm.replace("/", " ").split() for arm in study.split(","))
    ]


def spec_of(data, **options):
    return {"kind": "meta_analysis", "data": data, **options}


def fit(data, **options):
    return run_spec(spec_of(data, **options))


def parameter(result, name):
    return next(row for row in result.tables["parameters"] if row["name"] == name)


def contrast(result, treatment, versus, table="contrasts"):
    for row in result.tables[table]:
        if (row["treatment"], row["versus"]) == (treatment, versus):
            return row
        if (row["versus"], row["treatment"]) == (treatment, versus):
            flipped = {"mean": "mean", "median": "median", "lower": "upper", "upper": "lower"}
            return row | {name: -row[source] for name, source in flipped.items()}
    raise KeyError((treatment, versus))


def codes(result):
    return [warning.code for warning in result.warnings]


def assert_alike(one, other, scale=1.0):
    """Two summaries differ by no more than Monte Carlo error."""
    assert abs(one["mean"] - other["mean"] / scale) < 4.5 * np.hypot(
        one["mcse"], other["mcse"] / scale
    )
    assert 0.8 < one["sd"] / (other["sd"] / scale) < 1.25

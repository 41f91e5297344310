import numpy as np
import pytest

from schemas.changes import Digest, compare, strategy_estimates, tabled_estimates
from tests.datasets.support import ARMS, NEW_TRIAL, network
from tests.support import run_spec


def digest(tables=None, **studies):
    tables = tables or {}
    sets = {source: frozenset(names) for source, names in studies.items()}
    return Digest(sets, tabled_estimates(tables, ""), tables)


def test_another_seed_seldom_moves_anything_and_another_trial_does():
    def fit(text, seed):
        spec = network("", data={"csv": text}, seed=seed, effects="random", better="higher")
        return digest(run_spec(spec).result.tables)

    pairs = [(fit(ARMS, seed), fit(ARMS, seed + 1)) for seed in range(2, 42, 2)]
    first = pairs[0][0]
    assert len(first.estimates) > 10
    # One comparison in a hundred is meant to alarm, and each kind of processor has its own draws.
    assert sum(bool(compare(*pair, "").estimates) for pair in pairs) <= 2
    moved = compare(first, fit(ARMS + NEW_TRIAL, 0), "").estimates
    assert any(row["table"] == "effects" and row["treatment"] == "B" for row in moved)


def test_false_alarms_stay_rare_however_many_estimates_there_are():
    rng = np.random.default_rng(1)

    def noise():
        means = rng.normal(0, 0.1, 500).tolist()
        rows = [{"state": at, "mean": it, "sd": 1, "mcse": 0.1} for at, it in enumerate(means)]
        return digest({"utilities": rows})

    assert sum(bool(compare(noise(), noise(), "").estimates) for _ in range(100)) <= 4


def test_a_small_shift_in_an_increment_shows_through_shared_noise():
    def costs(seed, price):
        shared, own = np.random.default_rng(seed).normal(0, [[5000], [50]], (2, 1000))
        draws = {"A": shared, "B": shared + own + price}
        return Digest({}, strategy_estimates("cost", draws, "A"), {})

    (moved,) = compare(costs(1, 100), costs(2, 150), "").estimates
    assert (moved["strategy"], moved["versus"]) == ("B", "A")
    assert moved["change"] == pytest.approx(50, abs=8)


def test_studies_are_compared_source_by_source():
    before = digest(efficacy="ab", safety="a", old_name="xy")
    changes = compare(before, digest(efficacy="ab", safety="ab", new_name="x"), "")
    assert (changes.studies_added, changes.studies_removed) == (["b"], ["y"])


def test_studies_that_moved_into_a_source_are_neither_added_nor_removed():
    alone, as_a_source = digest(**{"": "ab"}), digest(**{"": "", "trials": "abc"})
    changes = compare(alone, as_a_source, "")
    assert (changes.studies_added, changes.studies_removed) == (["c"], [])


def test_a_corrected_study_shows_in_its_own_estimate():
    def fit(text):
        return digest(run_spec(network("", data={"csv": text}, effects="random")).result.tables)

    moved = compare(fit(ARMS), fit(ARMS.replace("Abel,B,34", "Abel,B,74")), "").estimates
    (abel,) = (row for row in moved if row.get("study") == "Abel")
    assert abel["change"] > 1


def test_the_best_strategy_is_compared_where_default_thresholds_differ():
    def appraisal(price, thresholds):
        strategies = [
            {"strategy": "Old", "cost": 0, "effect": 0},
            {"strategy": "New", "cost": price, "effect": 1},
        ]
        evpi = [{"threshold": at, "evpi": at / price, "se": 0.1} for at in thresholds]
        return digest({"strategies": strategies, "evpi": evpi})

    changes = compare(appraisal(100, [0, 100, 200]), appraisal(9000, [0, 200, 6000, 12000]), "")
    assert [(row["threshold"], row["before"], row["after"]) for row in changes.optimal] == [
        (200, "New", "Old"),
        (6000, "New", "Old"),
    ]
    assert [(row["threshold"], row["beyond_error"]) for row in changes.evpi] == [(200, True)]

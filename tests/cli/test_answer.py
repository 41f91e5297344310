from types import SimpleNamespace

import pytest

from cli.answer import pick_thresholds, print_answer


def printed(capsys, tables, kind="decision", spec=None):
    provenance = {"draws": 10, "seed": 1, "cached": False}
    job = SimpleNamespace(id="0", kind=kind, name="[red]x\x1b[2J")
    print_answer(job, spec or {}, {"tables": tables, "converged": True, "provenance": provenance})
    return capsys.readouterr().out


def test_labels_are_never_markup_and_digits_are_never_cut(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    rows = [
        {"strategy": "[/bold] :pill:", "cost": 1234567.89, "effect": 12.0012, "icer": None},
        {"strategy": "B", "cost": -20.5, "effect": 12.0047, "icer": 31234.5678},
    ]
    text = printed(capsys, {"strategies": rows})
    for part in ("[/bold] :pill:", "[red]x\\x1b[2J", "1,234,568", "12.0012", "12.0047", "31,235"):
        assert part in text


def test_a_kind_without_a_layout_shows_its_tables_abridged(capsys):
    text = printed(capsys, {"utilities": [{"state": f"s{n}"} for n in range(243)]}, "new")
    assert "s39" in text and "s40" not in text and "of 243 rows" in text


@pytest.mark.parametrize(
    ("thresholds", "kept"),
    [
        (range(0, 50_001, 500), range(0, 50_001, 5000)),
        ([20_000, *range(0, 2_000_001, 40_000)], [20_000, *range(0, 2_000_001, 200_000)]),
        ([20_000, 30_000], [20_000, 30_000]),
        ([3**power for power in range(14)], [*(9**power for power in range(7)), 3**13]),
    ],
)
def test_long_lists_of_thresholds_are_thinned_to_round_ones(thresholds, kept):
    assert pick_thresholds(sorted(thresholds)) == set(kept)


def test_log_ratios_are_called_so_and_rows_keep_their_labels(capsys):
    spec = {"synthesis": "effects", "link": "identity", "measure": "hazard_ratio"}
    effects = [{"treatment": "A", "at[age]": age, "mean": 0.69} for age in (40, 80)]
    text = printed(capsys, {"effects": effects}, "model_selection", spec)
    assert all(part in text for part in ("log hazard ratio", "at[age]", "40", "80"))
    cases = [{"scenario": "cheap", "subgroup": "mild", "threshold": 1}]
    assert "cheap" in printed(capsys, {"subgroups": cases})

import math

import numpy as np
import pytest

from schemas.faults import MAX_ALIKE
from tests.schemas.reading import frame_of


def column_of(cells, delimiter=";", **options):
    quote = '"' * (delimiter == ",")
    text = f"id{delimiter}x\n" + "".join(f"s{delimiter}{quote}{cell}{quote}\n" for cell in cells)
    frame, faults = frame_of(text, **options)
    return frame.numbers("x").tolist(), faults


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", "+2", " .5 ", "3."], [1000, 2, 0.5, 3]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "0.5"], [1.234, 0.5]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1\u00a0234,5", "−1,5E-1"], [1234.5, -0.15]),
        (["12,34,567.5", "1'234"], [1234567.5, 1234]),
        (["-£5", "£-6", "£ 1,200.50"], [-5, -6, 1200.5]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert column_of(cells) == (values, [])


@pytest.mark.parametrize(
    ("cells", "delimiter", "rows", "words"),
    [
        (["80", "1.400"], ";", [3], '"decimal"'),
        (["80", "1,400"], ",", [3], "'1,400'"),
        (["8.155", "7.912", "8,2"], ";", [2, 3], "thousands"),
        (["0.5", "0.25", "0,75"], ";", [4], "decimal point"),
        (["£5", "€6"], ";", [3], "one currency"),
        (["12%"], ";", [2], "proportion"),
        (["inf", "1e999", "NA", "10²", "1_0", "0x1", "(3)", "1,2,3"], ";", range(2, 10), "number"),
    ],
)
def test_an_unclear_number_is_a_fault_and_never_a_guess(cells, delimiter, rows, words):
    values, faults = column_of(cells, delimiter)
    assert sorted(fault.row for fault in faults) == list(rows)
    assert all(words in fault.message and fault.column == "x" for fault in faults)
    assert [row for row, value in enumerate(values, 2) if math.isnan(value)] == list(rows)


def test_the_decimal_mark_can_be_stated_or_shown_by_another_column():
    assert column_of(["1.400"], decimal=",") == ([1400], [])
    assert column_of(["1.400"], decimal=".") == ([1.4], [])
    assert column_of(["1.400"], ",") == ([1.4], [])
    assert frame_of("p;n\n0,5;1.400\n")[0].numbers("n").tolist() == [1400]


def test_na_is_missing_among_numbers_and_a_name_among_labels():
    frame, faults = frame_of("x,y\nNA,1\nNone,1\nn/a,1\n02,1\n")
    assert frame.labels("x") == ["NA", "None", "n/a", "02"]
    np.testing.assert_array_equal(frame.numbers("x", optional=True), [np.nan] * 3 + [2])
    assert faults == []


def test_labels_that_look_the_same_are_the_same():
    typed = ["Placébo A", "Place\u0301bo A", " Placébo\u00a0A\u200b", "Placébo\nA"]
    frame, faults = frame_of([{"x": label} for label in typed])
    assert (set(frame.labels("x")), faults) == ({"Placébo A"}, [])


@pytest.mark.parametrize("twin", ["Self–help", "Self-help.", "\uff33elf-help"])
def test_labels_that_nearly_do_are_a_fault(twin):
    frame, faults = frame_of([{"x": "Self-help"}, {"x": twin}])
    frame.labels("x")
    assert [fault.row for fault in faults] == [2]


def test_json_values_as_labels():
    cells = [1, 1.0, "1", 2.5, True, 10**30, None, math.nan, ["a"]]
    frame, faults = frame_of([{"x": cell} for cell in cells])
    assert frame.labels("x") == ["1", "1", "1", "2.5", "true", str(10**30), "", "", ""]
    assert [fault.row for fault in faults] == [7, 8, 9]


@pytest.mark.parametrize("cell", [True, [1], {"a": 1}, 10**400, math.inf, "many"])
def test_json_values_that_are_not_numbers(cell):
    frame, faults = frame_of([{"x": 1.234}, {"x": cell}, {"x": math.nan}, {}])
    np.testing.assert_array_equal(frame.numbers("x", optional=True), [1.234] + [np.nan] * 3)
    assert [fault.row for fault in faults] == [2]


def test_rows_may_mix_numbers_and_text():
    frame, faults = frame_of([{"x": 1.234}, {"x": "2.345"}, {"x": "£1,200.50"}, {"x": "0.5"}])
    assert (frame.numbers("x").tolist(), faults) == ([1.234, 2.345, 1200.5, 0.5], [])


def test_two_roles_cannot_share_a_column():
    frame, faults = frame_of("r,n\n1,2\n")
    assert frame.roles(["events", "n"], {"events": "N"}) is None
    assert "both events and n" in faults[0].message


def test_headers_that_differ_by_case_must_be_told_apart():
    for columns in ({"events": "n", "n": "N"}, {"events": "n"}):
        frame, faults = frame_of("n,N\n1,2\n")
        assert frame.roles(["events", "n"], columns) == {"events": "n", "n": "N"}
    frame, faults = frame_of("events,n,N\n1,2,3\n")
    assert frame.roles(["events", "n"], {}) is None
    assert "['n', 'N']" in faults[0].message


def test_many_bad_cells_are_counted_not_listed():
    frame, faults = frame_of("a,b\n" + "1,x\n" * 50_000)
    frame.numbers("b")
    assert len(faults) == MAX_ALIKE + 1
    assert "49,900 more" in faults[-1].message

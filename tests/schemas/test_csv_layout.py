import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.reading.cells import MAX_COLUMNS, MAX_ROWS
from tests.schemas.reading import frame_of

CLEAN = "study,dose,n\nLee,0.5,80\nNA,2.25,1400\n"
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (CLEAN, [2, 3]),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), [2, 3]),
        (CLEAN.replace("\n", "\r").strip(), [2, 3]),
        (CLEAN.replace(",", "\t"), [2, 3]),
        (CLEAN.replace(",", " | "), [2, 3]),
        (CLEAN.replace("\n", ",,\n") + ",,,,\n,,\n", [2, 3]),
        ("sep=:\n" + CLEAN.replace(",", ":"), [3, 4]),
        ("Doses, by trial\n\n" + CLEAN, [4, 5]),
        ("Doses,,\nExported,2024,\n,,\n" + CLEAN, [5, 6]),
        ("Doses, 2024\nDraft, unchecked\nstudy;dose;n\nLee;0,5;80\nNA;2,25;1.400\n", [4, 5]),
        (" Study ,DOSE\u00a0,N\nLee,0.5,80\n\n   \n,,\nNA,2.25,1400\n\n", [2, 6]),
        ("study,dose,n\nLee,0.5,80,\nNA,2.25,1400,,\n", [2, 3]),
        ('"","study","dose","n"\n"1","Lee",0.5,80\n"2","NA",2.25,1400\n', [2, 3]),
        ('"study", "dose", "n"\n"Lee", "0.5", "80"\n"NA", "2.25", "1,400"\n', [2, 3]),
        ('study,dose,n\n"Lee\n\n",0.5,80\nNA,2.25,1400\n', [2, 5]),
    ],
)
def test_files_as_people_save_them_equal_the_clean_one(text, lines):
    frame, faults = frame_of(text)
    header = frame.roles(["study", "dose", "n"], {})
    assert len(frame.headers) == 3
    assert frame.labels(header["study"]) == ["Lee", "NA"]
    assert frame.numbers(header["dose"]).tolist() == [0.5, 2.25]
    assert frame.numbers(header["n"]).tolist() == [80, 1400]
    assert frame.lines.tolist() == lines
    assert faults == []


@pytest.mark.parametrize(
    ("text", "row", "words"),
    [
        ("", None, "empty"),
        ("a,b\n,\n", 1, "no rows"),
        ("1,2\n3,4\n", 1, "names the columns"),
        ("a,b,a \n1,2,3\n", 1, "called 'a'"),
        ("a,b\n1,2\n1,400,3\n", 3, "Put quotes"),
        ("a,b\n1,5,2,5\n", 2, "4 cells"),
        ("a,b,c\n1,2,3\n\n4,5\n", 4, "2 cells"),
        ("a,b,\n1,2,\n1,400,3\n", 3, "no header"),
        ('a,b\n1,2\n3,"4\n5,6\n7,8\n', 3, "quotation mark"),
        ('a,b\n"x,2\ny",4\nz,6\n', 2, "quotation mark"),
        ("draw,cost\n1,10\n2,20\nMean,15\n", 4, "sums up"),
        (",cost\n1,10\n2,20\nTotal,30\n", 4, "sums up"),
        ("study,events,n\nLee,10,100\nRoy,20,150\nOverall,30,250\n", 4, "sums up"),
    ],
)
def test_an_unclear_layout_is_one_fault_on_its_line(text, row, words):
    frame, faults = frame_of(text)
    if frame is not None:
        frame.numbers(frame.headers[-1])
    [fault] = faults
    assert (fault.loc, fault.row) == (("data",), row)
    assert words in fault.message


def test_a_ragged_row_hides_no_other_fault():
    frame, faults = frame_of("a,b\n1\n2,x\n")
    frame.numbers("b")
    assert [(fault.row, fault.column) for fault in faults] == [(2, None), (3, "b")]


def test_a_trial_may_be_called_total():
    frame, faults = frame_of("study,n\nLee,1\nTOTAL,2\n")
    assert (frame.labels("study"), faults) == (["Lee", "TOTAL"], [])


def test_one_column_may_have_decimal_commas():
    frame, _ = frame_of("dose\n1,5\n2,25\n")
    assert frame.numbers("dose").tolist() == [1.5, 2.25]


def test_lines_stay_true_through_a_file_of_many_blocks():
    rows = "0.123456789,0.987654321\n" * 200_000
    frame, faults = frame_of(f"a,b\n{rows} \n{rows} \n1,x\n")
    frame.numbers("b")
    assert (len(frame), [fault.row for fault in faults]) == (400_001, [400_004])


@pytest.mark.parametrize("unit", ["rows", "columns"])
def test_tables_past_a_limit_are_refused(unit):
    wide = [f"c{at}" for at in range(MAX_COLUMNS + 1)]
    tables = {
        "rows": ["a\n" + "1\n" * (MAX_ROWS + 1)],
        "columns": [",".join(wide) + "\n1", "a," * 10**6, [dict.fromkeys(wide, 1)]],
    }
    for table in tables[unit]:
        frame, [fault] = frame_of(table)
        assert frame is None
        assert unit in fault.message and "limit" in fault.message


@SEEDED
@given(
    rows=st.lists(
        st.tuples(
            st.from_regex(r'[A-Cé]([a-c,;|" 0-9]{0,5}[a-c])?', fullmatch=True),
            st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
            st.integers(0, 10**7),
        ),
        min_size=1,
        max_size=6,
    ),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    marks=st.sampled_from([".", ",", ".,", ",.", ",\u202f", ".'"]),
    currency=st.sampled_from(["{}", "£{}", "{}\u00a0€"]),
    title=st.booleans(),
    padding=st.integers(0, 2),
)
def test_every_dialect_reads_alike(
    rows, delimiter, line_end, quoting, marks, currency, title, padding
):
    local = str.maketrans({".": marks[0], ",": marks[1:], "-": "−"})
    lines = [["Costs by trial"], []] * title + [["study", "cost", "n"]]
    for study, cost, n in rows:
        cost = currency.format(f"{cost:,.2f}".translate(local))
        lines.append([study, cost, f"{n:,}".translate(local)])
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerows(line + [""] * padding for line in lines)
    frame, faults = frame_of(out.getvalue())
    read = zip(frame.labels("study"), frame.numbers("cost"), frame.numbers("n"), strict=True)
    assert frame.lines[0] == 2 + 2 * title
    for line, got, written in zip(frame.lines, read, rows, strict=True):
        if got != written:
            # 1.400 in a file with commas between its cells is not taken for a thousand.
            assert (delimiter, marks) == (",", ",.")
            assert any(fault.row == line and "thousands" in fault.message for fault in faults)


@SEEDED
@given(st.text('ab12,;\t|"\n\r .-€e\u00a0\ufeff', max_size=40), st.sampled_from(["", "a,b\n"]))
def test_any_text_gives_a_table_or_a_fault(text, header):
    frame, faults = frame_of(header + text)
    assert frame is not None or faults
    for name in frame.headers if frame is not None else []:
        assert len(frame.labels(name)) == len(frame.numbers(name)) == len(frame)

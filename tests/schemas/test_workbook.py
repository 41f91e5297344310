import datetime
import io
import random
import subprocess
import sys
import zipfile
from contextlib import suppress

import pytest

from schemas.datasets import check_upload
from schemas.faults import Faults, InvalidSpec
from schemas.frame import read_table
from schemas.reading import workbook as xlsx
from schemas.reading.cells import Unreadable
from schemas.reading.files import open_file, table_in
from tests.datasets.support import ARMS, grid, workbook
from tests.schemas.reading import frame_of
from tests.support import ROOT


def frame_in(content, sheet=None):
    faults = Faults()
    return read_table(table_in(open_file(content), sheet, None), ("data",), faults), faults.found


def with_sheet_xml(change):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(Arms=grid(ARMS)))) as old,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return file.getvalue()


def test_a_table_below_a_title_keeps_its_rows_numbers():
    rows = [[], [None, "Arms"], [], [None, " Study", "N "], [None, 2004, 1.234], [], [None, "b", 7]]
    frame, faults = frame_in(workbook(Arms=rows))
    assert frame.labels("Study") == ["2004", "b"]
    assert frame.numbers("N").tolist() == [1.234, 7]
    assert (frame.lines.tolist(), faults) == ([5, 7], [])


def test_typed_numbers_do_not_vouch_for_text_that_could_be_read_two_ways():
    frame, faults = frame_in(workbook(S=[["a", "b"], [1, 0.5], [2, 0.25], [3, "1,234"]]))
    frame.numbers("b")
    assert [(fault.row, "thousands" in fault.message) for fault in faults] == [(4, True)]


def test_errors_and_dates_are_not_numbers_and_not_empty():
    def touch(book):
        sheet = book.worksheets()[0]
        sheet.write_formula("B2", "=1/0", None, "#DIV/0!")
        sheet.write_formula("B3", "=2*3", None, 6)
        sheet.write_datetime("B4", datetime.date(2026, 5, 1), book.add_format({"num_format": 14}))

    frame, faults = frame_in(workbook(touch, S=[["a", "b"], [1], [2], [3]]))
    assert frame.numbers("b", optional=True)[1] == 6
    assert [fault.row for fault in faults] == [2, 4]
    assert "#DIV/0!" in faults[0].message and "2026-05-01" in faults[1].message


def test_a_name_merged_over_its_arms_holds_for_each():
    rows = [["study", "n"], [None, 10], [None, 11]]
    content = workbook(lambda book: book.worksheets()[0].merge_range("A2:A3", "Lee"), S=rows)
    assert frame_in(content)[0].labels("study") == ["Lee", "Lee"]


def test_the_sheet_is_chosen_only_where_there_is_no_doubt():
    sheets = {"Notes": [["From the trial reports"], ["March"]], "Arms": grid(ARMS)}
    assert len(frame_in(workbook(**sheets))[0]) == 8
    sheets["Old"] = grid(ARMS)[:3]
    with pytest.raises(Unreadable, match=r"\['Arms', 'Old'\]"):
        frame_in(workbook(**sheets))
    hidden = workbook(lambda book: book.worksheets()[2].hide(), **sheets)
    assert [len(frame_in(hidden, sheet)[0]) for sheet in (None, "old ")] == [8, 2]


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(Unreadable, match="unpacks to"):
        open_file(with_sheet_xml(lambda xml: xml + b" " * (1 << 20)))
    with pytest.raises(Unreadable, match="unpacks to"):
        open_file(workbook(Arms=[["study", "note"], *[["Abel", "long " * 2000]] * 200]))


@pytest.mark.parametrize(
    "far",
    [
        b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>',
        b'<row r="99999999"><c r="B99999999"><v>1</v></c></row>',
        b'<row r="1048576"><c r="XFD1048576"' + b" " * 300 + b"><v>1</v></c></row>",
        b'<row><c r="XFD10"><v>1</v></c></row><row r="1048576"><c><v>1</v></c></row>',
        b"<row>" + b"<c/>" * 16_000 + b"<c><v>1</v></c></row>" + b"<row/>" * 900_000
        + b"<row><c><v>1</v></c></row>",
    ],
    ids=["corner", "past the end", "padded", "by its row", "no addresses"],
)  # fmt: skip
def test_a_stray_value_far_away_is_refused_before_the_grid_is_allocated(far):
    with pytest.raises(Unreadable, match="stray value"):
        open_file(with_sheet_xml(lambda xml: xml.replace(b"</sheetData>", far + b"</sheetData>")))


def test_mere_formatting_far_away_is_harmless():
    def touch(book):
        book.worksheets()[0].write_blank("XFD1048576", None, book.add_format({"bold": True}))

    assert len(frame_in(workbook(touch, Arms=grid(ARMS)))[0]) == 8


def test_a_damaged_workbook_is_read_or_refused():
    rng = random.Random(1)

    def damaged(content):
        at = rng.randrange(len(content))
        return (
            content[:at] + bytes([rng.choice(b'<>"09AZ/ \xff')]) + content[at + rng.randrange(3) :]
        )

    whole, refused = workbook(Arms=grid(ARMS)), 0
    for content in (each for _ in range(150) for each in (damaged(whole), with_sheet_xml(damaged))):
        refused += 1
        with suppress(InvalidSpec):
            check_upload(content, None, None)
            refused -= 1
    assert 50 < refused < 300


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_text_is_decoded_as_it_was_saved(encoding):
    text = ARMS.replace("Abel", "Müller – Abel") + "Ödön,A,£1,2\n"
    assert open_file(text.encode(encoding)) == text


def test_utf8_is_never_taken_for_another_encoding():
    text = "a,b\n" + "−1.22,−0.5\n" * 15
    assert open_file(text.encode()) == text


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ('a,n\nx,"1,472"\ny,80\n', [1472, 80]),
        ("a;n\nx;1.472\ny;80\n", [1472, 80]),
        ("a;n\nx;1,472\ny;80\n", None),
        ("a;n\nx;12.500\ny;80.000\n", None),
    ],
)
def test_counts_settle_a_thousands_separator(text, counts):
    frame, faults = frame_of(text)
    values = frame.numbers("n", counts=True).tolist()
    assert (None if faults else values) == counts


def test_reading_never_loads_pandas():
    script = """
import sys
import cli.run, service.app
from schemas.datasets import check_upload
from tests.datasets.support import ARMS, grid, workbook
from tests.schemas.reading import frame_of
texts = ['a;b\\nx;£1.234,5\\n;\\ny;NA\\nz;$2\\n', 'a,b\\nx, "1"\\ny\\n']
for table in (*texts, [{"a": 1, "b": "1,5"}]):
    frame, _ = frame_of(table)
    frame.numbers("b"), frame.labels("a"), frame.is_prose("a")
check_upload(workbook(Arms=grid(ARMS)), None, None)
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)

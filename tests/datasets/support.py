"""Files to upload. The trials are simulated."""

import io

import xlsxwriter

from schemas.datasets import check_upload
from store import datasets, runs, schedules

ARMS = """study,treatment,events,n
Abel,A,30,100
Abel,B,34,100
Berg,A,41,150
Berg,B,44,150
Cruz,B,22,80
Cruz,C,27,80
Dahl,A,18,60
Dahl,C,23,60
"""
NEW_TRIAL = "Evans 2026,A,300,1000\nEvans 2026,B,520,1000\n"


def grid(text):
    def typed(cell):
        try:
            return float(cell)
        except ValueError:
            return cell or None

    return [list(map(typed, line.split(","))) for line in text.splitlines()]


def workbook(touch=lambda book: None, **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
        touch(book)
    return file.getvalue()


def upload(database, name, content, workspace="default", sheet=None):
    checked = check_upload(content.encode() if isinstance(content, str) else content, sheet, None)
    with database.write() as connection:
        version, new = datasets.add(connection, workspace=workspace, name=name, upload=checked)
        if new:
            schedules.note_new_data(connection, workspace=workspace, name=name)
    return version.version


def current(database, schedule):
    with database.read() as connection:
        return schedules.get(connection, workspace=schedule.workspace, schedule_id=schedule.id)


def history(database, schedule):
    """Oldest first."""
    with database.read() as connection:
        own = {"workspace": schedule.workspace, "schedule_id": schedule.id}
        return runs.newest(connection, **own, limit=1000)[::-1]


def network(dataset, **fields):
    data = {"dataset": dataset}
    return {"kind": "meta_analysis", "data": data, "effects": "fixed", "reference": "A", **fields}


def decision(source):
    return {
        "kind": "decision",
        "sources": {"trials": source},
        "parameters": {"d": {"source": "trials", "treatment": "B", "versus": "A"}},
        "strategies": {
            "Usual": {"set": {"gain": 0, "drug": 0}},
            "New": {"set": {"gain": "d", "drug": 2000}},
        },
        "model": {"cost": "drug", "effect": "invlogit(gain)"},
        "draws": 2000,
        "thresholds": [1000, 20000],
    }

"""Seeded damage to expressions and files. Each must be read or refused: no crash, and no hang."""

import faulthandler
import io
import os
import random
import zipfile
from contextlib import suppress

import pytest
import xlsxwriter

from schemas.datasets import check_upload
from schemas.faults import InvalidSpec
from schemas.kinds import check_spec

ROUNDS = int(os.environ.get("FUZZ_SCALE", 1)) * 500

EXPRESSIONS = [
    "invlogit(logit(p) + d) * 2 ^ -x",
    "ifelse(x < 1 <= p and not d, min(x, 1e3), exp(-0.5 * x)) / (1 - p)",
    "x if p > 0.5 else sqrt(abs(d))",
]
IN_EXPRESSIONS = [
    *"()[]{},.:;=<>!+-*/^%@~'\" \n\t\0é_01ejx",
    *("1e999", "9" * 400, "0x", "1_0", "9^9^9^9", "lambda", " for ", " or ", "f'{x}'", "rest"),
    *("time", "None", "True", "...", "exp", "max(", "*x", "x.y", ":=", "\ud800"),
]
ROWS = [["study", "treatment", "events", "n"]]
ROWS += [[f"S{study}", arm, 3 + study, 1200] for study in range(4) for arm in ("Placébo", "B")]
TABLES = [
    *("\n".join(mark.join(map(str, row)) for row in ROWS) for mark in ",;\t"),
    'Trials\r\n\r\nstudy,treatment,events,n\r\n"a, b",A,1,"1,200"\r\n"a, b","B ""x""",2,90\r\n',
    "t[,1] r[,1] n[,1] t[,2] r[,2] n[,2] t[,3] r[,3] n[,3] na[]\n"
    "1 9 140 3 23 140 2 10 138 3 # first\n1 11 78 2 12 85 NA NA NA 2\nEND\n",
]
IN_TABLES = [
    *",;\t|\"'\n\r #.-+%$€()[]\0\ufeff\u00a0\u2028é٣²019",
    *("NA", "1e999", "-0", "9" * 400, "1,5", "1.2.3", "sep=;\n", "END", "t[,99999]", "n", "inf"),
]
IN_SHEETS = [*'<>"/&019AZ', 't="s"', 't="e"', 't="b"', "<v>99999</v>", 'r="XFD1048576"', "1e999"]


def damaged(text, pieces, rng):
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 20])
        piece = rng.choice(["", text[start:end] * 2, *rng.choices(pieces, k=4)])
        text = text[:start] + piece * rng.choice([1] * 12 + [40, 900]) + text[end:]
    return text


@pytest.fixture
def each_round():
    """Calls a function with each seeded generator. Some inputs must pass, and some not."""

    def run(attempt, rounds=ROUNDS):
        accepted = 0
        for seed in range(rounds):
            # Ends the whole run, as nothing gentler interrupts a loop in compiled code.
            faulthandler.dump_traceback_later(60, exit=True)
            try:
                with suppress(InvalidSpec):
                    attempt(random.Random(seed))
                    accepted += 1
            except BaseException as error:
                error.add_note(f"seed {seed}")
                raise
        assert 0 < accepted < rounds

    yield run
    faulthandler.cancel_dump_traceback_later()


def test_damaged_expressions(each_round):
    def attempt(rng):
        cost = damaged(rng.choice(EXPRESSIONS), IN_EXPRESSIONS, rng)
        parameters = {"p": {"dist": "beta", "alpha": 2, "beta": 3}, "x": 2}
        strategies = {"a": {"set": {"d": 0}}, "b": {"set": {"d": 1}}}
        model = {"cost": cost, "effect": "p"}
        check_spec(
            {"kind": "decision", "parameters": parameters, "strategies": strategies, "model": model}
        )

    each_round(attempt)


def test_damaged_text_tables(each_round):
    def attempt(rng):
        text = damaged(rng.choice(TABLES), IN_TABLES, rng)
        check_spec({"kind": "meta_analysis", "data": {"csv": text}})

    each_round(attempt)


def test_damaged_text_files(each_round):
    def attempt(rng):
        content = rng.choice(TABLES).encode(rng.choice(["utf-8-sig", "utf-16", "cp1252"]))
        text = damaged(content.decode("latin-1"), list(map(chr, range(256))), rng)
        check_upload(text.encode("latin-1"), None, None)

    each_round(attempt, ROUNDS // 2)


def test_damaged_workbooks(each_round):
    whole = io.BytesIO()
    with xlsxwriter.Workbook(whole, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(ROWS):
            sheet.write_row(at, 0, row)
    with zipfile.ZipFile(whole) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}

    def attempt(rng):
        target = rng.choice([*parts, *["xl/worksheets/sheet1.xml"] * 10])
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in parts.items():
                content = damaged(text, IN_SHEETS, rng) if name == target else text
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        content = bytearray(file.getvalue())
        for _ in range(rng.choice([0, 0, 3])):
            content[rng.randrange(len(content))] = rng.randrange(256)
        check_upload(bytes(content), None, None)

    each_round(attempt, ROUNDS // 2)

"""WinBUGS, RevMan and PSA layouts give what the plain table gives. The numbers are invented."""

import re

import numpy as np
import pytest

from schemas.kinds import check_spec
from tests.datasets.support import grid
from tests.support import faults_of

LONG = """study,treatment,events,n
Lee 1999,1,9,140
Lee 1999,3,23,140
Lee 1999,2,10,138
Roy,2,11,78
Roy,3,12,85
"""
LISTING = """list(ns=2, nt=3)
# Quitters at one year
r[,1]\tn[,1]  r[,2] n[,2] r[,3] n[,3] t[,1] t[,2] t[,3] na[] # ID
9 140 23 140 10 138 1 3 2 3 # Lee 1999

11\t78\t12\t85\tNA\t1\t2\t3\tNA\t2\t#\tRoy
END
"""
WIDE = """Study,t[,1],r[,1],n[,1],t[,2],r[,2],n[,2],t[,3],r[,3],n[,3],na[]
Lee 1999,1,9,140,3,23,140,2,10,138,3
Roy,2,11,78,3,12,85,NA,NA,NA,2
"""
PAIRS = """study,treatment,events,n
Abel,Aspirin,5,50
Abel,Placebo,9,52
Berg,Aspirin,7,60
Berg,Placebo,8,61
"""
REVMAN_5 = """Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Group Label 1,\
Group Label 2,Events 1,Mean 1,SD 1,Total 1,Events 2,Mean 2,SD 2,Total 2,Effect Estimate,SE,df
1,0,0,Aspirin against placebo,,,,,,,,,,,,,,
1,1,0,Deaths,DIC,Aspirin,Placebo,12,,,110,17,,,113,0.7,,1
1,1,1,Early,,,,5,,,50,9,,,52,0.5,,0
1,1,1,Abel,,,,5,0,0,50,9,0,0,52,0.5,0.6,
1,1,2,Late,,,,7,,,60,8,,,61,0.9,,0
1,1,2,Berg,,,,7,0,0,60,8,0,0,61,0.9,0.55,
"""


def spec(table, **fields):
    data = {"csv": table} if isinstance(table, str) else table
    return {"kind": "meta_analysis", "data": data, **fields}


def arms_of(table, **fields):
    network = check_spec(spec(table, **fields)).data.network
    outcomes = network.outcomes
    numbers = np.c_[outcomes.events, outcomes.n, outcomes.time, outcomes.mean, outcomes.se]
    return [
        (network.studies[study], network.treatments[treatment], *row)
        for study, treatment, row in zip(
            network.study, network.treatment, np.nan_to_num(numbers).round(12).tolist(), strict=True
        )
    ]


@pytest.mark.parametrize(
    "table",
    [
        LISTING,
        LISTING.replace("\n", "\r\n"),
        WIDE,
        WIDE.replace("2,10,138", "2.0,10.0,138.0").replace("NA", ""),
        WIDE.replace("[,", "[_").replace(",", ";").replace("[_", "[,"),
        WIDE.replace("[,", "..").replace("[]", "..").replace("]", "."),
        WIDE.replace("[,", "").replace("[", "").replace("]", ""),
        {"cells": [re.split(r",(?!\d)", WIDE.split("\n")[0]), *grid(WIDE)[1:], ["END"]]},
    ],
)  # fmt: skip
def test_wide_arms(table):
    assert arms_of(table) == arms_of(LONG)


def test_a_listing_of_differences_takes_the_baselines_error_from_v():
    listing = """t[,1] t[,2] t[,3] y[,2] y[,3] se[,2] se[,3] na[] V[]
1 2 NA -0.3 NA 0.6 NA 2 NA
1 2 3 -2.3 -0.9 0.7 0.8 3 0.25
"""
    long = "study,treatment,diff,se\n1,1,,\n1,2,-0.3,0.6\n2,1,,0.5\n2,2,-2.3,0.7\n2,3,-0.9,0.8\n"
    assert arms_of(listing, likelihood="normal") == arms_of(long, likelihood="normal")


def test_a_studys_own_columns_hold_for_each_arm():
    listing = "time[] t[,1] r[,1] n[,1] t[,2] r[,2] n[,2]\n2.5 1 3 40 2 5 41\n4 1 6 70 2 9 72\n"
    assert [arm[4] for arm in arms_of(listing, link="cloglog")] == [2.5, 2.5, 4, 4]


@pytest.mark.parametrize(
    ("table", "row", "column", "words"),
    [
        (LISTING.replace("23 140", "230 140"), 4, "r[,2]", "above"),
        (LISTING.replace("1 3 2 3 #", "1 3 2 2 #"), 4, None, "na[] is '2'"),
        (LISTING.replace("1 3 2 3 #", "1 NA 2 3 #"), 4, "t[,2]", "empty"),
        (LISTING.replace("9 140 23", "9 23"), 4, None, "9 values"),
        (LISTING + "1 2 3 4 5 6 1 2 3 3\n", 8, None, "after END"),
        (LONG.replace("Roy,2", "Roy,2.0"), 5, "treatment", "look alike"),
        (WIDE.replace("Roy", "Lee 1999"), 2, None, "has 2 rows"),
        (REVMAN_5 + "1,2,0,Strokes,DIC,A,B,1,,,9,2,,,9,1,,0\n1,2,0,Cruz,,,,1,0,0,9,2,0,0,9,1,1,\n",
         None, None, "2 analyses"),
        ("Name,Events 1,Total 1,Events 2,Total 2\nDeaths,12,110,17,113\nAbel,5,50,9,52\n"
         "Berg,7,60,8,61\n", 2, None, "sums up"),
        ("Study,Events 1,Total 1,Events 2,Total 2\nAbel,5,50,9,52\nTotal (95% CI),5,50,9,52\n",
         3, None, "sums up"),
    ],
)  # fmt: skip
def test_a_fault_names_the_cell_as_the_file_has_it(table, row, column, words):
    fault = faults_of(spec(table))[0]
    assert (fault.row, fault.column) == (row, column)
    assert words in fault.message


def test_revman_5_with_its_headings():
    assert arms_of(REVMAN_5) == arms_of(PAIRS)


@pytest.mark.parametrize(
    "header",
    [
        "Study or Subgroup,Events 1,Total 1,Events 2,Total 2",
        "Study,Experimental cases,Experimental N,Control cases,Control N",
        "studlab,event.e,n.e,event.c,n.c",
    ],
)
def test_a_row_a_two_arm_study(header):
    expected = PAIRS.replace("Aspirin", "Experimental").replace("Placebo", "Control")
    assert arms_of(f"{header}\nAbel,5,50,9,52\nBerg,7,60,8,61\n") == arms_of(expected)


def test_a_studys_effect_and_error_never_pass_for_an_arms():
    wide = "Name,Mean 1,SD 1,Total 1,Mean 2,SD 2,Total 2,Mean,SE\nAbel,3,2,16,5,3,36,-2,0.7\n"
    long = "study,treatment,mean,sd,n\nAbel,Experimental,3,2,16\nAbel,Control,5,3,36\n"
    assert arms_of(wide, likelihood="normal") == arms_of(long, likelihood="normal")


def psa(**tables):
    sheets = {
        "costs": "Simulation,Old,New\n1,900,2100\n2,1100,2000\n3,1000,2500\n",
        "effects": "Simulation,QALYs new,QALYs old\n1,5.1,5.0\n2,5.2,5.3\n3,5.1,4.9\n",
        "parameters": "Sim no.,cost_visit,p\n1,30,0.1\n2,35,0.2\n3,32,0.3\n",
    }
    return {
        "kind": "decision",
        "psa": {name: {"csv": it} for name, it in (sheets | tables).items()},
    }


def draws_of(document):
    draws = check_spec(document).data
    return {name: draws[name].tolist() for name in draws.names}


PLAIN = {
    "cost_Old": [900, 1100, 1000],
    "cost_New": [2100, 2000, 2500],
    "effect_Old": [5.0, 5.3, 4.9],
    "effect_New": [5.1, 5.2, 5.1],
}


def test_a_psa_as_three_sheets():
    assert draws_of(psa()) == PLAIN | {"param_cost_visit": [30, 35, 32], "param_p": [0.1, 0.2, 0.3]}


@pytest.mark.parametrize(
    ("tables", "loc", "row", "words"),
    [
        ({"effects": "Old,New\n5,5\n5,6\n"}, ("psa",), None, "effects has 2"),
        ({"effects": "Old,Newer\n5,5\n5,6\n4,5\n"}, ("psa", "costs"), None, "no strategy"),
        ({"effects": "Old,New\n5,5\n5,\n4,5\n"}, ("psa", "effects"), 3, "New is empty"),
        ({"parameters": "run,p\n1,0.1\n3,0.3\n2,0.2\n"}, ("psa", "parameters"), 3, "Sort"),
    ],
)
def test_sheets_that_do_not_match_are_refused(tables, loc, row, words):
    fault = faults_of(psa(**tables))[0]
    assert (fault.loc, fault.row) == (loc, row)
    assert words in fault.message


def test_psa_headers_as_words_and_a_column_of_remarks():
    text = """Cost Old,COST New,Effect Old,effect_new,Cost of visit,Remarks
900,2100,5.0,5.1,30,first
1100,2000,5.3,5.2,35,
1000,2500,4.9,5.1,32,see run 2
"""
    document = {"kind": "decision", "psa": {"csv": text}}
    assert draws_of(document) == PLAIN | {"param_Cost of visit": [30, 35, 32]}
    assert "Remarks" in check_spec(document).warnings[0].message
    percentages = {"csv": text.replace("first", "12%")}
    assert faults_of(document | {"psa": percentages})[0].column == "Remarks"

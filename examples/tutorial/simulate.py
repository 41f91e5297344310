"""Writes the tutorial's two workbooks. Every trial in them is simulated.

The truth: the log odds ratio of readmission is -0.45 at 8 weeks of the programme, and falls by 0.09
with each further week. Age and blinding do nothing, and there is no other heterogeneity.
"""

from pathlib import Path

import numpy as np
import xlsxwriter
from scipy.special import expit

HEADER = ["Trial", "Arm", "Readmitted", "Patients", "Weeks", "Mean age", "Blinded"]


def trial(rng, name, patients, weeks):
    baseline = rng.normal(-0.85, 0.25)
    log_odds = np.array([baseline, baseline - 0.45 - 0.09 * (weeks - 8)])
    sizes = patients + rng.integers(-5, 6, 2)
    events = rng.binomial(sizes, expit(log_odds))
    arms = zip(["Usual care", "Rehabilitation"], events.tolist(), sizes.tolist(), strict=True)
    return name, list(arms), [weeks, round(rng.normal(68, 4), 1), rng.choice(["yes", "no"])]


def save(trials, name):
    """As a reviewer keeps it: a title, an empty row, and each trial's own cells merged."""
    with xlsxwriter.Workbook(Path(__file__).with_name(name)) as book:
        sheet = book.add_worksheet("Extraction")
        sheet.set_column(0, len(HEADER) - 1, 14)
        sheet.write(0, 0, "Readmission within a year. SIMULATED: none of these trials exists.")
        sheet.write_row(2, 0, HEADER, book.add_format({"bold": True}))
        for index, (label, arms, covariates) in enumerate(trials):
            row = 3 + 2 * index
            for offset, arm in enumerate(arms):
                sheet.write_row(row + offset, 1, arm)
            for column, value in zip([0, 4, 5, 6], [label, *covariates], strict=True):
                sheet.merge_range(row, column, row + 1, column, "")
                sheet.write(row, column, value)


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    trials = [
        trial(rng, f"Sim {number:02}", rng.integers(80, 320), weeks)
        for number, weeks in enumerate([2, 12, 4, 16, 8, 3, 14, 6, 10, 2, 16, 4, 12, 6], 1)
    ]
    save(trials, "trials.xlsx")
    save([*trials, trial(rng, "Sim 15", 1500, 6)], "trials-updated.xlsx")

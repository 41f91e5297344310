"""Writes survey.csv. From the repository's root: python -m examples.valuation.simulate"""

from pathlib import Path

from benchmarks.valuation_surveys import simulate

survey = simulate(11, {"Simland": 300, "Testonia": 60}, answers=10, sigma=0.2, tau=0.3)
Path(__file__).with_name("survey.csv").write_text(survey.csv)

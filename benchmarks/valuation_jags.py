"""A capped JAGS run of the valuation model, scaled to an effective sample size of 1,000.

Every doubt goes JAGS's way: it starts at the posterior means, its set-up and adaptation are not
counted, and only the valued states' utilities need to mix.
"""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import arviz
import numpy as np

from models.valuation.design import data_of
from models.valuation.layout import Layout
from schemas.kinds import check_spec

HERE = Path(__file__).parent


@dataclass(frozen=True)
class JagsRun:
    seconds: float
    iterations: int
    ess: np.ndarray
    """Bulk, of each valued state in each country."""
    largest_gap: float
    """Between its mean utilities and htafit's, in posterior SDs."""


def run_jags(spec: dict[str, Any], result: dict[str, Any], cap: float) -> JagsRun:
    valuation = check_spec(spec).data
    study, survey = valuation.study, valuation.study.survey
    data = data_of(study, valuation.model, Layout(study, valuation.model, study.valued).process)
    states, terms = data.trend.shape
    left = np.diag(data.root)
    given = {
        "loss": data.loss,
        "cell": data.cell + 1,
        "respondent": survey.respondent + 1,
        "covariates": data.covariates,
        "trend": data.trend,
        "theta_sd": data.theta_sd,
        "left": left,
        "lean": np.eye(states) - left[:, None] * np.linalg.inv(data.root),
        "J": len(survey.country),
        "S": states,
        "K": terms,
    }
    fitted = result["tables"]["fitted"]
    means, sds = (np.array([row[key] for row in fitted]) for key in ("predicted", "sd"))
    mean = {row["name"]: row["mean"] for row in result["tables"]["parameters"]}
    multipliers = np.array([mean[f"multiplier[{name}]"] for name in survey.countries])
    disutility = (1 - means.reshape(2, states)) / multipliers[:, None]
    levels = np.log(multipliers)[survey.country] - mean["tau"] ** 2 / 2
    inits = {
        "shared": disutility[0],
        "shift": np.linalg.lstsq(data.trend, disutility[1] - disutility[0])[0],
        "theta": np.linalg.lstsq(data.covariates, levels)[0],
        "alpha": levels + np.random.default_rng(1).normal(0, mean["tau"], len(levels)),
        "precision": mean["sigma"] ** -2,
        "tau": mean["tau"],
        "sigma_gp": mean["sigma_gp"],
    }
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder) / "input.R", Path(folder) / "draws.csv"
        source.write_text(f"data <- {_r_list(given)}\ninits <- {_r_list(inits)}\n")
        files = [HERE / "valuation.R", HERE / "valuation.jags", source, output]
        said = subprocess.run(["Rscript", *files, str(cap)], check=True, stdout=subprocess.PIPE)
        draws = np.loadtxt(output, delimiter=",")
    disutilities, tau, theta = np.hsplit(draws, [2 * states, 2 * states + 1])
    each = np.exp(theta @ data.covariates.T + tau**2 / 2)
    multiplier = np.column_stack([each[:, survey.country == c].mean(axis=1) for c in (0, 1)])
    utilities = 1 - multiplier.repeat(states, axis=1) * disutilities
    ess = np.array([float(arviz.ess(column[None])) for column in utilities.T])
    gap = np.abs((utilities.mean(axis=0) - means) / sds).max()
    return JagsRun(float(said.stdout), len(draws), ess, float(gap))


def _r_list(values: dict[str, Any]) -> str:
    def written(value: Any) -> str:
        numbers = f"c({','.join(map(repr, np.ravel(value, 'F').tolist()))})"
        return f"matrix({numbers}, {len(value)})" if np.ndim(value) == 2 else numbers

    return f"list({', '.join(f'{name} = {written(value)}' for name, value in values.items())})"

"""A trial's priors and likelihood as the data of a compiled model."""

from math import log, pi
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from models.inference.density import Density
from models.trial_cea.coefficients import Coefficients
from models.trial_cea.data import GENERAL, HYPER, NORMAL, GeneralData, NormalData
from models.trial_cea.rows import Rows
from schemas.results import Floats, Ints
from schemas.trial_cea.design import Design
from schemas.trial_cea.limits import possible_effects, unknown_effects
from schemas.trial_cea.options import QUANTITIES

EFFECT_DISTRIBUTIONS = ("normal", "bernoulli", "poisson", "negative_binomial")
COST_DISTRIBUTIONS = ("normal", "gamma", "lognormal")
"""In the order of `general_family.py`."""


def is_general(design: Design) -> bool:
    return not design.normal or bool(design.trial.incomplete)


class Evidence:
    """The density keeps the taus, the slope, the coefficients, the log likelihood, the latent
    values and the shares of alternative rows, in that order.
    """

    def __init__(self, coefficients: Coefficients, rows: Rows) -> None:
        self.coefficients, self.rows, self.design = coefficients, rows, coefficients.design
        self.latent = self.shares = 0
        self.latent_of = np.full(rows.x.shape, -1)
        """The latent value that fills each of the rows' covariates."""
        self.share_of = np.full(len(rows), -1)
        has_effect, has_cost = ~np.isnan(rows.effect), ~np.isnan(rows.cost)
        self._fields: dict[str, Any] = coefficients.priors | {
            "groups": [len(self.design.groups[0])],
            "group": self.design.groups[1].ravel()[rows.cell],
            "patients": rows.patients,
            "effect": np.nan_to_num(rows.effect),
            "cost": np.nan_to_num(rows.cost, neginf=0),
            "has_effect": has_effect,
            "has_cost": has_cost,
            "effect_integrated": ~has_effect & self.design.normal,
        }
        regressions, centres, arms, columns = coefficients.shape
        slope = np.arange(regressions)[:, None, None] * centres * arms + rows.cell
        picks = slope * columns + np.arange(columns)[:, None]
        matrix = coefficients.slopes()
        if is_general(self.design):
            self._fields |= {"picks": picks.ravel(), "predictor_shape": picks.shape}
            self._fields |= self._distributions() | self._gaps() | self._alternatives()
            self._fields |= self._covariate_regressions()
        else:  # The covariates never change, so one matrix leads straight to the predictors.
            weight = np.broadcast_to(rows.x, picks.shape)
            outcome, _, row = at = np.nonzero(weight)
            where = outcome * len(rows) + row, picks[at]
            matrix = csr_array((weight[at], where), (2 * len(rows), matrix.shape[0])) @ matrix
        entries = matrix.tocoo()
        self._fields |= {"target": entries.row, "source": entries.col, "weight": entries.data}
        self._fields["targets"] = matrix.shape[:1]

        self.log_likelihood = HYPER + coefficients.count
        self.latent_values = slice(self.log_likelihood + 1, self.log_likelihood + 1 + self.latent)

    def density(self, transport: dict[str, Any], latent_mean: Floats, latent_sd: Floats) -> Density:
        fields = self._fields | transport
        sizes = {
            "size": HYPER + self.coefficients.count + self.latent,
            "kept": self.latent_values.stop + self.shares,
        }
        if is_general(self.design):
            data = GeneralData(**fields, latent_mean=latent_mean, latent_sd=latent_sd)
            return Density(GENERAL, data, **sizes)
        return Density(NORMAL, NormalData(**fields), **sizes)

    def omitted_constant(self) -> float:
        """What makes the kept log likelihood that of the outcomes in their own units."""
        total, design = 0.0, self.design
        for quantity in QUANTITIES:
            distribution = design.options.distribution(quantity)
            count = int(design.observed[quantity].sum())
            if distribution in ("normal", "lognormal"):
                total -= count * (
                    log(2 * pi) / 2 + log(self.coefficients.analysis.scales[quantity].unit)
                )
            if distribution in ("gamma", "lognormal"):
                total -= np.log(design.trial.cost[design.informs("cost")]).sum()
        if not design.options.is_linear("effect"):
            # The covariates' likelihood, which is taken off, counts once for each possible effect.
            total += unknown_effects(design).sum() * log(len(possible_effects(design)))
        return float(total)

    def _distributions(self) -> dict[str, Any]:
        rows, options = self.rows, self.design.options
        counts = np.zeros(len(rows)) if options.is_linear("effect") else self._fields["effect"]
        return {
            "effect_rows": [
                len(rows) * (d == options.effect_distribution) for d in EFFECT_DISTRIBUTIONS
            ],
            "cost_rows": [len(rows) * (d == options.cost_distribution) for d in COST_DISTRIBUTIONS],
            "hurdle_rows": [len(rows) * self.design.hurdle],
            "positive": np.isfinite(rows.cost),
            "log_constant": -gammaln(counts + 1),
        }

    def _new_latent(self, gaps: Ints) -> Ints:
        """One for each patient among these rows."""
        owners, latent = np.unique(self.rows.owner[gaps], return_inverse=True)
        self.latent += len(owners)
        return latent + self.latent - len(owners)

    def _gaps(self) -> dict[str, Any]:
        rows = self.rows
        for values, latent in zip(rows.x, self.latent_of, strict=True):
            gaps = np.flatnonzero(np.isnan(values))
            latent[gaps] = self._new_latent(gaps)
        of_covariates, x_gap = self.latent, np.flatnonzero(self.latent_of >= 0)
        gaps = np.flatnonzero(
            np.isnan(rows.effect) & ~np.isnan(rows.cost) & (not self.design.normal)
        )
        return {
            "x": np.nan_to_num(rows.x).ravel(),
            "x_gap": x_gap,
            "x_gap_latent": self.latent_of.ravel()[x_gap],
            "effect_gap": gaps,
            "effect_gap_latent": self._new_latent(gaps),
            "latent_is_effect": np.arange(self.latent) >= of_covariates,
        }

    def _alternatives(self) -> dict[str, Any]:
        owner = self.rows.owner
        starts = np.flatnonzero((np.diff(owner, prepend=-2) != 0) | (owner < 0))
        sizes = np.diff(starts, append=len(owner))
        several = sizes > 1
        several[0] = True  # So that the table is never empty.
        real = np.arange(sizes.max()) < sizes[several, None]
        table = starts[several, None] + np.arange(sizes.max()) * real
        self.share_of[table[real]] = np.flatnonzero(real)
        self.shares = table.size
        return {
            "certain": self.rows.weight - (self.share_of >= 0),
            "alternatives": table.ravel(),
            "padding": np.where(real, 0, -1000.0),
        }

    def _covariate_regressions(self) -> dict[str, Any]:
        """A category is a chain of binary choices: each level, if none of those before it."""
        rows, coefficients = self.rows, self.coefficients
        every = np.arange(len(rows))
        names = "normal_row normal_x normal_predictor normal_log_sd binary_row binary_value"
        parts: dict[str, list[Any]] = {n: [every[:0]] for n in (*names.split(), "binary_predictor")}
        for at, (covariate, column) in enumerate(coefficients.modelled):
            first = (coefficients.first_modelled + at) * len(rows)
            if covariate.levels:
                # A standardised indicator is positive just where it is set.
                open_ = every[~(rows.x[1 + covariate.columns[0] : 1 + column] > 0).any(axis=0)]
                parts["binary_row"].append(open_)
                parts["binary_value"].append(rows.x[1 + column, open_] > 0)
                parts["binary_predictor"].append(first + open_)
            else:
                parts["normal_row"].append(every)
                parts["normal_x"].append((1 + column) * len(rows) + every)
                parts["normal_predictor"].append(first + every)
                parts["normal_log_sd"].append(np.full(len(rows), coefficients.log_sds + at))
        return {name: np.concatenate(each) for name, each in parts.items()}

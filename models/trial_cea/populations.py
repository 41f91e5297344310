"""Mean costs and effects on their natural scale, averaged over a population's patients."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import csr_array

from models.trial_cea.data import HYPER
from models.trial_cea.evidence import Evidence
from models.trial_cea.rows import Rows, alike, standardised
from schemas.results import Floats, Ints
from schemas.trial_cea.options import QUANTITIES
from schemas.trial_cea.scopes import Scope

IDENTITY, LOG, LOGIT = range(3)
_LINKS = {"normal": IDENTITY, "bernoulli": LOGIT}


@dataclass(frozen=True)
class _Scenario:
    slopes: csr_array
    weight: Floats
    at: Floats
    """A value for each covariate that all patients are given, else NaN."""
    centre_shares: Floats | None = None
    """Of the patients, if the random effects are to average zero over them."""
    is_new: bool = False


class Populations:
    """The patients' covariates; a missing one takes its value in the draw."""

    def __init__(self, evidence: Evidence, patients: Rows) -> None:
        self._evidence, self._design = evidence, evidence.design
        self._analysis = evidence.coefficients.analysis
        self._rng = np.random.default_rng([self._design.options.seed, 1])
        rows, arms = evidence.rows, len(self._design.trial.arms)
        complete = ~np.isnan(patients.x).any(axis=0)
        centre, x, weight = self._alike(patients.cell[complete] // arms, patients.x[:, complete])
        filled = np.flatnonzero((rows.owner >= 0) & ~complete[rows.owner])
        self._centre = np.concatenate([centre, rows.cell[filled] // arms])
        self._x = np.ascontiguousarray(np.hstack([x, rows.x[:, filled]]).T)
        self._weight = np.concatenate([weight, np.ones(len(filled))])
        # Both as places among the kept values, or -1.
        latent = np.hstack([np.full(x.shape, -1), evidence.latent_of[:, filled]]).T
        self._latent = np.where(latent < 0, -1, latent + evidence.latent_values.start).copy()
        share = np.concatenate([np.full(len(weight), -1), evidence.share_of[filled]])
        self._share = np.where(share < 0, -1, share + evidence.latent_values.stop)

        distributions = map(self._design.options.distribution, QUANTITIES)
        self._links = np.array([_LINKS.get(each, LOG) for each in distributions])
        scopes = self._analysis.scopes
        unset = np.full(self._x.shape[1], np.nan)
        self._as_recorded = _Scenario(evidence.coefficients.slopes(), self._weight, unset)
        self._scenarios = [None if s.kind == "centre" else self._scenario(s) for s in scopes]
        self._shifts = np.array([self._shift(scope) for scope in scopes])

    def _alike(self, centre: Ints, x: Floats) -> tuple[Ints, Floats, Floats]:
        """One row for patients who are alike. With no link, continuous covariates may differ."""
        told_apart = [
            column
            for covariate in self._design.trial.covariates.values()
            for column in covariate.columns
            if covariate.levels or not self._design.normal
        ]
        kind = alike(centre, x[1:][told_apart])
        counts = np.bincount(kind)
        held = np.flatnonzero(counts)
        means = np.array([np.bincount(kind, row)[held] for row in (centre, *x)]) / counts[held]
        return np.rint(means[0]).astype(np.int64), means[1:], counts[held].astype(float)

    def _scenario(self, scope: Scope) -> _Scenario:
        """For a scope across centres."""
        design, coefficients = self._design, self._evidence.coefficients
        weight, at = self._weight * design.in_overall[self._centre], self._as_recorded.at.copy()
        for column, value in scope.among.items():
            weight *= np.isclose(self._x[:, 1 + column], standardised(design.trial, column, value))
        for column, value in scope.at.items():
            at[1 + column] = standardised(design.trial, column, value)
        if scope.kind == "new_centre":
            z = design.centres.z.mean(axis=0) if scope.z is None else scope.z
            return _Scenario(coefficients.slopes(z, scope.position), weight, at, is_new=True)
        if not design.hierarchical:
            return _Scenario(self._as_recorded.slopes, weight, at)
        # Centres keep their spread: under a link, a mean over them is not that of an average one.
        z, centre = design.centres.z, design.trial.centre[scope.members(design)]
        shares = np.bincount(centre, minlength=len(z)) / len(centre)
        z = z - shares @ z + z.mean(axis=0)
        if scope.z is not None:
            z = np.where(np.isnan(scope.z), z, scope.z)
        return _Scenario(coefficients.slopes(z), weight, at, shares)

    def _shift(self, scope: Scope) -> Floats:
        """`[quantity, arm]`: each arm's shift times its share of missing values.

        Centres count as they do in the mean: by all their patients, whatever their allocation.
        """
        trial, shifts = self._design.recorded, np.zeros((2, len(self._design.trial.arms)))
        for row, quantity in zip(shifts, QUANTITIES, strict=True):
            for name, shift in getattr(self._design.options.missing_shift, quantity).items():
                members, missing = scope.members(self._design), np.isnan(trial.outcome(quantity))
                in_arm = trial.arm == trial.arms.index(name)
                own, weights = in_arm & members, None
                if own.any():
                    centre = trial.centre[own]
                    weights = (
                        np.bincount(trial.centre[members])[centre] / np.bincount(centre)[centre]
                    )
                share = np.average(missing[own if own.any() else in_arm], weights=weights)
                row[trial.arms.index(name)] = shift * share
        return shifts

    def _sums(self, scenario: _Scenario, kept: Floats) -> tuple[Floats, Floats]:
        """Of outcomes in the data's units `[quantity, centre, arm, draw]`, and of patients."""
        coefficients, kept = self._evidence.coefficients, np.ascontiguousarray(kept)
        values = kept[HYPER : HYPER + coefficients.count]
        if scenario.centre_shares is not None:
            values = coefficients.recentred(values, scenario.centre_shares)
        if scenario.is_new:
            values = coefficients.at_one_centres_level(values, self._rng)
        slopes = (scenario.slopes @ values).reshape(*coefficients.shape, -1)[:2]
        patients = (self._centre, self._x, self._latent, scenario.weight, self._share)
        sums, weights = _totals(slopes, self._links, kept, scenario.at, *patients)
        for own, link, quantity in zip(sums, self._links, QUANTITIES, strict=True):
            scale = self._analysis.scales[quantity]
            if link == IDENTITY:
                own[:] = scale.origin * weights[:, None] + scale.unit * own
            else:
                own *= np.exp(scale.origin)
        return sums, weights

    def of_centres(self, kept: Floats) -> Floats:
        """`[quantity, centre, arm, draw]`, before any shift."""
        sums, weights = self._sums(self._as_recorded, kept)
        return sums / weights[:, None]

    def means(self, kept: Floats) -> Floats:
        """`[scope, quantity, arm, draw]`, from the density's kept values."""
        means = np.empty((*self._shifts.shape, kept.shape[1]))
        if None in self._scenarios:
            of_centres = self.of_centres(kept)
        for mean, scope, scenario in zip(
            means, self._analysis.scopes, self._scenarios, strict=True
        ):
            if scenario is None:
                mean[:] = of_centres[:, scope.position]
            else:
                sums, weights = self._sums(scenario, kept)
                mean[:] = sums.sum(axis=1) / weights.sum(axis=0)
        if self._design.control_cost is not None:
            means[:, QUANTITIES.index("cost"), 0] = self._design.control_cost
        return means + self._shifts[..., None]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _totals(
    slopes: Floats,
    links: Ints,
    kept: Floats,
    at: Floats,
    centre: Ints,
    x: Floats,
    latent: Ints,
    weight: Floats,
    share: Ints,
) -> tuple[Floats, Floats]:
    """Weighted sums of expected outcomes `[quantity, centre, arm, draw]`, and of the weights."""
    _, centres, arms, columns, draws = slopes.shape
    sums, weights = np.zeros((2, centres, arms, draws)), np.zeros((centres, draws))
    values, own, mean = np.empty((columns, draws)), np.empty(draws), np.empty(draws)
    for row in range(len(centre)):
        if weight[row] == 0:
            continue
        j = centre[row]
        for draw in range(draws):
            own[draw] = weight[row] * (kept[share[row], draw] if share[row] >= 0 else 1.0)
            weights[j, draw] += own[draw]
        for column in range(columns):
            if not np.isnan(at[column]):
                values[column] = at[column]
            elif latent[row, column] < 0:
                values[column] = x[row, column]
            else:
                for draw in range(draws):
                    values[column, draw] = kept[latent[row, column], draw]
        for outcome in range(2):
            for arm in range(arms):
                mean[:] = 0
                for column in range(columns):
                    slope = slopes[outcome, j, arm, column]
                    for draw in range(draws):
                        mean[draw] += slope[draw] * values[column, draw]
                if links[outcome] == LOG:
                    for draw in range(draws):
                        mean[draw] = np.exp(mean[draw])
                elif links[outcome] == LOGIT:
                    for draw in range(draws):
                        mean[draw] = 1 / (1 + np.exp(-mean[draw]))
                total = sums[outcome, j, arm]
                for draw in range(draws):
                    total[draw] += own[draw] * mean[draw]
    return sums, weights

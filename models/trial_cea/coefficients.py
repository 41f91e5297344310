"""Every coefficient of the model, its prior, and the predictors that it enters.

The coefficients are the fixed ones, then the effect's random effects, then the cost's. They make a
slope on each covariate (the first being the constant) for each regression, centre and arm.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
from scipy.sparse import csr_array

from models.inference.spread import shape_of
from schemas.results import Floats, Ints
from schemas.spread_priors import HalfNormalSpread
from schemas.trial_cea.options import QUANTITIES
from schemas.trial_cea.priors import NormalPrior
from schemas.trial_cea.spec import Analysis
from schemas.trial_cea.terms import Place

ANY_COST = 2
"""The regression of whether there is a cost follows those of effect and cost."""
NUISANCE_SD = {"level": 2.5, "slope": 1.0, "centre": 1.0, "centre_and_arm": 0.5, "log_sd": 1.0}
"""Of the zero-mean normal priors in the regressions of zero costs and incomplete covariates."""


def rounded(values: Floats) -> Floats:
    """Without the last digits, which a change of units alters, so that the draws stay the same."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.rint(fraction * 2.0**32), exponent - 32)


@dataclass(frozen=True)
class Fixed:
    """It is reported, if it has a name, as `origin + unit × value`, or the exponential of that."""

    name: str | None = None
    mean: float = 0.0
    sd: float = 1.0
    origin: float = 0.0
    unit: float = 1.0
    logged: bool = False
    regression: int = -1
    place: Place = Place()  # noqa: RUF009  It is frozen.


def _stated(name: str, prior: NormalPrior, origin: float, unit: float, **more: object) -> Fixed:
    return Fixed(name, (prior.mean - origin) / unit, prior.sd / unit, origin, unit, **more)  # type: ignore[arg-type]


class Coefficients:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.design = analysis, analysis.design
        trial = self.design.trial
        gaps = np.isnan(trial.x).sum(axis=1)
        incomplete = sorted(trial.incomplete, key=lambda each: gaps[each.columns[0]])
        self.modelled = [(each, column) for each in incomplete for column in each.columns]
        """The columns with regressions of their own, each given the covariates before it."""
        self.first_modelled = 2 + self.design.hurdle
        self.shape = (self.first_modelled + len(self.modelled), *trial.shape, 1 + len(trial.x))
        """`regression, centre, arm, covariate`."""
        self.fixed = [*self._spreads(), *self._terms(), *self._any_cost(), *self._covariates()]
        self.log_sds = len(self.fixed)
        """Where the modelled columns' log SDs start."""
        self.fixed += [Fixed(sd=NUISANCE_SD["log_sd"])] * len(self.modelled)

        centres, arms = trial.shape
        loadings = np.zeros((arms, 0))
        if self.design.random_intercepts:
            loadings = np.ones((arms, 1))
        elif self.design.random_differences:
            # A correlation of 0.5 gives the difference between any two arms the same variance.
            root = np.linalg.cholesky((np.eye(arms - 1) + 1) / 2)
            loadings = np.vstack([np.zeros(arms - 1), root])
        # A level that is shrunk is that of the arms' average, or the choice of control would count.
        self.loadings = np.array(
            [loadings - self.design.shares_level(q) * loadings.mean(axis=0) for q in QUANTITIES]
        )
        """`[quantity, arm, random effect]` of one centre."""
        centres += sum(scope.kind == "new_centre" for scope in analysis.scopes)
        self.random = max(1, centres * loadings.shape[1])
        """Of each outcome. A model without any has one that enters nothing."""
        self.count = len(self.fixed) + 2 * self.random

    @property
    def theta_unit(self) -> float:
        return self.analysis.scales["cost"].unit / self.analysis.scales["effect"].unit

    def _spreads(self) -> Iterator[Fixed]:
        (groups, group), priors = self.design.groups, self.analysis.priors
        costless = {groups[at] for at in group[:, 0]} if self.design.is_fixed("cost") else set()
        for quantity in QUANTITIES:
            prior = getattr(priors, f"sigma_{quantity}")
            origin = log(self.analysis.scales[quantity].unit)
            for each in groups:
                if prior is None or (quantity == "cost" and each in costless):
                    yield Fixed()
                else:
                    name = f"sigma_{quantity}[{each}]"
                    yield Fixed(name, prior.meanlog - origin, prior.sdlog, origin, logged=True)
        assert priors.theta is not None
        for each in groups:
            theta = _stated(f"theta[{each}]", priors.theta, 0, self.theta_unit)
            yield Fixed() if each in costless else theta
        if self.design.hurdle:
            unit = 1 / self.analysis.scales["effect"].unit
            sd = NUISANCE_SD["slope"] / unit / np.nanstd(self.design.trial.effect, ddof=1)
            yield Fixed("theta_any_cost", 0, sd, 0, unit)
        else:
            yield Fixed()

    def _terms(self) -> Iterator[Fixed]:
        priors = self.analysis.priors
        for term in self.analysis.terms:
            scale, prior = self.analysis.scales[term.quantity], priors.parameters.get(term.name)
            if prior is None:
                per_sd = getattr(priors, f"{term.role}_{term.quantity}")
                per_unit = {"mean": per_sd.mean / term.per, "sd": per_sd.sd / term.per}
                prior = per_sd.model_copy(update=per_unit)
            origin = scale.origin * (term.role == "intercept")
            where = {"regression": QUANTITIES.index(term.quantity), "place": term.place}
            yield _stated(term.name, prior, origin, scale.unit / term.per, **where)

    def _any_cost(self) -> Iterator[Fixed]:
        if not self.design.hurdle:
            return
        trial = self.design.trial

        def term(label: str, prior: str, place: Place, per: float = 1.0) -> Fixed:
            name, sd = f"any_cost[{label}]", NUISANCE_SD[prior]
            return Fixed(name, sd=sd, unit=1 / per, regression=ANY_COST, place=place)

        arms = self.design.modelled_arms("cost")
        for arm, name in arms:
            yield term(f"arm: {name}", "level", Place(arm=arm))
        for column in trial.columns_of(self.design.options.covariates.of("cost")):
            label = f"slope: {trial.column_names[column]}"
            yield term(label, "slope", Place(column=column), trial.x_sd[column])
        for centre, name in enumerate(trial.centres if len(trial.centres) > 1 else ()):
            yield term(f"centre: {name}", "centre", Place(centre))
            for arm, arm_name in arms:
                if trial.patients[centre, arm]:
                    label = f"centre and arm: {name}, {arm_name}"
                    yield term(label, "centre_and_arm", Place(centre, arm))

    def _covariates(self) -> Iterator[Fixed]:
        trial = self.design.trial
        columns = [column for _, column in self.modelled]
        complete = [column for column in range(len(trial.x)) if column not in columns]
        for at, (covariate, _) in enumerate(self.modelled):
            given = complete + [each for each in columns[:at] if each not in covariate.columns]
            places = [("level", Place()), *(("slope", Place(column=each)) for each in given)]
            if len(trial.centres) > 1:
                places += [("centre", Place(centre)) for centre in range(len(trial.centres))]
            for prior, place in places:
                yield Fixed(sd=NUISANCE_SD[prior], regression=self.first_modelled + at, place=place)

    @cached_property
    def priors(self) -> dict[str, Floats]:
        """The fields of the compiled model's data that hold them, in standardised units."""
        priors, shapes = self.analysis.priors, []
        for quantity in QUANTITIES:
            prior, unit = getattr(priors, f"tau_{quantity}"), self.analysis.scales[quantity].unit
            if prior is None:
                prior, unit = HalfNormalSpread(dist="half_normal", sd=1), 1.0
            shape = shape_of(prior) * unit ** np.array([-1, 1, 0, 0, 1, 2, 2])
            shape[2] -= 2 * shape[3] * log(unit)
            shapes.append(shape)
        slope = np.array([0.0, 1.0])
        if priors.slope is not None:
            slope = np.array([priors.slope.mean, priors.slope.sd]) / self.theta_unit
        return {
            "prior_mean": np.array([each.mean for each in self.fixed]).round(10) + 0.0,
            "prior_sd": rounded(np.array([each.sd for each in self.fixed])),
            "tau_shape": rounded(np.array(shapes).T),
            "slope_prior": rounded(slope),
        }

    @cached_property
    def _places(self) -> Ints:
        """`regression, centre, arm, column, centre_column` of each fixed one; -1 for None."""
        rows = [(each.regression, *vars(each.place).values()) for each in self.fixed]
        return np.array([[-1 if at is None else at for at in row] for row in rows]).T

    def slopes(self, z: Floats | None = None, random_of: int | None = None) -> csr_array:
        """From the coefficients to the slopes, flattened.

        By default as in the trial. Otherwise the centres have the covariates `z`, and all have the
        random effects of the centre `random_of`.
        """
        _, centres, arms, _ = self.shape
        regression, centre, arm, column, centre_column = self._places
        in_centre = (centre[:, None] < 0) | (centre[:, None] == np.arange(centres))
        in_arm = (arm[:, None] < 0) | (arm[:, None] == np.arange(arms))
        in_arm[regression < 0] = False
        term, j, a = np.nonzero(in_centre[:, :, None] & in_arm[:, None])
        factors = np.ones((centres, len(self.design.centres.covariates) + 1))
        factors[:, :-1] = self.design.centres.standardised(
            self.design.centres.z if z is None else z
        )
        rows = [np.ravel_multi_index((regression[term], j, a, column[term] + 1), self.shape)]
        sources, weights = [term], [factors.round(10)[j, centre_column[term]]]

        j, outcome, a, k = np.nonzero(
            np.broadcast_to(self.loadings, (centres, *self.loadings.shape))
        )
        first = (j if random_of is None else random_of) * self.loadings.shape[2]
        rows.append(np.ravel_multi_index((outcome, j, a, 0), self.shape))
        sources.append(len(self.fixed) + outcome * self.random + first + k)
        weights.append(self.loadings[outcome, a, k])
        where = np.concatenate(rows), np.concatenate(sources)
        return csr_array((np.concatenate(weights), where), (np.prod(self.shape), self.count))

    def recentred(self, values: Floats, shares: Floats) -> Floats:
        """`[coefficient, draw]`, with random effects that average 0 by these centres' shares."""
        values, draws = values.copy(), values.shape[1]
        random = values[len(self.fixed) :].reshape(2, -1, self.loadings.shape[2] * draws)
        random -= (shares @ random[:, : len(shares)])[:, None]
        return values

    def at_one_centres_level(self, values: Floats, rng: np.random.Generator) -> Floats:
        """`[coefficient, draw]`, with every centre at the level of one, picked anew in each draw.

        Under a link a difference grows with the level, and a new centre's is unknown.
        """
        regression, centre = self._places[:2]
        values, draws = values.copy(), np.arange(values.shape[1])
        picked = rng.integers(self.shape[1], size=len(draws))
        for at, quantity in enumerate(QUANTITIES):
            if self.design.shares_level(quantity):
                departures = np.flatnonzero((regression == at) & (centre >= 0))
                values[departures] = values[departures[picked], draws]
        return values

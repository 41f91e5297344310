"""The quantities that a trial's fit stores, and sampling them."""

from dataclasses import dataclass

import numpy as np

from models.control import Control
from models.inference.convergence import Posterior
from models.inference.density import compiled
from models.inference.sampling import sample
from models.inference.target import Target
from models.trial_cea.approximation import Plain, transported_density
from models.trial_cea.coefficients import Coefficients
from models.trial_cea.data import GENERAL, HYPER, NORMAL
from models.trial_cea.evidence import Evidence, is_general
from models.trial_cea.populations import Populations
from models.trial_cea.rows import likelihood_rows, patient_rows
from schemas.results import Floats, Row
from schemas.trial_cea.options import QUANTITIES
from schemas.trial_cea.spec import Analysis

ADVICE = (
    "With few centres or patients, narrower priors.tau_cost and priors.tau_effect usually help, as "
    "do fewer covariates, variances by_arm, or pooling."
)
BETWEEN_CENTRES = ("tau_effect", "tau_cost", "slope", "tau_cost_total")
_SLOPES_AT_ONCE = 1_000_000


class Quantities:
    """The increments, the arms' overall means, the parameters and the deviance, in that order."""

    def __init__(self, evidence: Evidence, populations: Populations) -> None:
        self._evidence, self._populations = evidence, populations
        coefficients, design = evidence.coefficients, evidence.design
        self._analysis = analysis = coefficients.analysis
        self._increments = np.array(
            [
                (scope, quantity, arm)
                for scope, each in enumerate(analysis.scopes)
                for quantity in range(2)
                for arm in each.arms
            ]
        ).T
        # A centre with no values has only the prior for its level, though not for its differences.
        self._levels = {
            f"mean_{quantity}[{name}]": (0, at, arm)
            for at, quantity in enumerate(QUANTITIES)
            if design.random_intercepts
            or design.shares_level(quantity)
            or design.held(quantity)[design.in_overall].any(1).all()
            for arm, name in design.modelled_arms(quantity)
        }
        self._named = [at for at, each in enumerate(coefficients.fixed) if each.name]
        named = [coefficients.fixed[at] for at in self._named]
        self._origin = np.array([[each.origin] for each in named])
        self._unit = np.array([[each.unit] for each in named])
        self._logged = np.array([each.logged for each in named])
        self._constant = evidence.omitted_constant()
        self.names = (
            *analysis.increment_names(),
            *self._levels,
            *(BETWEEN_CENTRES if design.hierarchical else ()),
            *(str(each.name) for each in named),
            "deviance",
        )
        self._kept_total: Floats | float = 0.0
        self._kept_count = 0

    def mean_kept(self) -> Floats:
        """Over every draw made, as the random effects and latent values are not stored."""
        return np.asarray(self._kept_total / self._kept_count)

    def __call__(self, kept: Floats) -> Floats:
        self._kept_total += kept.sum(axis=1)
        self._kept_count += kept.shape[1]
        at_once = max(1, _SLOPES_AT_ONCE // int(np.prod(self._evidence.coefficients.shape)))
        starts = range(0, kept.shape[1], at_once)
        return np.hstack([self._of(kept[:, start : start + at_once]) for start in starts])

    def _of(self, kept: Floats) -> Floats:
        means = self._populations.means(kept)
        scope, quantity, arm = self._increments
        parts = [means[scope, quantity, arm] - means[scope, quantity, 0]]
        parts += [means[level] for level in self._levels.values()]
        if self._evidence.design.hierarchical:
            effect, cost = (self._analysis.scales[each].unit for each in QUANTITIES)
            tau_effect, tau_cost, slope = kept[:HYPER] * [[effect], [cost], [cost / effect]]
            parts += [tau_effect, tau_cost, slope, np.hypot(tau_cost, slope * tau_effect)]
        fixed = self._origin + self._unit * kept[HYPER:][self._named]
        fixed[self._logged] = np.exp(fixed[self._logged])
        deviance = -2 * (kept[self._evidence.log_likelihood] + self._constant)
        return np.vstack([*parts, fixed, deviance])


@dataclass(frozen=True)
class Fit:
    coefficients: Coefficients
    posterior: Posterior
    deviance: Row
    centre_means: Floats
    """`[quantity, centre, arm]`, at the posterior mean of the coefficients."""


def fit(analysis: Analysis, control: Control) -> Fit:
    design, options = analysis.design, analysis.design.options
    with control.compiling():
        compiled(GENERAL if is_general(design) else NORMAL)
    with control.timing("approximating"):
        patients = patient_rows(analysis)
        evidence = Evidence(Coefficients(analysis), likelihood_rows(analysis, patients))
        populations = Populations(evidence, patients)
        quantities = Quantities(evidence, populations)
        plain = Plain(evidence)
        density = transported_density(evidence, plain, lambda: control.report("approximating", 0))
    # A row here has several predictors and links, and so costs as much as many simple ones.
    regressions, _, _, columns = evidence.coefficients.shape
    rows = len(evidence.rows) * (10 + 2 * regressions * columns)
    target = Target(density, quantities, quantities.names, advice=ADVICE, rows=rows)
    posterior = sample(target, options.sampling, options.seed, control)

    mean = float(posterior.stored[-1].mean())
    pd = mean + 2 * (plain.log_likelihood(quantities.mean_kept()) + evidence.omitted_constant())
    points = sum(int((~np.isnan(design.trial.outcome(each))).sum()) for each in QUANTITIES)
    deviance: Row = {"data_points": points, "resdev": mean, "pd": None, "dic": None}
    if np.isfinite(pd):
        deviance |= {"pd": pd, "dic": mean + pd}
    centre_means = populations.of_centres(quantities.mean_kept()[:, None])[..., 0]
    return Fit(evidence.coefficients, posterior, deviance, centre_means)

"""Whether a candidate does more than the luckiest of as many useless ones would.

A fixed-effect DIC takes all heterogeneity for evidence, so with few studies some useless candidate
is often key. Under random effects its slope is judged against that heterogeneity instead.
"""

from statistics import NormalDist

from models.model_selection.fits import Fits
from schemas.meta_analysis.names import indexed
from schemas.model_selection.family import Family, Model
from schemas.results import Row

LEVEL = 0.05


def beyond_chance(family: Family, fits: Fits) -> dict[Model, bool]:
    """For each random-effects model with a candidate, by Bonferroni's rule over all of step 2."""
    added = {model: _added(family, fits, model) for model, fit in fits.done.items() if fit.step > 1}
    tried = sum(len(rows) for m, rows in added.items() if (m.effects, fits[m].step) == ("fixed", 2))
    hurdle = -NormalDist().inv_cdf(LEVEL / 2 / max(tried, 1))
    return {
        model: any(abs(row["mean"]) > hurdle * row["sd"] for row in rows)
        for model, rows in added.items()
        if model.effects == "random"
    }


def _added(family: Family, fits: Fits, model: Model) -> list[Row]:
    """What the plain model takes to be 0: slopes, and differences within its groups."""
    tables = fits[model].result.tables
    own = set()
    for row in tables.get("slopes", ()):
        if any(f"{row['covariate']}=".startswith(f"{name}=") for name in model.covariates):
            own |= {row["parameter"], indexed("beta", row["covariate"])}
    slopes = [row for row in tables["parameters"] if row["name"] in own]
    return slopes + [
        row
        for row in tables["contrasts"]
        if family.splits(model.grouping, row["treatment"], row["versus"])
    ]

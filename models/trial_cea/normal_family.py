"""Normal costs and effects with complete covariates: the common case, in the smallest graph."""

import pymc as pm

from models.inference.graph import Tensor, Transported
from models.trial_cea.data import NormalData as Data
from models.trial_cea.likelihood import normal_costs, normal_effects, spreads_of
from models.trial_cea.model import transport

__all__ = ["Data", "build"]


def build(z: Tensor, data: Data) -> Transported:
    def likelihood(fixed: Tensor, predictors: Tensor) -> list[Tensor]:
        spreads, count, rows = spreads_of(fixed, data), data.group.shape[0], slice(None)
        effects = normal_effects(data, spreads, predictors[:count], rows)
        costs = normal_costs(data, spreads, predictors[count:], effects.residual, rows)
        total = (effects.log_likelihood + costs).sum()
        pm.Potential("patients", total)
        return [total[None]]

    return transport(z, data, likelihood, {})

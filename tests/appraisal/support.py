"""Appraising samples directly, with no model before them."""

import numpy as np

from models.appraisal.appraise import appraise
from models.appraisal.sample import Sample, sample_from_psa
from models.control import Control
from schemas.appraisal.spec import AppraisalSpec, check_psa


class Questions(AppraisalSpec):
    kind: str = "decision"

    def check(self, find_job=lambda _: None):
        return check_psa(self, find_job)


def ask(sample, seed=1, **questions):
    return appraise(sample, Questions(**questions), np.random.default_rng(seed), Control(600))


def uploaded(psa, **questions):
    return sample_from_psa(Questions(psa=psa, **questions).check(), {})


def versus_nothing(cost, effect, parameters=None, heterogeneity=None):
    """Two strategies, from their differences."""
    cost, effect = np.broadcast_arrays(cost, effect)
    both = [np.array([np.zeros(each.shape), each]) for each in (cost, effect)]
    return Sample(("old", "new"), *both, parameters or {}, heterogeneity or {})


def row(appraisal, table, **where):
    (found,) = (r for r in appraisal.tables[table] if all(r[k] == v for k, v in where.items()))
    return found


def codes(appraisal):
    return {warning.code for warning in appraisal.warnings}

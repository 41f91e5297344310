"""From value per person to value for all whom a decision affects."""

import numpy as np

from schemas.appraisal.spec import Population
from schemas.results import Floats


def people(population: Population, after: Floats | float = 0.0) -> Floats:
    """The discounted number who are treated later than `after` years from now."""
    ends = np.append(np.arange(np.ceil(population.years)), population.years)
    each_year = population.per_year * np.diff(ends) * (1 + population.discount) ** -ends[:-1]
    remaining = np.append(each_year[::-1].cumsum()[::-1], 0)
    return np.asarray(np.interp(after, ends, remaining))

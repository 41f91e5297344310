"""Log probabilities from linear predictors, written once for NumPy and for PyTensor.

Under a vague prior a predictor can reach the hundreds, so each stays finite far into its tails.
"""

from typing import Any


def logit(eta: Any, maths: Any) -> tuple[Any, Any]:
    """The logs of the probabilities of an event and of none."""
    softplus = maths.softplus(eta)
    return eta - softplus, -softplus


def probit(eta: Any, maths: Any) -> tuple[Any, Any]:
    far = abs(eta) / 2**0.5
    near = maths.minimum(far, 25.0)  # Beyond this erfc underflows, and its log goes on as -far².
    share = maths.erfc(near) / 2
    tail, body = maths.log(share) + near**2 - far**2, maths.log1p(-share)
    return maths.where(eta < 0, tail, body), maths.where(eta < 0, body, tail)


def cloglog(eta: Any, maths: Any) -> tuple[Any, Any]:
    hazard = maths.exp(maths.clip(eta, -40.0, 6.0))
    return maths.log(-maths.expm1(-hazard)) + maths.minimum(eta + 40, 0.0), -rate(eta, maths)


def rate(eta: Any, maths: Any) -> Any:
    return maths.exp(maths.minimum(eta, 200.0))


def between(above: Any, below: Any, lower: Any, upper: Any, maths: Any) -> Any:
    """The log probability between two thresholds, worked out in whichever tail is nearer.

    `above` and `below` are a link's two logs at every threshold; `lower` and `upper` are places.
    """
    from_above = above[lower] < below[upper]
    whole = maths.where(from_above, above[lower], below[upper])
    beyond = maths.where(from_above, above[upper], below[lower])
    return whole + maths.log(-maths.expm1(maths.minimum(beyond - whole, -1e-300)))


BINOMIAL = {"logit": logit, "probit": probit, "cloglog": cloglog}

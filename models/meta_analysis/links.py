"""Log probabilities from linear predictors, written once for NumPy and for PyTensor.

Under a vague prior a predictor can reach the hundreds, so each stays finite far into its tails.
"""

from typing import Any

OUTERMOST = 1e5
"""Stands for the infinite cutpoints below the lowest category and above the highest."""


def logit(eta: Any, maths: Any) -> tuple[Any, Any]:
    """The logs of the probabilities of an event and of none."""
    softplus = maths.softplus(eta)
    return eta - softplus, -softplus


def probit(eta: Any, maths: Any) -> tuple[Any, Any]:
    far = abs(eta) / 2**0.5
    near = maths.minimum(far, 25.0)  # Beyond this erfc underflows, and its asymptote takes over.
    tail = (
        maths.log(maths.erfc(near) / 2)
        + near**2
        - far**2
        - maths.log(maths.maximum(far, 25.0) / 25)
    )
    body = maths.log1p(-maths.exp(tail))
    return maths.where(eta < 0, tail, body), maths.where(eta < 0, body, tail)


def cloglog(eta: Any, maths: Any) -> tuple[Any, Any]:
    hazard = maths.exp(maths.clip(eta, -40.0, 6.0))
    return maths.log(-maths.expm1(-hazard)) + maths.minimum(eta + 40, 0.0), -rate(eta, maths)


def rate(eta: Any, maths: Any) -> Any:
    return maths.exp(maths.minimum(eta, 200.0))


def between(link: Any, upper: Any, lower: Any, maths: Any) -> Any:
    """log(F(upper) - F(lower)) for a symmetric link, worked out in whichever tail is nearer."""
    mirrored = upper + lower > 0
    high = link(maths.where(mirrored, -lower, upper), maths)[0]
    low = link(maths.where(mirrored, -upper, lower), maths)[0]
    return high + maths.log(-maths.expm1(maths.minimum(low - high, -1e-300)))


BINOMIAL = {"logit": logit, "probit": probit, "cloglog": cloglog}

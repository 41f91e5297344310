"""The meta-analysis with one term of its Jacobian dropped: that of the random effects."""

from dataclasses import replace
from unittest.mock import patch

from models.meta_analysis import model
from models.meta_analysis.model import Data

__all__ = ["Data", "build"]


def build(z, data):
    right = model._noise

    def wrong(*arguments):
        return replace(right(*arguments), log_jacobian=0.0)

    with patch.object(model, "_noise", wrong):
        return model.build(z, data)

"""The meta-analysis with one term of its Jacobian dropped: that of the random effects."""

from dataclasses import replace
from unittest.mock import patch

from models.meta_analysis import blocks, plain
from models.meta_analysis.plain import Data

__all__ = ["Data", "build"]


def build(z, data):
    right = blocks.noise_block

    def wrong(*arguments):
        return replace(right(*arguments), log_jacobian=0.0)

    with patch.object(blocks, "noise_block", wrong):
        return plain.build(z, data)

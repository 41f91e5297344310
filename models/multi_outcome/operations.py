"""The compiled loops of `likelihood.py` and `change.py`, as operations in a PyTensor graph."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_funcify, numba_njit

from models.inference.graph import Tensor
from models.multi_outcome.change import pull_back, push
from models.multi_outcome.likelihood import Blocks, log_likelihood


class _Loops(Op):
    """Its first output has a gradient by its first `moving` inputs. The others are data."""

    __props__ = ()
    dimensions: ClassVar[tuple[int, ...]]
    """Of each output."""
    moving: ClassVar[int] = 0
    compute: Callable[..., Any]

    def make_node(self, *inputs: Tensor) -> Any:
        return Apply(self, inputs, [pt.tensor(shape=(None,) * each) for each in self.dimensions])

    def perform(self, node: Any, inputs: Any, outputs: Any) -> None:
        for output, value in zip(outputs, self.compute(*inputs), strict=True):
            output[0] = value

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        others = [False] * (len(node.outputs) - 1)
        return [[place < self.moving, *others] for place in range(len(node.inputs))]

    def gradients(self, inputs: Any, outputs: Any, by_output: Tensor) -> list[Tensor]:
        raise NotImplementedError

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        constant = [disconnected_type() for _ in inputs[self.moving :]]
        return [*self.gradients(inputs, outputs, cotangents[0]), *constant]


@numba_funcify.register(_Loops)
def _compile(op: _Loops, **_: Any) -> Any:
    return numba_njit(op.compute)


class Likelihood(_Loops):
    dimensions, moving = (0, 1, 0), 2

    @staticmethod
    def compute(theta: Any, cv: Any, *data: Any) -> Any:
        gradient, fitted = np.empty(len(theta)), np.empty(len(theta))
        deviance = np.empty(len(data[0]))
        total, by_cv = log_likelihood(Blocks(*data), theta, cv.item(), gradient, fitted, deviance)
        return np.array(total), gradient, np.array(by_cv)

    def gradients(self, inputs: Any, outputs: Any, by_output: Tensor) -> list[Tensor]:
        return [by_output * gradient for gradient in outputs[1:]]


class Push(_Loops):
    dimensions, moving = (1, 2), 3

    @staticmethod
    def compute(z: Any, tau: Any, *rest: Any) -> Any:
        return push(z, tau.item(), *rest)

    def gradients(self, inputs: Any, outputs: Any, by_output: Tensor) -> list[Tensor]:
        *others, _bending, cross = inputs
        return _PullBack().make_node(by_output, *outputs, *others, cross).outputs


class _PullBack(_Loops):
    dimensions = (1, 0, 1)

    @staticmethod
    def compute(by_values: Any, values: Any, steps: Any, z: Any, tau: Any, *rest: Any) -> Any:
        by_z, by_tau, by_distance = pull_back(by_values, values, steps, z, tau.item(), *rest)
        return by_z, np.array(by_tau), by_distance

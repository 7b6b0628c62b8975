"""Leaves as whole numbers, whose sums have no rounding.

The kernels add a leaf where a run of points starts, and take it away where the run ends. In floats
that would leave 1e-17 for a leaf of 0, and nothing of the leaves that follow one of 1e18. In whole
numbers it leaves no trace, and all kernels give the same bits.
"""

import numpy as np

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.trees.forest import Nodes

_BITS = 60  # of the largest possible sum
_SPARE_BITS = 34  # that a sum of the smallest leaves must keep
_MAX_DIGITS = 6


def in_whole_numbers(nodes: Nodes) -> tuple[Nodes, np.ndarray]:
    """Nodes whose leaves are int64 digits, and each digit's unit. Splits get the value 0.

    One digit is enough unless the leaves differ hugely in size. Each digit of a score becomes a
    score of its own.
    """
    rest = np.where(nodes.column[:, None] < 0, nodes.value, 0)
    sizes = abs(rest)
    smallest = sizes.min(where=sizes > 0, initial=np.inf)
    fine_enough = smallest * 2.0**-_SPARE_BITS * len(nodes.first_output)
    digits: list[np.ndarray] = []
    units: list[float] = []
    while True:
        largest_sum = np.maximum.reduceat(sizes.ravel(), nodes.starts[:-1] * sizes.shape[1]).sum()
        if not np.isfinite(largest_sum) or len(digits) == _MAX_DIGITS:
            raise UnsupportedModel("the leaves are not finite, or differ too much in size")
        units.append(np.ldexp(1.0, max(np.frexp(largest_sum)[1] - _BITS, -1074)))
        digits.append(np.rint(np.divide(rest, units[-1], out=sizes), out=sizes).astype(np.int64))
        if units[-1] <= fine_enough or not largest_sum:
            break
        rest -= digits[-1] * units[-1]
        sizes = abs(rest)
    value = digits[0] if len(digits) == 1 else np.stack(digits, axis=-1).reshape(len(rest), -1)
    whole = nodes._replace(value=value, first_output=nodes.first_output * len(digits))
    return whole, np.array(units)

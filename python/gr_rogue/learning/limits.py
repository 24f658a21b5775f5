"""Bounds on what the default model may learn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gr_rogue.learning.exemplars import Floats
from gr_rogue.quantities import Tolerance


class Limits(NamedTuple):
    """The `Tolerance` of each quantity of a description, as arrays."""

    least_tolerance: Floats
    own_tolerance: Floats
    kind_tolerance: Floats
    most_tolerance: Floats
    least_scatter: Floats
    most_scatter: Floats

    @classmethod
    def of(cls, tolerances: Sequence[Tolerance]) -> "Limits":
        rows = [(one.least, one.own, one.kind, one.most, *one.scatter) for one in tolerances]
        return cls(*np.array(rows, np.float32).T)

"""Sorting a handful of values in compiled code, where NumPy's sort would allocate and compile for seconds."""

from numpy.typing import NDArray

from gr_rogue.jit import inner


@inner
def insert_sorted(values: NDArray, count: int, value: float) -> None:
    """Put `value` in its place among the first `count` values, which are in rising order."""
    place = count
    while place and values[place - 1] > value:
        values[place] = values[place - 1]
        place -= 1
    values[place] = value

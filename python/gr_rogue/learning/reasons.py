"""Says in the user's units how a row differs from the most similar known devices."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from gr_rogue.learning.descriptions import Columns, Description
from gr_rogue.learning.habits import Habits
from gr_rogue.learning.profiles import DefaultProfile, PaperProfile

#: The start of a clause about one quantity, and how to write its values.
Wording = tuple[str, Callable[[float], str]]

_SIMILAR = 5
_MOST_CLAUSES = 3
#: Departures below this many margins are not worth a clause.
_NOTABLE = 1.5
_NOTHING = "its habits are like those of known devices"
_plain = "{:.3g}".format

_SHAPE: list[Wording] = [
    ("its distance from the mean row is", _plain),
    ("its share outside the usual patterns is", "{:.0%}".format),
    ("its largest difference from the mean row is", _plain),
]


def explain_default(profile: DefaultProfile, rows: NDArray, features: Sequence[str]) -> list[str]:
    """Name each row's largest departures, beside the range among the exemplars nearest it."""
    description, exemplars = profile.description, profile.exemplars
    measures = description.describe(rows)
    # At a small site the second nearest emitter may be of quite another kind.
    nearest = exemplars.nearest(measures, 1 if profile.rank == 1 else _SIMILAR)
    sizes = np.abs(exemplars.departures(measures, nearest[:, min(profile.rank, nearest.shape[1]) - 1]))
    similar = exemplars.centers[nearest]
    own, low, high = (
        description.restore(values.astype(np.float64)).tolist()
        for values in (measures.values, np.fmin.reduce(similar, axis=1), np.fmax.reduce(similar, axis=1))
    )
    wordings = _wordings(description, features)
    others = (
        "the most similar known devices" if isinstance(description, Habits) else "the most similar known rows"
    )
    largest = np.argsort(-sizes, axis=1)[:, :_MOST_CLAUSES].tolist()
    notable = (sizes >= np.maximum(sizes.max(axis=1, keepdims=True) / 3, _NOTABLE)).tolist()

    def clause(row: int, at: int) -> str:
        start, write = wordings[at]
        return f"{start} {write(own[row][at])}; {others}: {_span(write, low[row][at], high[row][at])}"

    return [_join([clause(row, at) for at in largest[row] if notable[row][at]]) for row in range(len(rows))]


def explain_paper(profile: PaperProfile, rows: NDArray, features: Sequence[str]) -> list[str]:
    """Name the column in which each row is furthest from the mean, which is all that this model keeps."""
    scaled = profile.description
    furthest = np.abs(scaled.scale(rows) - scaled.means / scaled.maxima).argmax(axis=1)
    columns = np.take(scaled.columns, furthest) if scaled.columns else furthest
    return [
        f"{_column_name(features, column)} is {row[column]:.6g}; the baseline's mean: {mean:.6g}"
        if not math.isnan(row[column])
        else _NOTHING
        for row, column, mean in zip(rows, columns, scaled.means[furthest], strict=True)
    ]


def _join(clauses: list[str]) -> str:
    return ". ".join([*clauses[:1], *(later[0].upper() + later[1:] for later in clauses[1:])]) or _NOTHING


def _wordings(description: Description, features: Sequence[str]) -> list[Wording]:
    if isinstance(description, Columns):
        return [(f"{_column_name(features, at)} is", "{:.4g}".format) for at in range(len(description.knees))]
    if not isinstance(description, Habits):
        return _SHAPE
    in_our_units = "carrier_hz" in features
    return [
        (quantity.wording or f"its {quantity.name} is", quantity.write if in_our_units else _plain)
        for quantity in description.quantities
    ]


def _span(write: Callable[[float], str], low: float, high: float) -> str:
    """``95 to 110 ms``, with the unit once if the ends share it."""
    first, last = write(low), write(high)
    if first == last:
        return first
    number, _, unit = first.partition(" ")
    return f"{number if last.endswith(' ' + unit) else first} to {last}"


def _column_name(features: Sequence[str], index: int) -> str:
    return features[index] if features else f"column {index + 1}"

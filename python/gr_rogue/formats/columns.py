"""The names of a table's columns, and matching columns by them."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.records import BASIC_FEATURES, FEATURES, PAPER_FEATURES

MOST_COLUMNS = 1 << 20
#: From this many columns on, a row is a picture or a spectrum, whose single columns mean little.
WIDE = 256


# Each training and each batch of rows spells the same hundred names many times over.
@lru_cache(maxsize=1024)
def column_name(text: str) -> str:
    """Spell a heading as we do: in lower case, with underscores for spaces."""
    return re.sub(r"\s+", "_", text.strip().lower())


def name_of_column(names: Sequence[str], index: int) -> str:
    """What to call a column, whether or not the table has names."""
    return names[index] if names else f"column {index + 1}"


def name_feature_rows(names: Sequence[str]) -> bool:
    """Whether the names include the paper's features, in any order and letter case."""
    return set(map(column_name, names)) >= set(PAPER_FEATURES)


def features_by_width(width: int) -> tuple[str, ...]:
    """The columns of feature rows that are this wide, or none if no release wrote such rows."""
    return (
        FEATURES[:width]
        if width == len(PAPER_FEATURES) or len(BASIC_FEATURES) <= width <= len(FEATURES)
        else ()
    )


def arranged(rows: NDArray, given: Sequence[str], wanted: Sequence[str]) -> NDArray:
    """Put rows whose columns are `given` in the order `wanted`.

    Feature rows may have further columns, which are dropped, or lack later ones, which become NaN. Any other
    table must have just the columns wanted.
    """
    given, wanted = (list(map(column_name, names)) for names in (given, wanted))
    if given == wanted:
        return rows
    if not (name_feature_rows(given) and name_feature_rows(wanted)):
        if odd := set(given) ^ set(wanted):
            raise InputError(f"only one has {next(name for name in wanted + given if name in odd)!r}")
        if not len(set(given)) == len(given) == len(wanted):
            raise InputError("their order differs, and a name occurs twice")
    return picked(rows, places(given, wanted))


def places(given: Sequence[str], wanted: Sequence[str]) -> NDArray[np.int64]:
    """Where each wanted name stands among those given, or −1."""
    place_of = {column_name(name): place for place, name in reversed(list(enumerate(given)))}
    return np.array([place_of.get(column_name(name), -1) for name in wanted], np.int64)


def picked(rows: NDArray, columns: NDArray[np.int64]) -> NDArray:
    """Take these columns of the rows, with NaN for the column −1."""
    taken = rows.take(columns, axis=1)
    return taken if columns.min() >= 0 else np.where(columns < 0, np.nan, taken)

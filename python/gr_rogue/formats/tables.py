"""Tables of numbers, from delimited text, logs of feature rows, NumPy files and MATLAB files."""

import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats import feature_log
from gr_rogue.formats.columns import arranged, features_by_width, name_feature_rows
from gr_rogue.formats.compression import inner_suffix, unpacked
from gr_rogue.formats.delimited import DelimitedText, write_csv
from gr_rogue.formats.numerals import UNKNOWN, is_numeric
from gr_rogue.formats.text import TextFile
from gr_rogue.records import FEATURES

__all__ = ["Table", "read_arrays", "read_table", "read_tables", "write_csv"]

#: Columns that say something about a row, and are not among its features.
_BOOKKEEPING = {"", "emitter", "time", "timestamp", "window_s", "partial", "id", "index", "label", "rogue"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    """Rows of features, with whatever the file said about them."""

    #: Of shape (rows, columns), with NaN for what is not known.
    values: NDArray
    features: tuple[str, ...] | None = None
    emitters: list[str] | None = None
    window_s: float | None = None

    def select(self, features: Sequence[str] | None) -> "Table":
        """Match the columns to `features` by name, where both have names. See `arranged`."""
        if not (self.features and features):
            return self
        return replace(self, values=arranged(self.values, self.features, features), features=tuple(features))


def read_table(path: Path | str) -> Table:
    """Read a ``.npy``, ``.npz`` or ``.mat`` file that holds one table, or else text.

    Images are flattened to a row each. Text may have the columns ``emitter`` and ``window_s``; those and
    others that are not features, such as ``time`` and ``label``, are left out of the values.
    """
    path = Path(path)
    if inner_suffix(path) not in (".npy", ".npz", ".mat"):
        text = TextFile(path)
        return _read_logged_rows(text) if feature_log.is_json(text) else _read_text(DelimitedText(text))
    arrays = read_arrays(path)
    # Labels and scalars are often saved beside the table.
    tables = {name: array for name, array in arrays.items() if array.squeeze().ndim > 1} or arrays
    if not tables:
        raise InputError(f"{path} holds no plain array of real numbers: save the table as one, or as CSV")
    if len(tables) > 1:
        raise InputError(f"{path} must hold one table of numbers, but has {', '.join(tables)}")
    values = np.atleast_2d(*tables.values())
    return Table(values.reshape(len(values), -1))


def read_tables(paths: Sequence[Path]) -> Table:
    """Read tables with the same columns and window, and stack them."""
    tables = [read_table(path) for path in paths]
    if len(tables) == 1:
        return tables[0]
    features = next((table.features for table in tables if table.features), None)
    if features and name_feature_rows(features):
        features = tuple(name for name in FEATURES if any(name in (table.features or ()) for table in tables))
    emitters: list[str] = []
    for index, path in enumerate(paths):
        try:
            table = tables[index] = tables[index].select(features)
        except InputError as error:
            raise InputError(
                f"{path} names its columns otherwise than the tables before it: {error}"
            ) from None
        width, first_width = table.values.shape[1], tables[0].values.shape[1]
        if width != first_width:
            raise InputError(f"{path} has {width} columns, but {paths[0]} has {first_width}")
        emitters += table.emitters or [f"{path.name} row {row + 1}" for row in range(len(table.values))]
    window_s = _one_window(np.array([table.window_s for table in tables], float), "the tables")
    return Table(np.vstack([table.values for table in tables]), features, emitters, window_s)


def read_arrays(path: Path) -> dict[str, NDArray]:
    """The arrays of real numbers in a NumPy or MATLAB file, by name."""
    is_packed = path.suffix.lower() == ".gz"
    with (
        io.BytesIO(b"".join(unpacked([path.read_bytes()], str(path))))
        if is_packed
        else path.open("rb") as file
    ):
        try:
            if inner_suffix(path) == ".mat":
                from scipy.io import loadmat

                contents = dict(loadmat(file))
            else:
                contents = _load_numpy(file, path.stem)
        except NotImplementedError:
            raise InputError(f"{path} is in MATLAB's format 7.3: save it with -v7") from None
        except MemoryError:
            raise InputError(f"{path} holds more numbers than fit in memory, or is damaged") from None
        except Exception:  # These readers raise nearly anything for a damaged file.
            raise InputError(f"{path} is not a {inner_suffix(path)} file of numbers, or is damaged") from None
    return {
        name: array
        for name, array in contents.items()
        if isinstance(array, np.ndarray)
        and array.dtype.kind in "fiub"
        and array.size
        and not name.startswith("__")
    }


def _load_numpy(file: IO[bytes], name: str) -> dict[str, NDArray]:
    """Saving again to an open ``.npy`` adds an array, which `numpy.load` alone would pass over."""
    if not isinstance(first := np.load(file), np.ndarray):
        return dict(first)
    parts = [first]
    while file.read(1):
        file.seek(-1, io.SEEK_CUR)
        parts.append(np.load(file))
    return {name: np.vstack(parts) if len(parts) > 1 else first}


def _read_logged_rows(text: TextFile) -> Table:
    emitters, windows, rows = [], set(), []
    for row in feature_log.read_rows(text):
        emitters.append(str(row.emitter))
        windows.add(row.window_s)
        rows.append(np.fromiter(row.values, float, len(row.values)))
    # A log that was begun by an earlier release has shorter rows at its start.
    values = np.full((len(rows), max(map(len, rows))), np.nan)
    for padded, given in zip(values, rows, strict=True):
        padded[: len(given)] = given
    return Table(
        values, features_by_width(values.shape[1]), emitters, _one_window(np.array([*windows]), text.path)
    )


def _read_text(text: DelimitedText) -> Table:
    header = text.header or []
    columns = _feature_columns(text)
    window, names = ([header.index(name)] if name in header else [] for name in ("window_s", "emitter"))
    blocks = list(text.read(columns + window, names))
    values = np.vstack([rows.numbers for rows in blocks])
    window_s = _one_window(values[:, -1], text.path) if window else None
    values = values[:, : len(columns)]
    if not header and len(columns) > 1 and not features_by_width(len(columns)):
        # A separator at the end of every line starts no column.
        trailing = not any(row[-1] for row in text.sample) and np.isnan(values[:, -1]).all()
        values = values[:, :-1] if trailing else values
    given = (name for rows in blocks for cells in rows.texts for name in cells)
    emitters = [name or f"row {number}" for number, name in enumerate(given, 1)] or None
    return Table(values, tuple(header[column] for column in columns) if header else None, emitters, window_s)


def _feature_columns(text: DelimitedText) -> list[int]:
    header = text.header or []
    if name_feature_rows(header):
        return [header.index(name) for name in FEATURES if name in header]
    columns = []
    for column, cells in enumerate(zip(*text.sample, strict=True)):
        if header and header[column] in _BOOKKEEPING:
            continue
        if any(map(is_numeric, cells)) or all(cell.lower() in UNKNOWN for cell in cells):
            columns.append(column)
        else:
            _log.info(
                "%s: column %s holds text, and is left out",
                text.path,
                header[column] if header else column + 1,
            )
    if not columns:
        raise InputError(f"{text.path} has no columns of features")
    return columns


def _one_window(windows: NDArray, source: Path | str) -> float | None:
    known = np.unique(windows[windows > 0])
    if len(known) > 1:
        raise InputError(
            f"{source}: rows with windows of {known[0]:g} s and of {known[1]:g} s cannot be mixed"
        )
    return float(known[0]) if len(known) else None

"""Tables of numbers, from delimited text, NumPy files and MATLAB files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.delimited import UNKNOWN, DelimitedText, is_numeric, write_csv
from gr_rogue.records import FEATURES, PAPER_FEATURES

__all__ = ["DelimitedText", "Table", "read_arrays", "read_table", "read_tables", "write_csv"]

#: Columns that say something about a row, and are not among its features.
_BOOKKEEPING = {"", "emitter", "time", "timestamp", "window_s", "partial", "id", "index", "label", "rogue"}
#: Below this size, reading cell by cell takes less time than loading Arrow.
_SMALL_BYTES = 1 << 20
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    """Rows of features, with whatever the file said about them."""

    #: Of shape (rows, columns), with NaN for what is not known.
    values: NDArray
    features: tuple[str, ...] | None = None
    emitters: list[str] | None = None
    window_s: float | None = None

    def select(self, features: Sequence[str]) -> "Table":
        """Put the columns in the order of `features`, if the table has just those."""
        if not self.features or self.features == tuple(features) or sorted(self.features) != sorted(features):
            return self
        order = [self.features.index(name) for name in features]
        return Table(self.values[:, order], tuple(features), self.emitters, self.window_s)


def read_table(path: Path | str) -> Table:
    """Read a ``.npy``, ``.npz`` or ``.mat`` file that holds one table, or else delimited text.

    Images are flattened to a row each. Text may have the columns ``emitter`` and ``window_s``; those and
    others that are not features, such as ``time`` and ``label``, are left out of the values.
    """
    path = Path(path)
    if path.suffix.lower() not in (".npy", ".npz", ".mat"):
        return _read_text(DelimitedText(path))
    arrays = read_arrays(path)
    # Labels and scalars are often saved beside the table.
    tables = {name: array for name, array in arrays.items() if array.squeeze().ndim > 1} or arrays
    if len(tables) != 1:
        raise InputError(f"{path} must hold one table of numbers, but has {', '.join(tables) or 'none'}")
    values = np.atleast_2d(*tables.values())
    return Table(values.reshape(len(values), -1))


def read_tables(paths: Sequence[Path]) -> Table:
    """Read tables with the same columns and window, and stack them."""
    tables = [read_table(path) for path in paths]
    if len(tables) == 1:
        return tables[0]
    features = next((table.features for table in tables if table.features), None)
    tables = [table.select(features or ()) for table in tables]
    emitters: list[str] = []
    for path, table in zip(paths, tables, strict=True):
        width, first_width = table.values.shape[1], tables[0].values.shape[1]
        if width != first_width:
            raise InputError(f"{path} has {width} columns, but {paths[0]} has {first_width}")
        if table.features not in (None, features):
            raise InputError(f"{path} names its columns otherwise than the tables before it")
        emitters += table.emitters or [f"{path.name} row {row + 1}" for row in range(len(table.values))]
    window_s = _one_window(np.array([table.window_s for table in tables], float), "the tables")
    return Table(np.vstack([table.values for table in tables]), features, emitters, window_s)


def read_arrays(path: Path) -> dict[str, NDArray]:
    """The arrays of real numbers in a NumPy or MATLAB file, by name."""
    with path.open("rb") as file:
        try:
            if path.suffix.lower() == ".mat":
                from scipy.io import loadmat

                contents = dict(loadmat(file))
            else:
                loaded = np.load(file)
                contents = {path.stem: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except NotImplementedError:
            raise InputError(f"{path} is in MATLAB's format 7.3: save it with -v7") from None
        except Exception:  # These readers raise nearly anything for a damaged file.
            raise InputError(f"{path} is not a {path.suffix} file of numbers, or is damaged") from None
    return {
        name: array
        for name, array in contents.items()
        if isinstance(array, np.ndarray)
        and array.dtype.kind in "fiub"
        and array.size
        and not name.startswith("__")
    }


def _read_text(text: DelimitedText) -> Table:
    header = text.header or []
    columns = _feature_columns(text)
    extra = [header.index("window_s")] if "window_s" in header else []
    emitter_column = header.index("emitter") if "emitter" in header else None
    numbers = [*columns, *extra]
    values, emitters = _read_regular(text, numbers, emitter_column) or _read_by_cell(
        text, numbers, emitter_column
    )
    window_s = _one_window(values[:, -1], text.path) if extra else None
    values = values[:, : len(columns)]
    if not header and values.shape[1] not in (1, len(FEATURES), len(PAPER_FEATURES)):
        # A separator at the end of every line starts no column.
        trailing = not any(row[-1] for row in text.sample) and np.isnan(values[:, -1]).all()
        values = values[:, :-1] if trailing else values
    if emitters is not None:
        emitters = [name.strip() or f"row {row + 1}" for row, name in enumerate(emitters)]
    return Table(values, tuple(header[column] for column in columns) if header else None, emitters, window_s)


def _feature_columns(text: DelimitedText) -> list[int]:
    header = text.header or []
    for features in (FEATURES, PAPER_FEATURES):
        if set(features) <= set(header):
            return [header.index(name) for name in features]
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


def _read_regular(
    text: DelimitedText, columns: list[int], names: int | None
) -> tuple[NDArray, list | None] | None:
    """Read a large file at Arrow's speed, or return None unless all its rows are regular and plain."""
    if not text.path.is_file() or text.path.stat().st_size < _SMALL_BYTES:
        return None

    import pyarrow as arrow
    from pyarrow import csv

    types = {str(column): arrow.float64() for column in columns} | (
        {} if names is None else {str(names): arrow.string()}
    )
    reading = csv.ReadOptions(
        skip_rows=text.first_line - 1,
        column_names=list(map(str, range(text.width))),
        use_threads=False,
        block_size=1 << 22,
    )
    converting = csv.ConvertOptions(
        column_types=types, include_columns=list(types), decimal_point=text.decimal_mark
    )
    try:
        # Arrow's threads abort the program if they still hold a Python file when it ends.
        with arrow.OSFile(str(text.path)) as file:
            table = csv.read_csv(file, reading, csv.ParseOptions(delimiter=text.separator), converting)
    except (arrow.ArrowInvalid, UnicodeError):
        return None
    batches = table.select(range(len(columns))).to_batches()
    blocks = [np.asarray(batch.to_tensor(null_to_nan=True)) for batch in batches]
    # Only the text shows whether a row without values is an empty one, which does not count.
    if not blocks or any(np.isnan(block).all(axis=1).any() for block in blocks):
        return None
    return np.vstack(blocks), None if names is None else table[str(names)].to_pylist()


def _read_by_cell(text: DelimitedText, columns: list[int], names: int | None) -> tuple[NDArray, list | None]:
    rows, emitters = [], []
    for line, cells in text:
        rows.append(np.array([text.number(cells[column], line) for column in columns]))
        emitters.append(cells[names or 0])
    return np.array(rows), None if names is None else emitters


def _one_window(windows: NDArray, source: Path | str) -> float | None:
    known = np.unique(windows[windows > 0])
    if len(known) > 1:
        raise InputError(
            f"{source}: rows with windows of {known[0]:g} s and of {known[1]:g} s cannot be mixed"
        )
    return float(known[0]) if len(known) else None

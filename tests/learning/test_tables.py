"""Tables as people save them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import savemat

from gr_rogue.errors import InputError
from gr_rogue.formats.tables import read_table, read_tables, write_csv

CLEAN = "emitter,a,b,c\nKüche,1.5,-2,1200.25\nE2,,0.125,3e-05\nE3,nan,7,8\n"
VALUES = [[1.5, -2, 1200.25], [np.nan, 0.125, 3e-5], [np.nan, 7, 8]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "title": "Survey of 2027, north\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\nE2", "\n\n,,,\nE2") + "\n",
    "capitals and spaces": CLEAN.replace("emitter,a,b", "Emitter, A , B").replace(",7", ", 7 "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "minus signs and NA": CLEAN.replace("-2", "−2").replace("nan", "NA"),
}


@pytest.fixture(params=["as a small file", "as a large file"])
def read(request, tmp_path, monkeypatch):
    if "large" in request.param:
        monkeypatch.setattr("gr_rogue.formats.tables._SMALL_BYTES", 0)

    def read(text):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "table.csv")

    return read


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_files_table(read, spelling):
    table = read(SPELLINGS[spelling])
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.features, table.emitters) == (("a", "b", "c"), ["Küche", "E2", "E3"])


@pytest.mark.parametrize(
    "text", ["4,5,6\n7,8,9", "  4  5 6\n 7 8  9\n", "# x y z\n4 5 6\n7 8 9\n", ",0,1,2\n0,4,5,6\n1,7,8,9\n"]
)
def test_what_numpy_and_pandas_write_keeps_its_first_row(read, text):
    assert read(text).values.tolist() == [[4, 5, 6], [7, 8, 9]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("a,b\n1,2\n3\n4,5\n6,7\n", "line 3: 1 cells"),
        ("a,b\n1,2\n3,x\n", "line 3: 'x' is not a number"),
        ("a;b\n1,200;2\n", "decimals or thousands"),
        ("window_s,a\n20,1\n300,2\n", "cannot be mixed"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_faulty_or_ambiguous_text_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@given(
    values=arrays(
        float, st.tuples(st.integers(1, 5), st.integers(1, 4)), elements=st.floats(allow_infinity=False)
    )
)
def test_written_numbers_read_back_exactly(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    with path.open("w", newline="") as file:
        write_csv(file, list("abcd")[: values.shape[1]], values.tolist())
    np.testing.assert_array_equal(read_table(path).values, values)


def test_text_never_becomes_a_formula():
    file = io.StringIO()
    write_csv(file, ["name", "value"], [("=1+1", -1.5), (" @x", None), ("a\r=1", 2)])
    assert list(csv.reader(io.StringIO(file.getvalue())))[1:] == [
        ["'=1+1", "-1.5"],
        ["' @x", ""],
        ["a\n=1", "2"],
    ]


def test_formats_are_stacked_with_columns_matched_by_name(tmp_path):
    paths = [tmp_path / name for name in ("1.csv", "2.csv", "3.npy", "4.MAT")]
    paths[0].write_text("a,b\n1,2\n")
    paths[1].write_text("b,a\n4,3\n")
    np.save(paths[2], [[5, 6]])
    savemat(paths[3], {"rows": [[7, 8], [9, 10]], "labels": [1, -1]}, appendmat=False)
    assert read_tables(paths).values.ravel().tolist() == list(range(1, 11))


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    with pytest.raises(InputError, match=r"not a \.npy file of numbers"):
        read_table(tmp_path / "objects.npy")

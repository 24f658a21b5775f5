"""Tables as people save them."""

import csv
import gzip
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import savemat

from gr_rogue.errors import InputError
from gr_rogue.formats.tables import read_table, read_tables, write_csv
from gr_rogue.records import FEATURES, PAPER_FEATURES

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
    "all in quotes": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "plus signs and bare points": CLEAN.replace(",7,8", ",+7.,008").replace("0.125", ".125"),
    "a row of totals": CLEAN + "Total,1.5,5.125,1208.25\n,,,\n\n",
    "a quoted sum": SEMICOLONS + '"SUM:";1,5;;1208,25',
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "minus signs and NA": CLEAN.replace("-2", "−2").replace("nan", "NA"),
}


@pytest.fixture(params=["in one block", "in many blocks"])
def read(request, tmp_path, monkeypatch):
    if "many" in request.param:
        monkeypatch.setattr("gr_rogue.formats.text._BLOCK_BYTES", 5)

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
    "names", [["Total", "E2"], ["E1", "Total station"], ["Total", "E2", "Total"], ["Sum"]]
)
def test_an_emitter_is_not_taken_for_a_row_of_totals(read, names):
    assert read("emitter,a,b\n" + "".join(f"{name},1,2\n" for name in names)).emitters == names


@pytest.mark.parametrize("mark", ";|\t")
def test_another_separator_in_every_name_divides_nothing(read, mark):
    names = [f"roof{mark}{number}" for number in range(4)]
    table = read("emitter,a,b\n" + "".join(f"{name},1,2\n" for name in names))
    assert (table.emitters, table.values.tolist()) == (names, [[1, 2]] * 4)


@pytest.mark.parametrize("mark", ";|\t")
def test_commas_in_a_title_do_not_make_decimal_commas_divide(read, mark):
    assert read("Lab A, room 2, 2027\n" + f"1,5{mark}2,5\n" * 30).values.tolist() == [[1.5, 2.5]] * 30


def test_a_row_of_totals_may_have_its_label_in_a_column_of_numbers(read):
    assert read("a,b\n1,2\n3,4\nTotal,6\n").values.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "text", ["4,5,6\n7,8,9", "  4  5 6\n 7 8  9\n", "# x y z\n4 5 6\n7 8 9\n", ",0,1,2\n0,4,5,6\n1,7,8,9\n"]
)
def test_what_numpy_and_pandas_write_keeps_its_first_row(read, text):
    assert read(text).values.tolist() == [[4, 5, 6], [7, 8, 9]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("a,b\n1,2\n3\n4,5\n6,7\n", "line 3: .* it has 1"),
        ("a,b\n1,2\n3,x\n", "line 3: 'x' is not a number"),
        ("a;b\n1,200;2\n", "decimals or thousands"),
        ("a;b;c\n1.5;2;3\n4.5;5;6\n1,200;3\n7;8;9\n", "line 4: .* it has 2"),
        ("a,b\n1,2\n3,4\n5,6][7,8\n", "line 4: .* it has 3"),
        ("a,b\n1,2\n3,true\n", "'true' is not a number"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        ('{"listener": "a", "time": 1, "carrier_hz": 4e8, "power_db": -3}\n', "line 1 is not one"),
        ('{"type": "observation", "time": 1, "carrier_hz": 4e8}\n', "holds none"),
        ('{"emitter": "a", "window_s": 1, "values": [1, 2]}\n', "it has 2 values"),
        ("[[1, 2], [3, 4]]", "is JSON"),
        ("[1, 2]\n[3, 4]\n", "is JSON"),
        (json.dumps({"a": [1, 2], "b": [3, 4]}, indent=1), "is JSON"),
        ("a;b\n1,5;2.5\n", "but so do points"),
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


NAMES = st.sampled_from(["E1", "a,b", 'say "x"', "two\nlines", "1;2", "#3", "[0]", "Küche 5"])
CELLS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-999, 999) | st.none()


@given(
    rows=st.lists(st.tuples(NAMES, CELLS, CELLS, CELLS), max_size=12),
    order=st.permutations(range(5)),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", ",,"]),
    unknown=st.sampled_from(["", "nan", "NA", "-", "#N/A", "inf"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_bytes=st.sampled_from([7, 90, 9000]),
)
def test_any_dialect_and_layout_reads_back_exactly(
    tmp_path_factory, rows, order, marks, unknown, quoting, block_bytes
):
    rows = [("E0", 0.5, 1.5, 2.5)] * 50 + rows
    spelled = [
        [name, "note", *(unknown if cell is None else repr(cell).replace(".", marks[1]) for cell in cells)]
        for name, *cells in rows
    ]
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = ([row[column] for column in order] for row in [["emitter", "remark", *"abc"], *spelled])
        csv.writer(file, delimiter=marks[0], quoting=quoting).writerows(lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gr_rogue.formats.text._BLOCK_BYTES", block_bytes)
        table = read_table(path).select("abc")
    np.testing.assert_array_equal(table.values, np.array([row[1:] for row in rows], float))
    assert table.emitters == [row[0] for row in rows]


def test_logged_feature_rows_are_a_table_whatever_else_was_logged(read, caplog):
    values = [[None if n % 3 else n + row for n in range(len(FEATURES))] for row in (0.5, 1.5)]
    one, other = (json.dumps({"emitter": f"E{n}", "window_s": 20, "values": values[n]}) for n in (0, 1))
    lines = ['{"type":"log","version":1}', one, '{"type":"verdict","emitter":"E0"}', one[:50], other]
    table = read("\n".join(lines))
    np.testing.assert_array_equal(table.values, np.array(values, float))
    assert (table.features, table.emitters, table.window_s) == (FEATURES, ["E0", "E1"], 20)
    assert "from line 4" in caplog.text


def test_feature_rows_with_and_without_later_columns_are_stacked(tmp_path):
    for name, header in (("1.csv", PAPER_FEATURES), ("2.csv", ("gap_spread", "colour", *PAPER_FEATURES))):
        with (tmp_path / name).open("w", newline="") as file:
            write_csv(file, header, [range(7, 7 + len(header))])
    table = read_tables([tmp_path / "1.csv", tmp_path / "2.csv"])
    assert table.features == (*PAPER_FEATURES, "gap_spread")
    np.testing.assert_array_equal(table.values, [[*range(7, 118), np.nan], [*range(9, 120), 7]])


def test_a_table_too_wide_is_refused(tmp_path):
    (tmp_path / "wide.csv").write_text("1," * 2**20 + "1\n")
    with pytest.raises(InputError, match="1,048,577 columns, and the limit is 1,048,576"):
        read_table(tmp_path / "wide.csv")


def test_rows_that_were_saved_in_turn_to_one_file_are_all_read(tmp_path):
    with (tmp_path / "rows.npy").open("wb") as file:
        for rows in ([[1, 2], [3, 4]], [5, 6], [[7, 8]]):
            np.save(file, rows)
    assert read_table(tmp_path / "rows.npy").values.tolist() == [[1, 2], [3, 4], [5, 6], [7, 8]]

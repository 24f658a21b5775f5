"""Exports as text."""

import csv
import io
import os
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from gr_rogue.formats.delimited import write_csv
from gr_rogue.site.csv_pieces import Table, csv_pieces
from household import feed, neighbours


def test_an_export_to_stdout_is_utf_8_in_an_ascii_locale(tmp_path, run, program):
    feed(site := tmp_path / "site", neighbours(900))
    run("name", site, "known1", "Küche ☂")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    written = subprocess.check_output([*program, "export", site, "emitters"], env=environment)
    assert "Küche ☂" in written.decode()


_CELLS = st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
_TEXTS = st.text('a1 ,"[]-=\\\n', max_size=3) | st.sampled_from(["null", "L1", "annulled", "a],[b", "é"])


@settings(max_examples=200)
@given(st.lists(st.tuples(_TEXTS, _CELLS), min_size=1, max_size=3))
def test_the_quick_way_to_csv_reads_back_as_the_plain_way(rows):
    def read(text):
        cells = list(csv.reader(io.StringIO(text)))
        return cells[0], [(name, number and float(number)) for name, number in cells[1:]]

    write_csv(plain := io.StringIO(), ["name", "number"], rows)
    assert read("".join(csv_pieces(Table(["name", "number"], rows)))) == read(plain.getvalue())

"""Compiled code is kept between runs, and never outlives the text that it was built from."""

import shutil
import subprocess
import sys
from pathlib import Path

import gr_rogue

LOOP = """
from gr_rogue.jit import compiled
from gr_rogue.room import (
    relay,
)

COUNT = relay.WINDOWS

@compiled
def count():
    return COUNT
"""


def test_a_changed_constant_reaches_the_loops_that_import_it_however_indirectly(tmp_path):
    package = tmp_path / "gr_rogue"
    shutil.copytree(Path(gr_rogue.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "room").mkdir()
    (package / "room" / "__init__.py").touch()
    (package / "room" / "relay.py").write_text("from gr_rogue.records import WINDOWS")
    (package / "room" / "loop.py").write_text(LOOP)

    def count_and_cache_hits():
        program = "from gr_rogue.room.loop import count; print(count(), len(count.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()

    assert count_and_cache_hits() == ["12", "0"]
    assert count_and_cache_hits() == ["12", "1"]
    records = package / "records.py"
    records.write_text(records.read_text().replace("WINDOWS = 12", "WINDOWS = 6"))
    assert count_and_cache_hits() == ["6", "0"]

"""What a release stored opens whole. Each archive holds a log, the site made of it, and a spool."""

import subprocess
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from gr_rogue.learning.model import Model
from gr_rogue.network.spool import Spool
from gr_rogue.pipelines.logs import LogReader
from gr_rogue.records import Observation, Report
from gr_rogue.site.store import Store
from household import feed, neighbours, stranger, table

ARCHIVES = sorted((Path(__file__).parent / "stored").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, tmp_path):
    subprocess.run(["tar", "-xf", request.param, "-C", tmp_path], check=True)
    return tmp_path


def logged(stored):
    return [report for batch in LogReader([stored / "log.jsonl"]) for report in batch]


def test_a_site_holds_its_log_and_goes_on_with_the_same_emitters(stored):
    site, heard = stored / "site", {"listeners": ("north", "south"), "named": False}
    times = [report.time for report in logged(stored) if isinstance(report, Observation)]
    assert [row["time"] for row in table(site, "observations")] == times
    before = {row["emitter"]: row["transmissions"] for row in table(site, "emitters")}
    feed(site, neighbours(1800, count=3, start_s=1200, **heard), stranger(1200, 1800, **heard))
    after = {row["emitter"]: row["transmissions"] for row in table(site, "emitters")}
    assert len(before) == 4
    assert after.keys() == before.keys()
    assert all(after[emitter] > before[emitter] for emitter in before)
    assert [row["name"] for row in table(site, "alerts") if row["kind"] == "rogue"] == ["van"]


def test_a_model_gives_the_scores_that_it_gave(stored):
    model = Model.load(stored / "site" / "models" / "0001.npz")
    with Store(stored / "site") as store:
        rows, scores = zip(
            *((row.values, score) for row, score in store.rows.all() if score is not None), strict=True
        )
    assert model.score(rows) == pytest.approx(scores, rel=1e-3, abs=0.01)


def test_a_spool_gives_back_its_reports(stored):
    with closing(Spool(stored / "spool", listener="north")) as spool:
        kept = [msgspec.json.decode(line, type=Report) for _, line in spool.read(after=0, limit=99)]
    assert len(kept) == 20
    assert all(report in logged(stored) for report in kept)

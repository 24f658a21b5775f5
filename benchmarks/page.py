"""How long each view of the live page takes in Chromium, with 2,000 residents and 100,000 past visitors.

    .venv/bin/python benchmarks/page.py SITE [--observations 10000000]

SITE is made if it does not exist (about 2 GB): a hub runs on a simulated town, and its past is then
repeated until it holds enough observations. The visitors are copies of its emitters, 1,000 a day, each
with one feature row. The peer is what a general dashboard would run on the same database: one SQL query
that bins the last day's observations by time and carrier.
"""

import argparse
import logging
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.request import urlopen

from msgspec.structs import replace
from playwright.sync_api import Browser, sync_playwright

from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import DATABASE
from gr_rogue.site.store.database import Database
from gr_rogue.site.store.state import SiteState

PROGRAM = [sys.executable, str(Path(__file__).parents[1] / "apps" / "gr-rogue")]
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
TOWN_S = 2400
VISITORS = 100_000
REPEATS = 5
LOADED = "main[aria-busy=false]"
PEER_QUERY = """SELECT CAST(time / 288 AS INT), CAST(carrier_hz / 5e3 AS INT), max(power_db) FROM observations
    WHERE time > (SELECT max(time) FROM observations) - 86400 GROUP BY 1, 2"""


def build_site(site: Path, observations: int) -> None:
    town = Town(load_scenario("town", seed=7, civilians=2050, duration_s=TOWN_S, arrival_s=1200))
    with closing(Hub(site, learn_s=1200)) as hub:
        for heard in observe(town):
            # Given identities keep the number of emitters from depending on the tracker.
            pairs = zip(heard.reports, heard.emitters, strict=True)
            hub.push([replace(report, emitter=name) if name else report for report, name in pairs])
        hub.flush()
    store = Database(site / DATABASE)
    with closing(store.connection), store.transaction():
        state = store.load("site", SiteState)
        copies = math.ceil(observations / state.observations)
        for table, id in (("observations", "id"), ("assignments", "observation"), ("statuses", "id")):
            repeat_rows(store, table, id, state.last_id, copies)
        repeat_rows(store, "feature_rows", "id", store.scalar("SELECT max(id) FROM feature_rows"), copies)
        added_s = (copies - 1) * TOWN_S
        store.execute("UPDATE emitters SET last_seen = last_seen + ?", (added_s,))
        store.execute("UPDATE listeners SET last_heard = last_heard + ?", (added_s,))
        state.clock += added_s
        state.observations *= copies
        state.last_id *= copies
        store.save("site", state)
        add_visitors(store, state.clock)


def add_visitors(store: Database, end: float) -> None:
    first, residents = store.execute("SELECT max(track) + 1, count(*) FROM emitters").fetchone()
    store.execute("CREATE TEMP TABLE likes (place INTEGER PRIMARY KEY, emitter, row)")
    store.execute(
        """INSERT INTO likes (emitter, row) SELECT emitter, min(id) FROM feature_rows
        WHERE emitter IN (SELECT emitter FROM emitters) GROUP BY 1"""
    )
    own = {"track": f"{first} + ?1", "emitter": "'visitor' || ?1", "id": "NULL", "transmissions": "6"}
    own |= dict.fromkeys(("first_seen", "last_seen", "time"), f"{end} - 86.4 * ?1")
    for table, key, like in (("emitters", "emitter", "emitter"), ("feature_rows", "id", "row")):
        names = store.column("SELECT name FROM pragma_table_info(?)", table)
        query = f"""INSERT INTO {table} SELECT {", ".join(own.get(name, name) for name in names)} FROM {table}
            WHERE {key} = (SELECT {like} FROM likes WHERE place = 1 + ?1 % {residents})"""
        store.executemany(query, [(number,) for number in range(VISITORS)])


def repeat_rows(store: Database, table: str, id: str, last_id: int, copies: int) -> None:
    shifted = {id: f"{id} + ?1 * {last_id}", "time": f"time + ?1 * {TOWN_S}"}
    names = store.column("SELECT name FROM pragma_table_info(?)", table)
    columns = ", ".join(shifted.get(name, name) for name in names)
    query = f"INSERT OR IGNORE INTO {table} SELECT {columns} FROM {table} WHERE {id} <= {last_id}"
    store.executemany(query, [(copy,) for copy in range(1, copies)])


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu_s(process: int) -> float:
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def load_s(browser: Browser, server: int, url: str) -> tuple[float, float]:
    """Open `url` in a new tab. Return the time until all is painted, and the CPU time of server and tab."""
    painted = f"""async () => {{
        do await new Promise(requestAnimationFrame); while (!document.querySelector("{LOADED}"));
        await new Promise(requestAnimationFrame);
        return performance.now() / 1000;
    }}"""
    with closing(browser.new_page(viewport={"width": 1440, "height": 900})) as page:
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")

        def spent_s() -> float:
            metrics = {it["name"]: it["value"] for it in tools.send("Performance.getMetrics")["metrics"]}
            return metrics["ProcessTime"] + cpu_s(server)

        before_s = spent_s()
        page.goto(url, wait_until="commit")
        return page.evaluate(painted), spent_s() - before_s


def scrape_s(server: int, url: str) -> tuple[float, float]:
    before_s = cpu_s(server)
    return timed(lambda: urlopen(url).read()), cpu_s(server) - before_s


def show(name: str, measure: Callable[[], tuple[float, float]], peer_s: float) -> None:
    walls, cpus = zip(*(measure() for _ in range(REPEATS)), strict=True)
    wall, cpu = statistics.median(walls), statistics.median(cpus)
    print(f"{name:30} {wall:6.2f} s {max(walls):6.2f} s {cpu:6.2f} s {peer_s / wall:9.0f}×", flush=True)


def measure_site(site: Path, url: str, browser: Browser, server: int) -> None:
    store = Database(site / DATABASE)
    with closing(store.connection):
        counts = [store.scalar(f"SELECT count(*) FROM {table}") for table in ("emitters", "observations")]
        rogue = store.scalar("SELECT emitter FROM alerts WHERE kind = 'rogue'")
        slowest = store.scalar(
            "SELECT emitter FROM kinship JOIN emitters USING (emitter) ORDER BY transmissions"
        )
        peer_s = timed(lambda: store.execute(PEER_QUERY).fetchall())
    print(f"{counts[0]:,} emitters, {counts[1]:,} observations; the peer's query takes {peer_s:.1f} s")
    print(f"{'view':30} {'median':>8} {'worst':>8} {'CPU':>8} {'peer/ours':>10}")
    views = (
        "overview",
        "overview?span=24h",
        "alerts",
        "alerts?show=closed",
        "families",
        "emitters",
        "emitters?search=433.92M",
        "emitters?search=visitor99999",
        "emitter?id=visitor99999",
        f"emitter?id={rogue}",
        f"emitter?id={slowest}",
        "listeners",
        "models",
        "models?low=433&high=434",
    )
    for view in views:
        show(view, partial(load_s, browser, server, f"{url}#/{view}"), peer_s)
    show("/metrics", partial(scrape_s, server, f"{url}metrics"), peer_s)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        written_s = timed(lambda: subprocess.run([*PROGRAM, "report", site, "-o", report], check=True))
        show("opening the report", partial(load_s, browser, server, report.as_uri()), peer_s)
        print(f"the report has {report.stat().st_size / 1e6:.1f} MB, and is written in {written_s:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("site", type=Path)
    parser.add_argument("--observations", type=int, default=10_000_000)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    if not arguments.site.exists():
        build_site(arguments.site, arguments.observations)
    serve = [*PROGRAM, "serve", arguments.site, "--port", "0"]
    with (
        subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout is not None
            url = server.stdout.readline().strip()
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE_FLAGS)
            measure_site(arguments.site, url, browser, server.pid)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

"""Draws the manual's pictures from the product's own results: ``python docs/figures.py [NAME...]``.

It prints what the pages quote beside each.
"""

import logging
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from msgspec.structs import replace
from PIL import Image

from gr_rogue.learning.paper.adversaries import change_habits
from gr_rogue.learning.training import train_model
from gr_rogue.records import PAPER_FEATURES
from gr_rogue.reproduction.population import Population
from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.site.export import describe_families, resident_ids
from gr_rogue.site.hub import Hub
from gr_rogue.site.store import reading

BLUE, ORANGE, RED, GREY = "#2a6fb0", "#e08a00", "#c62828", "#8a8a8a"
DOTS = {"linewidths": 0, "rasterized": True}


@contextmanager
def judged(reports, **settings):
    """Yield the store of a site that has been given these reports, and print its alerts."""
    with tempfile.TemporaryDirectory() as site:
        with closing(Hub(site, **settings)) as hub:
            hub.push(reports)
            hub.flush()
        with reading(site) as store:
            for alert in store.alerts.all():
                print(f"{alert.time % 86400 / 60:.0f} to {alert.updated % 86400 / 60:.0f} min:", alert)
            yield store


def clock(figure):
    """The clock of one of three listeners is a quarter of an hour slow for half an hour."""
    town = Town(load_scenario("home", listeners=3, civilians=8, duration_s="90m", side_m=200))
    start = town.scenario.start_time
    reports = [
        replace(it, time=it.time - 900) if it.listener == "L2" and 1800 < it.time - start < 3600 else it
        for heard in observe(town)
        for it in heard.reports
    ]
    with judged(reports, learn_s=1200) as store:
        sightings, alerts = store.reports.sightings(), store.alerts.all()
    lanes = np.array([int(it.listener[1:]) for it in sightings], float)
    is_moved = np.array([abs(it.time - it.given_time) > 60 for it in sightings])
    colours = np.where(is_moved, ORANGE, BLUE)
    lanes += np.random.default_rng(0).uniform(-0.25, 0.25, len(lanes))
    above, below = figure.subplots(2, sharex=True)
    for axes, field, title in ((above, "given_time", "As reported"), (below, "time", "As judged")):
        axes.scatter([(getattr(it, field) - start) / 60 for it in sightings], lanes, 7, colours, **DOTS)
        axes.set(yticks=[1, 2, 3], yticklabels=["L1", "L2", "L3"], ylim=(3.5, 0.5))
        axes.set_title(title, loc="left")
    for alert in alerts:
        span = (alert.time - start) / 60, (alert.updated - start) / 60
        below.axvspan(*span, color=ORANGE, alpha=0.15, linewidth=0)
    below.set_xlabel("Minutes. Each dot is a burst, and the alert is open in the shaded span")


def families(figure):
    """A twentieth of 600 emitters have another kind's radio, and twofold habits."""
    population = Population(1011)
    rows = np.vstack([population.civilians(570), population.rogues(30, factor=2)])
    model = train_model(rows, seed=0)
    for family in model.families:
        print(family.id, family.size, family.description, family.trusted, family.reason)

    def habit(name):
        cells = rows[:, [at for at, column in enumerate(PAPER_FEATURES) if column.startswith(name)]]
        return np.nanmean(np.where(cells > 0, cells, np.nan), axis=1)

    gaps_s, bursts_ms = habit("gap_s"), 1000 * habit("duration_s")
    ids = np.array([family.id if family else "" for family in model.place(rows)[1]])
    axes = figure.subplots()
    for family in model.families:
        own = np.flatnonzero(ids == family.id)
        colour, middle = BLUE if family.trusted else RED, np.median(gaps_s[own])
        axes.scatter(gaps_s[own], bursts_ms[own], 9, colour, **DOTS)
        label = f"{family.id}: {family.size}" + ("" if family.trusted else ", held")
        axes.annotate(label, (2 * middle, np.median(bursts_ms[own])), color=colour, va="center")
        if family.trusted:
            # Its most typical member is given every pair of habits in turn, and keeps its radio.
            one = own[model.score(rows[own]).argmin()]
            gaps, bursts = np.meshgrid(*[np.geomspace(1 / 3, 3, 60)] * 2)
            tried = change_habits(rows[[one] * gaps.size], PAPER_FEATURES, bursts.ravel(), gaps.ravel())
            scores = model.score(tried).reshape(gaps.shape)
            axes.contour(gaps_s[one] * gaps, bursts_ms[one] * bursts, scores, [1], colors=GREY, linewidths=1)
    axes.set(xscale="log", yscale="log", xlabel="Gap between bursts (s)", ylabel="Length of a burst (ms)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")


def tracks(figure):
    """One listener hears six sensors on one channel for ten minutes, while cars pass."""
    scenario = load_scenario("street", seed=3, civilians=14, duration_s="10m", visitors_per_day=600)
    town = Town(scenario)
    pairs = [pair for heard in observe(town) for pair in zip(heard.reports, heard.emitters, strict=True)]
    with judged([report for report, _ in pairs]) as store:
        sightings = [it for it in store.reports.sightings() if abs(it.carrier_hz - 433.91e6) < 60e3]
    senders, points = {report.time: name for report, name in pairs}, defaultdict(list)
    for it in sightings:
        points[it.emitter].append(((it.time - scenario.start_time) / 60, it.carrier_hz / 1e3 - 433920))
    print(Counter((it.emitter, senders[it.given_time]) for it in sightings))
    print([(it.name, it.kind, round(it.period_s, 1), round(it.carrier_hz)) for it in town.emitters])
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    for emitter, own in points.items():
        left.scatter(*np.transpose(own), 7, "black", **DOTS)
        dots = right.scatter(*np.transpose(own), 7, None if emitter else GREY, **DOTS)
        if emitter:
            right.annotate(
                emitter, (own[-1][0] + 0.2, own[-1][1]), color=dots.get_facecolor()[0], va="center"
            )
    left.set(xlabel="Minutes", ylabel="Carrier (kHz from 433.92 MHz)", xlim=(0, 11.5))
    left.set_title("As heard", loc="left")
    right.set(xlabel="Minutes")
    right.set_title("As tracked; grey is no emitter's", loc="left")


def first_days(figure):
    """A street is learned for a day, and a rogue arrives four hours later."""
    scenario = load_scenario(
        "street",
        civilians=12,
        duration_s="32h",
        late_rogues=1,
        arrival_s="28h",
        borrowing_share=0,
        rogue_kinds=[
            {"name": "tracker", "waveform": "gfsk", "carrier_hz": "434.1M", "bandwidth_hz": "30k"}
            | {"symbol_rate": 19200, "duration_s": "300ms", "period_s": 60}
        ],
    )
    with judged([it for heard in observe(Town(scenario)) for it in heard.reports]) as store:
        for family in describe_families(store):
            print(*map(family.get, ("family", "size", "standing", "description", "looks_like")))
        labels = dict.fromkeys(resident_ids(store), "Residents")
        labels |= {alert.emitter: "Flagged" for alert in store.alerts.flagged()}
        points = defaultdict(list)
        for it in store.reports.sightings():
            if it.emitter:
                hours = (it.time - scenario.start_time) / 3600
                points[labels.get(it.emitter, "Visitors")].append((hours, it.carrier_hz / 1e6))
    axes = figure.subplots()
    axes.axvspan(0, 24, color=GREY, alpha=0.25, linewidth=0, label="Learning")
    for label, colour in (("Residents", BLUE), ("Visitors", ORANGE), ("Flagged", RED)):
        axes.scatter(*np.transpose(points[label]), 4, colour, label=label, **DOTS)
    axes.set(xlabel="Hours", ylabel="Carrier (MHz)", xlim=(0, 32), ylim=(433.3, 434.9))
    axes.legend(ncols=4, loc="upper left", frameon=False, markerscale=3)


if __name__ == "__main__":
    logging.disable()
    for draw in (clock, tracks, families, first_days):
        if draw.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            path = Path(__file__).with_name("images") / f"{draw.__name__.replace('_', '-')}.png"
            draw(figure := Figure(figsize=(8, 4), dpi=100, layout="constrained"))
            figure.savefig(path)
            Image.open(path).convert("RGB").quantize(64, Image.MAXCOVERAGE, dither=Image.NONE).save(
                path, optimize=True
            )

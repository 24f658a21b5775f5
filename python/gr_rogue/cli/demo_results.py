"""What the demo's site has found, beside the simulator's record."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gr_rogue.records import Observation
from gr_rogue.simulation.avenue import Avenue
from gr_rogue.simulation.population import TrueEmitter
from gr_rogue.simulation.truth import identify
from gr_rogue.site.export import describe_families
from gr_rogue.site.store import reading


def describe_results(town: Avenue, drawn: Iterable[Observation], site: Path, width: int) -> Iterator[str]:
    """Yield a line for each family and each alert, no wider than `width`, and then the score."""
    with reading(site) as store:
        sightings, alerts, families = store.reports.sightings(), store.alerts.all(), describe_families(store)
    heard = ((it.listener, it.time, it.carrier_hz, it.emitter) for it in sightings if it.emitter)
    by_name = {it.name: it for it in town.emitters}
    truth = {found: by_name[name] for found, name in identify(drawn, heard).items() if name}

    rows = [("Family", "Size", "In truth", "What was learned")]
    for family in families:
        kinds = Counter(truth[it].kind if it in truth else "noise" for it in family["members"])
        rows.append((family["family"], str(family["size"]), ", ".join(kinds), family["description"]))
    yield from _table(rows, width)

    rows = [("At", "Alert", "In truth", "Why")]
    for alert in sorted(alerts, key=lambda it: it.time):
        minutes, seconds = divmod(round(alert.time - town.scenario.start_time), 60)
        who = alert.emitter or alert.family or alert.listener or ""
        what = f"{who} {alert.cause if alert.kind == 'rogue' else alert.kind}"
        really = _describe(town, truth[who]) if who in truth else "no one emitter"
        rows.append((f"{minutes}:{seconds:02}", what, really, alert.reason.partition(". ")[0]))
    flagged = {truth[it.emitter].name for it in alerts if it.kind == "rogue" and it.emitter in truth}
    rogues = [it for it in town.emitters if it.rogue]
    rows += [("", "missed", _describe(town, it), "") for it in rogues if it.name not in flagged]
    yield from _table(rows, width)

    def score(emitters: Sequence[TrueEmitter]) -> str:
        return f"{sum(it.name in flagged for it in emitters)} of {len(emitters)}"

    stayers = [it for it in town.emitters if it.role == "civilian" and not it.rogue]
    judged_from = town.scenario.start_time + town.scenario.arrival_s
    cars = [it for it in town.emitters if it.role == "visitor" and (it.departure_time or 0) > judged_from]
    yield f"\nFlagged {score(rogues)} rogues, and {score(stayers)} civilians and {score(cars)} passing cars."


def _describe(town: Avenue, emitter: TrueEmitter) -> str:
    if emitter is town.tampered:
        return "boosted resident"
    if emitter.borrowed:
        return f"fake {emitter.kind}"
    return emitter.kind if emitter.rogue else f"harmless {emitter.kind}"


def _table(rows: Sequence[tuple[str, str, str, str]], width: int) -> Iterator[str]:
    """Only the last column gives way."""
    widths = [max(len(row[column]) for row in rows) + 2 for column in range(3)]
    yield ""
    for *cells, words in rows:
        rest = textwrap.shorten(words, max(width - sum(widths), 10), placeholder="...")
        yield ("".join(map(str.ljust, cells, widths)) + rest).rstrip()

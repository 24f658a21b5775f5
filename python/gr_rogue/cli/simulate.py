"""``gr-rogue simulate``: a town's traffic as logs or as recordings."""

import logging
from pathlib import Path
from typing import Any

import click

from gr_rogue.cli.options import DURATION, PATH, seed_option
from gr_rogue.cli.progress import progress
from gr_rogue.cli.wording import counted
from gr_rogue.formats import units

_log = logging.getLogger(__name__)


@click.command()
@click.argument("scenario", default="paper")
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="The folder to write to.")
@click.option("--samples", is_flag=True, help="Write SigMF recordings instead of logs.")
@click.option(
    "--format",
    "sample_format",
    type=click.Choice(["cu8", "cs16", "cf32"], case_sensitive=False),
    help="The type of the samples, which implies --samples.  [default: cu8]",
)
@seed_option
@click.option("--duration", "duration_s", type=DURATION, help="How long the town runs.")
@click.option("--civilians", type=int, help="How many harmless emitters are there from the start.")
@click.option("--listeners", type=int, help="How many listeners there are.")
@click.option("--severity", type=float, help="The rogues' disguise, from 0 (full mimicry) to 1 (none).")
@click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Any setting, such as fading_db=4."
)
def command(
    scenario: str,
    output: Path,
    samples: bool,
    sample_format: str | None,
    settings: tuple[str, ...],
    **given: Any,
) -> None:
    """Simulate a town's radio traffic, as logs or as samples.

    SCENARIO is a TOML file, or one of paper (the default), town, home, street, crowded, patrol, avenue and
    demo. Each listener gets a file in DIR, whose name is printed. The truth goes to truth.json and truth.csv.
    """
    from gr_rogue.simulation import Town, load_scenario
    from gr_rogue.simulation.output import write_logs, write_recordings

    overrides = dict(map(_setting, settings)) | {
        key: value for key, value in given.items() if value is not None
    }
    town = Town(load_scenario(scenario, **overrides))
    with progress("Simulating") as advance:
        if samples or sample_format:
            paths = write_recordings(town, output, advance, sample_format=sample_format or "cu8")
        else:
            paths = write_logs(town, output, advance)
    click.echo("\n".join(map(str, paths)))
    _log.info(
        "simulated %s with seed %d: %s, among them %s",
        units.format_seconds(town.scenario.duration_s),
        town.scenario.seed,
        counted(len(town.emitters), "emitter"),
        counted(sum(emitter.rogue for emitter in town.emitters), "rogue"),
    )


def _setting(text: str) -> tuple[str, str | list[str]]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise click.UsageError(f"--set: write {text!r} as KEY=VALUE")
    return key, [part.strip() for part in value.strip("[]").split(",")] if value.startswith("[") else value

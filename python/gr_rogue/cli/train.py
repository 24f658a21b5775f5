"""``gr-rogue train``, and the sources and options that it shares with ``game``."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gr_rogue.cli import options
from gr_rogue.cli.progress import progress
from gr_rogue.errors import InputError

if TYPE_CHECKING:
    from gr_rogue.formats.tables import Table
    from gr_rogue.learning.model import Model
    from gr_rogue.site.baseline import Baseline

GAME_RUNS = 10
_NAMES_SHOWN = 10
_log = logging.getLogger(__name__)

profile_option = click.option(
    "--profile",
    type=click.Choice(["default", "paper"], case_sensitive=False),
    default="default",
    help="The model that resists poison, or the paper's exactly.",
)


def _parse_share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise InputError(f"{text!r} is not a share above 0 and at most 1: write it like 0.4 or 40%")
    return share


_SHARE = options.Parsed("share", _parse_share)


@click.command()
@click.argument("sources", nargs=-1, required=True, type=options.INPUT, metavar="TABLE...|SITE")
@click.option("-o", "--output", type=options.PATH, metavar="MODEL", help="Write the model here.")
@profile_option
@click.option(
    "--false-alarm-rate",
    type=_SHARE,
    help="The share of harmless emitters that may ever be flagged.  [default: 0.2%; of images, 6%]",
)
@click.option(
    "--dimension",
    "dimension_share",
    type=_SHARE,
    help="The number of random features.  [default: 100% of 1,024; paper: 40% of the columns]",
)
@click.option("--game", "play", is_flag=True, help="Take the dimension from the game's equilibrium.")
@options.seed_option
def command(sources: tuple[Path, ...], output: Path | None, play: bool, **training: Any) -> None:
    """Train a model on tables (CSV, logged feature rows, .npy or .mat), which are stacked, or on a site.

    Without -o, the site is retrained: it keeps its older models, and a running hub takes up the new one.
    Without --seed, nobody can predict the projection.
    """
    if output is None and not sources[0].is_dir():
        raise click.UsageError("give -o MODEL.npz, or a site to retrain")
    if play and training["dimension_share"]:
        raise click.UsageError("--game chooses the dimension: leave out --dimension")
    protect_inputs(output, sources)
    table, baseline = read_sources(sources)
    if play:
        training["dimension_share"] = _draw_dimension(table, training["profile"], training["seed"])
    if output is None:
        from gr_rogue.site.baseline import retrain

        retrain(sources[0], baseline, **training)
        return

    from gr_rogue.learning.training import train_model

    model = train_model(
        table.values,
        emitters=table.emitters,
        trusted=baseline.trusted if baseline else (),
        features=table.features,
        window_s=table.window_s,
        **training,
    )
    model.save(output)
    _log.info("%s: learned from %d rows of %d columns", output, *table.values.shape)
    _report_doubts(model)


def read_sources(sources: Sequence[Path]) -> tuple["Table", "Baseline | None"]:
    """The rows of several tables or of one site, and that site's baseline."""
    from gr_rogue.formats.tables import Table, read_tables
    from gr_rogue.records import FEATURES

    if not any(source.is_dir() for source in sources):
        return read_tables(sources), None
    if len(sources) > 1:
        raise click.UsageError("give either one site or tables: `export SITE features` makes a table")

    from gr_rogue.site.baseline import read_baseline

    baseline = read_baseline(sources[0])
    return Table(baseline.values, FEATURES, baseline.emitters, baseline.window_s), baseline


def protect_inputs(output: Path | None, sources: Sequence[Path]) -> None:
    """Refuse an output that would overwrite a source, or part of a site that is one."""
    if output is None:
        return
    for source in sources:
        if source.is_dir():
            from gr_rogue.site.store import Store

            with Store(source) as store:
                store.protect(output)
        elif output.is_file() and output.samefile(source):
            raise InputError(f"writing {output} would damage the input {source}: give -o another file")


def _draw_dimension(table: "Table", profile: str, seed: int | None) -> float:
    import numpy as np

    from gr_rogue.learning.attack import DIMENSION_SHARES, attack_table

    rng = np.random.default_rng(seed)
    with progress("attacking") as advance:
        strategy = attack_table(table, profile=profile, runs=GAME_RUNS, rng=rng, advance=advance).choice()
    share = float(rng.choice(DIMENSION_SHARES, p=strategy))
    how = "drawn from a mixed equilibrium" if strategy.max() < 1 else "from the game's equilibrium"
    _log.info("dimension %.0f%%, %s", 100 * share, how)
    return share


def _report_doubts(model: "Model") -> None:
    if model.small_site:
        _log.warning(
            "the baseline needs a look: its %d emitters are too few or too unlike for a rogue to stand out,"
            " so all were learned",
            len(model.emitters),
        )
    if model.set_aside:
        names = ", ".join(model.set_aside[:_NAMES_SHOWN]) + (
            ", …" if len(model.set_aside) > _NAMES_SHOWN else ""
        )
        _log.info("set aside %d of %d as suspect: %s", len(model.set_aside), len(model.emitters), names)

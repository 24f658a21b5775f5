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
_FAMILIES_SHOWN = 50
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
@click.option(
    "--game", "play", is_flag=True, help="Take the false-alarm rate, or the paper's dimension, from the game."
)
@click.option(
    "--trust",
    multiple=True,
    metavar="FAMILY",
    help="Trust a table's held family, such as F3. May be repeated.",
)
@options.seed_option
def command(
    sources: tuple[Path, ...], output: Path | None, play: bool, trust: tuple[str, ...], **training: Any
) -> None:
    """Train a model on tables (CSV, logged feature rows, .npy or .mat), which are stacked, or on a site.

    It prints the families that it finds, which are the same each time for the same table.
    Without -o, the site is retrained: it keeps its older models, and a running hub takes up the new one.
    Without --seed, nobody can predict the projection.
    """
    if output is None and not sources[0].is_dir():
        raise click.UsageError("give -o MODEL.npz, or a site to retrain")
    chosen, flag = (
        ("dimension_share", "--dimension")
        if training["profile"] == "paper"
        else ("false_alarm_rate", "--false-alarm-rate")
    )
    if play and training[chosen]:
        raise click.UsageError(f"--game chooses what {flag} sets: leave one out")
    if trust and sources[0].is_dir():
        raise click.UsageError(f"a site keeps its decisions: use `approve {sources[0]} {trust[0]}`")
    protect_inputs(output, sources)
    table, baseline = read_sources(sources)
    if play:
        training[chosen] = _play(table, training["profile"], training["seed"], flag)
    if output is None:
        from gr_rogue.site.baseline import retrain

        retrain(sources[0], baseline, **training)
        return

    model = _fit_site(sources[0], baseline, training) if baseline else _fit_table(table, trust, training)
    model.save(output)
    _log.info("%s: learned from %d rows of %d columns", output, *table.values.shape)
    _print_families(model)


def _fit_table(table: "Table", trust: Sequence[str], training: dict[str, Any]) -> "Model":
    from gr_rogue.learning.training import train_model

    model = train_model(
        table.values, emitters=table.emitters, features=table.features, window_s=table.window_s, **training
    )
    ids = [word.strip().upper() for words in trust for word in words.split(",")]
    if unknown := set(ids) - {family.id for family in model.families}:
        raise InputError(f"there is no family {min(unknown)!r} to trust: train without --trust to list them")
    return model.deciding(dict.fromkeys(ids, True))


def _fit_site(site: Path, baseline: "Baseline", training: dict[str, Any]) -> "Model":
    """Train as a retraining would, and say what that would change."""
    from gr_rogue.site.baseline import fit_baseline
    from gr_rogue.site.changes import tell_changes
    from gr_rogue.site.store import reading

    if (model := fit_baseline(baseline, **training)) is None:
        raise InputError(f"{site} has no emitter to learn from yet")
    with reading(site) as store:
        for change in tell_changes(store, model):
            _log.info("beside the site's model, %s", change)
    return model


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
    learned = baseline.without_held()
    return Table(learned.values, FEATURES, learned.emitters, learned.window_s), baseline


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


def _play(table: "Table", profile: str, seed: int | None, flag: str) -> float:
    import numpy as np

    from gr_rogue.learning.paper.attack import LEARNER_ACTIONS, attack_table

    rng = np.random.default_rng(seed)
    with progress("Attacking") as advance:
        strategy = attack_table(
            table, profile=profile, runs=GAME_RUNS, rng=rng, advance=advance, in_processes=True
        ).game.choice()
    share = float(rng.choice(LEARNER_ACTIONS[profile][1], p=strategy))
    how = "drawn from a mixed equilibrium" if strategy.max() < 1 else "from the game's equilibrium"
    _log.info("%s %g%%, %s", flag, 100 * share, how)
    return share


def _print_families(model: "Model") -> None:
    families = model.families
    # Held families are small, and must not be lost among the last.
    by_standing = [[it for it in families if it.trusted == side] for side in (True, False)]
    rest = {it.id: it for side in by_standing for it in side[_FAMILIES_SHOWN:]}
    for family in (it for it in families if it.id not in rest):
        standing = "trusted" if family.trusted else f"held, since {family.reason}"
        click.echo(f"{family.id:<4} {family.size:>6,}  {family.description}: {standing}")
    if rest:
        held, largest = sum(not it.trusted for it in rest.values()), max(it.size for it in rest.values())
        click.echo(f"and {len(rest):,} more of at most {largest:,}, of which {held:,} are held")
    if model.set_aside:
        hint = ": `--trust FAMILY` takes one in" if not all(family.trusted for family in families) else ""
        _log.info("set aside %d of %d as suspect%s", len(model.set_aside), len(model.emitters), hint)

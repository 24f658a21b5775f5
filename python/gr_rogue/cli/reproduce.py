"""``gr-rogue reproduce``."""

from pathlib import Path

import click

from gr_rogue.cli import options
from gr_rogue.cli.progress import progress


@click.command()
@click.argument("data", nargs=-1, type=options.INPUT, metavar="[FOLDER|FILE]...")
@click.option("-o", "--output", type=options.PATH, default="reproduction", metavar="DIR", help="Write here.")
@click.option(
    "--fetch",
    type=click.Choice(["mnist", "cifar10", "svhn"], case_sensitive=False),
    multiple=True,
    help="Download these images from OpenML.",
)
@click.option("--simulator/--no-simulator", default=True, help="Run the experiments on our simulator too.")
@click.option("--runs", type=click.IntRange(2, 1000), default=5, help="Seeds to average over.")
@options.seed_option
def command(
    data: tuple[Path, ...], output: Path, fetch: tuple[str, ...], simulator: bool, runs: int, seed: int | None
) -> None:
    """Redraw the paper's Figs. 2, 3, 5, 6 and 7, and set its numbers beside ours on one page.

    Give the folder of the authors' .mat files, and mnist.npz, cifar10.npz, svhn.npz or SVHN's
    train_32x32.mat, or a folder that holds them. Fig. 2 needs MNIST. A run on colour images takes
    minutes.
    """
    if not (data or fetch or simulator):
        raise click.UsageError("there is nothing to run: give data, or --fetch, or leave out --no-simulator")

    import numpy as np

    from gr_rogue.reproduction.datasets import fetch_images, find_datasets, simulated_data
    from gr_rogue.reproduction.experiments import run_experiments
    from gr_rogue.reproduction.report import write_report

    rng = np.random.default_rng(seed)
    datasets = [*(dataset for path in data for dataset in find_datasets(path)), *map(fetch_images, fetch)]
    datasets += [simulated_data(int(rng.integers(2**31)))] if simulator else []
    output.mkdir(parents=True, exist_ok=True)
    everything = []
    for dataset in sorted(datasets, key=lambda dataset: not dataset.is_radio):
        with progress(dataset.title) as advance:
            everything.append(run_experiments(dataset, runs=runs, rng=rng, advance=advance))
    click.echo(write_report(output, everything, rng))

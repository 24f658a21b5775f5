"""``gr-rogue score``."""

import logging
from pathlib import Path

import click

from gr_rogue.cli import options
from gr_rogue.cli.results import open_results
from gr_rogue.cli.train import protect_inputs

_log = logging.getLogger(__name__)


@click.command()
@click.argument("model_path", type=options.INPUT, metavar="MODEL")
@click.argument("table_path", type=options.INPUT, metavar="TABLE")
@click.option("-o", "--output", type=options.PATH, metavar="FILE", help="Write here.  [default: stdout]")
def command(model_path: Path, table_path: Path, output: Path | None) -> None:
    """Score each row of a table (CSV, logged feature rows, .npy or .mat).

    The result is CSV with a row for each: score (higher is stranger), rogue (0 or 1), a reason for each
    rogue, and the emitter if the table names it.
    """
    from gr_rogue.formats.tables import read_table, write_csv
    from gr_rogue.learning.model import Model

    model = Model.load(model_path)
    table = read_table(table_path)
    protect_inputs(output, [model_path, table_path])
    values = model.arrange(table.values, table.features)
    model.require_window(table.window_s)

    scores = model.score(values)
    rogue = scores > model.threshold
    reasons = iter(model.reasons(values[rogue]))
    columns = {
        "score": scores.tolist(),
        "rogue": rogue.astype(int).tolist(),
        "reason": [next(reasons) if flagged else "" for flagged in rogue],
    } | ({"emitter": table.emitters} if table.emitters else {})
    with open_results(output) as file:
        write_csv(file, columns, zip(*columns.values(), strict=True))
    _log.info("%d of %d rows are flagged", rogue.sum(), len(rogue))

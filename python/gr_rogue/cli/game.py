"""``gr-rogue game``."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from gr_rogue.cli import options
from gr_rogue.cli.progress import progress
from gr_rogue.cli.train import GAME_RUNS, profile_option, read_sources


@click.command()
@click.argument("sources", nargs=-1, type=options.INPUT, metavar="[TABLE...|SITE]")
@click.option("--payoffs", type=options.INPUT, metavar="FILE", help="Read the payoffs, and attack nothing.")
@click.option(
    "--rogues", type=options.INPUT, metavar="TABLE", help="Attack with these rows.  [default: invent some]"
)
@profile_option
@click.option("--runs", type=click.IntRange(2, 10_000), default=GAME_RUNS, help="Seeds to average over.")
@options.seed_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    sources: tuple[Path, ...],
    payoffs: Path | None,
    rogues: Path | None,
    profile: str,
    runs: int,
    seed: int | None,
    as_json: bool,
) -> None:
    """Solve the paper's game between an adversary who poisons and a learner who picks a setting.

    The paper's learner picks a dimension. The default's picks a false-alarm rate, and on feature rows it also
    faces two adversaries who adapt.

    The payoffs come from attacking your tables or site, or from a table with the columns adversary,
    learner, adversary_utility and learner_utility.
    """
    if bool(sources) == bool(payoffs) or (payoffs and rogues):
        raise click.UsageError("give either tables or a site to attack, or --payoffs")

    import json

    import numpy as np

    from gr_rogue.formats.tables import read_table
    from gr_rogue.learning.paper.game import Game

    rng = np.random.default_rng(seed)
    gains: dict[str, dict[str, float]] = {}
    if payoffs:
        game = Game.read(payoffs)
    else:
        from gr_rogue.learning.paper.attack import attack_table

        table = read_sources(sources)[0]
        attackers = read_table(rogues) if rogues else None
        with progress("Attacking") as advance:
            game, gains = attack_table(
                table,
                rogues=attackers,
                profile=profile,
                runs=runs,
                rng=rng,
                advance=advance,
                in_processes=True,
            )
    solution = game.solve(rng) | {"gains": gains}
    click.echo(json.dumps(solution) if as_json else "\n".join(_describe(solution, game.learner_actions)))


def _describe(solution: dict[str, Any], learner_actions: list[str]) -> Iterator[str]:
    averaged = f", as means of {solution['runs']} runs with 95% intervals" if solution["runs"] > 1 else ""
    yield f"Payoffs (adversary, learner){averaged}. The adversary picks the row:"
    rows: dict[str, list[str]] = {}
    for payoff in solution["payoffs"]:
        rows.setdefault(payoff["adversary"], []).append(_utilities(payoff))
    table = [["", *learner_actions], *([action, *cells] for action, cells in rows.items())]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        yield "  " + "  ".join(map(str.rjust, row, widths))

    if solution["gains"]:
        yield "\nHow many times its host family's data each sends unflagged. An insider knows the projection:"
    for attacker, gains in solution["gains"].items():
        yield f"  {attacker:>8}  " + "  ".join(f"{gain:.2f} at {action}" for action, gain in gains.items())

    yield "\nNash equilibria" + (" (the game is degenerate):" if solution["degenerate"] else ":")
    for number, outcome in enumerate(solution["equilibria"], 1):
        yield f"  {number}. {_outcome(outcome)}"
    for family in solution["families"]:
        yield f"  and any mixture of {', '.join(str(index + 1) for index in family)}"
    yield ""
    for name, outcome in solution["stackelberg"].items():
        yield f"Stackelberg, {name.replace('_', ' ')}: {_outcome(outcome)}"
    yield f"Maximin, with what each is sure of: {_outcome(solution['maximin'])}"
    survival = solution["choice"]["survival"]
    yield f"\nThe learner's choice: {_strategy(solution['choice']['learner'])}. " + (
        "One run cannot show whether it survives resampling."
        if survival is None
        else f"It survives {survival:.0%} of resamplings."
    )


def _outcome(outcome: dict[str, Any]) -> str:
    adversary, learner = _strategy(outcome["adversary"]), _strategy(outcome["learner"])
    return f"adversary {adversary}, learner {learner} {_utilities(outcome)}"


def _strategy(shares: dict[str, float]) -> str:
    return " or ".join(
        action if share == 1 else f"{action} (p = {share:.3f})" for action, share in shares.items()
    )


def _utilities(outcome: dict[str, Any]) -> str:
    parts = []
    for player in ("adversary", "learner"):
        error = outcome.get(f"{player}_error")
        parts.append(f"{outcome[f'{player}_utility']:.3f}" + ("" if error is None else f"±{error:.3f}"))
    return f"({', '.join(parts)})"

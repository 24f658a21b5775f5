"""``train``, ``score``, ``game`` and ``reproduce``, as a user types them."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from feature_rows import row
from gr_rogue.formats.tables import write_csv
from gr_rogue.learning.model import Model
from gr_rogue.records import PAPER_FEATURES
from gr_rogue.reproduction.population import Population


def export(path, rows, window_s=300):
    with path.open("w", newline="") as file:
        cells = ([f"E{number}", 1e9, window_s, 0, *row] for number, row in enumerate(rows.tolist()))
        write_csv(file, ["emitter", "time", "window_s", "partial", *PAPER_FEATURES], cells)
    return path


@pytest.fixture
def town():
    return Population(11, looseness=0.03)


@pytest.fixture
def model(run, tmp_path, town):
    run(
        "train", export(tmp_path / "town.csv", town.civilians(300)), "-o", tmp_path / "model.npz", "--seed", 1
    )
    return tmp_path / "model.npz"


def test_score_gives_a_row_for_each_row(run, tmp_path, town, model):
    np.save(
        tmp_path / "new.npy", np.vstack([town.civilians(2), np.full(111, np.nan), town.rogues(1, factor=3)])
    )
    rows = list(csv.DictReader(run("score", model, tmp_path / "new.npy").stdout.splitlines()))
    assert [(row["rogue"], bool(row["reason"])) for row in rows] == [("0", False)] * 3 + [("1", True)]
    assert max(rows, key=lambda row: float(row["score"])) is rows[-1]


def test_train_prints_the_families_and_trusts_the_one_it_is_told_to(run, tmp_path, town):
    table = export(tmp_path / "town.csv", np.vstack([town.civilians(300), town.rogues(12, factor=2)]))
    model, late = tmp_path / "model.npz", town.rogues(20, factor=2)
    (held,) = [line for line in run("train", table, "-o", model).stdout.splitlines() if "held" in line]
    assert held.split()[1] == "12" and "has the radio of F" in held
    assert (Model.load(model).score(late) > 1).all()
    assert "held" not in run("train", table, "-o", model, "--trust", held.split()[0].lower()).stdout
    assert (Model.load(model).score(late) < 1).all()
    assert "no family 'F99'" in run("train", table, "-o", model, "--trust", "F99", status=1).stderr


def test_train_lists_a_held_family_however_many_are_trusted(run, tmp_path, town, monkeypatch):
    monkeypatch.setattr("gr_rogue.cli.train._FAMILIES_SHOWN", 1)
    table = export(tmp_path / "town.csv", np.vstack([town.civilians(300), town.rogues(12, factor=2)]))
    trusted, held, rest = run("train", table, "-o", tmp_path / "model.npz").stdout.splitlines()
    assert trusted.endswith("trusted") and "has the radio of F" in held and rest.endswith("0 are held")


def test_the_default_models_game_has_adversaries_who_adapt_and_a_choice_that_matters(
    run, tmp_path, monkeypatch
):
    monkeypatch.setattr("gr_rogue.learning.paper.attack.RETRAININGS", 1)
    np.save(tmp_path / "rows.npy", np.array([row(duration_s=it) for it in np.linspace(0.09, 0.11, 40)]))
    solution = json.loads(run("game", tmp_path / "rows.npy", "--runs", 2, "--seed", 0, "--json").stdout)
    assert {"stand-in", "drift"} < {payoff["adversary"] for payoff in solution["payoffs"]}
    loose, usual, tight = solution["gains"]["stand-in"].values()
    assert 4 > loose > usual > tight > 1


def test_a_game_is_the_same_on_one_core_and_on_two(run, tmp_path, monkeypatch):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((12, 2)))
    solutions = []
    for cores in ({0}, {0, 1}):
        monkeypatch.setattr("os.sched_getaffinity", lambda _, cores=cores: cores)
        solutions.append(
            json.loads(run("game", tmp_path / "rows.npy", "--runs", 4, "--seed", 3, "--json").stdout)
        )
    assert solutions[0] == solutions[1]
    assert any(payoff["learner_error"] for payoff in solutions[0]["payoffs"])


def test_score_refuses_rows_of_another_window(run, tmp_path, town, model):
    table = export(tmp_path / "other.csv", town.civilians(2), window_s=20)
    assert "windows of 20 s" in run("score", model, table, status=1).stderr


def test_no_command_overwrites_its_input(run, tmp_path, model):
    table = tmp_path / "town.csv"
    before = table.read_bytes()
    run("score", model, table, "-o", table, status=1)
    run("train", table, "-o", table, status=1)
    assert table.read_bytes() == before


def test_loading_a_model_needs_no_scikit_learn(model):
    code = f"import sys, gr_rogue.learning.model as m; m.Model.load({str(model)!r})"
    code += "; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_game_reads_payoffs_with_decimal_commas(run, tmp_path):
    path = tmp_path / "pennies.csv"
    path.write_text(
        "Adversary;Learner;Adversary utility;Learner utility\n"
        "0,3;20%;1;0\n0,3;40%;0;1\n0,5;20%;0;1\n0,5;40%;1,0;0\n"
    )
    (equilibrium,) = json.loads(run("game", "--payoffs", path, "--json").stdout)["equilibria"]
    assert (equilibrium["adversary"], equilibrium["learner"]) == (
        {"0.3": 0.5, "0.5": 0.5},
        {"20%": 0.5, "40%": 0.5},
    )
    assert "0.3 (p = 0.500) or 0.5 (p = 0.500)" in run("game", "--payoffs", path).stdout


def test_train_takes_the_dimension_that_the_game_on_its_table_chooses(run, tmp_path, monkeypatch):
    monkeypatch.setattr("gr_rogue.cli.train.GAME_RUNS", 2)
    monkeypatch.setattr("gr_rogue.learning.paper.profile.usual_candidates", lambda columns, dimension: 3)
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((100, 10)))
    words = (tmp_path / "rows.npy", "--profile", "paper", "--seed", 4)
    solution = json.loads(run("game", *words, "--runs", 2, "--json").stdout)
    run("train", *words, "--game", "-o", tmp_path / "model.npz")
    assert (
        f"{10 * len(Model.load(tmp_path / 'model.npz').profile.boundary.weights)}%"
        in solution["choice"]["learner"]
    )
    assert len(solution["payoffs"]) == 20
    assert all(payoff["learner_error"] >= 0 for payoff in solution["payoffs"])


def test_reproduce_draws_the_figures_from_fetched_images(run, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    images = np.vstack([rng.normal(100, 5, (90, 16)), rng.normal(250, 5, (20, 16))])
    monkeypatch.setattr(
        "sklearn.datasets.fetch_openml", lambda *_, **__: (images, np.repeat(["9", "8"], [90, 20]))
    )
    monkeypatch.setattr("gr_rogue.learning.paper.profile.usual_candidates", lambda columns, dimension: 3)
    monkeypatch.setattr("gr_rogue.reproduction.datasets.IMAGE_SEVERITIES", (0.5,))
    run("reproduce", "--fetch", "mnist", "--no-simulator", "--runs", 2, "--seed", 0, "-o", tmp_path)
    assert {path.name for path in tmp_path.glob("*.png")} == {"fig2.png", "fig3.png", "fig5.png", "fig7.png"}
    assert "| default model | 1.00 ±0.00 /" in (tmp_path / "report.md").read_text()


def test_reproduce_names_the_files_that_it_looked_for(run, tmp_path):
    assert "holds none of normal_training.mat" in run("reproduce", tmp_path, status=1).stderr


def test_running_out_of_memory_is_one_line(run, tmp_path, model, monkeypatch):
    monkeypatch.setattr("gr_rogue.formats.tables.read_table", lambda path: np.empty(2**59))
    assert "not enough memory" in run("score", model, tmp_path / "town.csv", status=1).stderr

"""The game's solutions, against games solved by hand and against nashpy."""

import nashpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gr_rogue.errors import InputError
from gr_rogue.learning.paper.equilibria import families, is_degenerate, maximin, nash_equilibria, stackelberg
from gr_rogue.learning.paper.game import Game

HEADER = "adversary,learner,adversary_utility,learner_utility\n"


def rounded(equilibria):
    return sorted(tuple(np.r_[pair].round(6) + 0.0) for pair in equilibria)


@pytest.mark.parametrize("seed", range(8))
def test_equilibria_of_games_without_ties_are_nashpys(seed):
    row, column = np.random.default_rng(seed).random((2, 4, 5))
    assert rounded(nash_equilibria(row, column)) == rounded(nashpy.Game(row, column).vertex_enumeration())
    assert not is_degenerate(row, column)


def test_degenerate_game_gives_both_ends_of_its_segment():
    # Against the first row both columns are best, and that row is best while the first has a share of 2/3.
    row, column = np.array([[3.0, 3], [2, 5], [0, 6]]), np.array([[3.0, 3], [2, 6], [3, 1]])
    found = nash_equilibria(row, column)
    expected = [([1, 0, 0], [1, 0]), ([1, 0, 0], [2 / 3, 1 / 3]), ([0, 1 / 3, 2 / 3], [1 / 3, 2 / 3])]
    assert rounded(found) == rounded(expected)
    assert families(found) == [[0, 1]]
    assert is_degenerate(row, column)


@given(
    arrays(
        float,
        st.tuples(st.just(2), st.integers(1, 4), st.integers(1, 5)),
        elements=st.sampled_from([0, 0.1, 0.3]),
        fill=st.nothing(),
    )
)
def test_games_full_of_ties_give_every_pure_equilibrium_and_no_false_one(game):
    row, column = game
    found = nash_equilibria(row, column)
    mixed = [
        tuple(np.mean([found[at][player] for at in family], axis=0) for player in (0, 1))
        for family in families(found)
    ]
    assert found
    for x, y in found + mixed:
        assert (row @ y).max() <= x @ row @ y + 1e-9
        assert (x @ column).max() <= x @ column @ y + 1e-9
    pure = {(x.argmax(), y.argmax()) for x, y in found if x.max() == y.max() == 1}
    stable = (row == row.max(axis=0)) & (column == column.max(axis=1, keepdims=True))
    assert pure == set(map(tuple, np.argwhere(stable)))


def test_leader_may_gain_by_committing_to_a_dominated_action():
    assert stackelberg(np.array([[2.0, 4], [1, 3]]), np.array([[1.0, 0], [0, 1]])) == (1, 1)


def test_maximin_mixes_where_that_is_safer():
    assert maximin(np.array([[3.0, 0], [0, 1]])) == pytest.approx([0.25, 0.75])


def test_choice_survives_resampling_as_far_as_the_runs_agree():
    def survival(advantages):
        runs = np.zeros((len(advantages), 2, 1, 2))
        runs[:, 1, 0, 0] = advantages
        return Game(["a"], ["x", "y"], runs).survival(np.random.default_rng(0))

    assert survival([1, 2, 3]) == 1
    assert survival([1, 1, -1.5]) == pytest.approx(20 / 27, abs=0.1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,x,1,1\na,y,1,1\nb,x,1,1\n", "0 rows for b against y"),
        ("a,x,1,1\na,y,1,\n", "line 3: a row needs"),
        ("a,x,1,1\na,y,1,much\n", "line 3: 'much' is not a number"),
    ],
)
def test_faulty_payoffs_are_refused_with_the_cause(tmp_path, rows, cause):
    (tmp_path / "game.csv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=cause):
        Game.read(tmp_path / "game.csv")


def test_figure_6_has_the_papers_one_equilibrium(data):
    solution = Game.read(data / "fig6.csv").solve(np.random.default_rng(0))
    outcomes = [*solution["equilibria"], *solution["stackelberg"].values()]
    assert [(each["adversary"], each["learner"]) for each in outcomes] == [({"0.4": 1}, {"40%": 1})] * 3
    assert solution["maximin"]["learner"] == {"40%": 1}

import os
from multiprocessing import active_children

import pytest

from gr_rogue.errors import RogueError
from gr_rogue.processes import mapping_in_processes


def test_a_worker_that_dies_is_an_error_and_no_hang(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    with pytest.raises(RogueError, match="lack of memory"), mapping_in_processes(most=2) as spread:
        assert list(spread(abs, [-1, 2])) == [1, 2]
        list(spread(os._exit, [1]))
    assert not active_children()

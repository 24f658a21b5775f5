"""Filling Numba's cache ahead of the first real run: ``python -m gr_rogue.cli.precompile``.

Numba compiles one function at a time in a process, so the listener's and the hub's loops each get a
process of their own, which gives them a little simulated work.
"""

import compileall
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path


@contextmanager
def precompiling(*jobs: str) -> Iterator[None]:
    """Compile the ``listener`` or the ``hub`` in the background during the block, and wait at its end."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="gr-rogue-"))
        processes = []
        for job in jobs:
            words = [sys.executable, "-m", "gr_rogue.cli.precompile", job]
            # In a session of its own, it leaves Ctrl-C to this process.
            process = subprocess.Popen(words, cwd=scratch, env=environment, start_new_session=True)
            processes.append(stack.enter_context(process))
            stack.callback(process.terminate)
        yield
        for process in processes:
            process.wait()


def _listen(path: Path) -> None:
    from gr_rogue.radio.recordings import open_recording
    from gr_rogue.radio.rehearsal import rehearse

    rehearse()
    # The samples of a dongle, on their way to being floats.
    path.write_bytes(bytes(4096))
    list(open_recording(path, sample_format="cu8", samp_rate=1e6, center_hz=0.0, start_time=0.0).chunks(1024))


def _judge(folder: Path) -> None:
    from gr_rogue.simulation import Town, load_scenario, observe
    from gr_rogue.site.hub import Hub

    town = Town(load_scenario("demo", duration_s=300))
    with closing(Hub(folder, learn_s=town.scenario.arrival_s, window_s=5.0)) as hub:
        for heard in observe(town):
            hub.push(heard.reports)
        hub.flush()


def _compile_the_rest(_: Path) -> None:
    from gr_rogue.tracking.identity.rare_loops import compile_rare_loops
    from gr_rogue.tracking.regrouping.search import rehearse

    rehearse()
    compile_rare_loops()


_JOBS = {"listener": _listen, "hub": _judge, "rest": _compile_the_rest}

if __name__ == "__main__":
    if len(sys.argv) > 1:
        logging.disable()
        _JOBS[sys.argv[1]](Path(sys.argv[1]))
    else:
        with precompiling(*_JOBS):
            # An editable install has no bytecode, and not every user's Python is allowed to write it.
            compileall.compile_dir(Path(__file__).parents[1], quiet=2)

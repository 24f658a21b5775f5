"""No loop is left to compile once samples flow."""

import subprocess
import sys
from pathlib import Path

PROGRAM = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from airwaves import Air
from gr_rogue.pipelines.listeners import open_listeners

def loaded():
    return {(it.__name__, *it.signatures) for it in gc.get_objects() if isinstance(it, Dispatcher)}

air = Air(1, 1e6)
air.send(at=0, offset_hz=-3e5, seconds=1)
air.send("ofdm", at=0.4, offset_hz=0, rate=25e3, width=30, seconds=0.0005)
air.send("pwm", at=0.5, snr_db=70, rate=2000, width=4)
air.send("chirp", at=0.7, offset_hz=2e5, rate=1000, width=125)
air.send(at=0.8, rate=1e5, seconds=0.001)
listeners = open_listeners([sys.argv[1]])
listeners.ready_sources()
before = loaded()
assert listeners.feeds[0].read_into(air.samples.copy()).size == 64
assert len(air.heard()) >= 5
# A slow stream, for longer than its floor remembers.
Air(20, 8e3).heard()
print(*sorted(loop[0] for loop in loaded() - before))
"""


def test_every_loop_that_listening_reaches_is_ready_before_the_first_sample(tmp_path):
    (recording := tmp_path / "air_434M_1000k.cs16").write_bytes(bytes(range(256)))
    words = [sys.executable, "-c", PROGRAM, recording]
    done = subprocess.run(words, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, []), done.stderr

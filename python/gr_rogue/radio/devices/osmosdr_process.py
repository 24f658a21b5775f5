"""The process that holds one radio: osmosdr's source, writing complex floats to a pipe.

osmosdr may spin, keep Python's lock, crash, or never return from ``stop()``. Only a process can always
be ended. `gr_rogue.radio.devices.driver` starts this one, sends it `Settings` and then frequencies as
lines of JSON, and reads an `Answer` to each. GNU Radio loads only in that process, never on import.
"""

import ctypes
import os
import signal
import socket
import sys
import threading
from typing import Any

import msgspec

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.radio.devices.settings import Answer, Failed, Loaded, Settings, Tuned

_PR_SET_PDEATHSIG = 1
_DEFAULT_GAIN_SHARE = 2 / 3


def main(parent: int, control_descriptor: int, samples_descriptor: int) -> None:
    """Stream samples until the radio ends or the parent goes."""
    # No Python runs while osmosdr connects, so only the kernel can end us then.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        return

    control = socket.socket(fileno=control_descriptor)
    requests = control.makefile("rb")

    def answer(message: Answer) -> None:
        control.sendall(msgspec.json.encode(message) + b"\n")

    try:
        settings = msgspec.json.decode(requests.readline(), type=Settings)
        import osmosdr
        from gnuradio import blocks, gr

        answer(Loaded())
        source = osmosdr.source(settings.osmosdr_arguments)
        _configure(source, settings)
        gain_db = _fix_gain(source, settings.gain_db)
        answer(_tune(source, settings, settings.bands_hz[0], gain_db))

        graph = gr.top_block()
        graph.connect(source, blocks.file_descriptor_sink(gr.sizeof_gr_complex, samples_descriptor))
        graph.start()
        threading.Thread(target=_exit_after, args=(graph,), daemon=True).start()
        for request in requests:
            answer(_tune(source, settings, float(request), gain_db))
        # A radio that is stopped in good order opens more readily the next time.
        graph.stop()
        graph.wait()
    except ModuleNotFoundError as error:
        cause = f"Python has no {error.name} module, and `gr-rogue doctor` has the remedy"
        answer(Failed(cause=cause, lasting=True))
    except Exception as error:
        answer(Failed(cause=" ".join(str(error).split()), lasting=isinstance(error, InputError)))


def _configure(source: Any, settings: Settings) -> None:
    source.set_sample_rate(settings.samp_rate)
    samp_rate = source.get_sample_rate()
    if not abs(samp_rate - settings.samp_rate) <= 0.01 * settings.samp_rate:
        asked, got = (format_hz(rate, unit="S/s") for rate in (settings.samp_rate, samp_rate))
        raise InputError(f"it was asked for {asked} and chose {got}: give a --rate that it has")
    if settings.driver == "file":
        return

    # An unknown range is empty, and Python can tell that only from its text.
    if (reach := source.get_freq_range()).to_pp_string():
        for band_hz in settings.bands_hz:
            # Tuners do reach a little beyond what their drivers claim.
            if not reach.start() / 2 <= band_hz <= reach.stop() * 1.1:
                limits = f"{format_hz(reach.start())} to {format_hz(reach.stop())}"
                raise InputError(f"it tunes from {limits}, and --freq is {format_hz(band_hz)}")
    source.set_freq_corr(settings.ppm)


def _fix_gain(source: Any, gain_db: float | None) -> float:
    """Set the nearest gain that the radio has. Automatic gain would make every power meaningless."""
    source.set_gain_mode(False)
    if (gains := source.get_gain_range()).to_pp_string():
        default_db = gains.start() + _DEFAULT_GAIN_SHARE * (gains.stop() - gains.start())
        gain_db = gains.clip(default_db if gain_db is None else gain_db, True)
    if gain_db is None:
        return source.get_gain()
    source.set_gain(gain_db)
    return gain_db


def _tune(source: Any, settings: Settings, band_hz: float, gain_db: float) -> Tuned:
    source.set_center_freq(band_hz)
    center_hz = band_hz if settings.driver == "file" else source.get_center_freq()
    if not abs(center_hz - band_hz) < settings.samp_rate / 4:
        raise RuntimeError(f"it did not tune to {format_hz(band_hz)}")
    return Tuned(samp_rate=source.get_sample_rate(), center_hz=center_hz, gain_db=gain_db)


def _exit_after(graph: Any) -> None:
    graph.wait()
    os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    # osmosdr's destructors may hang too.
    os._exit(0)

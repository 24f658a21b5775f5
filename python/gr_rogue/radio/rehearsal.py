"""Gets the listener's loops ready before the first sample.

Otherwise the first burst would stall the stream without a word, and neither a radio nor a pipe waits.
"""

import logging
import threading
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gr_rogue.radio.listener import Listener

_SAMP_RATE, _SECONDS = 250e3, 1.0
#: Loading compiled loops takes less than this, even on a small computer.
_PATIENCE_S = 10.0


@cache
def rehearse() -> None:
    """Load or compile every loop that a listener may need, by listening to a second of made-up samples."""
    message = "compiling the listener for this processor, which takes a minute or two, once"
    notice = threading.Timer(_PATIENCE_S, logging.getLogger(__name__).warning, (message,))
    notice.start()
    try:
        listener = Listener(name="rehearsal", samp_rate=_SAMP_RATE)
        listener.push(_something_of_everything())
        listener.flush()
    finally:
        notice.cancel()


def _something_of_everything() -> NDArray[np.complex64]:
    """Noise, a lasting carrier, a keyed burst and a brief one that fills the band."""
    times = np.arange(round(_SECONDS * _SAMP_RATE)) / _SAMP_RATE
    samples = 1e-3 * np.random.default_rng(0).standard_normal(2 * len(times)).view(complex)
    samples[(times > 0.8) & (times < 0.801)] *= 20
    is_keyed = (times > 0.4) & (times < 0.6) & (times % 0.02 < 0.01)
    samples += 0.01 * (np.exp(2j * np.pi * 30e3 * times) + is_keyed * np.exp(-2j * np.pi * 70e3 * times))
    return samples.astype(np.complex64)

"""Listening to a radio for a few seconds, to tell how well it hears."""

from contextlib import closing
from dataclasses import dataclass

from gr_rogue.radio.devices.driver import Abilities
from gr_rogue.radio.devices.gains import Gain
from gr_rogue.radio.devices.levels import Levels, measure_levels
from gr_rogue.radio.devices.scanner import Chunk
from gr_rogue.radio.devices.settings import Settings
from gr_rogue.radio.devices.supervisor import Supervisor
from gr_rogue.radio.listener import Listener
from gr_rogue.records import Observation

TRIAL_S = 5.0
#: The samples are kept, so that compiling the detector cannot cost any. These take 270 MB.
_MOST_SAMPLES = 1 << 25
_LEVEL_SAMPLES = 1 << 22


@dataclass(kw_only=True, frozen=True)
class Trial:
    """What a radio gave."""

    abilities: Abilities
    gain: Gain
    levels: Levels
    duration_s: float
    #: How much did not come in time.
    lost_s: float
    #: How fast the samples came, over the rate that they are said to have.
    speed: float
    observations: list[Observation]


def try_radio(settings: Settings) -> Trial:
    """Listen to one band. With no gain in `settings`, a sound one is found first. Nothing is remembered.

    Raises
    ------
    RogueError
        The radio does not open, or does not go on.
    """
    chunks: list[Chunk] = []
    count, wanted = 0, _MOST_SAMPLES
    with closing(Supervisor(settings, reopens=False)) as radio:
        while count < wanted:
            if chunk := radio.take(0.1):
                chunks.append(chunk)
                count, wanted = count + len(chunk.samples), min(round(TRIAL_S * chunk.samp_rate), wanted)
    while chunk := radio.take(0):
        chunks.append(chunk)
    assert radio.abilities
    samp_rate, count = radio.abilities.samp_rate, sum(len(chunk.samples) for chunk in chunks)
    listener = Listener(name="trial", samp_rate=samp_rate, center_hz=chunks[0].center_hz)
    reports = [report for chunk in chunks for report in listener.push(chunk.samples)] + listener.flush()
    share = min(1.0, _LEVEL_SAMPLES / count)
    elapsed_s = chunks[-1].end - chunks[0].time
    return Trial(
        abilities=radio.abilities,
        gain=radio.gain,
        levels=measure_levels([chunk.samples[: round(share * len(chunk.samples))] for chunk in chunks]),
        duration_s=count / samp_rate,
        lost_s=sum(chunk.lost for chunk in chunks) / samp_rate,
        speed=count / samp_rate / max(elapsed_s, 1e-3),
        observations=[report for report in reports if isinstance(report, Observation)],
    )

"""A hunt at work: a radio or a recording, tuned to one emitter."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.hunting.meter import Meter, Reading
from gr_rogue.hunting.recognition import Recogniser, Suspect
from gr_rogue.pipelines.feeds import PIECE_SAMPLES, Feed, RadioFeed, RecordingFeed
from gr_rogue.pipelines.streams import ListenerStream
from gr_rogue.pipelines.tuning import Tuning
from gr_rogue.radio.detection.detector import DEFAULT_FALSE_BURSTS_PER_MIN
from gr_rogue.radio.devices.device_strings import is_device
from gr_rogue.radio.devices.driver import Abilities
from gr_rogue.radio.devices.reception import Visit
from gr_rogue.radio.devices.settings import Settings
from gr_rogue.radio.recordings import open_recording
from gr_rogue.radio.rehearsal import rehearse
from gr_rogue.records import Observation, Report, Status

#: A lasting signal is read this often.
_READING_S = 1.0
_CLIPPED_SHARE = 1e-3
#: The gain falls by this when the quarry clips, and rises when it is this faint or long unheard.
_CUT_DB, _MOST_CUT_DB, _FAINT_SNR_DB, _UNHEARD_S = 10.0, 100.0, 15.0, 60.0
#: The detector takes what fills more of the band than this for its floor.
_FILLING_SHARE = 0.7
_log = logging.getLogger(__name__)


class _PieceStream(ListenerStream):
    """Cuts lasting signals into pieces of `piece_s`, in place of the detector's own long ones."""

    piece_s = float("inf")
    _uncut_s = 0.0

    def push(self, samples: NDArray[np.complex64]) -> list[Report]:
        reports = super().push(samples)
        self._uncut_s += len(samples) / (self.tuning.samp_rate or 1.0)
        if self._uncut_s >= self.piece_s:
            self._uncut_s = 0.0
            reports += self.flush()
        return reports


class Hunt:
    """Listens for the `quarry` among the `others`.

    Attributes
    ----------
    meter : Meter
    """

    def __init__(self, quarry: Suspect, others: Sequence[Suspect]) -> None:
        self.meter = Meter.of(quarry)
        self._emitter, self._recogniser = quarry.emitter, Recogniser(quarry, others)
        self._stream = _PieceStream(
            name="hunt",
            position=None,
            on_burst=None,
            tuning=Tuning(),
            false_bursts_per_min=DEFAULT_FALSE_BURSTS_PER_MIN,
        )
        if quarry.emitter.continuous:
            self._stream.piece_s = _READING_S
        self._eases_gain = False
        self._wanted_cut_db = self._gain_time = 0.0

    def open(self, source: str, *, center_hz: float | None, samp_rate: float | None, **given: Any) -> Feed:
        """Open a recording or a radio. `given` are the further options of ``gr-rogue hunt``."""
        carrier_hz = self._emitter.carrier_hz
        of_file = {name: given.pop(name, None) for name in ("start_time", "sample_format")}
        if is_device(source):
            if any(value is not None for value in of_file.values()):
                raise InputError(f"--start and --format describe a recording, and {source} is a radio")
            settings = Settings.checked(source, samp_rate=samp_rate, **given)
            # This keeps it off the receiver's DC line.
            is_narrow = (
                self._emitter.bandwidth_hz or 0.0
            ) < settings.samp_rate / 4 and not self._emitter.hopping
            settings = settings.with_bands(
                center_hz or round(carrier_hz - is_narrow * settings.samp_rate / 8)
            )
            self._require_within(source, settings.bands_hz, settings.samp_rate)
            self._eases_gain = not settings.gain
            return RadioFeed(settings, listener=None, plan=self._visits)
        recording = open_recording(source, samp_rate=samp_rate, center_hz=center_hz, **of_file)
        self._require_within(source, [it.center_hz for it in recording.captures], recording.samp_rate)
        return RecordingFeed(recording)

    def follow(self, feed: Feed) -> Iterator[list[Reading]]:
        """Yield the new readings, or none, many times a second until the feed ends."""
        rehearse()
        stream, space = self._stream, np.empty(PIECE_SAMPLES, np.complex64)
        while (piece := feed.read_into(space)) is not None:
            readings = self._read(stream.retune(piece.stated))
            if stream.tuning.cut_db != self.meter.cut_db:
                # A floor that was learned while the receiver clipped would hide the quarry.
                readings += self._read(stream.flush())
                self.meter.cut_db = stream.tuning.cut_db
            yield readings + self._read(stream.push(space[: piece.size]))
        yield self._read(stream.flush())

    def _require_within(self, source: str, centers_hz: Sequence[float], samp_rate: float) -> None:
        emitter = self._emitter
        if not emitter.hopping and all(abs(it - emitter.carrier_hz) > samp_rate / 2 for it in centers_hz):
            low, high = (format_hz(centers_hz[0] + side * samp_rate / 2) for side in (-1, 1))
            where = format_hz(emitter.carrier_hz)
            raise InputError(
                f"{emitter.emitter} is at {where}, and {source} covers {low} to {high}: see --freq"
            )

    def _visits(self, settings: Settings, abilities: Abilities) -> Iterator[Visit]:
        while True:
            yield Visit(settings.bands_hz[0], _READING_S / 4, self._wanted_cut_db)

    def _read(self, reports: list[Report]) -> list[Reading]:
        meter, readings = self.meter, []
        # A piece of a lasting signal does not say whether it clips, but its status does.
        for report in sorted(reports, key=lambda it: isinstance(it, Observation)):
            heard = self._take_status(report) if isinstance(report, Status) else report
            if heard is None:
                continue
            heard.clipped |= heard.continuous and meter.is_clipping
            self._note_clipping(heard.clipped or meter.is_clipping)
            chance = self._recogniser.chance(heard) if heard is report else 1.0
            if chance < 0.5:
                meter.others += 1
                continue
            heard.power_db += meter.cut_db
            if reading := meter.read(heard, chance):
                readings.append(reading)
                is_faint = (heard.snr_db or _FAINT_SNR_DB) < _FAINT_SNR_DB
                self._ease_gain(_CUT_DB if heard.clipped else -_CUT_DB * is_faint, heard.time)
        return readings

    def _take_status(self, status: Status) -> Observation | None:
        """Return the floor as an observation, if the quarry is too wide to be anything else."""
        self._note_clipping(clips := status.clipped_share > _CLIPPED_SHARE)
        if clips and self._emitter.continuous:
            # Clipping may distort it beyond recognition.
            self._ease_gain(_CUT_DB, status.time)
        elif status.time - self._gain_time > max(_UNHEARD_S, 2.5 * (self._emitter.period_s or 0.0)):
            self._ease_gain(-_CUT_DB, status.time)
        if (self._emitter.bandwidth_hz or 0.0) < _FILLING_SHARE * status.samp_rate or status.noise_db is None:
            return None
        return Observation(
            listener=status.listener,
            time=status.time,
            carrier_hz=self._emitter.carrier_hz,
            power_db=status.noise_db,
            continuous=True,
            clipped=clips,
        )

    def _note_clipping(self, clips: bool) -> None:
        if clips and not self.meter.is_clipping:
            can_ease = self._eases_gain and self._wanted_cut_db < self.meter.cut_db + _CUT_DB / 2
            remedy = "the gain is lowered if need be" if can_ease else "lower --gain, or take off the antenna"
            _log.warning("the receiver clips, so a strong signal reads too weak: %s", remedy)
        self.meter.is_clipping = clips

    def _ease_gain(self, cut_db: float, time: float) -> None:
        """Go by the gain that the radio has, which may be at the end of its range."""
        self._gain_time = time
        if self._eases_gain and cut_db:
            wanted_db = min(self.meter.cut_db + cut_db, _MOST_CUT_DB)
            self._wanted_cut_db = wanted_db if wanted_db > _CUT_DB / 2 else 0.0

"""What ``doctor`` finds of radios: those that are plugged in, and how well one of them hears."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gr_rogue.cli.findings import Finding, probe
from gr_rogue.errors import RogueError
from gr_rogue.formats.units import format_hz, format_seconds
from gr_rogue.radio.devices import diagnosis, usb
from gr_rogue.radio.devices.gains import format_gain
from gr_rogue.radio.devices.kinds import KINDS
from gr_rogue.radio.devices.settings import Settings, format_ranges

if TYPE_CHECKING:
    from gr_rogue.pipelines.trial import Trial

_KNOWS_BLOG_V4 = f"import osmosdr, {diagnosis.__name__} as it; print(it.knows_blog_v4())"
#: Beyond these shares a hub would call the listener overloaded.
_OVERLOADED_SHARE, _LOST_SHARE = 0.1, 0.02
#: A few seconds of samples may seem to come this much too fast, if their start was held up.
_FASTEST = 1.15


def plugged_in() -> Iterator[Finding]:
    """Each radio on USB, and the command that listens to it."""
    radios = usb.attached_radios()
    if not radios:
        remedy = "Plug one in, or listen to a recording or to rtl_tcp=HOST:1234."
        yield Finding("note", "Radio", "no RTL-SDR, HackRF, Airspy or bladeRF on USB", remedy)
    for radio in radios:
        kind, device = KINDS[radio.driver], radio.driver
        name = f"{kind.name} ({radio.product}, {radio.dongle})"
        alike = [other.dongle for other in radios if other.driver == radio.driver]
        if kind.is_selectable:
            device += f"={usb.selector(radio.dongle, alike)}"
        elif len(alike) > 1:
            device = f"soapy=0,driver={radio.driver},serial={radio.dongle.serial.rpartition(':')[2]}"
        if not radio.permitted:
            yield Finding(
                "FAIL", "Radio", f"{name}, which this user may not open", diagnosis.PERMISSION_REMEDY
            )
        elif diagnosis.BLOG_V4 in radio.product and probe(_KNOWS_BLOG_V4).stdout.strip() == "False":
            yield Finding("FAIL", "Radio", diagnosis.BLOG_V4_FAULT, diagnosis.BLOG_V4_REMEDY)
        elif radio.claimed:
            text = f"{name}, claimed by the television driver: gr-rogue doctor {device}"
            yield Finding("note", "Radio", text, f"If it will not open, {diagnosis.TELEVISION_REMEDY}")
        else:
            yield Finding("ok", "Radio", f"{name}: gr-rogue doctor {device}")


def hearing(device: str, **given: Any) -> Iterator[Finding]:
    """Listen for a few seconds. The keywords are those of `Settings.checked`."""
    from gr_rogue.pipelines.trial import try_radio

    settings = Settings.checked(device, **given)
    try:
        trial = try_radio(settings)
    except RogueError as error:
        yield Finding("FAIL", "Radio", str(error))
        return
    abilities = trial.abilities
    reach = f", which tunes from {format_ranges(abilities.bands_hz)}" if abilities.bands_hz else ""
    yield Finding("ok", "Radio", f"{abilities.name}{reach}; {abilities.amplifiers.offer}")
    yield _samples(trial, settings)
    yield _noise(trial, is_gain_given=bool(settings.gain))
    yield _clipping(trial)
    yield _signals(trial)
    if trial.gain:
        yield _gain(trial, is_given=bool(settings.gain))


def _samples(trial: "Trial", settings: Settings) -> Finding:
    rate, band = format_hz(trial.abilities.samp_rate, unit="S/s"), format_hz(settings.bands_hz[0])
    text = f"{format_seconds(trial.duration_s)} at {rate} around {band}"
    if trial.speed > _FASTEST:
        came = format_hz(trial.speed * trial.abilities.samp_rate, unit="S/s", digits=2)
        text = f"they come at about {came} and not at {rate}, so every measurement would be wrong"
        return Finding("FAIL", "Samples", text, "The radio ignores --rate: give the one that it has.")
    if not trial.lost_s:
        return Finding("ok", "Samples", f"{text}, none lost")
    remedy = "Lower --rate, or give the radio a faster link or a USB port of its own."
    text += f", and {format_seconds(trial.lost_s)} lost or late"
    return Finding(
        "FAIL" if trial.lost_s > _LOST_SHARE * trial.duration_s else "note", "Samples", text, remedy
    )


def _noise(trial: "Trial", *, is_gain_given: bool) -> Finding:
    levels = trial.levels
    text = f"the floor is {levels.noise_db:.1f} dBFS, and the converter's own about {levels.converter_db:.0f}"
    if not levels.is_deaf:
        return Finding("ok", "Noise", text)
    if levels.wanted_change_db <= 0:
        remedy = "A strong signal leaves no room for more gain: filter it out, or move --freq away from it."
    elif is_gain_given:
        remedy = "Raise --gain, or leave it out to have one found."
    else:
        remedy = f"No gain helps. Check the antenna and its cable. For a Blog V4, {diagnosis.BLOG_V4_REMEDY}."
    verdict = "deaf to weak signals" if trial.observations else "deaf"
    return Finding("FAIL", "Noise", f"{text}: the radio is {verdict}", remedy)


def _clipping(trial: "Trial") -> Finding:
    share = trial.levels.clipped_share
    if not trial.levels.clips:
        return Finding("ok", "Clipping", "none")
    if share > _OVERLOADED_SHARE:
        return Finding(
            "FAIL", "Clipping", f"{share:.0%} of the samples", "Lower the gain, or fit an attenuator."
        )
    return Finding("note", "Clipping", f"{share:.2%} of the samples: the strongest bursts are distorted")


def _signals(trial: "Trial") -> Finding:
    if not trial.observations:
        remedy = (
            "That may be a quiet band. Press a remote control or car key while this runs, or try --freq 98M."
        )
        return Finding("note", "Signals", "nothing was heard", remedy)
    strongest = max(trial.observations, key=lambda heard: heard.snr_db or 0.0)
    where = (
        f"at {format_hz(strongest.carrier_hz or 0.0)} and {strongest.snr_db or 0.0:.0f} dB above the noise"
    )
    return Finding("ok", "Signals", f"heard {len(trial.observations)}, the strongest {where}")


def _gain(trial: "Trial", *, is_given: bool) -> Finding:
    better = trial.abilities.amplifiers.changed(trial.gain, trial.levels.wanted_change_db)
    if is_given and trial.levels.wanted_change_db and better != trial.gain:
        text = f"{format_gain(trial.gain)} is too {'low' if trial.levels.wanted_change_db > 0 else 'high'}"
        return Finding("note", "Gain", text, f"Try --gain {format_gain(better)}")
    if trial.levels.is_deaf:
        return Finding("note", "Gain", f"{format_gain(trial.gain)} was used, and none is sound")
    return Finding("ok", "Gain", f"use --gain {format_gain(trial.gain)}")

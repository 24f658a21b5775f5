"""The options that set up a radio."""

from itertools import chain

import click

from gr_rogue.cli import options
from gr_rogue.formats import units
from gr_rogue.radio.devices.gains import parse_gain
from gr_rogue.radio.devices.settings import (
    DEFAULT_CENTER_HZ,
    DEFAULT_DWELL_S,
    MOST_PPM,
    SWEEP_DWELL_S,
    parse_band,
)

_BANDS = options.Parsed("hz", lambda text: [parse_band(options.with_unit(band)) for band in text.split(",")])

freq_option = click.option(
    "--freq",
    "bands_hz",
    type=_BANDS,
    multiple=True,
    callback=lambda context, parameter, groups: tuple(chain.from_iterable(groups)),
    help="The centre frequency. A radio scans several, repeated or joined by commas, "
    "and sweeps ranges such as 400M:470M, or `all` that it reaches.  "
    f"[default: the recording's, or {units.format_hz(DEFAULT_CENTER_HZ)}]",
)

rate_option = click.option(
    "--rate",
    "samp_rate",
    type=options.RATE,
    help="Samples a second.  [default: the recording's, or one that suits the radio]",
)
gain_option = click.option(
    "--gain",
    "gain_db",
    type=options.Parsed("gain", parse_gain),
    help="The radio's fixed gain, such as 30, or its stages', such as IF=24,BB=20.  "
    "[default: chosen at the first start, and remembered]",
)
ppm_option = click.option(
    "--ppm",
    type=click.IntRange(-MOST_PPM, MOST_PPM),
    default=0,
    metavar="N",
    help="How fast the radio's crystal runs, in parts per million.",
)

radio_options = options.stack(
    click.option(
        "--dwell",
        "dwell_s",
        type=options.DURATION,
        help="How long a scanning radio listens to each band.  "
        f"[default: {DEFAULT_DWELL_S:g}s, or {SWEEP_DWELL_S:g}s in a sweep]",
    ),
    gain_option,
    ppm_option,
)

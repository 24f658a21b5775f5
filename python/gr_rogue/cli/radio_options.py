"""The options that set up a radio."""

from itertools import chain

import click

from gr_rogue.cli import options
from gr_rogue.formats import units
from gr_rogue.radio.devices.settings import DEFAULT_CENTER_HZ, DEFAULT_DWELL_S

_BANDS = options.Parsed("hz", lambda text: [units.parse_hz(band) for band in text.split(",")])

freq_option = click.option(
    "--freq",
    "bands_hz",
    type=_BANDS,
    multiple=True,
    callback=lambda context, parameter, groups: tuple(chain.from_iterable(groups)),
    help="The centre frequency. A radio scans several, repeated or joined by commas.  "
    f"[default: the recording's, or {units.format_hz(DEFAULT_CENTER_HZ)}]",
)

radio_options = options.stack(
    click.option(
        "--dwell",
        "dwell_s",
        type=options.DURATION,
        default=f"{DEFAULT_DWELL_S:g}s",
        help="How long a scanning radio listens to each band.",
    ),
    click.option(
        "--gain",
        "gain_db",
        type=float,
        metavar="DB",
        help="The radio's fixed gain.  [default: two thirds of its range]",
    ),
    click.option(
        "--ppm",
        type=click.IntRange(-1000, 1000),
        default=0,
        metavar="N",
        help="The error of the radio's crystal, in parts per million.",
    ),
)

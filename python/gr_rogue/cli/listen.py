"""``gr-rogue listen``, and the listeners' options that ``monitor`` shares."""

import logging
import re
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gr_rogue.cli import options
from gr_rogue.cli.broker_options import listener_broker_options, open_senders
from gr_rogue.cli.progress import showing_progress
from gr_rogue.cli.radio_options import freq_option, radio_options, rate_option
from gr_rogue.cli.wording import counted
from gr_rogue.errors import InputError
from gr_rogue.formats import units

if TYPE_CHECKING:
    from gr_rogue.pipelines.listeners import Listeners

_log = logging.getLogger(__name__)


def _parse_position(text: str) -> tuple[float, float] | str:
    if re.match(r"gpsd($|[:=])|.*\.gpx(\.gz)?$", text, re.IGNORECASE):
        return text
    try:
        latitude, longitude = map(float, text.split(","))
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    except ValueError:
        pass
    raise InputError(
        f"{text!r} is not a latitude and longitude in degrees: write it like -37.80,144.96,"
        " or give gpsd or a .gpx file"
    )


#: Their names are the parameters of `gr_rogue.pipelines.listeners.open_listeners`.
listener_options = options.stack(
    freq_option,
    rate_option,
    click.option(
        "--start", "start_time", type=options.TIME, help="When a recording began. With no zone, UTC."
    ),
    click.option(
        "--format",
        "sample_format",
        metavar="TYPE",
        help="A recording's samples: cu8, cs8, cs16, cf32, wav, ...",
    ),
    click.option(
        "--name",
        "names",
        metavar="NAME",
        multiple=True,
        help="The listener's name.  [default: the file's, or this machine's]",
    ),
    click.option(
        "--position",
        "positions",
        type=options.Parsed("place", _parse_position),
        multiple=True,
        help="Where the listener is: LAT,LON in degrees, gpsd[://HOST:PORT], or FILE.gpx.",
    ),
    click.option(
        "--false-bursts-per-min",
        type=click.FloatRange(min=0, min_open=True),
        default=0.2,
        metavar="N",
        help="How often noise alone may pass for a burst.",
    ),
    radio_options,
    click.option(
        "--clips", type=options.PATH, metavar="DIR", help="Keep each burst's samples here, as SigMF."
    ),
    click.option(
        "--clips-quota",
        "clips_quota_bytes",
        type=options.SIZE,
        default="1G",
        help="Beyond this size the oldest clips are deleted.",
    ),
)


@click.command()
@click.argument("source")
@listener_options
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="LOG",
    help="Append to this log.  [default: stdout, unless there is a broker]",
)
@click.option(
    "--annotations",
    type=options.PATH,
    metavar="FILE.sigmf-meta",
    help="Write a recording's bursts as SigMF annotations.",
)
@click.option(
    "--spectrogram", type=options.PATH, metavar="FILE.png", help="Draw a recording with its bursts boxed."
)
@listener_broker_options
def command(
    source: str, output: Path | None, annotations: Path | None, spectrogram: Path | None, **settings: Any
) -> None:
    """Turn samples into observations.

    SOURCE is a recording, - for standard input, or an osmosdr device string such as rtl=0. Flags
    override what a file says.
    """
    from gr_rogue.formats.logs import LogWriter
    from gr_rogue.pipelines.listeners import open_listeners
    from gr_rogue.pipelines.listening import deliver_reports
    from gr_rogue.pipelines.stopping import stopping_at_signals
    from gr_rogue.records import Observation, Report

    network = {
        key: settings.pop(key)
        for key in ("brokers", "password_file", "ca_file", "spool", "spool_cap", "share_clips")
    }
    reports: list[Report] = []
    outputs: list[Callable[[list[Report]], object]] = [reports.extend] if annotations or spectrogram else []
    with ExitStack() as stack:
        listeners = stack.enter_context(closing(open_listeners([source], **settings)))
        _check_outputs(listeners, log=output, annotations=annotations, spectrogram=spectrogram)
        senders = open_senders(
            stack, name=listeners.names[0], finite=listeners.finite, clips=listeners.clips, **network
        )
        if output or not senders:
            outputs.append(stack.enter_context(closing(LogWriter(output))).write)
        sources = listeners.ready_sources()
        # The outputs close within this, so that no signal comes between a report and its spool.
        with stopping_at_signals() as stop, stack.pop_all():
            with showing_progress("Listening", None if listeners.live else listeners.share_done) as tick:
                deliver_reports(sources, outputs=outputs, senders=senders, stop=stop, tick=tick)
            if stop and not listeners.live:
                _log.warning("stopped with %.0f%% of the recording read", 100 * listeners.share_done())
    _summarise(listeners)
    observations = [report for report in reports if isinstance(report, Observation)]
    if annotations:
        from gr_rogue.radio.evidence.annotations import write_annotations

        write_annotations(annotations, listeners.recordings[0], observations)
    if spectrogram:
        from gr_rogue.radio.evidence.spectrogram import draw_spectrogram

        draw_spectrogram(spectrogram, listeners.recordings[0], observations)


def _check_outputs(
    listeners: "Listeners", *, log: Path | None, annotations: Path | None, spectrogram: Path | None
) -> None:
    """Refuse now what would spoil the recording, or fail only when the work is done."""
    afterwards = [path for path in (annotations, spectrogram) if path]
    if spectrogram:
        from gr_rogue.radio.evidence.spectrogram import PICTURE_FORMATS

        if spectrogram.suffix and spectrogram.suffix.lower()[1:] not in PICTURE_FORMATS:
            raise click.UsageError(f"--spectrogram draws only {', '.join(PICTURE_FORMATS)}")
    if afterwards and listeners.live:
        raise click.UsageError("--annotations and --spectrogram need a file, which can be read twice")
    for path in afterwards:
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a file is needed")
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
    for recording in listeners.recordings:
        inputs = [path for path in (recording.path, recording.data_path) if path and path.is_file()]
        if log and log.exists() and any(log.samefile(path) for path in inputs):
            raise InputError(f"{log} is the recording itself: give -o another file")


def _summarise(listeners: "Listeners") -> None:
    """Say how the recording was understood, so that a wrong rate or frequency shows."""
    line = f"{listeners.names[0]}: {counted(listeners.streams[0].observations, 'observation')}"
    for recording in listeners.recordings:
        line += (
            f" in {units.format_seconds(listeners.samples_read / recording.samp_rate)}"
            f" of {recording.datatype} at {units.format_hz(recording.samp_rate, unit='S/s')}"
            f" around {units.format_hz(recording.captures[0].center_hz)}"
        )
    _log.info("%s", line)

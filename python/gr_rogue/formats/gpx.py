"""GPX, in which phones and GPS loggers save where they have been."""

import logging
from collections.abc import Iterable
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from gr_rogue.errors import InputError
from gr_rogue.formats.compression import CHUNK_BYTES, unpacked
from gr_rogue.formats.ground import Fix
from gr_rogue.formats.units import parse_time

#: Three weeks at one a second.
MOST_POINTS = 2_000_000
_log = logging.getLogger(__name__)


def read_gpx(path: Path) -> list[Fix]:
    """Return the dated points of all of a file's tracks, in order of time. The file may be gzipped."""
    parser: XMLPullParser = XMLPullParser(["end"])
    fixes: list[Fix] = []
    has_begun = False
    try:
        with path.open("rb") as file:
            for chunk in unpacked(iter(partial(file.read, CHUNK_BYTES), b""), str(path)):
                # XML allows nothing before its declaration, but some loggers put a blank line there.
                parser.feed(chunk if has_begun else chunk.lstrip())
                has_begun = has_begun or bool(chunk.strip())
                fixes += _fixes_among(event[-1] for event in parser.read_events())  # type: ignore[misc]
                if len(fixes) > MOST_POINTS:
                    raise InputError(f"it has over {MOST_POINTS:,} points")
        try:
            parser.close()
        except ParseError:
            if not fixes:
                raise InputError("it ends before its first point" if has_begun else "it is empty") from None
            # A logger whose battery dies leaves its file open.
            _log.warning("%s is cut short: using its first %d points", path, len(fixes))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} cannot be read as GPX: {error}") from None
    if not fixes:
        raise InputError(
            f"{path} has no track points with times: export a recorded track, not a planned route"
        )
    return sorted(fixes)


def write_gpx(path: Path, fixes: Iterable[Fix]) -> None:
    """Write one track."""
    with path.open("w", encoding="utf-8") as file:
        file.write('<gpx version="1.1" creator="gr-rogue" xmlns="http://www.topografix.com/GPX/1/1">\n')
        file.write("<trk><trkseg>\n")
        for time, latitude, longitude in fixes:
            date = f"{datetime.fromtimestamp(time, timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"
            file.write(f'<trkpt lat="{latitude:.7f}" lon="{longitude:.7f}"><time>{date}</time></trkpt>\n')
        file.write("</trkseg></trk></gpx>\n")


def _fixes_among(elements: Iterable[Element]) -> Iterable[Fix]:
    for point in elements:
        if point.tag.rpartition("}")[2] != "trkpt":
            continue
        if (date := (point.findtext("{*}time") or "").strip()) and point.findtext("{*}fix") != "none":
            latitude, longitude = (float(point.get(name, "nan")) for name in ("lat", "lon"))
            if not (abs(latitude) <= 90 and abs(longitude) <= 180):
                raise InputError(f"the point of {date:.40} has no latitude and longitude")
            # Loggers write zeros until they have a fix.
            if latitude or longitude:
                yield Fix(parse_time(date), latitude, longitude)
        point.clear()

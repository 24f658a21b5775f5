"""What the commands say, in one style: a sentence in lower case that names the cause, with no full stop."""

import difflib
import errno
import re
from collections.abc import Sequence
from pathlib import Path

import click

_FILE_CAUSES = {
    errno.EISDIR: "{} is a folder, where a file is needed",
    errno.EEXIST: "{} is a file, where a folder is needed",
    errno.ENOTDIR: "{} is or lies within a file, where a folder is needed",
}


def counted(number: int, thing: str) -> str:
    """``1 emitter``, ``1,200 emitters``."""
    return f"{number:,} {thing}{'s' * (number != 1)}"


def file_cause(error: OSError) -> str:
    """Say what is wrong with a path. The system's own words often blame the wrong part of it."""
    if not error.filename:
        return str(error)
    folder = Path(str(error.filename)).parent
    if error.errno == errno.ENOENT and not folder.exists():
        return f"{error.filename}: there is no folder {folder}"
    if wording := _FILE_CAUSES.get(error.errno or 0):
        return wording.format(error.filename)
    return f"{error.filename}: {error.strerror}"


def usage_cause(error: click.ClickException) -> str:
    """Say in one line what Click has refused."""
    if isinstance(error, click.NoSuchOption):
        return f"there is no option {error.option_name}{suggestion(error.option_name, error.possibilities)}"
    if isinstance(error, click.BadParameter) and (parameter := error.param):
        is_option = isinstance(parameter, click.Option)
        name = parameter.opts[-1] if is_option else str(parameter.metavar or parameter.name).upper()
        choices = ", ".join(getattr(parameter.type, "choices", ()))
        if choices and not is_option:
            name = str(parameter.name).upper()
        if isinstance(error, click.MissingParameter):
            return f"{name} is missing: " + (f"give one of {choices}" if choices else "see --help")
        finding = re.sub(r"a valid integer( range)?", "a whole number", error.message)
        finding = re.sub(r"a valid float( range)?", "a number", finding)
        return f"{name}: {_in_style(finding)}"
    if surplus := re.fullmatch(r"Got unexpected extra arguments? \((.*)\)", error.message):
        return f"{surplus[1]!r} is more than this command takes: put quotes around words that belong together"
    return _in_style(error.format_message())


def suggestion(word: str, known: Sequence[str] | None) -> str:
    """The end of a sentence on a word that is not `known`."""
    close = difflib.get_close_matches(word, known or (), n=1)
    return f": did you mean {close[0]}?" if close else ": see --help"


def _in_style(sentence: str) -> str:
    if sentence.startswith("Usage:"):
        return sentence
    return re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), sentence).removesuffix(".")

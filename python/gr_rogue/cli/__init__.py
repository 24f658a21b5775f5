"""The ``gr-rogue`` command. Each subcommand has a module here that defines ``command``.

A module imports the libraries that it needs inside its command, so that help comes at once.
"""

import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from gr_rogue import __version__
from gr_rogue.errors import RogueError
from gr_rogue.requirements import fault, platform_fault

try:
    import click
except ModuleNotFoundError as error:
    sys.exit(f"gr-rogue: {fault() or error}")

from gr_rogue.cli.wording import file_cause, suggestion, usage_cause

_HELP = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110}
_COMMANDS = (
    *("demo", "listen", "hub", "monitor", "hunt", "serve", "report", "export", "notify"),
    *("approve", "reject", "undo", "acknowledge", "name", "models", "backup", "rebuild"),
    *("train", "score", "game", "simulate", "reproduce", "doctor"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            raise click.UsageError(f"there is no command {cmd_name}{suggestion(cmd_name, _COMMANDS)}")
        return importlib.import_module(f"{__name__}.{cmd_name}").command


@click.group(cls=_Commands, context_settings=_HELP)
@click.version_option(__version__)
def root() -> None:
    """Learn an area's ordinary radio traffic, and flag transmitters that do not belong."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. A user's mistake gets one line on stderr."""
    _prepare_process()
    if cause := platform_fault():
        return _fail(cause)
    try:
        return root.main(argv, prog_name="gr-rogue", standalone_mode=False) or 0
    except click.ClickException as error:
        return _fail(usage_cause(error), error.exit_code)
    except click.Abort:
        return 130
    except RogueError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(file_cause(error))
    except MemoryError:
        return _fail("there is not enough memory for this input: give less of it at a time")
    except Exception as error:
        absent = error.name if isinstance(error, ModuleNotFoundError) else None
        if absent and absent.partition(".")[0] in ("gnuradio", "pmt", "osmosdr"):
            return _fail(f"this command needs GNU Radio, and Python has no {absent}: see `gr-rogue doctor`")
        # A library that is too old lacks a module, a name or a parameter.
        if isinstance(error, (ImportError, AttributeError, TypeError)) and (cause := fault()):
            return _fail(cause)
        raise


def _prepare_process() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gr_rogue").setLevel(logging.INFO)
    # Debian's GNU Radio would log to stdout, among the results.
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
    # OpenBLAS's threads spin while they wait. On a busy machine that makes training ten times slower.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A full collection walks Numba's many objects for a third of a second, and finds next to nothing.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _fail(cause: str, status: int = 1) -> int:
    click.echo(cause if cause.startswith("Usage:") else f"gr-rogue: {cause}", err=True)
    return status

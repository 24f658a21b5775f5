"""The process that holds one radio: osmosdr's source, writing complex floats to a pipe.

osmosdr may spin, keep Python's lock, crash, or never return from ``stop()``. Only a process can always
be ended. `gr_rogue.radio.devices.osmosdr_driver` starts this one, sends it an `Order` and then each
`Setting` as lines of JSON, and reads an `Answer` to each. GNU Radio loads only in that process.
"""

import ctypes
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from gr_rogue.errors import InputError
from gr_rogue.radio.devices import diagnosis, usb
from gr_rogue.radio.devices.device_strings import arguments_of, with_arguments
from gr_rogue.radio.devices.driver import Opened, Setting, Tuned
from gr_rogue.radio.devices.osmosdr_source import OsmosdrSource, osmosdr_arguments
from gr_rogue.radio.devices.settings import Settings

_PR_SET_PDEATHSIG = 1


class Order(msgspec.Struct):
    """Which radio to open, and how."""

    settings: Settings
    #: The radio that these settings stood for the last time.
    placement: usb.Placement | None


class Loaded(msgspec.Struct, tag=True):
    """GNU Radio is loaded, and the radio is about to be opened."""

    knows_blog_v4: bool


class Failed(msgspec.Struct, tag=True):
    """The radio did not do as it was asked."""

    cause: str
    #: It never will with these settings.
    lasting: bool


Answer = Loaded | Opened | Tuned | Failed


def main(parent: int, control_descriptor: int, samples_descriptor: int) -> None:
    """Stream samples until the radio ends or the parent goes."""
    # No Python runs while osmosdr opens a radio, so only the kernel can end us then.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        return
    control = socket.socket(fileno=control_descriptor)

    def answer(message: Answer) -> None:
        control.sendall(msgspec.json.encode(message) + b"\n")

    try:
        _serve(iter(control.makefile("rb")), answer, samples_descriptor)
    except ModuleNotFoundError as error:
        answer(Failed(f"Python has no {error.name} module, and `gr-rogue doctor` has the remedy", True))
    except Exception as error:
        answer(Failed(" ".join(str(error).split()), isinstance(error, InputError)))


def _serve(requests: Iterator[bytes], answer: Callable[[Answer], None], samples_descriptor: int) -> None:
    order = msgspec.json.decode(next(requests), type=Order)
    import osmosdr
    from gnuradio import blocks, gr

    answer(Loaded(diagnosis.knows_blog_v4()))
    arguments, placement = choose_radio(order)
    source = osmosdr.source(arguments)
    radio = OsmosdrSource(source, order.settings)
    answer(Opened(radio.abilities, placement))

    graph = gr.top_block()
    graph.connect(source, blocks.file_descriptor_sink(gr.sizeof_gr_complex, samples_descriptor))
    for number, request in enumerate(requests):
        answer(radio.set(msgspec.json.decode(request, type=Setting)))
        if not number:
            graph.start()
            threading.Thread(target=_exit_after, args=(graph,), daemon=True).start()
    # A radio that is stopped in good order opens more readily the next time.
    graph.stop()
    graph.wait()


def choose_radio(order: Order) -> tuple[str, usb.Placement | None]:
    """Return the device string that opens the listener's own radio, and which radio that is."""
    driver, arguments = order.settings.driver, osmosdr_arguments(order.settings)
    if not (order.settings.kind.usb_ids and order.settings.kind.is_selectable):
        return arguments, None
    attached = [radio.dongle for radio in usb.attached_radios() if radio.driver == driver]
    if placement := usb.find_own(arguments_of(arguments)[driver], attached, order.placement):
        arguments = with_arguments(arguments, **{driver: usb.selector(placement.own, attached)})
    return arguments, placement


def _exit_after(graph: Any) -> None:
    graph.wait()
    os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    # osmosdr's destructors may hang too.
    os._exit(0)

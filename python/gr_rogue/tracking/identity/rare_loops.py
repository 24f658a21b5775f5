"""The loops that only some sites ever need, compiled ahead so that none of them stalls a hub later."""

from typing import Any, cast

import numba
import numpy as np

from gr_rogue.tracking.context import Context
from gr_rogue.tracking.features import windows
from gr_rogue.tracking.identity import kinship, renaming, signature, splitting
from gr_rogue.tracking.identity.table import TrackTable


def compile_rare_loops() -> None:
    """Load or compile them for the types that the tracker will give them."""
    context = Context({})
    table, site = TrackTable(context), context.table
    tracks = table.tracks
    for loop, *arguments in (
        (signature.notice_hopping, tracks[0], site),
        (signature.notice_staying, tracks[0], site),
        (kinship.merge, tracks[0], tracks[0], False, site),
        (windows.pour, table.pages, tracks, 0, 0, 0, site),
        (windows.correct_gaps, table.pages, tracks, 0),
        (splitting.split, tracks[0], tracks[0], 0, 0, site),
        (renaming.find_former_self, 0, np.arange(0), 0.0, tracks, site),
    ):
        cast("Any", loop).compile(tuple(map(numba.typeof, arguments)))

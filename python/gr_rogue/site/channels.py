"""What a site's hub has made of the swept channels."""

from msgspec import Struct, field

from gr_rogue.judging.channels import ChannelMemory, Record
from gr_rogue.site.store import Store


class _Memory(Struct):
    channels: ChannelMemory = field(default_factory=ChannelMemory)


def read_channels(store: Store) -> dict[str, Record]:
    """Return the record of each, by its emitter."""
    return store.load("memory", _Memory).channels.records if store.emitters.swept() else {}

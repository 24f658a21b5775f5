"""Reading recordings of IQ samples, in the conventions of the tools that make them."""

from gr_rogue.radio.recordings.opening import open_recording
from gr_rogue.radio.recordings.recording import Capture, Recording, SampleReader

__all__ = ["Capture", "Recording", "SampleReader", "open_recording"]

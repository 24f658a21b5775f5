"""For programs that use the blocks: running a flowgraph, and setting up GNU Radio Companion."""

"""The commands' way from samples to alerts, with no GNU Radio in it. The blocks are made of the same parts.

A *feed* reads a recording or a radio, and a `SampleStream` takes its samples to a detector. Each source
of reports has a thread that puts them into an `Inbox`, from which the command's own thread takes them to
logs, spools or a `HubFeeder`.
"""

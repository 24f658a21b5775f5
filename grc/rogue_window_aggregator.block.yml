id: rogue_window_aggregator
label: Window Aggregator
category: '[Rogue]'
flags: [python]

parameters:
- id: window_s
  label: Window (s)
  dtype: real
  default: 300

inputs:
- domain: message
  id: in

outputs:
- domain: message
  id: out
- domain: message
  id: owners
  optional: true

asserts:
- ${ window_s > 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.window_aggregator(window_s=${window_s})
    self.${id}.set_flowgraph(self)

documentation: |-
  Infers emitters from the reports of any number of listeners, all connected to the one input, and publishes batches of feature rows.

  A row describes one emitter over twelve windows at its three strongest listeners. Rows begin as soon as an emitter is confirmed, so a verdict need not wait for all twelve.

  Window: in the time of the reports, not of the wall clock. A model takes only rows with the window that it was trained on.

  Observations that come after their turn are left out, with a warning. Site Sink goes back and judges them.

  At owners, each observation comes back with its emitter once that is known. Burst Filter needs that.

file_format: 1

id: rogue_log_source
label: Log Source
category: '[Rogue]'
flags: [python, throttle]

parameters:
- id: paths
  label: Files
  dtype: raw
  default: '[]'

outputs:
- domain: message
  id: out

asserts:
- ${ len(paths) > 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.log_source(paths=${paths})
    self.${id}.set_flowgraph(self)

documentation: |-
  Publishes the reports in logs as batches, no faster than the blocks downstream take them. The flowgraph ends with the logs.

  Files: a list such as ['north.jsonl', 'south.jsonl']. Give all logs to one Log Source, which merges them by time.

file_format: 1

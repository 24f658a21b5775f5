id: rogue_log_sink
label: Log Sink
category: '[Rogue]'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_save
  default: ''

inputs:
- domain: message
  id: in

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.log_sink(path=${path})
    self.${id}.set_flowgraph(self)

documentation: |-
  Appends every record that it gets to a file, as one line of JSON. Reports make a log that Log Source and gr-rogue hub read. It takes feature rows, verdicts and alerts too.

  File: empty or - for standard output, which is GRC's console.

file_format: 1

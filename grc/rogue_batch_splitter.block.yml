id: rogue_batch_splitter
label: Batch Splitter
category: '[Rogue]'
flags: [python]

parameters:
- id: reasons
  label: Reasons
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

inputs:
- domain: message
  id: in

outputs:
- domain: message
  id: out

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.batch_splitter(reasons=${reasons})
    self.${id}.set_flowgraph(self)

documentation: |-
  Publishes each record of a batch as a PMT dictionary, which Message Debug prints and pmt.to_python reads. The keys are those of the record's JSON. What was not measured is left out.

  Reasons: include the reason of each verdict or alert. GNU Radio keeps every distinct string for ever, so leave this off in a flowgraph that runs for months.

file_format: 1

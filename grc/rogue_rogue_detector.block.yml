id: rogue_rogue_detector
label: Rogue Detector
category: '[Rogue]'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: file_open
  default: ''
- id: threshold
  label: Threshold
  dtype: raw
  default: None
  hide: ${ 'part' if threshold is None else 'none' }

inputs:
- domain: message
  id: in

outputs:
- domain: message
  id: out

asserts:
- ${ len(model) > 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.rogue_detector(model=${model}, threshold=${threshold})
    self.${id}.set_flowgraph(self)
  callbacks:
  - set_model(${model})
  - set_threshold(${threshold})

documentation: |-
  Judges feature rows by a model and the hub's rules, and publishes batches of verdicts: emitter, time, score, rogue and reason. A higher score is stranger. A verdict is rogue while a hub would have an incident open on its emitter.

  Model: a file from gr-rogue train.
  Threshold: go by the score alone, so that rows above it are rogues. None keeps the model's own, which was set for a false-alarm rate, and the hub's rules.

  Both may change while the flowgraph runs. A new model that cannot be used is refused with a message, and the old one stays.

file_format: 1

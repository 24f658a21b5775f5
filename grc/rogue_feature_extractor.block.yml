id: rogue_feature_extractor
label: Feature Extractor
category: '[Rogue]'
flags: [python]

parameters:
- id: name
  label: Name
  dtype: string
  default: listener

inputs:
- domain: message
  id: in

outputs:
- domain: message
  id: out

asserts:
- ${ len(name) > 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.feature_extractor(name=${name})
    self.${id}.set_flowgraph(self)

documentation: |-
  Measures each burst PDU of a Burst Detector: start, duration, carrier, bandwidth, power, SNR, modulation, symbol rate, bitrate and length. It publishes batches of observations.

  Name: the listener's, which tells its observations from others'.

  Unlike Listener it sends no statuses, so a hub cannot tell whether it is quiet or deaf.

file_format: 1

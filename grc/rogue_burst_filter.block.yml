id: rogue_burst_filter
label: Burst Filter
category: '[Rogue]'
flags: [python]

parameters:
- id: modulations
  label: Modulations
  dtype: string
  default: ''
- id: flagged
  label: Flagged Only
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

inputs:
- domain: message
  id: in
- domain: message
  id: flags
  hide: ${ not flagged }

outputs:
- domain: message
  id: out

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.burst_filter(modulations=${modulations}, flagged=${flagged})
    self.${id}.set_flowgraph(self)
  callbacks:
  - set_modulations(${modulations})

documentation: |-
  Passes some of Burst Detector's PDUs, for a demodulator or a file.

  Modulations: any of ook, fsk, psk, chirp, ofdm, fm, cw and unknown, with commas between; empty for all. It may change while the flowgraph runs.
  Flagged Only: holds the latest 128 MB of PDUs, and passes each that proves to be a flagged emitter's, with the key emitter. That takes half a minute or more, and includes the bursts from before the flag.

  Connect flags to Site Sink's flagged, or to both Window Aggregator's owners and Rogue Detector.

file_format: 1

id: rogue_burst_tagger
label: Burst Tagger
category: '[Rogue]'
flags: [python]

parameters:
- id: samp_rate
  label: Sample Rate (S/s)
  dtype: raw
  default: None
  hide: ${ 'part' if samp_rate is None else 'none' }
- id: center_hz
  label: Frequency (Hz)
  dtype: real
  default: 0
  hide: ${ 'none' if center_hz else 'part' }
- id: false_bursts_per_min
  label: False Bursts (per min)
  dtype: real
  default: 0.2
  hide: part
- id: delay_s
  label: Delay (s)
  dtype: raw
  default: None
- id: outlines
  label: Outlines
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ samp_rate is None or samp_rate > 0 }
- ${ false_bursts_per_min > 0 }
- ${ delay_s is None or delay_s >= 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.burst_tagger(samp_rate=${samp_rate}, center_hz=${center_hz},
        false_bursts_per_min=${false_bursts_per_min}, delay_s=${delay_s}, outlines=${outlines})
    self.${id}.set_flowgraph(self)
  callbacks:
  - set_samp_rate(${samp_rate})
  - set_center_hz(${center_hz})
  - set_false_bursts_per_min(${false_bursts_per_min})

documentation: |-
  Passes a complex stream on, with a burst_start tag on each burst's first sample and a burst_end tag on its last. Their value is the burst_id that a Burst Detector on the same stream gives it. QT GUI Time Sink draws the tags, and it and the Frequency Sink can trigger on them.

  Sample Rate, Frequency, False Bursts: as for Burst Detector.
  Delay: a burst is known only once it has ended, so the samples are held back. None is about 7 s, which puts every tag in its place. 1 s suits packets; a longer burst then gets its tags late.
  Outlines: QT GUI Waterfall Sink draws no tags, so this adds a tone on either side of each burst. Such a stream is for the eye only.

file_format: 1

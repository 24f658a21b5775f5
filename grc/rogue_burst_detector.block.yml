id: rogue_burst_detector
label: Burst Detector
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
- id: start_time
  label: Start (s since 1970)
  dtype: raw
  default: None
  category: Advanced
  hide: part

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: message
  id: out

asserts:
- ${ samp_rate is None or samp_rate > 0 }
- ${ false_bursts_per_min > 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.burst_detector(samp_rate=${samp_rate}, center_hz=${center_hz},
        false_bursts_per_min=${false_bursts_per_min}, start_time=${start_time})
    self.${id}.set_flowgraph(self)
  callbacks:
  - set_samp_rate(${samp_rate})
  - set_center_hz(${center_hz})
  - set_false_bursts_per_min(${false_bursts_per_min})

documentation: |-
  Finds the bursts in a complex stream, and publishes each as a PDU: its samples, moved to zero frequency and decimated, with a dictionary that has start_time, duration, center_frequency, sample_rate and more.

  Sample Rate, Frequency, Start: they hold until rx_rate, rx_freq and rx_time tags say otherwise. Recording Source and Radio Source send these tags. Behind any other source, give the rate and the frequency. With no start, the system clock dates the first sample.
  False Bursts: how often noise alone may pass for a burst. This is the only threshold.

  Rate, frequency and false bursts may change while the flowgraph runs. No buffer settings are needed.

file_format: 1

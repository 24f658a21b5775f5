id: rogue_listener
label: Listener
category: '[Rogue]'
flags: [python]

parameters:
- id: name
  label: Name
  dtype: string
  default: listener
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
- id: position
  label: Position (lat, lon)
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
- ${ len(name) > 0 }
- ${ samp_rate is None or samp_rate > 0 }
- ${ false_bursts_per_min > 0 }
- ${ position is None or len(position) == 2 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.listener(name=${name}, samp_rate=${samp_rate}, center_hz=${center_hz},
        false_bursts_per_min=${false_bursts_per_min}, start_time=${start_time}, position=${position})
    self.${id}.set_flowgraph(self)
  callbacks:
  - set_samp_rate(${samp_rate})
  - set_center_hz(${center_hz})
  - set_false_bursts_per_min(${false_bursts_per_min})

documentation: |-
  Finds and measures the bursts in a complex stream. It is Burst Detector and Feature Extractor in one, and faster, because no samples travel in messages.

  It publishes batches of reports: an observation for each burst, and a status about every ten seconds. Batch Splitter makes them readable in Message Debug.

  Name: tells this listener's reports from others'.
  Position: degrees, such as (-37.80, 144.96), for locating emitters.
  Sample Rate, Frequency, Start: they hold until rx_rate, rx_freq and rx_time tags say otherwise. Recording Source and Radio Source send these tags. Behind any other source, give the rate and the frequency. With no start, the system clock dates the first sample.
  False Bursts: how often noise alone may pass for a burst. This is the only threshold.

  Rate, frequency and false bursts may change while the flowgraph runs. No buffer settings are needed.

file_format: 1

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
- id: pdu_rate
  label: PDU Rate (S/s)
  dtype: raw
  default: None
  hide: ${ 'part' if pdu_rate is None else 'none' }
- id: whole
  label: Whole Transmissions
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: ${ 'none' if whole else 'part' }
- id: measurements
  label: Measurements
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: ${ 'none' if measurements else 'part' }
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
- ${ pdu_rate is None or 100 <= pdu_rate <= 20e6 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.burst_detector(samp_rate=${samp_rate}, center_hz=${center_hz},
        false_bursts_per_min=${false_bursts_per_min}, start_time=${start_time},
        pdu_rate=${pdu_rate}, whole=${whole}, measurements=${measurements})
    self.${id}.set_flowgraph(self)
  callbacks:
  - set_samp_rate(${samp_rate})
  - set_center_hz(${center_hz})
  - set_false_bursts_per_min(${false_bursts_per_min})

documentation: |-
  Finds the bursts in a complex stream, and publishes each as a PDU: its samples, moved to zero frequency and decimated, with a dictionary that has burst_id, sample_offset, start_time, duration, center_frequency, relative_frequency, sample_rate, snr_db and more.

  Sample Rate, Frequency, Start: they hold until rx_rate, rx_freq and rx_time tags say otherwise. Recording Source and Radio Source send these tags. Behind any other source, give the rate and the frequency. With no start, the system clock dates the first sample.
  False Bursts: how often noise alone may pass for a burst. This is the only threshold.
  PDU Rate: every PDU has this sample rate, and its carrier at 0 Hz, as a demodulator needs. With None, its rate suits its width.
  Whole Transmissions: a long transmission comes with all its samples when it ends, or each minute. Otherwise an excerpt stands for every 5 s.
  Measurements: adds modulation, carrier_hz, bandwidth_hz, symbol_rate and the rest to the dictionary.

  Rate, frequency and false bursts may change while the flowgraph runs. No buffer settings are needed, even for PDU to Tagged Stream.

file_format: 1

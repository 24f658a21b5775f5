id: rogue_radio_source
label: Radio Source
category: '[Rogue]'
flags: [python, throttle]

parameters:
- id: device
  label: Device
  dtype: string
  default: rtl=0
- id: samp_rate
  label: Sample Rate (S/s)
  dtype: raw
  default: None
- id: center_hz
  label: Frequencies (Hz)
  dtype: real_vector
  default: 433.92e6
- id: dwell_s
  label: Dwell (s)
  dtype: real
  default: 30
  hide: ${ 'none' if len(center_hz) > 1 else 'part' }
- id: gain_db
  label: Gain (dB)
  dtype: raw
  default: None
- id: ppm
  label: Crystal Error (ppm)
  dtype: int
  default: 0
  category: Advanced
  hide: part

inputs:
- domain: message
  id: cmd
  optional: true

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ len(device) > 0 }
- ${ samp_rate is None or samp_rate > 0 }
- ${ dwell_s > 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.radio_source(device=${device}, samp_rate=${samp_rate}, center_hz=${center_hz},
        dwell_s=${dwell_s}, gain_db=${gain_db}, ppm=${ppm})
    self.${id}.set_flowgraph(self)
  callbacks:
  - set_center_hz(${center_hz})
  - set_gain_db(${gain_db})
  - set_samp_rate(${samp_rate})
  - set_ppm(${ppm})

documentation: |-
  Streams samples from any osmosdr radio, and reopens it whenever it is unplugged, stalls or closes.

  Device: an osmosdr device string, such as rtl=0 or rtl_tcp=HOST:1234.
  Sample Rate: None is the radio's own, such as 2.048 MS/s for an RTL-SDR.
  Frequencies: one centre frequency, or a list to scan. Stale samples after a retune are dropped.
  Dwell: how long each of several bands is heard.
  Gain: always fixed, since automatic gain makes power meaningless. Give decibels, or stages in quotes, such as 'IF=24,BB=20'. With None, one is chosen at the first start and remembered.

  All but the device and the dwell may change while the flowgraph runs. So may a message at cmd change them: a dictionary or a pair, with the keys freq, gain, rate and ppm. What the radio cannot do is a warning, and the old settings stay.

  The first sample, and the first after each retune or gap, has rx_time, rx_rate and rx_freq tags. rx_lost counts the samples that a gap has cost. Time follows the system clock.

file_format: 1

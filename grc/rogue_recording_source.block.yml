id: rogue_recording_source
label: Recording Source
category: '[Rogue]'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_open
  default: ''
- id: samp_rate
  label: Sample Rate (S/s)
  dtype: raw
  default: None
  hide: ${ 'part' if samp_rate is None else 'none' }
- id: center_hz
  label: Frequency (Hz)
  dtype: raw
  default: None
  hide: ${ 'part' if center_hz is None else 'none' }
- id: start_time
  label: Start (s since 1970)
  dtype: raw
  default: None
  category: Advanced
  hide: part
- id: sample_format
  label: Sample Format
  dtype: string
  default: ''
  options: ['', cu8, cs8, cs16, sc16q11, cf32, wav]
  option_labels: [From the file, cu8, cs8, cs16, sc16q11, cf32, wav]
  hide: part

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ len(path) > 0 }
- ${ samp_rate is None or samp_rate > 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.recording_source(path=${path}, samp_rate=${samp_rate}, center_hz=${center_hz},
        start_time=${start_time}, sample_format=${sample_format})
    self.${id}.set_flowgraph(self)

documentation: |-
  Streams a recording: raw cu8, cs8, cs16 or cf32, SigMF, or stereo WAV. The file - is standard input. The flowgraph ends with the recording.

  Sample Rate, Frequency, Start and Sample Format come from the file's metadata or its name, such as g001_433.92M_250k.cu8. A value here overrides the file. An unknown rate is refused, and never guessed.

  The first sample of each capture has rx_rate, rx_freq and rx_time tags.

file_format: 1

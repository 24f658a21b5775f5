id: rogue_mqtt_source
label: MQTT Source
category: '[Rogue]'
flags: [python]

parameters:
- id: broker
  label: Broker URL
  dtype: string
  default: mqtt://127.0.0.1
- id: band_hz
  label: Band (low, high Hz)
  dtype: raw
  default: None
  hide: part
- id: password_file
  label: Password File
  dtype: file_open
  default: ''
  category: Advanced
  hide: part
- id: ca_file
  label: TLS Authority File
  dtype: file_open
  default: ''
  category: Advanced
  hide: part

inputs:
- domain: message
  id: committed
  optional: true

outputs:
- domain: message
  id: out

asserts:
- ${ broker.startswith(('mqtt://', 'mqtts://')) }
- ${ band_hz is None or band_hz[0] < band_hz[1] }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.mqtt_source(broker=${broker}, band_hz=${band_hz}, password_file=${password_file},
        ca_file=${ca_file})
    self.${id}.set_flowgraph(self)

documentation: |-
  Receives the reports of any number of listeners through an MQTT broker, merged by event time. A listener's name comes from its topic.

  Connect Site Sink's committed output to the input of that name, so that listeners keep each report until it is stored. With that input open, a report is acknowledged as soon as it is published.

  Broker URL: mqtt[s]://[USER@]HOST[:PORT][/HUB]. Hubs that share a broker need different names.
  Band: None, or a pair such as (433e6, 435e6) to keep only what lies between.
  Password File: empty to use the environment variable GR_ROGUE_PASSWORD, or no password.
  TLS Authority File: empty to trust the system's authorities.

file_format: 1

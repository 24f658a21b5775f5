id: rogue_mqtt_sink
label: MQTT Sink
category: '[Rogue]'
flags: [python]

parameters:
- id: broker
  label: Broker URL
  dtype: string
  default: mqtt://127.0.0.1
- id: name
  label: Listener Name
  dtype: string
  default: listener
- id: finite
  label: Source
  dtype: enum
  default: 'False'
  options: ['False', 'True']
  option_labels: [Radio, Recording]
- id: spool
  label: Spool Folder
  dtype: string
  default: ''
  category: Advanced
  hide: part
- id: spool_cap_bytes
  label: Spool Cap (bytes)
  dtype: int
  default: 1000000000
  category: Advanced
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
  id: in

asserts:
- ${ broker.startswith(('mqtt://', 'mqtts://')) }
- ${ len(name) > 0 }
- ${ spool_cap_bytes > 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.mqtt_sink(broker=${broker}, name=${name}, finite=${finite}, spool=${spool},
        spool_cap_bytes=${spool_cap_bytes}, password_file=${password_file}, ca_file=${ca_file})
    self.${id}.set_flowgraph(self)

documentation: |-
  Sends a listener's reports to a hub through an MQTT broker, and keeps them on disk until the hub has committed them. When its input ends, it ends once the hub has everything.

  Broker URL: mqtt[s]://[USER@]HOST[:PORT][/HUB].
  Listener Name: the hub knows every report that passes here by this name.
  Source: at the spool's cap a recording is paused; a radio's new reports are dropped, and the hub raises an alert.
  Spool Folder: empty for one in ~/.local/state/gr-rogue.
  Password File: empty to use the environment variable GR_ROGUE_PASSWORD, or no password.
  TLS Authority File: empty to trust the system's authorities.

file_format: 1

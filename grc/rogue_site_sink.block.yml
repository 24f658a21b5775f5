id: rogue_site_sink
label: Site Sink
category: '[Rogue]'
flags: [python]

parameters:
- id: site
  label: Site Folder
  dtype: dir_select
  default: ''
- id: learn_s
  label: Learning (s)
  dtype: raw
  default: None
- id: window_s
  label: Window (s)
  dtype: raw
  default: None
- id: live
  label: Live
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: retention_s
  label: Retention (s)
  dtype: raw
  default: None
  category: Advanced
  hide: part
- id: flush_on_stop
  label: Flush on Stop
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  category: Advanced
  hide: part

inputs:
- domain: message
  id: in

outputs:
- domain: message
  id: out
  optional: true
- domain: message
  id: committed
  optional: true
- domain: message
  id: flagged
  optional: true

asserts:
- ${ len(site) > 0 }
- ${ learn_s is None or learn_s > 0 }
- ${ window_s is None or window_s > 0 }
- ${ retention_s is None or retention_s > 0 }

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.site_sink(site=${site}, learn_s=${learn_s}, window_s=${window_s}, live=${live},
        retention_s=${retention_s}, flush_on_stop=${flush_on_stop})
    self.${id}.set_flowgraph(self)

documentation: |-
  The whole hub in one block: stores reports in a site, learns, trains, judges, and publishes batches of alerts. Any number of blocks may feed it.

  Learning, Window, Retention: None keeps the site's setting. A new site learns for 24 hours, has windows of 5 minutes, and deletes nothing.
  Live: the reports come in real time, so that silence means something.
  Flush on Stop: judge the open window when the flowgraph is stopped, as when every input ends. Otherwise the next run takes it up.

  Connect committed to MQTT Source, which then acknowledges what has been stored. Connect flagged to a Burst Filter, to get the rogues' bursts.

file_format: 1

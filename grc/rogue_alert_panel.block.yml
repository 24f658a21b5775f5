id: rogue_alert_panel
label: QT GUI Alert Panel
category: '[Rogue]'
flags: [python, need_qt_gui]

parameters:
- id: site
  label: Site Folder
  dtype: dir_select
  default: ''
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

inputs:
- domain: message
  id: in

templates:
  imports: import gr_rogue.blocks
  make: |-
    gr_rogue.blocks.alert_panel(site=${site})
    ${gui_hint() % ('self.%s.widget' % id)}
    self.${id}.set_flowgraph(self)

documentation: |-
  Shows the open alerts from Site Sink, or the emitters that Rogue Detector calls rogues, with the most urgent first.

  Connect the Listener to it as well. It then shows what is heard, and turns red when no report has come for 30 s.

  Site Folder: the same as Site Sink's, or empty. With it, the panel also shows how far learning has come, and the alerts that earlier runs left open.

file_format: 1

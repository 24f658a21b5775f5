"""From samples to bursts. ``docs/detection.md`` describes how.

`detector` is the entry, and `stream` joins the parts:

- From samples to rows, and back: `grid`, `rows`, `periodogram`, `floor`, `tape`, `passband`, `cutting`.
- Ordinary bursts: `waterfall`, `boxes`, `patches`, `grouping`, `kinship`, `surges`.
- Brief bursts: `brief`, `flashes`, `slots`, `blips`.
- Lasting signals, and the receiver's own: `lasting`, `carriers`, `artefacts`.
"""

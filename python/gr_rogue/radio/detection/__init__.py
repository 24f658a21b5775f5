"""From samples to bursts. ``docs/detection.md`` describes how.

`detector` is the entry, and `stream` joins the parts:

- From samples to rows, and back: `grid`, `rows`, `periodogram`, `tape`, `passband`, `cutting`.
- The noise: `floor`, `floor_shape`, `normalising`.
- Ordinary bursts: `waterfall`, `boxes`, `patches`, `grouping`, `kinship`, `surges`.
- Brief bursts: `brief`, `flashes`, `slots`, `blips`.
- Lasting signals, and the receiver's own: `lasting`, `tallies`, `carriers`, `skirts`, `artefacts`.
"""

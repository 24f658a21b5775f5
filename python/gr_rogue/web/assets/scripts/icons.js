import { h } from "page/dom.js";

const ring = (radius, x = 12, y = 12) =>
  `M${x - radius} ${y}a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;

// Strokes on a grid of 24 by 24.
const STROKES = {
  overview: "M4 4h6v8H4zM14 4h6v4h-6zM14 12h6v8h-6zM4 16h6v4H4z",
  alerts: "M5 17h14l-1.5-3v-4a5.5 5.5 0 0 0-11 0v4zM10 20.5h4",
  emitters: `${ring(1.5)}M8 8a5.7 5.7 0 0 0 0 8M16 8a5.7 5.7 0 0 1 0 8M5 5a10 10 0 0 0 0 14M19 5a10 10 0 0 1 0 14`,
  families: `${ring(3, 12, 7)}${ring(3, 6.5, 16.5)}${ring(3, 17.5, 16.5)}`,
  listeners: "M12 4v17M5 4h14l-7 9zM8 21h8",
  spectrum: "M3 19h3l2-9 2 9h3l2.5-14 2.5 14h3",
  hunt: `${ring(7)}${ring(1.5)}M12 2v5M12 17v5M2 12h5M17 12h5`,
  models: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5L12 17l9-4.5M3 16.5L12 21l9-4.5",
  rogue: "M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1",
  review: `${ring(9)}M9.5 9.5a2.5 2.5 0 1 1 4 2c-1 .7-1.5 1.2-1.5 2.2M12 16.8v.1`,
  approve: "M5 12.5l4.5 4.5L19 7.5",
  reject: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  calm: "M12 3l7.5 3v6c0 4.5-3.2 7.5-7.5 9-4.3-1.5-7.5-4.5-7.5-9V6zM8.8 12l2.3 2.3 4.2-4.3",
  waiting: `${ring(9)}M12 7v5l3 2`,
  place: `M12 21c4.5-4.5 7-7.7 7-11a7 7 0 0 0-14 0c0 3.3 2.5 6.5 7 11z${ring(2.3, 12, 10)}`,
  search: `${ring(6.5, 10.5, 10.5)}M15.5 15.5L20 20`,
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  undo: "M8.5 5L4 9.5 8.5 14M4 9.5h10.5a5 5 0 0 1 0 10H10",
  leave: "M10 4H5v16h5M15 7.5l4.5 4.5-4.5 4.5M19.5 12H10",
  back: "M14.5 6l-6 6 6 6",
  next: "M9.5 6l6 6-6 6",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: STROKES[name] }));

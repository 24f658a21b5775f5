// Numbers and times as radio engineers read them. Every time is in the viewer's own zone.

import { now } from "page/source.js";

export const UNKNOWN = "–";

const known =
  (write) =>
  (value, ...rest) =>
    value == null ? UNKNOWN : write(value, ...rest);
const significant = (value, digits) => String(Number(value.toPrecision(digits)));
const signed = (text) => text.replace("-", "−");

function prefixed(value, unit, write) {
  const [prefix, scale] = [
    ["G", 1e9],
    ["M", 1e6],
    ["k", 1e3],
  ].find(([, size]) => Math.abs(value) >= size) ?? ["", 1];
  return `${signed(write(value / scale))} ${prefix}${unit}`;
}

export const hertz = known((value, digits = 3) => prefixed(value, "Hz", (x) => significant(x, digits)));
export const baud = known((value) => prefixed(value, "Bd", (x) => significant(x, 3)));
export const bytes = known((value) => prefixed(value, "B", (x) => significant(x, 2)));
export const fixed = known((value, decimals) =>
  signed((Number(value.toFixed(decimals)) + 0).toFixed(decimals)),
);
/** Always in megahertz to the kilohertz, so that a column of them lines up. */
export const carrier = known((value) => `${fixed(value / 1e6, 3)} MHz`);
export const dbfs = known((value) => `${fixed(value, 0)} dBFS`);
export const score = known((value) => fixed(value, Math.abs(value) < 10 ? 2 : Math.abs(value) < 100 ? 1 : 0));
export const count = known((value) => value.toLocaleString("en"));
export const percent = known((share) => `${significant(100 * share, 2)}%`);
export const metres = known((value) =>
  value < 1000 ? `${significant(value, 2)} m` : `${significant(value / 1000, 2)} km`,
);
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const SPANS = [
  ["d", 86400, 2],
  ["h", 3600, 2],
  ["min", 60, 2],
  ["s", 1, 1],
  ["ms", 1e-3, 1],
];

export const span = known((seconds, digits = 3) => {
  const [unit, scale] =
    SPANS.find(([, size, least]) => Math.abs(seconds) >= least * size) ?? (seconds ? ["µs", 1e-6] : ["s", 1]);
  return `${signed(significant(seconds / scale, digits))} ${unit}`;
});

/** Writes a measurement in the unit that it was declared with. */
export const quantity = known((value, unit) => {
  if (unit === "s") return span(value);
  if (unit === "%") return percent(value);
  if (["Hz", "Bd", "bit/s"].includes(unit)) return prefixed(value, unit, (x) => significant(x, 3));
  return `${signed(significant(value, 3))} ${unit}`.trim();
});

const writer = (options) => {
  const { format } = new Intl.DateTimeFormat("en-GB", options);
  return (time) => format(time * 1000);
};
const ZONE = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });

/** How many seconds the viewer's clock is ahead of UTC at a time. */
export const zoneOffset = (time) => -60 * new Date(time * 1000).getTimezoneOffset();
export const zone = (time = now()) =>
  ZONE.formatToParts(time * 1000).find((part) => part.type === "timeZoneName").value;
const localIso = (time) => new Date((time + zoneOffset(time)) * 1000).toISOString();

export const day = writer({ day: "numeric", month: "short" });
export const weekday = writer({ weekday: "short" });
export const timeOfDay = (time, withSeconds = true) => localIso(time).slice(11, withSeconds ? 19 : 16);
export const fullTime = known((time) => `${localIso(time).slice(0, 10)} ${timeOfDay(time)} ${zone(time)}`);

/** The time of day, with its date unless that is today, and with its year unless that is this one. */
export const moment = known((time) => {
  const [then, today] = [localIso(time), localIso(now())];
  const year = then.slice(0, 4) === today.slice(0, 4) ? "" : ` ${then.slice(0, 4)}`;
  return `${then.slice(0, 10) === today.slice(0, 10) ? "" : `${day(time)}${year} `}${timeOfDay(time, false)}`;
});

export const ago = known((time) => {
  const seconds = Math.abs(now() - time);
  const [unit, size] = SPANS.find(([, size, least]) => seconds >= (size === 86400 ? least : 1) * size) ?? [];
  if (!(size >= 60)) return "just now";
  const amount = `${count(Math.floor(seconds / size))} ${unit}`;
  return time < now() ? `${amount} ago` : `in ${amount}`;
});

/** An emitter or a family as the operator knows it. */
export const label = ({ emitter, family, name }) => name ?? emitter ?? family;

export function modulation(row) {
  const family = row.modulation && row.modulation !== "unknown" ? row.modulation.toUpperCase() : null;
  return (
    [family, row.hopping && "hopping", row.continuous && "continuous"].filter(Boolean).join(", ") || UNKNOWN
  );
}

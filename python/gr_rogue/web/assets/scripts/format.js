// Numbers and times as radio engineers read them. Every time is in UTC, as in the exports.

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

const iso = (time) => new Date(time * 1000).toISOString();
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

/** Writes a measurement in the unit that it was declared with. */
export const quantity = known((value, unit) => {
  if (unit === "s") return span(value);
  if (unit === "%") return percent(value);
  if (["Hz", "Bd", "bit/s"].includes(unit)) return prefixed(value, unit, (x) => significant(x, 3));
  return `${signed(significant(value, 3))} ${unit}`.trim();
});

export const day = (time) => DAY.format(time * 1000);
export const timeOfDay = (time, withSeconds = true) => iso(time).slice(11, withSeconds ? 19 : 16);
export const moment = known((time) => `${day(time)} ${timeOfDay(time, false)}`);
export const fullTime = known((time) => `${iso(time).slice(0, 10)} ${timeOfDay(time)} UTC`);

/** An emitter as the operator knows it. */
export const label = ({ emitter, name }) => name ?? emitter;

export function modulation(row) {
  const family = row.modulation && row.modulation !== "unknown" ? row.modulation.toUpperCase() : null;
  return (
    [family, row.hopping && "hopping", row.continuous && "continuous"].filter(Boolean).join(", ") || UNKNOWN
  );
}

// A scale has `at(value)`, from 0 to 1 along its axis, its inverse `valueAt`, and
// `ticks`, each [value, text].

import * as format from "page/format.js";

const TIME_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY_S = 86400;
const MOST_TIME_TICKS = 6;

/** The smallest of 1, 2, 5, 10, 20… that is at least `value`. */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= value);
}

export function extent(values) {
  return values.reduce(
    ([low, high], value) => [Math.min(low, value), Math.max(high, value)],
    [Infinity, -Infinity],
  );
}

function stepped(low, high, step, write) {
  const first = Math.ceil(low / step);
  const values = Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, index) => (first + index) * step,
  );
  return {
    at: (value) => (value - low) / (high - low),
    valueAt: (share) => low + share * (high - low),
    ticks: values.map((value) => [value, write(value, step)]),
  };
}

export function linearScale(low, high, write, mostTicks = 5) {
  return stepped(low, high, roundStep((high - low) / mostTicks), write);
}

/** Its ticks are in megahertz, with as many decimals as their step needs. */
export function frequencyScale(low, high, mostTicks) {
  const decimals = (step) => Math.max(0, Math.ceil(-Math.log10(step / 1e6) - 1e-9));
  return linearScale(low, high, (hz, step) => format.fixed(hz / 1e6, decimals(step)), mostTicks);
}

export function timeScale(start, end) {
  if (end - start < 1) [start, end] = [start - 30, end + 30];
  const least = (end - start) / MOST_TIME_TICKS;
  const step =
    TIME_STEPS_S.find((seconds) => seconds >= least) ?? DAY_S * roundStep(Math.max(1, least / DAY_S));
  // Ticks fall on the round times of the viewer's clock.
  const local = (time) => time + format.zoneOffset(time);
  const tick = ([value]) => {
    const time = value - format.zoneOffset(value - format.zoneOffset(value));
    return [time, step >= 3600 && value % DAY_S === 0 ? format.day(time) : format.timeOfDay(time, step < 60)];
  };
  const ticks = stepped(local(start), local(end), step, String).ticks.map(tick);
  return {
    ...stepped(start, end, step, String),
    ticks: ticks.filter(([time]) => start <= time && time <= end),
  };
}

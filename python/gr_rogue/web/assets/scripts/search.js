// What is typed into the search of emitters: words, and perhaps a frequency.

import * as format from "page/format.js";

const SCALES = { k: 1e3, m: 1e6, g: 1e9 };
/** With a unit, or else with a decimal point, which means megahertz. */
const FREQUENCY =
  /(?<=^|\s)(?:(\d+(?:\.\d*)?)\s*([kmg])(?:hz)?|(\d+(?:\.\d*)?e\+?\d+|\d{7,})(?:\s*hz)?|(\d+\.\d*))(?=\s|$)/;
/** A cheap transmitter is this far from the channel that is printed on it, as a share of that. */
const CRYSTAL = 1e-4;

/** Return the `words`, and as `carrier_hz` the range that a frequency among them stands for. */
export function readSearch(text) {
  text = text.toLowerCase().replace(/(\d),(\d)/, "$1.$2");
  const [found, prefixed, prefix, plain, bare] = text.match(FREQUENCY) ?? [];
  const words = text.replace(FREQUENCY, " ").split(/\s+/).filter(Boolean);
  if (!found) return { words, carrier_hz: null };
  const [digits, scale] = plain ? [plain, 1] : [prefixed ?? bare, SCALES[prefix ?? "m"]];
  const hz = Number(digits) * scale;
  // "433.6" is also the beginning of 433.683.
  const lastDigit = plain ? 0 : scale * 10 ** -(digits.split(".")[1]?.length ?? 0);
  return { words, found, carrier_hz: [hz * (1 - CRYSTAL), hz + Math.max(lastDigit, hz * CRYSTAL)] };
}

export function matches(row, { words, found, carrier_hz }) {
  const { emitter, name, standing, family, looks_like, presence, strongest } = row;
  const parts = [emitter, name, standing, family, looks_like, presence, strongest, format.modulation(row)];
  const text = parts.join(" ").toLowerCase();
  const isTuned = !found || (carrier_hz[0] <= row.carrier_hz && row.carrier_hz <= carrier_hz[1]);
  const megahertz = String(Math.floor(row.carrier_hz / 1e6));
  return (
    (isTuned || text.includes(found)) && words.every((word) => text.includes(word) || word === megahertz)
  );
}

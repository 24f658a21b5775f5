// The meter of `gr-rogue hunt`, for a phone in one hand.

import { SIZE, canvas, dot, path } from "page/charts/plot.js";
import { extent } from "page/charts/scales.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { button, emitterName, empty, meter as bar, withView } from "page/parts.js";
import { route } from "page/route.js";
import { connection, isLive, now, redraw, reload, view } from "page/source.js";

const REFRESH_MS = 500;
/** A hunt that has not been heard from for this long has stopped. */
const ALIVE_S = 10;
const LATE_S = 1;
const FAINTEST_DB = -70;
const LOUDEST_DB = 30;
/** The tone's pitch at the faintest, and how many decibels raise it by an octave. */
const LOWEST_HZ = 200;
const OCTAVE_DB = 25;
const TONE_S = 0.25;
const LEAST_SPAN_DB = 20;
const ARROWS = { stronger: "▲", steady: "●", weaker: "▼" };
const TONES = { stronger: "calm", steady: "known", weaker: "review" };

let audio = null;
let soundedTime;

function sound({ power_db }) {
  const pitch = LOWEST_HZ * 2 ** ((Math.min(power_db, LOUDEST_DB) - FAINTEST_DB) / OCTAVE_DB);
  const [tone, volume] = [new OscillatorNode(audio, { frequency: pitch }), new GainNode(audio)];
  volume.gain.setValueAtTime(0.4, audio.currentTime).linearRampToValueAtTime(0, audio.currentTime + TONE_S);
  tone.connect(volume).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + TONE_S);
}

/** A browser makes no sound until it is asked by a tap. */
function switchTone() {
  audio?.close();
  audio = audio ? null : new AudioContext();
  soundedTime = undefined;
  redraw();
}

function next({ period_s, due_time, readings }) {
  if (!readings.length) return period_s ? `It sends every ${format.span(period_s, 2)}` : "Listening";
  const age = `Heard ${format.span(Math.max(1, Math.round(now() - readings.at(-1).time)), 2)} ago`;
  if (!due_time) return age;
  const dueS = ((((due_time - now() + LATE_S) % period_s) + period_s) % period_s) - LATE_S;
  const due = dueS < 0.5 ? "Due now" : `Next in ${Math.round(dueS)} s`;
  return now() > due_time + 2 * LATE_S ? `${due} · ${age.toLowerCase()}` : due;
}

function trail(readings) {
  const [least, most] = extent(readings.map((it) => it.power_db));
  const span = Math.max(most - least, LEAST_SPAN_DB);
  const points = readings.map((it, index) => [
    Math.round((SIZE * index) / (readings.length - 1)),
    Math.round(SIZE * (0.5 - (it.power_db - (least + most) / 2) / span)),
  ]);
  const dots = points.map((point) => dot(...point));
  const label = `The last ${format.plural(readings.length, "reading")}`;
  return h("div.trail", canvas(label, path("line", [`M${points.join("L")}`]), path("points", dots)));
}

function panel({ meter, name }) {
  const last = meter.readings.at(-1);
  const isOn = isLive && connection.state !== "offline" && meter.alive && now() - meter.alive < ALIVE_S;
  if (audio && last && last.time !== soundedTime) sound(last);
  soundedTime = last?.time;
  const change = last?.trend && `${last.change_db > 0 ? "+" : ""}${format.fixed(last.change_db, 0)} dB`;
  const clips = last?.clipped || (isOn && meter.is_clipping);
  return h(
    "section.card.hunt",
    { class: !isOn && "stopped", "aria-label": "Meter" },
    h("p.quarry", emitterName({ emitter: meter.emitter, name }), format.carrier(meter.carrier_hz)),
    h("p.strength", h("strong", format.fixed(last?.power_db, 0)), " dB"),
    bar(last ? (last.power_db - FAINTEST_DB) / (LOUDEST_DB - FAINTEST_DB) : 0, clips ? "rogue" : "accent"),
    h(
      "p.trend",
      { class: TONES[last?.trend], role: "status" },
      change && `${ARROWS[last.trend]} ${format.sentence(last.trend)}, ${change}`,
    ),
    h("p.due", isOn ? next(meter) : "The hunt is not running"),
    h("p.warning.rogue", { role: "alert" }, clips && "The receiver clips: it is stronger than this"),
    meter.readings.length > 1 && trail(meter.readings),
    isLive && button(audio ? "Tone is on" : "Tone is off", switchTone, { "aria-pressed": audio !== null }),
  );
}

export function draw() {
  return withView("hunt", (hunt) =>
    hunt.meter
      ? panel(hunt)
      : empty(
          "hunt",
          "No hunt yet",
          "Run ",
          h("code", "gr-rogue hunt SITE EMITTER rtl=0"),
          " on this machine.",
        ),
  );
}

if (isLive)
  setInterval(() => {
    if (route().name !== "hunt" || document.hidden || connection.state !== "connected") return;
    if (view("hunt")?.meter?.alive) reload("hunt");
    redraw();
  }, REFRESH_MS);

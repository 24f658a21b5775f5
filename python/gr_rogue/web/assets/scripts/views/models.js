// What the site judges by: its models, and the ranges that it ignores.

import { confirm, perform, tell } from "page/notices.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { badge, button, card, decision, empty, hidden, table, withView } from "page/parts.js";
import { setQuery } from "page/route.js";
import { ask, connection, failure, isLive, view } from "page/source.js";
import { learningBanner } from "page/views/banners.js";

const range = (low, high) => `${format.hertz(low, 7)} to ${format.hertz(high, 7)}`;

async function retrain(site) {
  const text = site.model
    ? "The new model adds only the emitters that you have approved, and drops those that you have rejected. It learns nothing from a time when an emitter was flagged. The present model is kept, and can be restored."
    : "This ends learning early. A device that has not been heard yet may be flagged when it comes.";
  if (await confirm("Train a new model?", text, "Retrain"))
    await perform({ action: "retrain" }, "Retraining has started");
}

async function restore({ number }) {
  if (
    await confirm(`Restore model ${number}?`, "A running hub judges by it from its next batch.", "Restore")
  ) {
    perform({ action: "restore", model: number }, `Model ${number} is active`);
  }
}

function modelTable(site, rows) {
  const isActive = (row) => row.number === site.model?.number;
  const band = ([low, high, emitters]) =>
    h("div", range(low, high), " ", !emitters && badge("review", "Nothing learned"));
  const columns = [
    { title: "Model", cell: (row) => h("strong", row.number) },
    { title: "Learned up to", cell: (row) => format.moment(row.time) },
    { title: "Emitters", cell: (row) => format.count(row.emitters) },
    { title: "Added", class: "roomy", cell: (row) => format.count(row.added) },
    { title: "Dropped", class: "roomy", cell: (row) => format.count(row.dropped) },
    {
      title: "Bands",
      class: "wide",
      cell: (row) => (row.bands.length ? row.bands.map(band) : format.UNKNOWN),
    },
    {
      title: hidden("State"),
      class: "number",
      cell: (row) =>
        isActive(row) ? badge("approved", "Active") : isLive && button("Restore", () => restore(row)),
    },
  ];
  return table(columns, rows, (row) => ({ key: row.number }));
}

function modelCard(site, rows) {
  const { is_retraining, retrained } = connection.server;
  const properties = {
    class: ["primary", is_retraining && "busy"],
  };
  return card(
    {
      title: "Trained models",
      note: "The baseline never adapts by itself, since a patient rogue would be absorbed. Retrain after approving new devices.",
      tools:
        isLive &&
        decision(
          is_retraining ? "Retraining…" : "Retrain",
          !is_retraining && site.emitters > 0 && (() => retrain(site)),
          properties,
        ),
    },
    !is_retraining && retrained?.error && h("div.reason.rogue", `Retraining failed: ${retrained.error}`),
    rows.length
      ? modelTable(site, rows)
      : empty("models", "No model yet", "The first is trained when learning ends."),
  );
}

/** A range as the server has read it, and what is in it. */
function covered({ low_hz, high_hz, residents, visitors, alerts }) {
  const emitters = `${format.plural(residents, "resident")} and ${format.plural(visitors, "visitor")}`;
  return `${range(low_hz, high_hz)} is ${format.hertz(high_hz - low_hz)} wide. It holds ${emitters}, with ${format.plural(alerts, "unresolved alert")}.`;
}

function rangeForm(query) {
  const [low, high] = ["low", "high"].map((end) => query.get(end) ?? "");
  const name = low.trim() && high.trim() && `range:${JSON.stringify({ low, high })}`;
  const read = name && view(name);
  async function onsubmit(event) {
    event.preventDefault();
    // Nothing is ignored that has not been shown as it was read.
    const shown = await ask(name).catch((error) => tell(`Not done: ${error.message}`, { isFailure: true }));
    if (!shown) return;
    const ends = range(shown.low_hz, shown.high_hz);
    if (
      !(await confirm(
        `Ignore ${ends}?`,
        `${covered(shown)} Nothing there will be judged or learned.`,
        "Ignore",
      ))
    )
      return;
    const action = { action: "ignore", low: `${shown.low_hz} Hz`, high: `${shown.high_hz} Hz` };
    if (await perform(action, `Ignoring ${ends}`)) setQuery({ low: null, high: null });
  }
  function field(end, label, value, placeholder) {
    const oninput = ({ target }) => setQuery({ [end]: target.value });
    return h(
      "label",
      label,
      h("input", { value, placeholder, oninput, required: true, maxlength: 100, autocomplete: "off" }),
    );
  }
  return h(
    "form.fields",
    { onsubmit },
    field("low", "From", low, "433.05M"),
    field("high", "To", high, "433.25M"),
    button("Ignore", null, { type: "submit" }),
    h("output.note", name && failure(name) ? format.sentence(failure(name)) : read && covered(read)),
  );
}

function rangeCard(ignored, query) {
  const item = ([low_hz, high_hz]) => {
    const watch = () =>
      perform({ action: "watch", low_hz, high_hz }, `${range(low_hz, high_hz)} is no longer ignored`);
    return h(
      "li",
      { key: `${low_hz} ${high_hz}` },
      h("span", range(low_hz, high_hz)),
      isLive && decision("Stop ignoring", watch),
    );
  };
  return card(
    { title: "Ignored ranges", note: "An emitter whose carrier lies in one is neither judged nor learned." },
    ignored.length ? h("ul.rows", ignored.map(item)) : h("p.text", "No range is ignored."),
    isLive && rangeForm(query),
  );
}

export function draw(site, query) {
  return withView("models", ({ rows, ignored }) => [
    learningBanner(site),
    modelCard(site, rows),
    rangeCard(ignored, query),
  ]);
}

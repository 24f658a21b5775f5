// What the site judges by: its models, and the ranges that it ignores.

import { confirm, perform } from "page/actions.js";
import { h } from "page/dom.js";
import * as format from "page/format.js";
import { badge, button, card, empty, hidden, table, time, withView } from "page/parts.js";
import { connection, isLive } from "page/source.js";
import { learningBanner } from "page/views/overview.js";

const range = (low, high) => `${format.hertz(low, 7)} to ${format.hertz(high, 7)}`;

async function retrain(site) {
  const text = site.model
    ? "The new model adds only the emitters that you have approved, and drops those that you have rejected. It learns nothing from a time when an emitter was flagged. The present model is kept, and can be restored."
    : "This ends learning early. A device that has not been heard yet may be flagged when it comes.";
  if (await confirm("Train a new model?", text, "Retrain"))
    perform({ action: "retrain" }, "Retraining has started");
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
    { title: "Learned up to", cell: (row) => time(row.time) },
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
  const { is_retraining, retraining_error } = connection.server;
  const properties = {
    class: ["primary", is_retraining && "busy"],
    disabled: is_retraining || !site.emitters,
  };
  return card(
    {
      title: "Trained models",
      note: "The baseline never adapts by itself, since a patient rogue would be absorbed. Retrain after approving new devices.",
      tools: isLive && button(is_retraining ? "Retraining…" : "Retrain", () => retrain(site), properties),
    },
    retraining_error && h("div.reason.rogue", { role: "alert" }, `Retraining failed: ${retraining_error}`),
    rows.length
      ? modelTable(site, rows)
      : empty("models", "No model yet", "The first is trained when learning ends."),
  );
}

function rangeForm(query) {
  async function onsubmit(event) {
    event.preventDefault();
    const { low, high } = event.target.elements;
    const action = { action: "ignore", low: low.value, high: high.value };
    const text = "No emitter there will be judged or learned, and their alerts close.";
    if (!(await confirm(`Ignore ${action.low} to ${action.high}?`, text, "Ignore"))) return;
    if (await perform(action, "The range is ignored")) low.value = high.value = "";
  }
  const field = (name, label, placeholder) =>
    h(
      "label",
      label,
      h("input", { name, placeholder, value: query.get(name), required: true, autocomplete: "off" }),
    );
  return h(
    "form.fields",
    { onsubmit },
    field("low", "From", "433.05M"),
    field("high", "To", "433.25M"),
    button("Ignore", null, { type: "submit" }),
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
      isLive && button("Stop ignoring", watch),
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

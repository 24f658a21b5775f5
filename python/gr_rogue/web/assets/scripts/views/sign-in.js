// Asks for the token, which goes in a header and so never into an address, a log or a referrer.

import { h } from "page/dom.js";
import { button } from "page/parts.js";
import { redraw, signIn } from "page/source.js";

let isRefused = false;

async function onsubmit(event) {
  event.preventDefault();
  isRefused = await signIn(event.target.elements.token.value.trim()).then(
    () => false,
    () => true,
  );
  redraw();
}

export function signInForm() {
  const field = h("input", {
    name: "token",
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  return h(
    "main.sign-in",
    { key: "sign-in" },
    h(
      "form.card",
      { onsubmit },
      h("h1.brand", "gr-rogue"),
      h("p.note", "This site is private. Enter the token that its server was started with."),
      h("label", "Token", field),
      isRefused && h("p.fault", { role: "alert" }, "That is not the token."),
      button("Sign in", null, { type: "submit", class: "primary" }),
    ),
  );
}

// Asks for the token, which goes in a header and so never into an address, a log or a referrer.

import { h } from "page/dom.js";
import { button } from "page/parts.js";
import { Locked, redraw, signIn } from "page/source.js";

let fault = null;

async function onsubmit(event) {
  event.preventDefault();
  fault = await signIn(event.target.elements.token.value.trim()).then(
    () => null,
    (error) =>
      error instanceof Locked ? "That is not the token." : `The token was not checked: ${error.message}.`,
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
      fault && h("p.fault", { role: "alert" }, fault),
      button("Sign in", null, { type: "submit", class: "primary" }),
    ),
  );
}

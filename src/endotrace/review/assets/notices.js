// What the page tells the person: the next step, passing remarks, and lasting trouble.

import { byId, element, setText } from "./dom.js";

const TOAST_MS = 5000;
const troubles = new Map();
let toastTimer;
let shownChoices = "";

/** Each choice is {label, key, act}. */
export function prompt({ step, hint = "", choices = [] }) {
  setText("step", step);
  setText("hint", hint);
  const labels = choices.map((choice) => choice.label).join();
  if (labels === shownChoices) return;
  shownChoices = labels;
  byId("choices").replaceChildren(...choices.map(({ label, key, act }) => {
    const button = element("button", label, choices.length === 1 ? "primary" : "");
    if (key) button.dataset.key = key;
    button.addEventListener("click", act);
    return button;
  }));
}

export function toast(text, className = "") {
  Object.assign(byId("toast"), { textContent: text, className, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").hidden = true, TOAST_MS);
}

/** It stays until the same `kind` is given no text. */
export function trouble(kind, text = "", retry = null) {
  if (text) troubles.set(kind, { text, retry });
  else troubles.delete(kind);
  const shown = troubles.get("save") ?? troubles.values().next().value;
  byId("trouble").hidden = !shown;
  setText("trouble-text", shown?.text ?? "");
  byId("retry").hidden = !shown?.retry;
  byId("retry").onclick = shown?.retry;
}

export const hasTrouble = () => troubles.size > 0;

// A dialog that asks a few things, and then sends one request.

import { disable, element, fill, find, part, set } from "./dom.js";
import { Latest } from "./latest.js";
import { complain, showNotice } from "./notices.js";
import { problem } from "./pieces.js";
import { progressMeter } from "./progress.js";

/** @import { Child } from "./dom.js" */
/** What was entered, by the fields' names. An empty field is left out. @typedef {Record<string, string | undefined>} Answers */

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {string} lead
 * @property {string} verb
 * @property {Child[]} [fields]
 * @property {(answers: Answers, signal: AbortSignal) => Promise<string>} [preview] What it would do.
 * @property {(answers: Answers) => Promise<void>} submit It ends with a notice.
 */

const dialog = find("form-dialog", HTMLDialogElement);
const inputs = find("form-fields", HTMLFieldSetElement);
const confirm = part("form-confirm");
const previews = new Latest();
/** @type {Form} */
let form;

/** @param {string} name @param {string} label @param {Record<string, string | boolean>} [attributes] */
export const textField = (name, label, attributes) =>
  element("label", "field", label, set(element("input"), { type: "text", name, autocomplete: "off", ...attributes }));

/** @param {string} name @param {string} label */
export function checkbox(name, label, checked = false) {
  const box = set(element("input"), { type: "checkbox", name, ...(checked && { checked }) });
  return element("label", "check", box, label);
}

/** @param {Form} wanted */
export function ask(wanted) {
  form = wanted;
  fill(part("form-title"), form.title);
  fill(part("form-lead"), form.lead);
  fill(inputs, ...(form.fields ?? []));
  fill(confirm, form.verb);
  fill(part("form-status"));
  setRunning(false);
  dialog.showModal();
  ([...inputs.querySelectorAll("input")].find(({ required }) => required) ?? confirm).focus();
  preview();
}

/** @returns {Answers} */
function answers() {
  const given = [...inputs.querySelectorAll("input")].filter(({ type, checked }) => type === "text" || checked);
  return Object.fromEntries(given.map(({ name, value }) => [name, value.trim() || undefined]));
}

/** @param {boolean} isRunning */
function setRunning(isRunning) {
  inputs.disabled = isRunning;
  disable(confirm, isRunning);
  // The server goes on with a request whatever the page does.
  fill(part("form-close"), isRunning ? "Hide" : "Cancel");
}

function preview() {
  const foresee = form.preview;
  if (!foresee) return previews.cancel();
  fill(part("form-status"), element("p", "muted", "Working out what would change…"));
  void previews.run(
    async (signal) => void fill(part("form-status"), element("p", "", await foresee(answers(), signal))),
    (error) => fill(part("form-status"), problem(error)),
  );
}

inputs.addEventListener(
  "change",
  ({ target }) => target instanceof HTMLInputElement && target.type !== "text" && preview(),
);
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  previews.cancel();
  if (inputs.disabled) showNotice(progressMeter("Still working…"));
});
dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (inputs.disabled) return;
  const sent = form;
  previews.cancel();
  confirm.focus();
  setRunning(true);
  fill(part("form-status"), progressMeter("Working…"));
  try {
    await sent.submit(answers());
    if (form === sent) dialog.close();
  } catch (error) {
    if (form === sent && dialog.open) fill(part("form-status"), problem(error));
    else complain(error);
  }
  if (form === sent) setRunning(false);
});

// Saving a milestone, naming a checkpoint, and deleting a name.

import * as api from "./api.js";
import { fill, find, part } from "./dom.js";
import { announce, complain } from "./notices.js";
import { problem } from "./pieces.js";
import { handleOf } from "./snapshots.js";

/** @import { Session, Snapshot } from "./api.js" */
/** @typedef {(snapshot: Snapshot) => void} OnDone */

const dialog = find("name-dialog", HTMLDialogElement);
const input = find("name-input", HTMLInputElement);
const submit = find("name-submit", HTMLButtonElement);
const replace = find("name-replace", HTMLButtonElement);
/** @type {((words: string, force: boolean) => Promise<void>) | undefined} */
let send;

/** @param {{title: string, verb: string, isRequired: boolean}} wording @param {typeof send} onSubmit */
function ask({ title, verb, isRequired }, onSubmit) {
  send = onSubmit;
  fill(part("name-title"), title);
  fill(submit, verb);
  input.value = "";
  input.required = isRequired;
  forgetError();
  dialog.showModal();
}

function forgetError() {
  replace.hidden = true;
  fill(part("name-error"));
}

input.addEventListener("input", forgetError);
dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  submit.disabled = replace.disabled = true;
  try {
    await send?.(input.value.trim(), event.submitter === replace);
    dialog.close();
  } catch (error) {
    replace.hidden = !api.hasStatus(error, 409);
    // The hint for a taken name speaks of --force, which the button stands for.
    fill(part("name-error"), problem(replace.hidden || !(error instanceof Error) ? error : error.message));
    if (dialog.open) input.focus();
    else complain(error);
  }
  submit.disabled = replace.disabled = false;
});

/** @param {Session} session @param {OnDone} onDone */
export function saveMilestone(session, onDone) {
  ask({ title: "Save the files on disk as a milestone", verb: "Save", isRequired: false }, async (words, force) => {
    const saved = await api.save(session.id, { name: words || undefined, force });
    announce(`Saved the milestone ${saved.name}.`);
    onDone(saved);
  });
}

/** @param {Session} session @param {Snapshot} snapshot @param {OnDone} onDone */
export function nameSnapshot(session, snapshot, onDone) {
  ask({ title: `Make ${handleOf(snapshot)} a milestone`, verb: "Name", isRequired: true }, (name, force) =>
    giveName(session, { oid: snapshot.id, name, force }, onDone),
  );
}

/** @param {Session} session @param {Snapshot} snapshot @param {OnDone} onDone */
export async function deleteName(session, { id, name }, onDone) {
  if (!name) return;
  try {
    const unnamed = await api.deleteName(session.id, name);
    const undo = () => giveName(session, { oid: id, name, force: false }, onDone).catch(complain);
    announce(`Deleted the name ${name}. The snapshot stays as a checkpoint, which expires.`, undo);
    onDone(unnamed);
  } catch (error) {
    complain(error);
  }
}

/** @param {Session} session @param {Parameters<typeof api.name>[1]} request @param {OnDone} onDone */
async function giveName(session, request, onDone) {
  const named = await api.name(session.id, request);
  announce(`Named it ${named.name}. It will not expire.`);
  onDone(named);
}

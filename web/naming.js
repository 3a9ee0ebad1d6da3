// Saving a milestone, naming a checkpoint, and deleting a name.

import * as api from "./api.js";
import { element, fill, find, part } from "./dom.js";
import { ask as askInForm } from "./form-dialog.js";
import { announce, complain } from "./notices.js";
import { problem } from "./pieces.js";
import { handleOf, isFetched, keyOf } from "./snapshots.js";
import { dayAndClock, shortId } from "./words.js";

/** @import { Session, Snapshot } from "./api.js" */
/** @typedef {(snapshot?: Snapshot) => void} OnDone */

const dialog = find("name-dialog", HTMLDialogElement);
const input = find("name-input", HTMLInputElement);
const submit = find("name-submit", HTMLButtonElement);
const replace = find("name-replace", HTMLButtonElement);
/** @type {((words: string, force: boolean) => Promise<void>) | undefined} */
let send;
let isDeleting = false;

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

/** @param {Snapshot} holder */
function whoHasTheName(holder) {
  const { name, id, timestamp, message } = holder;
  const fate = isFetched(holder)
    ? "It was fetched, so it would leave this repository."
    : "It would become a checkpoint, which expires.";
  return element(
    "div",
    "warning",
    element("strong", "", `The name ${name} belongs to ${shortId(id)}`),
    element("p", "", [dayAndClock(timestamp), message.split("\n", 1)[0]].filter(Boolean).join(" · ")),
    element("p", "", fate),
  );
}

input.addEventListener("input", forgetError);
dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  submit.disabled = replace.disabled = true;
  try {
    await send?.(input.value.trim(), event.submitter === replace);
    dialog.close();
  } catch (error) {
    const holder = error instanceof api.ApiError ? error.existing : undefined;
    replace.hidden = !holder;
    fill(part("name-error"), holder ? whoHasTheName(holder) : problem(error));
    if (dialog.open) input.focus();
    else complain(error);
  }
  submit.disabled = replace.disabled = false;
});

/** @param {Session} session @param {OnDone} onDone */
export function saveMilestone(session, onDone) {
  ask({ title: "Save the files on disk as a milestone", verb: "Save", isRequired: false }, async (words, force) => {
    const saved = await api.save(session.id, { name: words || undefined, force });
    announce(`Saved the milestone ${saved.name}.`, saved);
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
export async function deleteName(session, snapshot, onDone) {
  const { id, name } = snapshot;
  if (!name || isDeleting) return;
  if (isFetched(snapshot)) return deleteFetched(session, snapshot, onDone);
  isDeleting = true;
  try {
    const unnamed = await api.deleteName(session.id, id);
    const undo = () => giveName(session, { oid: id, name, force: false }, onDone).catch(complain);
    announce(`Deleted the name ${name}. The snapshot stays as a checkpoint, which expires.`, { undo });
    // The answer may describe it as it was.
    onDone({ ...unnamed, name: null });
  } catch (error) {
    complain(error);
    onDone();
  }
  isDeleting = false;
}

/** @param {Session} session @param {Snapshot} snapshot @param {OnDone} onDone */
function deleteFetched(session, snapshot, onDone) {
  askInForm({
    title: `Delete the fetched milestone ${snapshot.name}`,
    lead: "It is on no timeline here, so you cannot take this back.",
    verb: "Delete",
    async submit() {
      await api.deleteName(session.id, keyOf(snapshot));
      announce(`Deleted the milestone ${snapshot.name}.`);
      onDone();
    },
  });
}

/** @param {Session} session @param {Parameters<typeof api.name>[1]} request @param {OnDone} onDone */
async function giveName(session, request, onDone) {
  const named = await api.name(session.id, request);
  announce(`Named it ${named.name}. It will not expire.`, named);
  onDone(named);
}

// The selection in the page's address, so that a reload, a link and Back all find it.

/** @typedef {{session?: string, snapshot?: string}} Place */
/** Why the selection changed. A run of steps by key is one entry in the history. @typedef {"jump" | "step" | "itself"} Cause */

/** Browsers refuse to change the address as often as a held key repeats. */
const STEP_PAUSE_MS = 150;

let isStepping = false;
let timer = 0;

/** @returns {Place} */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return { session: fields.get("session") ?? undefined, snapshot: fields.get("snapshot") ?? undefined };
}

/** @param {Place} place @param {Cause} cause */
export function writeAddress(place, cause) {
  clearTimeout(timer);
  const hash = `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
  if (hash === location.hash) return;
  const replace = () => history.replaceState(null, "", hash);
  if (cause === "itself") return replace();
  if (cause === "step" && isStepping) timer = setTimeout(replace, STEP_PAUSE_MS);
  else history.pushState(null, "", hash);
  isStepping = cause === "step";
}

/** @param {(place: Place) => void} listener Called on Back and Forward. */
export function onTravel(listener) {
  addEventListener("popstate", () => {
    clearTimeout(timer);
    isStepping = false;
    const place = readAddress();
    if (place.session) listener(place);
  });
}

// Single-key commands, their buttons, and the help that lists them.

import { element, fill, part, set } from "./dom.js";

/**
 * @typedef {object} Command
 * @property {string} key
 * @property {string} help
 * @property {() => void} run
 * @property {string} [button] The id of the button that does the same. While that is hidden, the key does nothing.
 * @property {boolean} [repeats] Holding the key down runs it again.
 */

/** @param {Record<string, Command[]>} groups */
export function bindCommands(groups) {
  const commands = Object.values(groups).flat();
  for (const { key, help, run, button } of commands) {
    if (!button) continue;
    set(part(button), { "aria-keyshortcuts": key, title: `${help} (${key})` });
    // By the second click of a double click, another button may have taken the first one's place.
    part(button).addEventListener("click", ({ detail }) => detail > 1 || run());
  }
  document.addEventListener("keydown", (event) => {
    const command = commands.find(({ key }) => key === event.key);
    if (!command || !isMeantAsCommand(event) || (event.repeat && !command.repeats)) return;
    event.preventDefault();
    if (!command.button || !part(command.button).hidden) command.run();
  });
  fill(part("keys"), ...Object.entries(groups).map(([heading, group]) => drawGroup(heading, group)));
}

/** @param {KeyboardEvent} event */
function isMeantAsCommand(event) {
  // Some layouts need AltGr for a bracket, and report it as Control with Alt.
  const hasModifier = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  const field =
    event.target instanceof HTMLInputElement && !["radio", "checkbox"].includes(event.target.type)
      ? event.target
      : undefined;
  const isTyping = field && (event.key !== "Escape" || field.value !== "");
  return !hasModifier && !isTyping && !document.querySelector("dialog[open]");
}

/** @param {string} heading @param {Command[]} commands */
function drawGroup(heading, commands) {
  const entries = commands.flatMap(({ key, help }) => [
    element("dt", "", element("kbd", "", key === "Escape" ? "Esc" : key)),
    element("dd", "", help),
  ]);
  return element("section", "", element("h3", "", heading), element("dl", "", ...entries));
}
